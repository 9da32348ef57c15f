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

struct Restore(*mut Execution);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// The payload with which the threads of a dropped execution unwind.
struct Dropped;

#[inline]
pub fn in_model() -> bool {
    !CURRENT.get().is_null()
}

/// Runs `f` as if there were no model, so that what it allocates can outlive the execution.
#[inline(always)]
pub fn outside<R>(f: impl FnOnce() -> R) -> R {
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
#[inline(always)]
pub(super) fn try_with<R>(f: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    let execution = CURRENT.get();
    if execution.is_null() {
        return None;
    }
    CURRENT.set(null_mut());
    let _restore = Restore(execution);
    // SAFETY: the runner holds no reference while user code runs, and no second call can make
    // another while `CURRENT` is null.
    Some(f(unsafe { &mut *execution }))
}

#[inline(always)]
pub(super) fn with<R>(f: impl FnOnce(&mut Execution) -> R) -> R {
    try_with(f).expect("this part of fsv works only inside a model")
}

/// Hands control to the runner, until it resumes this thread.
#[inline(always)]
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
#[inline(always)]
pub(super) fn checked<R>(f: impl FnOnce(&mut Execution) -> Option<R>) -> Option<R> {
    try_with(f).map(|result| result.unwrap_or_else(|| halt()))
}

/// Carries out one event. `Ok` has the old value of an update that wrote.
#[inline(always)]
pub(super) fn perform(subject: Option<Subject<'_>>, request: Request) -> Result<u64, u64> {
    loop {
        match with(
            #[inline(always)]
            |execution| execution.attempt(subject, &mut { request }),
        ) {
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
