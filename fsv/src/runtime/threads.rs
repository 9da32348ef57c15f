//! Model threads and what they own. All of this works only inside a model.

use super::engine::{Body, Hook};
use super::{Op, Operation, Role, Site, context};
use crate::graph::{Kind, NONE, Request};
use std::panic::Location;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ThreadId(pub u16);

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
    const SPAWN: Op = &Operation::new("thread", "spawn", Role::Primitive);
    let target = options.twin.map_or(NONE, |twin| twin.0.into());
    let (Ok(child) | Err(child)) =
        context::perform(None, Request { target, ..Request::new(Kind::Spawn, SPAWN, site) });
    // SAFETY: by the caller's promise.
    let body = unsafe { std::mem::transmute::<Box<dyn FnOnce() + '_>, Hook>(body) };
    let paused = context::with(|execution| {
        let name = || match (options.name?, options.index) {
            (name, Some(index)) => Some(format!("{name}[{index}]")),
            (name, None) => Some(name.to_owned()),
        };
        execution.create_thread(child as usize, body, options.stack_size.unwrap_or(0), name);
        execution.pause_if_due()
    });
    if paused {
        context::halt();
    }
    ThreadId(child as u16)
}

/// Waits until a thread has ended and its exit hooks have run.
pub fn join(thread: ThreadId, site: Site) {
    const JOIN: Op = &Operation::new("thread", "join", Role::Primitive);
    join_as(JOIN, thread, site);
}

#[inline]
fn join_as(op: Op, thread: ThreadId, site: Site) {
    let _ = context::perform(
        None,
        Request { target: thread.0.into(), ..Request::new(Kind::Join, op, site) },
    );
}

pub fn current() -> ThreadId {
    ThreadId(context::with(|execution| execution.current as u16))
}

fn lookup(table: &[(usize, *mut ())], key: usize) -> *mut () {
    table.iter().find(|entry| entry.0 == key).map_or(std::ptr::null_mut(), |entry| entry.1)
}

fn assign(table: &mut Vec<(usize, *mut ())>, key: usize, value: *mut ()) {
    table.retain(|entry| entry.0 != key);
    table.push((key, value));
}

/// This thread's pointer for `key`, or null.
pub fn thread_value(key: usize) -> *mut () {
    context::with(|execution| lookup(&execution.thread().extras.values, key))
}

pub fn set_thread_value(key: usize, value: *mut ()) {
    context::with(|execution| assign(&mut execution.extras().values, key, value));
}

/// This execution's pointer for `key`, or null.
pub fn execution_value(key: usize) -> *mut () {
    context::with(|execution| lookup(&execution.values, key))
}

pub fn set_execution_value(key: usize, value: *mut ()) {
    context::with(|execution| assign(&mut execution.values, key, value));
}

/// Hooks run newest first, and may add more.
pub fn at_thread_exit(hook: Box<dyn FnOnce()>) {
    context::with(|execution| execution.extras().hooks.push(hook));
}

/// These run on the main thread, once all the others have ended.
pub fn at_execution_end(hook: Box<dyn FnOnce()>) {
    context::with(|execution| execution.add_final_hook(hook));
}

pub(super) fn run_thread_hooks() {
    while let Some(hook) =
        context::with(|execution| execution.thread_mut().used_extras()?.hooks.pop())
    {
        hook();
    }
}

/// The whole life of a model thread.
#[inline]
pub(super) fn run(body: Body) {
    match body {
        // SAFETY: the runner borrows the model for as long as the run lasts.
        Body::Model(model) => unsafe { (*model)() },
        Body::Closure(closure) => closure(),
        Body::Unwanted(closure) => drop(closure),
        Body::Cleanup => return clean_up(),
    }
    run_thread_hooks();
}

fn clean_up() {
    const JOIN: Op = &Operation::new("thread", "join", Role::Internal);
    loop {
        run_thread_hooks();
        if let Some(thread) = context::with(|execution| execution.unjoined_thread()) {
            join_as(JOIN, ThreadId(thread as u16), Location::caller());
        } else if let Some(hook) = context::with(|execution| execution.take_final_hook()) {
            hook();
        } else {
            return;
        }
    }
}
