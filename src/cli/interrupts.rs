//! Lets a step finish before a signal ends the process.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

/// What a terminal, a build tool or a limit on file size sends.
#[cfg(unix)]
const SIGNALS: [c_int; 5] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGXFSZ];
#[cfg(not(unix))]
const SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

/// The signal that is being held; 0 for none.
static HELD: AtomicI32 = AtomicI32::new(0);

extern "C" fn hold(signal: c_int) {
    HELD.store(signal, Ordering::SeqCst);
}

/// Runs `work`, which must be short. A signal that comes meanwhile has its usual effect afterwards.
pub fn held_during<T>(work: impl FnOnce() -> T) -> T {
    let handler = hold as extern "C" fn(c_int) as libc::sighandler_t;
    // SAFETY: the handler only stores to an atomic.
    let usual = SIGNALS.map(|signal| (signal, unsafe { libc::signal(signal, handler) }));
    let result = work();
    for (signal, action) in usual {
        // SAFETY: this is the action that the signal had before.
        unsafe { libc::signal(signal, action) };
    }
    if let signal @ 1.. = HELD.swap(0, Ordering::SeqCst) {
        // SAFETY: it takes no pointer.
        unsafe { libc::raise(signal) };
    }
    result
}
