//! Memory-mapped files that survive being cut short.
//!
//! Reading a mapped page past a file's end raises SIGBUS. The handler here puts zeros in place of
//! the mapping and notes the loss, so the read goes on and the caller reports a changed file. Any
//! other SIGBUS goes to the handler that was there before.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use memmap2::{Mmap, MmapOptions, UncheckedAdvice};

/// A signal handler can take no lock, so live mappings stand in a fixed table.
static SLOTS: [Slot; 1024] = [const { Slot::free() }; 1024];
static PREVIOUS_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

struct Slot {
    /// Zero while the slot is free.
    start: AtomicUsize,
    len: AtomicUsize,
    lost_pages: AtomicBool,
}

impl Slot {
    const fn free() -> Self {
        Self { start: AtomicUsize::new(0), len: AtomicUsize::new(0), lost_pages: AtomicBool::new(false) }
    }
}

pub struct Mapping {
    map: Mmap,
    slot: &'static Slot,
}

impl Mapping {
    /// `None` if the file cannot be mapped, and so must be read.
    pub fn new(file: &File, len: u64) -> Option<Self> {
        PREVIOUS_HANDLER.get_or_init(install_handler);
        // SAFETY: another process can change the file, which a `&[u8]` is not supposed to allow.
        // Nothing in this crate rests its memory safety on the bytes staying the same, lost pages
        // read as zeros, and a changed file's results are thrown away.
        let map = unsafe { MmapOptions::new().len(usize::try_from(len).ok()?).map(file) }.ok()?;
        let claim =
            |slot: &&Slot| slot.start.compare_exchange(0, map.as_ptr().addr(), SeqCst, SeqCst).is_ok();
        let slot = SLOTS.iter().find(claim)?;
        slot.lost_pages.store(false, SeqCst);
        slot.len.store(map.len(), SeqCst);
        Some(Self { map, slot })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn lost_pages(&self) -> bool {
        self.slot.lost_pages.load(SeqCst)
    }

    pub fn release(&self, range: Range<usize>) {
        // SAFETY: the mapping is shared and read-only, so a dropped page comes back unchanged.
        unsafe { self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, range.start, range.len()) }.ok();
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.slot.len.store(0, SeqCst);
        self.slot.start.store(0, SeqCst);
    }
}

fn install_handler() -> libc::sigaction {
    let handler: extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) = on_bus_error;
    // SAFETY: all zeros is a valid `sigaction`, and `handler` has the form that SA_SIGINFO asks for.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = (mem::zeroed(), mem::zeroed());
        action.sa_sigaction = handler as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &raw const action, &raw mut previous);
        previous
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: under SA_SIGINFO the kernel passes a valid `siginfo_t`.
    let address = unsafe { (*info).si_addr() }.addr();
    for slot in &SLOTS {
        let (start, len) = (slot.start.load(SeqCst), slot.len.load(SeqCst));
        if start != 0 && (start..start + len).contains(&address) {
            slot.lost_pages.store(true, SeqCst);
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
            // SAFETY: the range is exactly one live mapping, which this thread was reading and so
            // keeps alive. Its owner unmaps the replacement just as it would the original.
            let zeros =
                unsafe { libc::mmap(ptr::without_provenance_mut(start), len, libc::PROT_READ, flags, -1, 0) };
            if zeros != libc::MAP_FAILED {
                return;
            }
        }
    }
    // SAFETY: this puts back an action that `sigaction` gave out, or else the default one. The
    // faulting instruction runs again on return, and raises the signal to that action.
    unsafe {
        match PREVIOUS_HANDLER.get() {
            Some(previous) => drop(libc::sigaction(signal, previous, ptr::null_mut())),
            None => drop(libc::signal(signal, libc::SIG_DFL)),
        }
    }
}
