//! The way from user code into the run that it is part of.

use super::engine::{Execution, Reply};
use super::memory::Subject;
use crate::graph::Request;
use std::cell::Cell;
use std::ptr::null_mut;

thread_local! {
    /// Set only while user code of a model runs, so the engine's own allocations are ordinary.
    static CURRENT: Cell<*mut Execution> = const { Cell::new(null_mut()) };
}

/// The payload with which the threads of a dropped execution unwind.
struct Dropped;

#[inline]
pub fn in_model() -> bool {
    !CURRENT.get().is_null()
}

/// Runs `f` as if there were no model, so that what it allocates can outlive the execution.
#[inline]
pub fn outside<R>(f: impl FnOnce() -> R) -> R {
    struct Restore(*mut Execution);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.replace(null_mut()));
    f()
}

/// Lets user code reach `execution` during `f`.
#[inline]
pub(super) fn inside(execution: *mut Execution, f: impl FnOnce()) {
    outside(|| {
        CURRENT.set(execution);
        f();
    });
}

/// Calls `f` on the current run, if there is one. `f` runs no user code and never switches threads.
#[inline]
pub(super) fn try_with<R>(f: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    let execution = CURRENT.get();
    // SAFETY: the runner holds no reference while user code runs, and `outside` keeps a second
    // call from making another.
    (!execution.is_null()).then(|| outside(|| f(unsafe { &mut *execution })))
}

#[inline]
pub(super) fn with<R>(f: impl FnOnce(&mut Execution) -> R) -> R {
    try_with(f).expect("this part of fsv works only inside a model")
}

/// Hands control to the runner, until it resumes this thread.
#[inline]
pub(super) fn suspend() {
    let unwinding = std::thread::panicking();
    let yielder = with(|execution| execution.prepare_to_suspend(unwinding));
    // SAFETY: the yielder lives at the base of the stack that this code runs on.
    unsafe { (*yielder).suspend(()) };
}

/// Leaves this thread where it is for good: unwinding it could panic again, and abort.
#[cold]
pub(super) fn halt() -> ! {
    loop {
        suspend();
    }
}

/// As `try_with`, where `None` from `f` means that it has ended the run.
#[inline]
pub(super) fn checked<R>(f: impl FnOnce(&mut Execution) -> Option<R>) -> Option<R> {
    try_with(f).map(|result| result.unwrap_or_else(|| halt()))
}

/// Carries out one event. `Ok` has the old value of an update that wrote.
#[inline(always)]
pub(super) fn perform(subject: Option<Subject<'_>>, mut request: Request) -> Result<u64, u64> {
    loop {
        match with(|execution| execution.attempt(subject, &mut request)) {
            Reply::Wrote(old) => return Ok(old),
            Reply::Read(value) => return Err(value),
            Reply::Wait => suspend(),
            Reply::Unwind => unwind(),
        }
    }
}

#[cold]
pub(super) fn unwind() -> ! {
    with(Execution::expect_exception);
    std::panic::resume_unwind(Box::new(Dropped))
}
