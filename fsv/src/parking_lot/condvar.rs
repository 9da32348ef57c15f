use super::{MutexGuard, WaitTimeoutResult};
use crate::parts::wait_queue::WaitQueue;
use crate::runtime::Site;
use crate::time::{Duration, Instant};
use lock_api::RawMutex;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// `parking_lot::Condvar`. In a model a timeout may always expire, and `notify_one` may wake any
/// waiter.
pub struct Condvar(WaitQueue);

impl UnwindSafe for Condvar {}
impl RefUnwindSafe for Condvar {}

impl Condvar {
    /// Creates a condition variable with no waiters.
    pub const fn new() -> Self {
        Self(WaitQueue::new())
    }

    /// Wakes one waiter, and returns whether there was one.
    #[track_caller]
    pub fn notify_one(&self) -> bool {
        self.0.notify_one(Site::caller())
    }

    /// Wakes every waiter, and returns how many there were.
    #[track_caller]
    pub fn notify_all(&self) -> usize {
        self.0.notify_all(Site::caller())
    }

    #[track_caller]
    fn sleep<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        timeout: Option<Duration>,
    ) -> WaitTimeoutResult {
        // SAFETY: the guard is borrowed exclusively, and holds the lock again before that ends.
        let mutex = unsafe { MutexGuard::mutex(guard).raw() };
        let address = Some(std::ptr::from_ref(mutex).addr());
        // SAFETY: as above.
        let timed_out = self.0.wait(timeout, address, &mut || unsafe { mutex.unlock() });
        mutex.lock();
        WaitTimeoutResult(timed_out)
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    #[track_caller]
    pub fn wait<T: ?Sized>(&self, guard: &mut MutexGuard<'_, T>) {
        self.sleep(guard, None);
    }

    /// As [`wait`](Self::wait), for a limited time.
    #[track_caller]
    pub fn wait_for<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        timeout: Duration,
    ) -> WaitTimeoutResult {
        self.sleep(guard, Some(timeout))
    }

    /// As [`wait`](Self::wait), until a deadline.
    #[track_caller]
    pub fn wait_until<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        self.wait_for(guard, deadline - Instant::now())
    }

    /// Waits for as long as `condition` holds.
    #[track_caller]
    pub fn wait_while<T: ?Sized, F: FnMut(&mut T) -> bool>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        mut condition: F,
    ) {
        while condition(&mut **guard) {
            self.wait(guard);
        }
    }

    /// As [`wait_while`](Self::wait_while), for a limited time.
    #[track_caller]
    pub fn wait_while_for<T: ?Sized, F: FnMut(&mut T) -> bool>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        mut condition: F,
        timeout: Duration,
    ) -> WaitTimeoutResult {
        let deadline = crate::parts::Deadline::after(timeout);
        let mut result = WaitTimeoutResult(false);
        while !result.timed_out() && condition(&mut **guard) {
            result = self.wait_for(guard, deadline.remaining());
        }
        result
    }

    /// As [`wait_while`](Self::wait_while), until a deadline.
    #[track_caller]
    pub fn wait_while_until<T: ?Sized, F: FnMut(&mut T) -> bool>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        condition: F,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        self.wait_while_for(guard, condition, deadline - Instant::now())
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
