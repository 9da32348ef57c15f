use crate::parts::Op;
use crate::runtime::{Data, Operation, Role, Site, Snapshot, Span};
use std::fmt;
use std::panic::Location;

const READ: Op = &Operation::new("UnsafeCell", "with", Role::Primitive);
const WRITE: Op = &Operation::new("UnsafeCell", "with_mut", Role::Primitive);
const GET: Op = &Operation::new("UnsafeCell", "get", Role::Primitive);
const GET_MUT: Op = &Operation::new("UnsafeCell", "get_mut", Role::Primitive);

/// Memory that threads share without atomics. A model fails if two accesses race.
pub struct UnsafeCell<T: ?Sized>(Data<T>);

impl<T> UnsafeCell<T> {
    /// Creates a cell. This counts as its first write.
    pub const fn new(value: T) -> Self {
        Self(Data::new(value))
    }

    /// Returns the value.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Reads the cell for as long as `f` runs.
    #[track_caller]
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        self.read(READ).with(f)
    }

    /// Writes the cell for as long as `f` runs.
    #[track_caller]
    pub fn with_mut<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        self.write(WRITE).with(f)
    }

    /// Reads the cell for as long as the result lives.
    #[track_caller]
    pub fn get(&self) -> ConstPtr<T> {
        self.read(GET)
    }

    /// Writes the cell for as long as the result lives.
    #[track_caller]
    pub fn get_mut(&self) -> MutPtr<T> {
        self.write(GET_MUT)
    }

    #[track_caller]
    pub(super) fn unchecked(&self) -> *mut T {
        self.0.get(Location::caller())
    }

    #[track_caller]
    pub(super) fn read(&self, op: Op) -> ConstPtr<T> {
        let site = Location::caller();
        let (value, span) = self.0.begin(op, false, site);
        ConstPtr { value, span, op, site }
    }

    #[track_caller]
    pub(super) fn write(&self, op: Op) -> MutPtr<T> {
        let site = Location::caller();
        let (value, span) = self.0.begin(op, true, site);
        MutPtr {
            value,
            span,
            // SAFETY: it points to the cell's value.
            before: unsafe { Snapshot::take(value) },
            op,
            site,
        }
    }
}

impl<T: Default> Default for UnsafeCell<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for UnsafeCell<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized> fmt::Debug for UnsafeCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnsafeCell").finish_non_exhaustive()
    }
}

/// A read of an [`UnsafeCell`] that lasts until this is dropped, which must be before the cell is.
pub struct ConstPtr<T: ?Sized> {
    value: *const T,
    span: Span,
    op: Op,
    site: Site,
}

impl<T: ?Sized> ConstPtr<T> {
    /// Borrows the value.
    ///
    /// # Safety
    /// The cell must be alive, and not be written meanwhile.
    pub unsafe fn deref(&self) -> &T {
        // SAFETY: the caller vouches for the pointer.
        unsafe { &*self.value }
    }

    /// Calls `f` with the pointer.
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        f(self.value)
    }
}

impl<T: ?Sized> Drop for ConstPtr<T> {
    fn drop(&mut self) {
        self.span.end(self.op, false, self.site);
    }
}

/// A write of an [`UnsafeCell`] that lasts until this is dropped, which must be before the cell is.
pub struct MutPtr<T: ?Sized> {
    value: *mut T,
    span: Span,
    before: Snapshot,
    op: Op,
    site: Site,
}

impl<T: ?Sized> MutPtr<T> {
    /// Borrows the value.
    ///
    /// # Safety
    /// The cell must be alive, and not be accessed in another way meanwhile.
    #[expect(clippy::mut_from_ref, reason = "it stands for a raw pointer")]
    pub unsafe fn deref(&self) -> &mut T {
        // SAFETY: the caller vouches for the pointer.
        unsafe { &mut *self.value }
    }

    /// Calls `f` with the pointer.
    pub fn with<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        f(self.value)
    }
}

impl<T: ?Sized> Drop for MutPtr<T> {
    fn drop(&mut self) {
        self.span.end(self.op, true, self.site);
        // SAFETY: this reads only in a model, whose heap and stacks outlast the execution.
        unsafe { self.before.changed(self.value) };
    }
}

impl<T: ?Sized> fmt::Debug for ConstPtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConstPtr").field(&self.value).finish()
    }
}

impl<T: ?Sized> fmt::Debug for MutPtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MutPtr").field(&self.value).finish()
    }
}
