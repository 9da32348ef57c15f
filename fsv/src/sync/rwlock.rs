use super::mutex::{debug_lock, guard_traits};
use crate::parts::Op;
use crate::parts::lock::Summary;
use crate::parts::poison::{Poison, lock_result};
use crate::parts::rwlock::{Access, RawRwLock, Writer};
use crate::runtime::{self, Data, Operation, Role, Site};
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::{LockResult, TryLockError, TryLockResult};

const GET_MUT: Op = &Operation::new("RwLock", "get_mut", Role::Primitive);

/// [`std::sync::RwLock`]. A waiting writer may keep new readers out, so a thread that reads twice
/// at once can deadlock, as std warns.
pub struct RwLock<T: ?Sized> {
    raw: RawRwLock,
    poison: Poison,
    data: Data<T>,
}

// SAFETY: the lock gives out either one `&mut T` or many `&T`.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}
impl<T: ?Sized> UnwindSafe for RwLock<T> {}
impl<T: ?Sized> RefUnwindSafe for RwLock<T> {}

impl<T> RwLock<T> {
    /// Creates an unlocked lock. A static one is fresh in each execution.
    pub const fn new(value: T) -> Self {
        Self { raw: RawRwLock::new(), poison: Poison::new(), data: Data::new(value) }
    }

    /// Returns the data.
    #[track_caller]
    pub fn into_inner(mut self) -> LockResult<T> {
        lock_result(self.get_mut().is_err(), self.data.into_inner())
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits for shared access.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.read_guard(self.raw.read(Site::caller()))
    }

    /// Takes shared access unless a writer holds the lock or waits for it.
    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        let summary = self.raw.counted().try_lock(Access::Read, Site::caller());
        Ok(self.read_guard(summary.ok_or(TryLockError::WouldBlock)?)?)
    }

    /// Waits for exclusive access.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.write_guard(self.raw.write(Site::caller()))
    }

    /// Takes exclusive access if the lock is free.
    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        let summary = self.raw.counted().try_lock(Access::Write, Site::caller());
        Ok(self.write_guard(summary.ok_or(TryLockError::WouldBlock)?.into())?)
    }

    fn data(&self, site: Site) -> NonNull<T> {
        // SAFETY: it points into a `Data`. References into a static's data come only from guards,
        // which hold the lock.
        unsafe { NonNull::new_unchecked(self.data.get_guarded(site, || self.raw.ends_free())) }
    }

    #[track_caller]
    fn read_guard(&self, summary: Summary) -> LockResult<RwLockReadGuard<'_, T>> {
        let site = Site::caller();
        let poisoned = self.poison.applies(summary, site);
        lock_result(poisoned, RwLockReadGuard { raw: &self.raw, data: self.data(site), site })
    }

    #[track_caller]
    fn write_guard(&self, writer: Writer) -> LockResult<RwLockWriteGuard<'_, T>> {
        let site = Site::caller();
        let poisoned = self.poison.applies(writer.summary, site);
        let data = self.data(site);
        let guard = RwLockWriteGuard {
            lock: self,
            data,
            writer,
            was_panicking: runtime::panicking(),
            site,
        };
        lock_result(poisoned, guard)
    }

    /// Whether a thread has panicked while holding exclusive access.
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
        let poisoned = self.poison.applies(self.raw.exclusive(GET_MUT, site), site);
        // SAFETY: `self` is borrowed exclusively.
        lock_result(poisoned, unsafe { self.data(site).as_mut() })
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_lock(f, "RwLock", self.try_read(), self.is_poisoned())
    }
}

/// Holds shared access to an [`RwLock`] until it is dropped.
pub struct RwLockReadGuard<'a, T: ?Sized + 'a> {
    raw: &'a RawRwLock,
    data: NonNull<T>,
    site: Site,
}

// SAFETY: the guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for RwLockReadGuard<'_, T> {}
impl<T: ?Sized + RefUnwindSafe> UnwindSafe for RwLockReadGuard<'_, T> {}
impl<T: ?Sized + RefUnwindSafe> RefUnwindSafe for RwLockReadGuard<'_, T> {}

impl<T: ?Sized> Drop for RwLockReadGuard<'_, T> {
    fn drop(&mut self) {
        self.raw.unlock_read(self.site);
    }
}

/// Holds exclusive access to an [`RwLock`] until it is dropped.
pub struct RwLockWriteGuard<'a, T: ?Sized + 'a> {
    lock: &'a RwLock<T>,
    data: NonNull<T>,
    writer: Writer,
    was_panicking: bool,
    site: Site,
}

// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for RwLockWriteGuard<'_, T> {}
impl<T: ?Sized> UnwindSafe for RwLockWriteGuard<'_, T> {}
impl<T: ?Sized> RefUnwindSafe for RwLockWriteGuard<'_, T> {}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// Keeps only shared access, letting no writer in between.
    #[track_caller]
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let mut guard = ManuallyDrop::new(guard);
        guard.site = Site::caller();
        // std's writer leaves a mark if it has waited, and that outlasts a downgrade.
        let counted = guard.lock.raw.counted();
        guard.unlock(true);
        counted.may_bar_readers(guard.site);
        RwLockReadGuard { raw: &guard.lock.raw, data: guard.data, site: guard.site }
    }

    fn unlock(&mut self, downgrade: bool) {
        let summary = &mut self.writer.summary;
        self.lock.poison.on_unlock(self.was_panicking, summary, self.site);
        self.lock.raw.unlock_write(self.writer, downgrade, self.site);
    }
}

impl<T: ?Sized> Drop for RwLockWriteGuard<'_, T> {
    fn drop(&mut self) {
        self.unlock(false);
    }
}

guard_traits!(RwLockReadGuard);
guard_traits!(mut RwLockWriteGuard);
