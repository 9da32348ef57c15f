use crate::sync::{Mutex, MutexGuard, PoisonError};
use std::fmt;
use std::task::Waker;

/// A slot for the waker of one task. A `register` and a `wake` happen one before the other.
#[derive(Default)]
pub struct AtomicWaker(Mutex<Option<Waker>>);

impl AtomicWaker {
    /// Creates an empty slot.
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    #[track_caller]
    fn slot(&self) -> MutexGuard<'_, Option<Waker>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores `waker` in place of any other.
    #[track_caller]
    pub fn register(&self, waker: Waker) {
        // The old one is dropped only after unlocking, as that may run any code.
        let _old = self.slot().replace(waker);
    }

    /// Stores a clone of `waker` in place of any other.
    #[track_caller]
    pub fn register_by_ref(&self, waker: &Waker) {
        self.register(waker.clone());
    }

    /// Takes the waker out, if there is one.
    #[track_caller]
    pub fn take_waker(&self) -> Option<Waker> {
        self.slot().take()
    }

    /// Takes the waker out and wakes it, if there is one.
    #[track_caller]
    pub fn wake(&self) {
        if let Some(waker) = self.take_waker() {
            waker.wake();
        }
    }
}

impl fmt::Debug for AtomicWaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AtomicWaker").finish_non_exhaustive()
    }
}
