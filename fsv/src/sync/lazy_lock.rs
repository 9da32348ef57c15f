use super::OnceLock;
use super::once_lock::debug_cell;
use crate::runtime::{Data, Site};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};

/// [`std::sync::LazyLock`]. A static one is initialised again in each execution.
pub struct LazyLock<T, F = fn() -> T> {
    cell: OnceLock<T>,
    init: Data<Option<F>>,
}

// SAFETY: only the one running initialiser of `cell` touches `init`.
unsafe impl<T: Send + Sync, F: Send> Sync for LazyLock<T, F> {}
impl<T: UnwindSafe, F: UnwindSafe> UnwindSafe for LazyLock<T, F> {}
impl<T: RefUnwindSafe + UnwindSafe, F: UnwindSafe> RefUnwindSafe for LazyLock<T, F> {}

impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    /// Creates a value that `f` makes on first use.
    pub const fn new(f: F) -> Self {
        Self { cell: OnceLock::new(), init: Data::new(Some(f)) }
    }

    /// The value, made now if need be.
    ///
    /// # Panics
    /// If the initialiser has panicked.
    #[track_caller]
    pub fn force(this: &Self) -> &T {
        // SAFETY: the value is never dropped.
        unsafe { Self::initialise(this, true) }
    }

    /// # Safety
    /// As for `OnceLock::initialise`.
    #[track_caller]
    pub(crate) unsafe fn initialise(this: &Self, lasting: bool) -> &T {
        let site = Site::caller();
        let init = || {
            // SAFETY: only one initialiser runs at a time, and no reference to it is kept.
            let init = unsafe { (*this.init.get_guarded(site, || true)).take() };
            init.expect("LazyLock instance has previously been poisoned")()
        };
        // SAFETY: by the caller's promise.
        unsafe { this.cell.initialise(init, lasting) }
    }

    /// As [`force`](Self::force), for changing the value.
    #[track_caller]
    pub fn force_mut(this: &mut Self) -> &mut T {
        Self::force(this);
        this.cell.get_mut().expect("it was just forced")
    }
}

impl<T, F> LazyLock<T, F> {
    /// The value, if it has been made.
    #[track_caller]
    pub fn get(this: &Self) -> Option<&T> {
        this.cell.get()
    }

    /// The value, if it has been made.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        this.cell.get_mut()
    }
}

impl<T, F: FnOnce() -> T> Deref for LazyLock<T, F> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        Self::force(self)
    }
}

impl<T, F: FnOnce() -> T> DerefMut for LazyLock<T, F> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        Self::force_mut(self)
    }
}

impl<T, F> From<T> for LazyLock<T, F> {
    fn from(value: T) -> Self {
        Self { cell: OnceLock::from(value), init: Data::new(None) }
    }
}

impl<T: Default> Default for LazyLock<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T: fmt::Debug, F> fmt::Debug for LazyLock<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_cell(f, "LazyLock", Self::get(self))
    }
}
