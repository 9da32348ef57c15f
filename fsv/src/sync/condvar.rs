use super::MutexGuard;
use crate::parts::Deadline;
use crate::parts::poison::lock_result;
use crate::parts::wait_queue::WaitQueue;
use crate::runtime::Site;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{LockResult, PoisonError};
use std::time::Duration;

/// [`std::sync::Condvar`]. In a model a wait may end spuriously, a timeout may always expire, and
/// `notify_one` may wake any waiter.
pub struct Condvar(WaitQueue);

impl UnwindSafe for Condvar {}
impl RefUnwindSafe for Condvar {}

/// Tells whether a timed wait ran out of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(pub(crate) bool);

impl WaitTimeoutResult {
    /// Whether the time ran out.
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

type Timed<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

impl Condvar {
    /// Creates a condition variable with no waiters.
    pub const fn new() -> Self {
        Self(WaitQueue::new())
    }

    #[track_caller]
    fn sleep<'a, T: ?Sized>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Option<Duration>,
    ) -> Timed<'a, T> {
        let (mutex, site) = (guard.mutex, Site::caller());
        let mut guard = Some(guard);
        let timed_out =
            !WaitQueue::wakes_spuriously(site) && self.0.wait(timeout, None, &mut || guard = None);
        drop(guard);
        let locked = mutex.lock_at(site);
        let poisoned = locked.is_err();
        lock_result(
            poisoned,
            (locked.unwrap_or_else(PoisonError::into_inner), WaitTimeoutResult(timed_out)),
        )
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    #[track_caller]
    pub fn wait<'a, T: ?Sized>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        match self.sleep(guard, None) {
            Ok((guard, _)) => Ok(guard),
            Err(error) => Err(PoisonError::new(error.into_inner().0)),
        }
    }

    /// Waits for as long as `condition` holds.
    #[track_caller]
    pub fn wait_while<'a, T: ?Sized, F>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: F,
    ) -> LockResult<MutexGuard<'a, T>>
    where
        F: FnMut(&mut T) -> bool,
    {
        while condition(&mut *guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// As [`wait`](Self::wait), for a limited time.
    #[track_caller]
    pub fn wait_timeout<'a, T: ?Sized>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        self.sleep(guard, Some(timeout))
    }

    /// As [`wait_timeout`](Self::wait_timeout), but returns false if the time ran out.
    #[deprecated = "replaced by `wait_timeout`"]
    #[track_caller]
    pub fn wait_timeout_ms<'a, T: ?Sized>(
        &self,
        guard: MutexGuard<'a, T>,
        ms: u32,
    ) -> LockResult<(MutexGuard<'a, T>, bool)> {
        let result = self.sleep(guard, Some(Duration::from_millis(ms.into())));
        let poisoned = result.is_err();
        let (guard, result) = result.unwrap_or_else(PoisonError::into_inner);
        lock_result(poisoned, (guard, !result.0))
    }

    /// As [`wait_while`](Self::wait_while), for a limited time.
    #[track_caller]
    pub fn wait_timeout_while<'a, T: ?Sized, F>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: F,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>
    where
        F: FnMut(&mut T) -> bool,
    {
        let deadline = Deadline::after(timeout);
        let mut result = WaitTimeoutResult(false);
        while condition(&mut *guard) {
            if result.0 {
                return Ok((guard, result));
            }
            (guard, result) = self.sleep(guard, Some(deadline.remaining()))?;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    /// Wakes one waiter, if there is any.
    #[track_caller]
    pub fn notify_one(&self) {
        self.0.notify_one(Site::caller());
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(&self) {
        self.0.notify_all(Site::caller());
    }
}

impl Default for Condvar {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Condvar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condvar").finish_non_exhaustive()
    }
}
