use crate::parts::once::{POISONED, RawOnce};
use crate::runtime::Site;
use std::fmt;

pub use crate::parts::once::OnceState;

/// `parking_lot::Once`.
pub struct Once(RawOnce);

impl Once {
    /// Creates one that has not run. A static one runs again in each execution.
    pub const fn new() -> Self {
        Self(RawOnce::new())
    }

    /// How far it has come.
    #[track_caller]
    pub fn state(&self) -> OnceState {
        self.0.state(Site::caller())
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
    pub fn call_once_force<F: FnOnce(OnceState)>(&self, f: F) {
        let init = |poisoned| f(if poisoned { OnceState::Poisoned } else { OnceState::New });
        self.0.call(true, init, Site::caller());
    }
}

impl Default for Once {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Once").field("state", &self.state()).finish()
    }
}
