//! Signals that end the process, without leaving a temporary file behind.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{io, mem, ptr, thread};

use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::temporary::remove_all_and_exit;

/// How long a run may take to stop by itself. One that is blocked on a pipe never does.
pub const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// Handles the terminating signals, and returns the flag that they set.
///
/// If the process is still running `grace_period` after one, its temporary files are removed and the
/// signal takes its default action.
pub fn install_handlers(grace_period: Duration) -> io::Result<Arc<AtomicBool>> {
    let mut handled = vec![SIGINT, SIGTERM];
    // `nohup` and `trap ''` make a process ignore a signal, and that must last.
    let others = [SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ];
    handled.extend(others.into_iter().filter(|&signal| !is_ignored(signal)));
    let flag = Arc::<AtomicBool>::default();
    for &signal in &handled {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    let mut signals = Signals::new(handled)?;
    thread::Builder::new().spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        thread::sleep(grace_period);
        remove_all_and_exit(|| drop(signal_hook::low_level::emulate_default_handler(signal)));
    })?;
    Ok(flag)
}

#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads the current one.
    let action = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action
    };
    action.sa_sigaction == libc::SIG_IGN
}
