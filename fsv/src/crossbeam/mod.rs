//! The channels and utilities of the `crossbeam` crate, at its paths.

mod atomic_cell;
mod backoff;
mod cache_padded;
pub mod channel;

pub use atomic_cell::AtomicCell;
pub use backoff::Backoff;
pub use cache_padded::CachePadded;
pub use channel::{select, select_biased};

/// `crossbeam::atomic`.
pub mod atomic {
    pub use super::AtomicCell;
}

/// `crossbeam::utils`.
pub mod utils {
    pub use super::{Backoff, CachePadded};
}
