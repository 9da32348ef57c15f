//! Cells whose accesses a model checks for data races.
//!
//! [`UnsafeCell`] has loom's shape, because a bare pointer would hide when an access happens.

mod unsafe_cell;
mod value_cell;

pub use std::cell::{BorrowError, BorrowMutError, LazyCell, OnceCell, Ref, RefCell, RefMut};
pub use unsafe_cell::{ConstPtr, MutPtr, UnsafeCell};
pub use value_cell::Cell;
