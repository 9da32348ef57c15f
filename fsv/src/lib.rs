//! Finite-state verification for Rust.
//!
//! A model is a closure whose threads share fsv's types. fsv runs every distinct execution of it
//! once, including those that only weak memory allows. Then it either proves the model, or shows a
//! failure and how to replay it. As a test, that is [`#[fsv::model]`](macro@model); anywhere else,
//! [`model()`].
//!
//! ```
//! use fsv::sync::atomic::{AtomicU32, Ordering::*};
//!
//! fsv::model(|| {
//!     let (data, ready) = (AtomicU32::new(0), AtomicU32::new(0));
//!     fsv::threads! {
//!         writer: || { data.store(42, Relaxed); ready.store(1, Release) },
//!         reader: || if ready.load(Acquire) == 1 { assert_eq!(data.load(Relaxed), 42) },
//!     };
//! });
//! ```
//!
//! The modules mirror std's and loom's, and outside a model they work on real threads. The manual
//! is in the repository's `docs` directory; read `limits.md` there for what a proof leaves out.

mod graph;
#[cfg(all(feature = "instrumented", target_os = "linux", target_arch = "x86_64"))]
#[doc(hidden)]
pub mod instrumented;
pub mod linearizability;
pub mod model;
mod orderings;
pub mod output;
mod report;
mod runtime;
mod search;

pub mod alloc;
pub mod cell;
pub mod crossbeam;
pub mod future;
mod global_allocator;
pub mod hint;
pub mod lazy_static;
pub mod parking_lot;
mod parts;
mod steering;
pub mod sync;
pub mod thread;
pub mod time;
#[cfg(all(feature = "instrumented", target_os = "linux", target_arch = "x86_64"))]
#[doc(hidden)]
pub mod tokio;

pub use steering::{
    __sometimes, MAX_THREADS, assume, choose, explore, skip_branch, stop_exploring,
};

/// What macros expand to. The crate that calls them may have no `std`.
#[doc(hidden)]
pub mod __private {
    pub use crate::global_allocator::Plug;
    pub use std::{thread_local, vec::Vec};
}

#[doc(hidden)]
pub mod __threads {
    pub use crate::thread::group::{Indexed, Label, Single, Twins, run};
    pub use fsv_macros::threads as expand;
}

// The crate is the module `fsv::design`, and its macro is `fsv::design!`.
#[cfg(feature = "design")]
#[doc(inline)]
pub use fsv_design::{self as design, design};
pub use fsv_macros::model;
pub use model::{model, outcomes};
