use super::wrapper::wrapper;
use crate::parts::lock::Summary;
use crate::parts::rwlock::{self, Access, Writer};
use crate::runtime::{Data, Site};
use crate::time::{Duration, Instant};

/// A readers-writer lock without data. Prefer [`RwLock`]: a model cannot tell that a loop merely
/// polls this one.
pub struct RawRwLock {
    lock: rwlock::RawRwLock,
    writer: Data<Option<(Writer, Site)>>,
}

// SAFETY: only the thread that holds exclusive access touches `writer`.
unsafe impl Sync for RawRwLock {}

impl RawRwLock {
    #[track_caller]
    fn begin_write(&self, writer: Option<impl Into<Writer>>) -> bool {
        let site = Site::caller();
        // SAFETY: with a writer, the lock is held exclusively.
        writer
            .map(|writer| unsafe { *self.writer.get(site) = Some((writer.into(), site)) })
            .is_some()
    }

    /// # Safety
    /// The caller must hold exclusive access.
    unsafe fn end_write(&self) -> (Writer, Site) {
        // SAFETY: by the caller's promise.
        let writer = unsafe { (*self.writer.get(Site::caller())).take() };
        writer.expect("unlocked a lock that has no writer")
    }

    #[track_caller]
    fn attempt(&self, access: Access, timeout: Option<Duration>) -> bool {
        let (lock, site) = (self.lock.counted(), Site::caller());
        let summary: Option<Summary> = match timeout {
            Some(timeout) => lock.try_lock_for(access, timeout, site),
            None => lock.try_lock(access, site),
        };
        if access == Access::Write { self.begin_write(summary) } else { summary.is_some() }
    }
}

// SAFETY: the lock admits one writer or many readers.
unsafe impl lock_api::RawRwLock for RawRwLock {
    const INIT: Self = Self { lock: rwlock::RawRwLock::new(), writer: Data::new(None) };

    type GuardMarker = lock_api::GuardNoSend;

    #[track_caller]
    fn lock_shared(&self) {
        self.lock.read(Site::caller());
    }

    #[track_caller]
    fn try_lock_shared(&self) -> bool {
        self.attempt(Access::Read, None)
    }

    #[track_caller]
    unsafe fn unlock_shared(&self) {
        self.lock.unlock_read(Site::caller());
    }

    #[track_caller]
    fn lock_exclusive(&self) {
        self.begin_write(Some(self.lock.write(Site::caller())));
    }

    #[track_caller]
    fn try_lock_exclusive(&self) -> bool {
        self.attempt(Access::Write, None)
    }

    unsafe fn unlock_exclusive(&self) {
        // SAFETY: the caller holds exclusive access.
        let (writer, site) = unsafe { self.end_write() };
        self.lock.unlock_write(writer, false, site);
    }

    #[track_caller]
    fn is_locked(&self) -> bool {
        self.lock.counted().inspect(Site::caller()).0
    }

    #[track_caller]
    fn is_locked_exclusive(&self) -> bool {
        self.lock.counted().inspect(Site::caller()).1
    }
}

// SAFETY: these are the ordinary unlocks.
unsafe impl lock_api::RawRwLockFair for RawRwLock {
    unsafe fn unlock_shared_fair(&self) {
        // SAFETY: the caller holds shared access.
        unsafe { lock_api::RawRwLock::unlock_shared(self) }
    }

    unsafe fn unlock_exclusive_fair(&self) {
        // SAFETY: the caller holds exclusive access.
        unsafe { lock_api::RawRwLock::unlock_exclusive(self) }
    }
}

// SAFETY: no writer gets in between.
unsafe impl lock_api::RawRwLockDowngrade for RawRwLock {
    #[track_caller]
    unsafe fn downgrade(&self) {
        // SAFETY: the caller holds exclusive access.
        let (writer, _) = unsafe { self.end_write() };
        self.lock.unlock_write(writer, true, Site::caller());
    }
}

// SAFETY: it passes only a writer that still waits for readers.
unsafe impl lock_api::RawRwLockRecursive for RawRwLock {
    #[track_caller]
    fn lock_shared_recursive(&self) {
        self.lock.counted().lock(Access::Recursive, Site::caller());
    }

    #[track_caller]
    fn try_lock_shared_recursive(&self) -> bool {
        self.attempt(Access::Recursive, None)
    }
}

// SAFETY: upgradable access excludes writers and other upgradable readers.
unsafe impl lock_api::RawRwLockUpgrade for RawRwLock {
    #[track_caller]
    fn lock_upgradable(&self) {
        self.lock.counted().lock(Access::Upgradable, Site::caller());
    }

    #[track_caller]
    fn try_lock_upgradable(&self) -> bool {
        self.attempt(Access::Upgradable, None)
    }

    #[track_caller]
    unsafe fn unlock_upgradable(&self) {
        self.lock.counted().convert(Access::Upgradable, None, Site::caller());
    }

    #[track_caller]
    unsafe fn upgrade(&self) {
        self.begin_write(Some(self.lock.counted().upgrade(Site::caller())));
    }

    #[track_caller]
    unsafe fn try_upgrade(&self) -> bool {
        self.begin_write(self.lock.counted().try_upgrade(Site::caller()))
    }
}

// SAFETY: it is the ordinary unlock.
unsafe impl lock_api::RawRwLockUpgradeFair for RawRwLock {
    unsafe fn unlock_upgradable_fair(&self) {
        // SAFETY: the caller holds upgradable access.
        unsafe { lock_api::RawRwLockUpgrade::unlock_upgradable(self) }
    }
}

// SAFETY: no writer gets in between.
unsafe impl lock_api::RawRwLockUpgradeDowngrade for RawRwLock {
    #[track_caller]
    unsafe fn downgrade_upgradable(&self) {
        self.lock.counted().convert(Access::Upgradable, Some(Access::Read), Site::caller());
    }

    #[track_caller]
    unsafe fn downgrade_to_upgradable(&self) {
        let lock = self.lock.counted();
        // SAFETY: the caller holds exclusive access.
        let (writer, _) = unsafe { self.end_write() };
        lock.unlock_write(writer.summary, Some(Access::Upgradable), Site::caller());
    }
}

/// Defines the two timed attempts at one kind of access.
macro_rules! timed {
    ($access:ident, $with_timeout:ident, $with_deadline:ident) => {
        #[track_caller]
        fn $with_timeout(&self, timeout: Duration) -> bool {
            self.attempt(Access::$access, Some(timeout))
        }

        #[track_caller]
        fn $with_deadline(&self, deadline: Instant) -> bool {
            self.$with_timeout(deadline - Instant::now())
        }
    };
}

// SAFETY: as for the untimed methods.
unsafe impl lock_api::RawRwLockTimed for RawRwLock {
    type Duration = Duration;
    type Instant = Instant;

    timed!(Read, try_lock_shared_for, try_lock_shared_until);
    timed!(Write, try_lock_exclusive_for, try_lock_exclusive_until);
}

// SAFETY: as for the untimed methods.
unsafe impl lock_api::RawRwLockRecursiveTimed for RawRwLock {
    timed!(Recursive, try_lock_shared_recursive_for, try_lock_shared_recursive_until);
}

// SAFETY: as for the untimed methods.
unsafe impl lock_api::RawRwLockUpgradeTimed for RawRwLock {
    timed!(Upgradable, try_lock_upgradable_for, try_lock_upgradable_until);

    #[track_caller]
    unsafe fn try_upgrade_for(&self, timeout: Duration) -> bool {
        self.begin_write(self.lock.counted().try_upgrade_for(timeout, Site::caller()))
    }

    #[track_caller]
    unsafe fn try_upgrade_until(&self, deadline: Instant) -> bool {
        // SAFETY: the caller holds upgradable access.
        unsafe { self.try_upgrade_for(deadline - Instant::now()) }
    }
}

wrapper! {
    /// `parking_lot::RwLock`. A waiting writer keeps new readers out, except recursive ones.
    RwLock, const_rwlock, lock_api::RwLock<RawRwLock, T>,
    read -> RwLockReadGuard<'_, T>, try_read -> Option<RwLockReadGuard<'_, T>>,
    write -> RwLockWriteGuard<'_, T>, try_write -> Option<RwLockWriteGuard<'_, T>>,
    upgradable_read -> RwLockUpgradableReadGuard<'_, T>, is_locked -> bool
}

/// Holds shared access to an [`RwLock`].
pub type RwLockReadGuard<'a, T> = lock_api::RwLockReadGuard<'a, RawRwLock, T>;
/// Holds exclusive access to an [`RwLock`].
pub type RwLockWriteGuard<'a, T> = lock_api::RwLockWriteGuard<'a, RawRwLock, T>;
/// Holds shared access to an [`RwLock`] that can become exclusive.
pub type RwLockUpgradableReadGuard<'a, T> = lock_api::RwLockUpgradableReadGuard<'a, RawRwLock, T>;
/// Holds shared access to an [`RwLock`], and points to part of its data.
pub type MappedRwLockReadGuard<'a, T> = lock_api::MappedRwLockReadGuard<'a, RawRwLock, T>;
/// Holds exclusive access to an [`RwLock`], and points to part of its data.
pub type MappedRwLockWriteGuard<'a, T> = lock_api::MappedRwLockWriteGuard<'a, RawRwLock, T>;
