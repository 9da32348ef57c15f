//! [`std::thread`]. In a model, threads are coroutines, time does not pass, and a panic that no
//! one catches fails the model.

pub(crate) mod group;
pub(crate) mod handle;
pub(crate) mod lent;
mod local;
mod scope;
mod spawn;

pub use handle::{Thread, ThreadId, current, park, park_timeout};
pub use local::{AccessError, LocalKey};
pub use scope::{Scope, ScopedJoinHandle, scope};
pub use spawn::{__spawn_in_model, Builder, JoinHandle, spawn};
pub use std::thread::{Result, available_parallelism};

use crate::runtime::{self, Site};
use std::time::Duration;

/// Whether this thread is unwinding.
pub fn panicking() -> bool {
    runtime::panicking()
}

/// Offers the processor to other threads. It orders nothing, and a spin loop does not need it.
#[track_caller]
pub fn yield_now() {
    runtime::yield_now(Site::caller());
}

/// Sleeps. In a model this only moves the clock, and other threads may or may not run meanwhile.
#[track_caller]
pub fn sleep(time: Duration) {
    runtime::sleep(time, Site::caller());
}

/// [`sleep`] in milliseconds.
#[deprecated = "replaced by `sleep`"]
#[track_caller]
pub fn sleep_ms(ms: u32) {
    sleep(Duration::from_millis(ms.into()));
}

/// [`park_timeout`] in milliseconds.
#[deprecated = "replaced by `park_timeout`"]
#[track_caller]
pub fn park_timeout_ms(ms: u32) {
    park_timeout(Duration::from_millis(ms.into()));
}
