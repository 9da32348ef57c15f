use super::UnsafeCell;
use crate::parts::Op;
use crate::runtime::{Operation, Role};
use std::cmp::Ordering;
use std::{fmt, ptr};

const GET: Op = &Operation::new("Cell", "get", Role::Primitive);
const SET: Op = &Operation::new("Cell", "set", Role::Primitive);
const GET_MUT: Op = &Operation::new("Cell", "get_mut", Role::Primitive);

/// [`std::cell::Cell`]. A model fails if two accesses race.
#[derive(Default)]
pub struct Cell<T: ?Sized>(UnsafeCell<T>);

impl<T> Cell<T> {
    /// Creates a cell. This counts as its first write.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Copies the value out.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        // SAFETY: a cell is not `Sync`, and lends out no reference.
        unsafe { *self.0.touch(GET, false) }
    }

    /// Stores a value, and drops the old one.
    #[track_caller]
    pub fn set(&self, value: T) {
        drop(self.replace(value));
    }

    /// Stores a value, and returns the old one.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        // SAFETY: a cell is not `Sync`, and lends out no reference.
        unsafe { self.0.touch(SET, true).replace(value) }
    }

    /// Stores the default value, and returns the old one.
    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    /// Replaces the value by what `f` makes of it.
    #[track_caller]
    pub fn update(&self, f: impl FnOnce(T) -> T)
    where
        T: Copy,
    {
        self.set(f(self.get()));
    }

    /// Exchanges the values of two cells.
    #[track_caller]
    pub fn swap(&self, other: &Self) {
        let (this, other) = (self.0.touch(SET, true), other.0.touch(SET, true));
        // SAFETY: neither cell lends out a reference, and `swap` allows both to be the same.
        unsafe { ptr::swap(this, other) };
    }

    /// Returns the value.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: ?Sized> Cell<T> {
    /// A pointer to the value. A model does not see accesses through it.
    #[track_caller]
    pub fn as_ptr(&self) -> *mut T {
        self.0.unchecked()
    }

    /// Borrows the value. This counts as a write.
    #[track_caller]
    pub fn get_mut(&mut self) -> &mut T {
        // SAFETY: `self` is borrowed exclusively.
        unsafe { &mut *self.0.touch(GET_MUT, true) }
    }
}

impl<T> From<T> for Cell<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Copy> Clone for Cell<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl<T: Copy + PartialEq> PartialEq for Cell<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Copy + Eq> Eq for Cell<T> {}

impl<T: Copy + PartialOrd> PartialOrd for Cell<T> {
    #[track_caller]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl<T: Copy + Ord> Ord for Cell<T> {
    #[track_caller]
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.get())
    }
}

/// It shows no value, so that any cell has it, as in loom.
impl<T: ?Sized> fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cell").finish_non_exhaustive()
    }
}
