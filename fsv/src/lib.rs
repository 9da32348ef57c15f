//! Finite-state verification for Rust.

#[allow(dead_code)]
mod graph;
pub mod linearizability;
pub mod model;
mod orderings;
pub mod output;
mod report;
#[allow(dead_code, unused_imports)]
mod runtime;
#[allow(dead_code, unused_imports)]
mod search;

pub mod alloc;
pub mod cell;
pub mod crossbeam;
#[cfg(feature = "design")]
pub mod design;
pub mod future;
pub mod hint;
pub mod lazy_static;
pub mod parking_lot;
mod parts;
mod steering;
pub mod sync;
pub mod thread;
pub mod time;

pub use steering::{
    __sometimes, MAX_THREADS, assume, choose, explore, skip_branch, stop_exploring,
};

#[doc(hidden)]
pub mod __threads {
    pub use crate::thread::group::{Indexed, Label, Single, Twins, run};
    pub use fsv_macros::threads as expand;
}

pub use fsv_macros::model;
pub use model::{model, outcomes};
