//! The way from user code into the run that it is part of.
//!
//! While loops are watched, fsv does its work on a side stack. What it would leave on the thread's
//! own differs from turn to turn, and would hide that the thread's state repeats.

use super::engine::memory::Subject;
use super::engine::{Execution, Reply, Step, step};
use super::os::machine;
use crate::graph::Request;
use corosensei::Yielder;
use std::cell::Cell;
use std::ptr::{null, null_mut};

thread_local! {
    /// Set only while user code of a model runs, so the engine's own allocations are ordinary.
    static CURRENT: Cell<*mut Execution> = const { Cell::new(null_mut()) };
    /// Set throughout a run.
    static UNDER_WAY: Cell<*mut Execution> = const { Cell::new(null_mut()) };
    static FIBER: Cell<Fiber> = const { Cell::new(NO_FIBER) };
}

const NO_FIBER: Fiber = Fiber { yielder: null(), side_stack: 0, top: 0 };

/// What the running model thread needs to leave its stack.
#[derive(Clone, Copy)]
pub(super) struct Fiber {
    pub yielder: *const Yielder<(), ()>,
    /// The top of its side stack, or 0 if it has none.
    pub side_stack: usize,
    /// Where the model's frames begin on its own stack.
    pub top: usize,
}

/// `LocalKey::set` is not inlined into instrumented code, where each of its own accesses then costs.
#[inline(always)]
fn set_current(execution: *mut Execution) {
    CURRENT.with(|current| current.set(execution));
}

struct Restore(*mut Execution);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        set_current(self.0);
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
        set_current(execution);
        f();
    });
}

#[inline]
pub(super) fn set_under_way(execution: *mut Execution) {
    UNDER_WAY.set(execution);
}

pub(super) fn under_way() -> *const Execution {
    UNDER_WAY.get()
}

#[inline]
pub(super) fn set_fiber(fiber: Fiber) {
    FIBER.set(fiber);
}

/// No model thread is running, so thread-locals can be compared.
#[inline]
pub(super) fn leave_fiber() {
    set_fiber(NO_FIBER);
}

/// Calls `f` on the run, which there is. `f` runs no user code and never switches threads.
#[inline(always)]
fn borrow<R>(execution: *mut Execution, f: impl FnOnce(&mut Execution) -> R) -> R {
    set_current(null_mut());
    let _restore = Restore(execution);
    // SAFETY: the runner holds no reference while user code runs, and no second call can make
    // another while `CURRENT` is null.
    f(unsafe { &mut *execution })
}

/// As `borrow`, and halts the thread if `f` ends the run.
#[inline(always)]
fn check<R>(execution: *mut Execution, f: impl FnOnce(&mut Execution) -> Step<R>) -> R {
    let result = borrow(
        execution,
        #[inline(always)]
        |execution| f(execution).map_err(|ended| execution.end(ended)),
    );
    result.unwrap_or_else(|()| halt(execution))
}

/// Lets the host check what the thread has done since it last entered fsv.
#[inline(always)]
fn catch_up(execution: *mut Execution) {
    if let Some(host) = super::host() {
        check(execution, |execution| host.catch_up(execution));
    }
}

#[inline(always)]
fn is_watched(execution: *mut Execution) -> bool {
    // SAFETY: as in `borrow`.
    unsafe { (*execution).is_watched() }
}

/// Calls `f` on the side stack, if there is one, between two looks at the thread's memory.
#[inline(never)]
fn watched(execution: *mut Execution, f: &mut dyn FnMut()) {
    // SAFETY: as in `borrow`.
    if let Some(host) = super::host().filter(|_| unsafe { (*execution).is_unsettled }) {
        host.settle();
    }
    let Fiber { side_stack, top, .. } = FIBER.get();
    let mut call = |bottom| {
        catch_up(execution);
        check(execution, |execution| execution.enter(bottom..top));
        f();
        borrow(execution, Execution::leave);
    };
    match side_stack {
        0 => call(0),
        // SAFETY: the stack is this thread's, and no user code runs on it to come here again.
        _ => unsafe { machine::call_aside(side_stack, &mut call) },
    }
}

/// A thread that is in fsv, where it may take several steps.
#[derive(Clone, Copy)]
pub struct Entry {
    execution: *mut Execution,
    is_watched: bool,
}

impl Entry {
    /// Calls `f` on the run, and halts the thread if `f` ends that.
    #[inline(always)]
    pub fn check<R>(self, f: impl FnOnce(&mut Execution) -> Step<R>) -> R {
        check(self.execution, f)
    }

    /// Carries out one event, as `perform` does. `None` means that the thread must unwind.
    #[inline(always)]
    pub fn perform(
        self,
        subject: Option<Subject<'_>>,
        request: Request,
    ) -> Option<Result<u64, u64>> {
        loop {
            let reply = self.check(
                #[inline(always)]
                |execution| match self.is_watched {
                    true => step::attempt::<true>(execution, subject, &mut { request }),
                    false => step::attempt::<false>(execution, subject, &mut { request }),
                },
            );
            match reply {
                Reply::Wrote(old) => return Some(Ok(old)),
                Reply::Read(value) => return Some(Err(value)),
                Reply::Unwind => return None,
                Reply::Wait if !self.is_watched => suspend(self.execution),
                Reply::Wait => {
                    borrow(self.execution, Execution::before_suspension);
                    suspend(self.execution);
                    borrow(self.execution, Execution::after_suspension);
                }
            }
        }
    }
}

/// Calls `f` if there is a run. It runs no user code.
#[inline(always)]
pub fn enter<R>(f: impl FnOnce(Entry) -> R) -> Option<R> {
    let execution = CURRENT.get();
    if execution.is_null() {
        return None;
    }
    if !is_watched(execution) {
        catch_up(execution);
        return Some(f(Entry { execution, is_watched: false }));
    }
    let (mut f, mut result) = (Some(f), None);
    watched(execution, &mut || result = f.take().map(|f| f(Entry { execution, is_watched: true })));
    result
}

/// Calls `f` on the current run, if there is one, and halts the thread if `f` ends the run.
#[inline(always)]
pub fn checked<R>(f: impl FnOnce(&mut Execution) -> Step<R>) -> Option<R> {
    enter(
        #[inline(always)]
        |entry| entry.check(f),
    )
}

#[inline(always)]
pub fn try_with<R>(f: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    checked(
        #[inline(always)]
        |execution| Ok(f(execution)),
    )
}

#[inline(always)]
pub fn with<R>(f: impl FnOnce(&mut Execution) -> R) -> R {
    try_with(f).expect(ONLY_IN_A_MODEL)
}

/// As `try_with`, for what is quick, checks nothing, and does the same in each turn of a loop.
#[inline(always)]
pub fn try_glance<R>(f: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    let execution = CURRENT.get();
    if execution.is_null() { None } else { Some(borrow(execution, f)) }
}

#[inline(always)]
pub fn glance<R>(f: impl FnOnce(&mut Execution) -> R) -> R {
    try_glance(f).expect(ONLY_IN_A_MODEL)
}

const ONLY_IN_A_MODEL: &str = "this part of fsv works only inside a model";

/// For the quickest paths: `f` is called only if nothing watches the thread.
#[inline(always)]
pub(super) fn unwatched<R>(f: impl FnOnce(&mut Execution) -> Option<R>) -> Option<R> {
    let execution = CURRENT.get();
    (!execution.is_null() && !is_watched(execution)).then(|| borrow(execution, f)).flatten()
}

/// For a signal handler: calls `f` right where user code was, if that is what ran.
pub(super) fn interrupt(f: impl FnOnce(&mut Execution) -> Step) {
    if in_model() {
        check(CURRENT.get(), f);
    }
}

/// Hands control to the runner, until it resumes this thread.
#[inline(always)]
fn suspend(execution: *mut Execution) {
    let (unwinding, fiber) = (std::thread::panicking(), FIBER.get());
    borrow(execution, |execution| {
        execution.unwinding.suspend(
            execution.scheduler.current(),
            unwinding,
            execution.memory.heap(),
        )
    });
    // SAFETY: the yielder lives at the base of this thread's stack.
    unsafe { (*fiber.yielder).suspend(()) };
    FIBER.set(fiber);
}

/// Leaves this thread where it is for good: unwinding it could panic again, and abort.
#[cold]
fn halt(execution: *mut Execution) -> ! {
    loop {
        suspend(execution);
    }
}

/// Ends the run, and halts the thread.
pub fn end(f: impl FnOnce(&mut Execution) -> super::engine::Ended) -> ! {
    checked::<()>(|execution| Err(f(execution)));
    panic!("{ONLY_IN_A_MODEL}")
}

/// Suspends the thread until `ready`, which is asked again each time that it is resumed.
pub(super) fn wait_until(mut ready: impl FnMut(&mut Execution) -> bool) {
    while !with(&mut ready) {
        suspend(CURRENT.get());
    }
}

/// Carries out one event. `Ok` has the old value of an update that wrote.
#[inline(always)]
pub fn perform(subject: Option<Subject<'_>>, request: Request) -> Result<u64, u64> {
    let execution = CURRENT.get();
    assert!(!execution.is_null(), "{ONLY_IN_A_MODEL}");
    if is_watched(execution) {
        // Only a copy has its address taken, so that the request itself can stay in registers.
        return perform_watched(execution, subject, &{ request });
    }
    catch_up(execution);
    Entry { execution, is_watched: false }.perform(subject, request).unwrap_or_else(|| unwind())
}

#[inline(never)]
fn perform_watched(
    execution: *mut Execution,
    subject: Option<Subject<'_>>,
    request: &Request,
) -> Result<u64, u64> {
    // Whole words, so that nothing of the side stack comes along as padding.
    let (mut value, mut wrote, mut unwinds) = (0, 0usize, 0usize);
    let entry = Entry { execution, is_watched: true };
    watched(execution, &mut || match entry.perform(subject, *request) {
        Some(Ok(old)) => (value, wrote) = (old, 1),
        Some(Err(read)) => value = read,
        None => unwinds = 1,
    });
    if unwinds != 0 {
        unwind();
    }
    if wrote != 0 { Ok(value) } else { Err(value) }
}

#[cold]
pub(super) fn unwind() -> ! {
    with(|execution| execution.unwinding.expect_exception(execution.scheduler.current()));
    std::panic::resume_unwind(Box::new(Dropped))
}
