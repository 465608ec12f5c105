//! The `loadgate` command.

/// The system's allocator gives each batch's memory back to the kernel, and faults it in again.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    loadgate::command(std::env::args_os()).into()
}
