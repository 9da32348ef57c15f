//! [`std::sync::atomic`], with loom's `with_mut` and `unsync_load`.
//!
//! In a model, a load may return any value that the memory model allows, and a weak
//! compare-exchange may fail spuriously. A static atomic is fresh in each execution.

pub(crate) mod boolean;
pub(crate) mod common;
pub(crate) mod integer;
pub(crate) mod pointer;
mod raw;

pub use boolean::AtomicBool;
pub use integer::*;
pub use pointer::AtomicPtr;
pub use std::sync::atomic::{Ordering, compiler_fence};

use crate::runtime::{self, Operation, Role, Site};

/// [`std::sync::atomic::fence`].
///
/// # Panics
/// If `order` is `Relaxed`.
#[track_caller]
pub fn fence(order: Ordering) {
    assert!(order != Ordering::Relaxed, "there is no such thing as a relaxed fence");
    runtime::fence(
        &const { Operation::new("fence", "fence", Role::Atomic) },
        order,
        Site::caller(),
    );
}

/// The old name of [`hint::spin_loop`](crate::hint::spin_loop).
#[track_caller]
pub fn spin_loop_hint() {
    crate::hint::spin_loop();
}
