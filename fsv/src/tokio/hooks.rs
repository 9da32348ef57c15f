//! What stays tokio's own: the budget that makes a busy task yield, and the reactor for real sockets.

use crate::runtime;
use std::any::Any;
use std::sync::OnceLock;
use std::task::{Context, Poll};

/// Polls something, and returns whether that was ready.
type Poller<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> bool;

pub struct Hooks {
    /// Calls its argument with a fresh budget, or else with none that could run out.
    pub with_budget: fn(is_limited: bool, &mut dyn FnMut()),
    /// Polls if there is budget left, and spends some if that is ready.
    pub spend: fn(&mut Context<'_>, Poller<'_>),
    /// The thread is in a real runtime until the result is dropped.
    pub enter_reactor: fn() -> Box<dyn Any + Sync>,
}

static HOOKS: OnceLock<&Hooks> = OnceLock::new();

/// A tokio that has a runtime calls this before `main`.
pub fn plug(hooks: &'static Hooks) {
    HOOKS.get_or_init(|| hooks);
}

pub fn with_budget<R>(is_limited: bool, f: impl FnOnce() -> R) -> R {
    let Some(hooks) = HOOKS.get() else { return f() };
    let (mut f, mut result) = (Some(f), None);
    (hooks.with_budget)(is_limited, &mut || result = f.take().map(|f| f()));
    result.expect("the hook calls its argument")
}

pub fn spending<T>(
    cx: &mut Context<'_>,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
) -> Poll<T> {
    let Some(hooks) = HOOKS.get() else { return poll(cx) };
    let mut result = Poll::Pending;
    (hooks.spend)(cx, &mut |cx| {
        result = poll(cx);
        result.is_ready()
    });
    result
}

/// Pending if the budget is spent.
pub fn poll_budget(cx: &mut Context<'_>) -> Poll<()> {
    let mut result = Poll::Pending;
    let _: Poll<()> = spending(cx, |_| {
        result = Poll::Ready(());
        Poll::Pending
    });
    result
}

pub fn enter_reactor() -> Option<Box<dyn Any + Sync>> {
    HOOKS.get().filter(|_| !runtime::in_model()).map(|hooks| (hooks.enter_reactor)())
}
