//! The threads that schedule. A forked child has none of its parent's threads, and would wait for them forever in
//! rayon's global pool, which cannot be replaced. So this pool is our own, and a child starts another.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Refusal;

/// Null, or a pool that is never freed. It has no lock, which a fork could leave held.
static POOL: AtomicPtr<ThreadPool> = AtomicPtr::new(ptr::null_mut());

/// Runs all of `work` in the pool. From outside, each parallel step would put the compiler's thread to sleep and
/// wake it again.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Refusal> {
    // SAFETY: a pool that was stored is never freed.
    let pool = match unsafe { POOL.load(Ordering::Acquire).as_ref() } {
        Some(pool) => pool,
        None => start()?,
    };
    Ok(pool.install(work))
}

fn start() -> Result<&'static ThreadPool, Refusal> {
    let no_threads = |error| Refusal::Internal(format!("no threads can be started: {error}"));
    let own = Box::into_raw(Box::new(ThreadPoolBuilder::new().build().map_err(no_threads)?));
    #[cfg(unix)]
    forget_at_fork();
    let stored = POOL.compare_exchange(ptr::null_mut(), own, Ordering::AcqRel, Ordering::Acquire);
    // SAFETY: if another thread was first, nothing else has seen `own`. The pool that was stored is never freed.
    unsafe {
        if stored.is_err() {
            drop(Box::from_raw(own));
        }
        Ok(&*stored.err().unwrap_or(own))
    }
}

/// A process id would not tell a child from its ancestors, since ids are used again.
#[cfg(unix)]
fn forget_at_fork() {
    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        safe fn pthread_atfork(prepare: Handler, parent: Handler, child: Handler) -> std::ffi::c_int;
    }
    extern "C" fn forget() {
        POOL.store(ptr::null_mut(), Ordering::Release);
    }
    pthread_atfork(None, None, Some(forget));
}
