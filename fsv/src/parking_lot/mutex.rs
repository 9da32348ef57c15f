use super::wrapper::wrapper;
use crate::parts::Op;
use crate::parts::lock::{Lock, Summary, Until};
use crate::runtime::{self, Data, Operation, Role, Site};
use crate::sync::mutex::{LOCK, TRY_LOCK, UNLOCK};
use crate::time::{Duration, Instant};
use std::num::NonZero;
use std::sync::atomic::Ordering::{Acquire, Release};

const IS_LOCKED: Op = &Operation::new("Mutex", "is_locked", Role::Primitive);

/// A mutex without data. Prefer [`Mutex`]: a model cannot tell that a loop merely polls this one.
pub struct RawMutex {
    lock: Lock,
    holder: Data<Option<(Summary, Site)>>,
}

// SAFETY: only the thread that holds the lock touches `holder`.
unsafe impl Sync for RawMutex {}

impl RawMutex {
    #[track_caller]
    fn hold(&self, summary: Option<Summary>) -> bool {
        let site = Site::caller();
        // SAFETY: with a summary, the lock is held.
        summary.map(|summary| unsafe { *self.holder.get(site) = Some((summary, site)) }).is_some()
    }
}

// SAFETY: the lock admits one holder.
unsafe impl lock_api::RawMutex for RawMutex {
    const INIT: Self = Self { lock: Lock::new(), holder: Data::new(None) };

    type GuardMarker = lock_api::GuardNoSend;

    #[track_caller]
    fn lock(&self) {
        self.hold(Some(self.lock.acquire(LOCK, Until::Free, Acquire, Site::caller())));
    }

    #[track_caller]
    fn try_lock(&self) -> bool {
        self.hold(self.lock.try_acquire(TRY_LOCK, Site::caller()))
    }

    unsafe fn unlock(&self) {
        // SAFETY: the caller holds the lock.
        let holder = unsafe { (*self.holder.get(Site::caller())).take() };
        let (summary, site) = holder.expect("unlocked a mutex that is not locked");
        self.lock.release(UNLOCK, summary, Release, site);
    }

    #[track_caller]
    fn is_locked(&self) -> bool {
        self.lock.is_held(IS_LOCKED, Site::caller())
    }
}

// SAFETY: it is the ordinary unlock.
unsafe impl lock_api::RawMutexFair for RawMutex {
    unsafe fn unlock_fair(&self) {
        // SAFETY: the caller holds the lock.
        unsafe { lock_api::RawMutex::unlock(self) }
    }
}

// SAFETY: the lock admits one holder.
unsafe impl lock_api::RawMutexTimed for RawMutex {
    type Duration = Duration;
    type Instant = Instant;

    #[track_caller]
    fn try_lock_for(&self, timeout: Duration) -> bool {
        self.hold(self.lock.try_acquire_for([LOCK, TRY_LOCK], timeout, Site::caller()))
    }

    #[track_caller]
    fn try_lock_until(&self, deadline: Instant) -> bool {
        self.try_lock_for(deadline - Instant::now())
    }
}

/// Tells threads apart for [`ReentrantMutex`].
pub struct RawThreadId;

// SAFETY: model threads have distinct numbers, and live real threads have distinct thread-locals.
unsafe impl lock_api::GetThreadId for RawThreadId {
    const INIT: Self = Self;

    fn nonzero_thread_id(&self) -> NonZero<usize> {
        std::thread_local!(static PLACE: u8 = const { 0 });
        let id = if runtime::in_model() {
            runtime::current().index()
        } else {
            PLACE.with(|place| std::ptr::from_ref(place).addr())
        };
        NonZero::<usize>::MIN.saturating_add(id)
    }
}

wrapper! {
    /// `parking_lot::Mutex`.
    Mutex, const_mutex, lock_api::Mutex<RawMutex, T>,
    lock -> MutexGuard<'_, T>, try_lock -> Option<MutexGuard<'_, T>>, is_locked -> bool
}

wrapper! {
    /// `parking_lot::ReentrantMutex`.
    ReentrantMutex, const_reentrant_mutex, lock_api::ReentrantMutex<RawMutex, RawThreadId, T>,
    lock -> ReentrantMutexGuard<'_, T>, try_lock -> Option<ReentrantMutexGuard<'_, T>>, is_locked -> bool
}

/// `parking_lot::FairMutex`. A model also tries the orders that fairness rules out.
pub type FairMutex<T> = Mutex<T>;
/// Holds a [`FairMutex`].
pub type FairMutexGuard<'a, T> = MutexGuard<'a, T>;
/// Holds a [`FairMutex`], and points to part of its data.
pub type MappedFairMutexGuard<'a, T> = MappedMutexGuard<'a, T>;
pub use const_mutex as const_fair_mutex;

/// Holds a [`Mutex`].
pub type MutexGuard<'a, T> = lock_api::MutexGuard<'a, RawMutex, T>;
/// Holds a [`Mutex`], and points to part of its data.
pub type MappedMutexGuard<'a, T> = lock_api::MappedMutexGuard<'a, RawMutex, T>;
/// Holds a [`ReentrantMutex`].
pub type ReentrantMutexGuard<'a, T> = lock_api::ReentrantMutexGuard<'a, RawMutex, RawThreadId, T>;
/// Holds a [`ReentrantMutex`], and points to part of its data.
pub type MappedReentrantMutexGuard<'a, T> =
    lock_api::MappedReentrantMutexGuard<'a, RawMutex, RawThreadId, T>;
