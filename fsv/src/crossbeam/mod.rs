//! The channels and utilities of the `crossbeam` crate, at its paths. They mirror crossbeam-channel
//! 0.5.17 and crossbeam-utils 0.8.23.

mod atomic_cell;
mod backoff;
mod cache_padded;
pub mod channel;
pub mod sync;
pub mod thread;
mod wide;

pub use atomic_cell::AtomicCell;
pub use backoff::Backoff;
pub use cache_padded::CachePadded;
pub use channel::{select, select_biased};
pub use thread::scope;

/// `crossbeam::atomic`.
pub mod atomic {
    pub use super::AtomicCell;
}

/// `crossbeam::utils`.
pub mod utils {
    pub use super::{Backoff, CachePadded};
}
