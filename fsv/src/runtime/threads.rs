//! Model threads and what they own. All of this works only inside a model.

use super::engine::{Body, Ending, Hook, Task, note};
use super::fiber::STACK_BYTES;
use super::{Op, Operation, Role, Site, ThreadId, beacon, context, panics};
use crate::graph::{Kind, Request};
use corosensei::stack::DefaultStack;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

#[derive(Default)]
pub struct Spawn<'a> {
    /// For reports only, as is the `index` of `name[index]`.
    pub name: Option<&'a str>,
    pub index: Option<usize>,
    pub stack_size: Option<usize>,
    /// The thread spawned just before this one, if the two are interchangeable.
    pub twin: Option<ThreadId>,
}

/// Starts a thread. An uncaught panic in it fails the model.
///
/// # Safety
/// What `body` borrows stays alive until the thread has been joined.
pub unsafe fn spawn(options: Spawn<'_>, body: Box<dyn FnOnce() + '_>, site: Site) -> ThreadId {
    // SAFETY: by the caller's promise.
    let body = unsafe { std::mem::transmute::<Box<dyn FnOnce() + '_>, Hook>(body) };
    start(options, Body::Closure(body), site)
}

/// # Safety
/// As for `spawn`.
#[inline(always)]
pub unsafe fn spawn_task(options: Spawn<'_>, task: Rc<dyn Task + '_>, site: Site) -> ThreadId {
    // SAFETY: by the caller's promise.
    let task = unsafe { std::mem::transmute::<Rc<dyn Task + '_>, Rc<dyn Task>>(task) };
    start(options, Body::Task(task), site)
}

#[inline(always)]
fn start(options: Spawn<'_>, body: Body, site: Site) -> ThreadId {
    const SPAWN: Op = &Operation::new("thread", "spawn", Role::Primitive);
    let peer = options.twin.unwrap_or(ThreadId::NONE);
    let (Ok(child) | Err(child)) =
        context::perform(None, Request { peer, ..Request::new(Kind::Spawn, SPAWN, site) });
    let (child, name) =
        (ThreadId::new(child as usize), (options.name.unwrap_or(""), options.index));
    let paused = context::glance(
        #[inline(always)]
        |run| {
            run.scheduler.spawn(&run.graph, child, body, options.stack_size.unwrap_or(0), name);
            super::host().inspect(|host| host.note_spawn());
            if run.options.expects_sharing && !run.remarks.shared {
                note(&mut run.remarks.groups, site);
            }
            run.pause_if_due()
        },
    );
    if paused {
        context::wait_until(|_| false);
    }
    child
}

/// Says that the threads started at `site` would be pointless if they shared none of fsv's objects.
pub fn expect_sharing(site: Site) {
    context::glance(|run| {
        if !run.remarks.shared {
            note(&mut run.remarks.groups, site);
        }
    });
}

/// Waits until a thread has ended and its exit hooks have run.
pub fn join(thread: ThreadId, site: Site) {
    const JOIN: Op = &Operation::new("thread", "join", Role::Primitive);
    join_as(JOIN, thread, site);
}

#[inline]
fn join_as(op: Op, thread: ThreadId, site: Site) {
    let _ = context::perform(None, Request { peer: thread, ..Request::new(Kind::Join, op, site) });
}

pub fn current() -> ThreadId {
    context::glance(|run| run.scheduler.current())
}

/// The run that a handle to a thread belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RunId(u64);

impl RunId {
    #[inline]
    pub fn current() -> Self {
        Self(context::glance(|run| run.first_id()))
    }

    /// Whether the caller is in this run. If it is an OS thread and the run is under way, the model
    /// fails.
    #[inline]
    pub fn is_current(self, op: Op, site: Site) -> bool {
        context::try_glance(|run| run.first_id() == self.0).unwrap_or_else(|| {
            beacon::report_intrusion_on(self.0, op, site);
            false
        })
    }
}

/// This thread's pointer for `key`, or null.
pub fn thread_value(key: usize) -> *mut () {
    context::glance(|run| run.locals.value(run.scheduler.current(), key))
}

pub fn set_thread_value(key: usize, value: *mut ()) {
    context::glance(|run| run.locals.set_value(run.scheduler.current(), key, value));
}

/// Hooks run newest first, and may add more.
pub fn at_thread_exit(hook: Box<dyn FnOnce()>) {
    context::glance(|run| run.locals.at_exit(run.scheduler.current(), hook));
}

pub fn has_exit_hooks() -> bool {
    context::glance(|run| run.locals.has_exit_hooks(run.scheduler.current()))
}

/// Whether the system would give a thread a stack of this size.
pub fn check_stack(bytes: usize) -> std::io::Result<()> {
    match bytes {
        ..=STACK_BYTES => Ok(()),
        _ => context::outside(|| DefaultStack::new(bytes.min(isize::MAX as usize)).map(drop)),
    }
}

/// These run on the main thread, once all the others have ended.
pub fn at_execution_end(hook: Box<dyn FnOnce()>) {
    context::glance(|run| run.locals.at_end(hook));
}

#[inline]
fn run_exit_hooks() {
    while let Some(hook) = context::glance(|run| run.locals.take_exit_hook(run.scheduler.current()))
    {
        hook();
    }
}

/// The whole life of a model thread.
#[inline(never)]
pub(super) fn live() {
    const START: Op = &Operation::new("thread", "start", Role::Internal);
    let (body, announces, is_unwanted) = context::glance(
        #[inline(always)]
        |run| {
            let (thread, is_unwanted) = (run.scheduler.current(), run.scheduler.is_discarding());
            if is_unwanted {
                run.unwinding.dismiss(thread);
            }
            (
                run.scheduler.start(),
                run.scheduler.in_order() && thread != ThreadId::MAIN,
                is_unwanted,
            )
        },
    );
    let result = catch_unwind(AssertUnwindSafe(|| {
        if announces && !is_unwanted {
            let _ = context::perform(None, Request::new(Kind::Start, START, Site::caller()));
        }
        match body {
            // SAFETY: the runner borrows the model for as long as the run lasts.
            Body::Model(model) => unsafe { (*model)() },
            Body::Closure(closure) if is_unwanted => drop(closure),
            Body::Closure(closure) => closure(),
            Body::Task(task) => task.run(!is_unwanted),
            Body::Cleanup => clean_up(),
        }
        run_exit_hooks();
    }));
    if let Err(payload) = result {
        end_with(payload);
    }
    context::with(
        #[inline(always)]
        |run| run.end_thread(),
    );
}

/// A panic has reached the top of the thread. That fails the run, unless the run is being dropped.
#[cold]
fn end_with(payload: Box<dyn std::any::Any + Send>) {
    if context::glance(|run| !run.scheduler.is_discarding()) {
        return panics::fail_with(payload);
    }
    // A payload's destructor is user code, which may panic in turn.
    let wind_up = || {
        drop(payload);
        run_exit_hooks();
    };
    if let Err(payload) = catch_unwind(AssertUnwindSafe(wind_up)) {
        std::mem::forget(payload);
        context::glance(|run| run.end(Ending::Redundant.into()));
    }
}

fn clean_up() {
    const JOIN: Op = &Operation::new("thread", "join", Role::Internal);
    loop {
        run_exit_hooks();
        if let Some(thread) = context::glance(|run| run.scheduler.unjoined(&run.graph)) {
            join_as(JOIN, thread, Site::caller());
        } else if let Some(hook) = context::glance(|run| run.locals.take_end_hook()) {
            hook();
        } else {
            return;
        }
    }
}
