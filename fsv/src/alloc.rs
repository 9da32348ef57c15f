//! [`std::alloc`], and values that a model checks for leaks and use after free.

use crate::parts::Op;
use crate::runtime::{Lease, Operation, Role, Site};
use std::fmt;

pub use crate::runtime::Tracking;
pub use std::alloc::{GlobalAlloc, Layout, LayoutError, System, handle_alloc_error};

const DEALLOC: Op = &Operation::new("allocation", "dealloc", Role::Primitive);
const DROP: Op = &Operation::new("Track", "drop", Role::Primitive);
const GET: Op = &Operation::new("Track", "get_ref", Role::Primitive);

#[track_caller]
fn track(block: *mut u8) -> *mut u8 {
    if !block.is_null() {
        Lease::take_for(block, Site::caller());
    }
    block
}

fn untrack(block: *mut u8) {
    Lease::of(block).release(DEALLOC);
}

/// [`std::alloc::alloc`]. A model fails unless the block is freed exactly once, by [`dealloc`] or by a `Box`.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn alloc(layout: Layout) -> *mut u8 {
    // SAFETY: the caller keeps std's contract.
    track(unsafe { std::alloc::alloc(layout) })
}

/// [`std::alloc::alloc_zeroed`], checked as [`alloc`] is.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn alloc_zeroed(layout: Layout) -> *mut u8 {
    // SAFETY: the caller keeps std's contract.
    track(unsafe { std::alloc::alloc_zeroed(layout) })
}

/// [`std::alloc::realloc`], checked as [`alloc`] is.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn realloc(ptr: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
    // SAFETY: the caller keeps std's contract.
    let block = unsafe { std::alloc::realloc(ptr, layout, new_size) };
    if !block.is_null() {
        untrack(ptr);
    }
    track(block)
}

/// [`std::alloc::dealloc`].
///
/// # Safety
/// As for std's.
pub unsafe fn dealloc(ptr: *mut u8, layout: Layout) {
    untrack(ptr);
    // SAFETY: the caller keeps std's contract.
    unsafe { std::alloc::dealloc(ptr, layout) }
}

/// Fails a model unless it is dropped exactly once.
pub(crate) struct Owned(Lease);

impl Owned {
    pub(crate) fn new(noun: &'static str, site: Site) -> Self {
        Self(Lease::new(noun, site))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.release(DROP);
    }
}

/// A value that must be dropped exactly once in each execution, and not be used afterwards.
pub struct Track<T> {
    owned: Owned,
    value: T,
}

impl<T> Track<T> {
    /// Starts tracking `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self { owned: Owned::new("Track", Site::caller()), value }
    }

    /// Borrows the value.
    #[track_caller]
    pub fn get_ref(&self) -> &T {
        self.owned.0.check(std::ptr::from_ref(self).addr(), GET, Site::caller());
        &self.value
    }

    /// Borrows the value mutably.
    #[track_caller]
    pub fn get_mut(&mut self) -> &mut T {
        self.owned.0.check(std::ptr::from_ref(self).addr(), GET, Site::caller());
        &mut self.value
    }

    /// Stops tracking the value, and returns it.
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Track<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Track").field(&self.value).finish()
    }
}
