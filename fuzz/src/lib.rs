//! Code that the fuzz targets share. `docs/fuzzing.md` lists the targets and their input formats.

mod formats;
#[path = "../../tests/it/scenario/mod.rs"]
pub mod scenario;
pub mod sql;
pub mod whole_run;

pub use formats::Formats;
use loadgate::Simd;

/// Each case allocates and frees index buffers of 128 KiB, which the system allocator returns to the kernel.
// Clippy also enables the feature `python`, under which loadgate sets the allocator.
#[cfg(not(clippy))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Returns the SIMD level of this processor that `selector` picks. `0` picks the lowest.
pub fn select_simd(selector: u8) -> Simd {
    let levels = &Simd::available()[1..];
    levels[usize::from(selector) % levels.len()].1
}

/// Returns the item that `selector` picks. `b'A'` picks the first, so that seed files are readable.
fn select_by_letter<T>(items: &[T], selector: u8) -> &T {
    &items[usize::from(selector.wrapping_sub(b'A')) % items.len()]
}
