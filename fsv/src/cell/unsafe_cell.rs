use crate::parts::Op;
use crate::runtime::{Data, Loan, Operation, Role, Site};
use std::fmt;
use std::mem::ManuallyDrop;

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
        self.read(READ).during(f)
    }

    /// Writes the cell for as long as `f` runs.
    #[track_caller]
    pub fn with_mut<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        ManuallyDrop::new(self.write(WRITE)).during(f)
    }

    /// Reads the cell, now and at each use of the result.
    #[track_caller]
    pub fn get(&self) -> ConstPtr<T> {
        self.read(GET)
    }

    /// Writes the cell, now and at each use of the result.
    #[track_caller]
    pub fn get_mut(&self) -> MutPtr<T> {
        self.write(GET_MUT)
    }

    #[track_caller]
    pub(super) fn unchecked(&self) -> *mut T {
        self.0.get(Site::caller())
    }

    /// An access that ends before the thread does anything else.
    #[track_caller]
    pub(super) fn touch(&self, op: Op, writes: bool) -> *mut T {
        self.0.borrow(op, writes, Site::caller()).0
    }

    #[track_caller]
    fn read(&self, op: Op) -> ConstPtr<T> {
        let (value, loan) = self.0.borrow(op, false, Site::caller());
        ConstPtr { value, loan }
    }

    #[track_caller]
    fn write(&self, op: Op) -> MutPtr<T> {
        let (value, loan) = self.0.borrow(op, true, Site::caller());
        MutPtr { value, loan }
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

/// A pointer into an [`UnsafeCell`]. Each use of it is a read, and holding it is none.
pub struct ConstPtr<T: ?Sized> {
    value: *const T,
    loan: Loan,
}

impl<T: ?Sized> ConstPtr<T> {
    /// Borrows the value.
    ///
    /// # Safety
    /// The cell must be alive, and not be written meanwhile.
    pub unsafe fn deref(&self) -> &T {
        self.loan.check(false);
        // SAFETY: the caller vouches for the pointer.
        unsafe { &*self.value }
    }

    /// Calls `f` with the pointer.
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        self.loan.check(false);
        self.during(f)
    }

    /// As `with`, right after an access has been checked.
    fn during<R>(&self, f: impl FnOnce(*const T) -> R) -> R {
        let result = f(self.value);
        self.loan.check_end(false);
        result
    }
}

/// A pointer into an [`UnsafeCell`]. Each use of it is a write, and so is each change that is made
/// through the result of `deref`. Holding it is none.
pub struct MutPtr<T: ?Sized> {
    value: *mut T,
    loan: Loan,
}

impl<T: ?Sized> MutPtr<T> {
    /// Borrows the value.
    ///
    /// # Safety
    /// The cell must be alive, and not be accessed in another way meanwhile.
    #[expect(clippy::mut_from_ref, reason = "it stands for a raw pointer")]
    pub unsafe fn deref(&self) -> &mut T {
        // SAFETY: the caller vouches for the pointer.
        unsafe {
            self.loan.lend(self.value.cast(), size_of_val(&*self.value));
            &mut *self.value
        }
    }

    /// Calls `f` with the pointer.
    pub fn with<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        self.loan.check(true);
        self.during(f)
    }

    /// As `with`, right after an access has been checked.
    fn during<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
        let result = f(self.value);
        self.loan.check_end(true);
        result
    }
}

impl<T: ?Sized> Drop for MutPtr<T> {
    fn drop(&mut self) {
        self.loan.end();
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
