//! What the public primitives are made of. Each part works both in a model and outside one.
//!
//! Threads replay in any order that agrees with reads-from, so plain state is touched only under
//! a [`lock::Lock`], or right after an update of the word that orders it.

pub mod channel;
pub mod flag;
#[cfg(all(feature = "instrumented", target_os = "linux", target_arch = "x86_64"))]
pub mod guarded;
pub mod lock;
pub mod once;
pub mod park;
pub mod poison;
pub mod rwlock;
pub mod wait_queue;

use crate::runtime::{self, Operation, Word};
use std::sync::{Arc, atomic::Ordering};
use std::time::Duration;

pub type Op = &'static Operation;

/// The ordering for a word that must order nothing in a model, yet guards real memory outside one.
pub fn hidden(native: Ordering) -> Ordering {
    if runtime::in_model() { Ordering::Relaxed } else { native }
}

/// Shares `value` with no events. A model keeps it to the end of the execution, so that it does
/// not matter which thread lets go last.
///
/// # Safety
/// Once every other handle is gone, dropping `value` must not touch anything that it borrows.
pub unsafe fn share<T>(value: T) -> Arc<T> {
    let shared = runtime::privately(|| Arc::new(value));
    if runtime::in_model() {
        let kept = shared.clone();
        let hook: Box<dyn FnOnce() + '_> = Box::new(move || drop(kept));
        // SAFETY: only the lifetime changes, and the caller vouches for a late drop.
        let hook: Box<dyn FnOnce()> = unsafe { std::mem::transmute(hook) };
        runtime::at_execution_end(hook);
    }
    shared
}

/// A timed wait on `word`. In a model whose timeouts may always expire, it is one `attempt`.
pub fn within<R>(
    timeout: Duration,
    word: &Word,
    ready: &dyn Fn(u64) -> bool,
    wait: impl FnOnce() -> R,
    mut attempt: impl FnMut() -> Option<R>,
) -> Option<R> {
    if runtime::in_model() {
        return runtime::before(timeout, wait).or_else(attempt).or_else(|| {
            runtime::expire(timeout);
            None
        });
    }
    let deadline = Deadline::after(timeout);
    loop {
        word.wait_natively(ready, deadline.remaining());
        let result = attempt();
        if result.is_some() || deadline.remaining().is_zero() {
            return result;
        }
    }
}

/// The end of a timeout that spans several waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Duration);

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self(runtime::waited().saturating_add(timeout))
    }

    pub fn remaining(self) -> Duration {
        self.0.saturating_sub(runtime::waited())
    }
}
