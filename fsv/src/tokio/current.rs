//! The functions that use whichever runtime the thread is in.

use super::handle::{Handle, IN_LOCAL_SET, may_block, park_on, with_main};
use super::join::JoinHandle;
use super::spawned::Order;
use super::{hooks, pool, timers};
use crate::runtime::Site;

#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    Handle::current().spawn(future)
}

#[track_caller]
pub fn spawn_blocking<F, R>(f: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    Handle::current().spawn_blocking(f)
}

/// For the writes of `tokio::fs`, which a shutdown does not cancel.
#[track_caller]
pub fn spawn_mandatory_blocking<F, R>(f: F) -> Option<JoinHandle<R>>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    let handle = Some(Handle::current()).filter(|it| !it.has_shut_down(Site::caller()))?;
    // SAFETY: the task is new, and has that output.
    Some(unsafe { JoinHandle::new(handle.start_as(Order::blocking(f), true)) })
}

#[track_caller]
pub fn block_in_place<F: FnOnce() -> R, R>(f: F) -> R {
    let _left = leave_scheduler();
    hooks::with_budget(false, f)
}

#[track_caller]
#[inline(never)]
fn leave_scheduler() -> impl Sized {
    let is_single = timers::are_a_cores() || !IN_LOCAL_SET.pointer().is_null();
    assert!(
        may_block() || !is_single,
        "cannot call `block_in_place` from a `current_thread` runtime or from within a `LocalSet`"
    );
    (timers::CURRENT.enter(None), pool::hand_over_worker())
}

/// For methods such as `blocking_recv`.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let site = Site::caller();
    assert!(
        may_block(),
        "Cannot block the current thread from within a runtime. It is driving asynchronous tasks"
    );
    with_main(future, |main| drop(park_on(main, &|| false, None, site)))
}
