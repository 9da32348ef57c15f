use crate::parts::once::{POISONED, RawOnce};
use crate::runtime::Site;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// [`std::sync::Once`]. A model tries each caller as the one that initialises.
pub struct Once(RawOnce);

impl UnwindSafe for Once {}
impl RefUnwindSafe for Once {}

/// A new [`Once`].
#[deprecated = "use `Once::new()`"]
#[expect(clippy::declare_interior_mutable_const, reason = "std has it")]
pub const ONCE_INIT: Once = Once::new();

/// What [`Once::call_once_force`] tells its closure.
#[derive(Debug)]
pub struct OnceState {
    poisoned: bool,
}

impl OnceState {
    /// Whether an earlier initialiser panicked.
    pub fn is_poisoned(&self) -> bool {
        self.poisoned
    }
}

impl Once {
    /// Creates one that has not run. A static one runs again in each execution.
    pub const fn new() -> Self {
        Self(RawOnce::new())
    }

    /// Runs `f` unless another call has, and returns once one has completed.
    ///
    /// # Panics
    /// If an earlier initialiser panicked.
    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, f: F) {
        assert!(self.0.call(false, |_| f(), Site::caller()), "{POISONED}");
    }

    /// As [`call_once`](Self::call_once), but tries again after a panic.
    #[track_caller]
    pub fn call_once_force<F: FnOnce(&OnceState)>(&self, f: F) {
        self.0.call(true, |poisoned| f(&OnceState { poisoned }), Site::caller());
    }

    /// Whether a call has completed.
    #[track_caller]
    pub fn is_completed(&self) -> bool {
        self.0.is_complete(Site::caller())
    }

    /// Waits until a call has completed.
    ///
    /// # Panics
    /// If an initialiser panics.
    #[track_caller]
    pub fn wait(&self) {
        assert!(self.0.wait(false, Site::caller()), "{POISONED}");
    }

    /// Waits until a call has completed, however many panic first.
    #[track_caller]
    pub fn wait_force(&self) {
        self.0.wait(true, Site::caller());
    }
}

impl Default for Once {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Once").finish_non_exhaustive()
    }
}
