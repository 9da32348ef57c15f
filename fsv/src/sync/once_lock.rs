use crate::parts::once::RawOnce;
use crate::runtime::{self, Data, Site};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// [`std::sync::OnceLock`]. A model tries each caller as the one that initialises.
pub struct OnceLock<T> {
    once: RawOnce,
    value: Data<Option<T>>,
}

// SAFETY: one thread writes the value, and all read it only after that.
unsafe impl<T: Send + Sync> Sync for OnceLock<T> {}
impl<T: UnwindSafe> UnwindSafe for OnceLock<T> {}
impl<T: RefUnwindSafe + UnwindSafe> RefUnwindSafe for OnceLock<T> {}

impl<T> OnceLock<T> {
    /// Creates an empty cell. A static one is empty again in each execution. As in std, what is put
    /// into it is never dropped.
    pub const fn new() -> Self {
        Self { once: RawOnce::new(), value: Data::new(None) }
    }

    /// # Safety
    /// This thread must have seen `once` complete.
    #[track_caller]
    unsafe fn value(&self) -> &T {
        // SAFETY: the value was written before `once` completed, and is not written again.
        let value = unsafe { &*self.value.get(Site::caller()) };
        value.as_ref().expect("a lazy static was used after it was dropped")
    }

    /// The value, if it has been set.
    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        if self.once.is_complete(Site::caller()) {
            // SAFETY: it is complete.
            Some(unsafe { self.value() })
        } else {
            None
        }
    }

    #[track_caller]
    fn slot(&mut self) -> &mut Option<T> {
        self.once.exclusive(Site::caller());
        // SAFETY: `self` is borrowed exclusively.
        unsafe { &mut *self.value.get(Site::caller()) }
    }

    /// The value, if it has been set.
    #[track_caller]
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.slot().as_mut()
    }

    /// Waits until the value is set.
    #[track_caller]
    pub fn wait(&self) -> &T {
        self.once.wait(true, Site::caller());
        // SAFETY: it is complete.
        unsafe { self.value() }
    }

    /// Sets the value, or hands it back if there already is one.
    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("an initialiser runs once"));
        value.map_or(Ok(()), Err)
    }

    /// The value, made by `f` if there is none yet.
    #[track_caller]
    pub fn get_or_init<F: FnOnce() -> T>(&self, f: F) -> &T {
        // SAFETY: the value is never dropped.
        unsafe { self.initialise(f, true) }
    }

    /// Unless it is `lasting`, a model drops the value of a static when the execution ends.
    ///
    /// # Safety
    /// If it is not `lasting`, no reference to the value is used after that.
    #[track_caller]
    pub(super) unsafe fn initialise(&self, f: impl FnOnce() -> T, lasting: bool) -> &T {
        let site = Site::caller();
        let init = |_| {
            let value = Some(runtime::lastingly(lasting && self.value.is_static(), f));
            // SAFETY: only the one running initialiser touches the value, and the caller vouches for
            // the references to one that is dropped.
            unsafe {
                *if lasting {
                    self.value.get(site)
                } else {
                    self.value.get_guarded(site, || true)
                } = value
            };
        };
        self.once.call(true, init, site);
        // SAFETY: a forced call returns only once it is complete.
        unsafe { self.value() }
    }

    /// Returns the value, if any.
    #[track_caller]
    pub fn into_inner(mut self) -> Option<T> {
        self.slot().take()
    }

    /// Empties the cell and returns its value, if any.
    #[track_caller]
    pub fn take(&mut self) -> Option<T> {
        std::mem::take(self).into_inner()
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        let cell = Self::new();
        cell.get_or_init(|| value);
        cell
    }
}

impl<T: Clone> Clone for OnceLock<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.get().cloned().map_or_else(Self::new, Self::from)
    }
}

impl<T: PartialEq> PartialEq for OnceLock<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Eq> Eq for OnceLock<T> {}

impl<T: fmt::Debug> fmt::Debug for OnceLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_cell(f, "OnceLock", self.get())
    }
}

pub(super) fn debug_cell(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    value: Option<impl fmt::Debug>,
) -> fmt::Result {
    match value {
        Some(value) => f.debug_tuple(name).field(&value).finish(),
        None => f.debug_tuple(name).field(&format_args!("<uninit>")).finish(),
    }
}
