//! The locks of `parking_lot` 0.12, on [`lock_api`]. They do not poison, and a wait never ends
//! spuriously. A model tries every order of waiters, so the fair unlocks add nothing.

mod condvar;
mod mutex;
mod once;
mod rwlock;
mod wrapper;

pub use crate::sync::WaitTimeoutResult;
pub use condvar::Condvar;
pub use lock_api;
pub use mutex::*;
pub use once::{Once, OnceState};
pub use rwlock::*;
