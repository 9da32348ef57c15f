use crate::parts::Op;
use crate::parts::lock::{Lock, Summary, Until, acquiring, trying};
use crate::parts::poison::{Poison, lock_result};
use crate::runtime::{self, Data, Operation, Role, Site};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{LockResult, TryLockError, TryLockResult};

pub(crate) const LOCK: Op = &acquiring("Mutex", "lock", Role::Lock);
pub(crate) const TRY_LOCK: Op = &trying("Mutex", "try_lock");
pub(crate) const UNLOCK: Op = &Operation::new("Mutex", "unlock", Role::Unlock);
const GET_MUT: Op = &Operation::new("Mutex", "get_mut", Role::Primitive);

/// [`std::sync::Mutex`]. A model tries every order in which threads can take it.
pub struct Mutex<T: ?Sized> {
    lock: Lock,
    poison: Poison,
    data: Data<T>,
}

// SAFETY: the lock gives one thread at a time access to the data.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}
impl<T: ?Sized> UnwindSafe for Mutex<T> {}
impl<T: ?Sized> RefUnwindSafe for Mutex<T> {}

impl<T> Mutex<T> {
    /// Creates an unlocked mutex. A static one is fresh in each execution.
    pub const fn new(value: T) -> Self {
        Self { lock: Lock::new(), poison: Poison::new(), data: Data::new(value) }
    }

    /// Returns the data.
    #[track_caller]
    pub fn into_inner(mut self) -> LockResult<T> {
        lock_result(self.get_mut().is_err(), self.data.into_inner())
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        self.lock_at(Site::caller())
    }

    pub(crate) fn lock_at(&self, site: Site) -> LockResult<MutexGuard<'_, T>> {
        self.guard(self.lock.acquire(LOCK, Until::Free, Acquire, site), site)
    }

    /// Takes the lock if it is free.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let site = Site::caller();
        let summary = self.lock.try_acquire(TRY_LOCK, site).ok_or(TryLockError::WouldBlock)?;
        Ok(self.guard(summary, site)?)
    }

    fn guard(&self, summary: Summary, site: Site) -> LockResult<MutexGuard<'_, T>> {
        let poisoned = self.poison.applies(summary, site);
        let data = self.data_at(site);
        let guard = MutexGuard {
            mutex: self,
            // SAFETY: it points into a `Data`.
            data: unsafe { NonNull::new_unchecked(data) },
            summary,
            was_panicking: runtime::panicking(),
            site,
        };
        lock_result(poisoned, guard)
    }

    pub(crate) fn data_at(&self, site: Site) -> *mut T {
        // SAFETY: references into a static's data come only from guards, which hold the lock.
        unsafe { self.data.get_guarded(site, || self.lock.ends_free()) }
    }

    /// Whether a thread has panicked while holding the lock.
    #[track_caller]
    pub fn is_poisoned(&self) -> bool {
        self.poison.is_set(Site::caller())
    }

    /// Forgets any such panic.
    #[track_caller]
    pub fn clear_poison(&self) {
        self.poison.clear(Site::caller());
    }

    /// Borrows the data without locking.
    #[track_caller]
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        let site = Site::caller();
        let poisoned = self.poison.applies(self.lock.exclusive(GET_MUT, site), site);
        // SAFETY: `self` is borrowed exclusively.
        lock_result(poisoned, unsafe { &mut *self.data.get(site) })
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_lock(f, "Mutex", self.try_lock(), self.is_poisoned())
    }
}

pub(super) fn debug_lock(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    attempt: TryLockResult<impl fmt::Debug>,
    poisoned: bool,
) -> fmt::Result {
    let mut out = f.debug_struct(name);
    match attempt {
        Ok(guard) => out.field("data", &guard),
        Err(TryLockError::Poisoned(error)) => out.field("data", error.get_ref()),
        Err(TryLockError::WouldBlock) => out.field("data", &"<locked>"),
    };
    out.field("poisoned", &poisoned).finish_non_exhaustive()
}

/// Holds a [`Mutex`] until it is dropped.
// Not `must_use`, since tests written for loom drop guards unused under `deny(warnings)`.
pub struct MutexGuard<'a, T: ?Sized + 'a> {
    pub(super) mutex: &'a Mutex<T>,
    data: NonNull<T>,
    summary: Summary,
    was_panicking: bool,
    site: Site,
}

// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for MutexGuard<'_, T> {}
impl<T: ?Sized> UnwindSafe for MutexGuard<'_, T> {}
impl<T: ?Sized> RefUnwindSafe for MutexGuard<'_, T> {}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        self.mutex.poison.on_unlock(self.was_panicking, &mut self.summary, self.site);
        self.mutex.lock.release(UNLOCK, self.summary, Release, self.site);
    }
}

/// Implements `Deref`, `Debug` and `Display` for a guard whose `data` points to what it locks.
macro_rules! guard_traits {
    ($guard:ident) => {
        impl<T: ?Sized> Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                // SAFETY: the guard holds the lock.
                unsafe { self.data.as_ref() }
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }

        impl<T: ?Sized + fmt::Display> fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
    (mut $guard:ident) => {
        guard_traits!($guard);

        impl<T: ?Sized> DerefMut for $guard<'_, T> {
            fn deref_mut(&mut self) -> &mut T {
                // SAFETY: the guard holds the lock exclusively.
                unsafe { self.data.as_mut() }
            }
        }
    };
}
pub(super) use guard_traits;

guard_traits!(mut MutexGuard);
