//! Plain state behind a lock that reports leave out.

use super::Op;
use super::lock::{Lock, Summary, Until, acquiring};
use crate::runtime::{self, Operation, Role, Site};
use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

pub const NOUN: &str = "runtime";
const TAKE: Op = &acquiring(NOUN, "lock", Role::Internal);
const GIVE: Op = &Operation::new(NOUN, "unlock", Role::Internal);

pub struct Guarded<T> {
    lock: Lock,
    state: UnsafeCell<T>,
}

// SAFETY: the state is touched only under the lock.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T: Default> Default for Guarded<T> {
    fn default() -> Self {
        Self { lock: Lock::new(), state: UnsafeCell::default() }
    }
}

impl<T> Guarded<T> {
    /// `edit` does not unwind. It notes in the summary any change that others wait for.
    pub fn edit<R>(&self, site: Site, edit: impl FnOnce(&mut T, &mut Summary) -> R) -> R {
        self.finish(self.lock.acquire(TAKE, Until::Free, Acquire, site), site, edit)
    }

    /// As `edit`, once there has been a change since `seen`, or else once the time is up. `op` is
    /// from `acquiring`.
    pub fn edit_changed<R>(
        &self,
        (op, site): (Op, Site),
        seen: Summary,
        timeout: Option<Duration>,
        edit: impl FnOnce(&mut T, &mut Summary) -> R,
    ) -> R {
        let wait = || self.lock.acquire(op, Until::ChangedSince(seen), Acquire, site);
        let Some(timeout) = timeout else { return self.finish(wait(), site, edit) };
        let summary = runtime::before(timeout, wait).unwrap_or_else(|| {
            self.lock.watch_natively(seen, timeout);
            let summary = self.lock.acquire(TAKE, Until::Free, Acquire, site);
            if summary.version() == seen.version() {
                runtime::expire(timeout);
            }
            summary
        });
        self.finish(summary, site, edit)
    }

    fn finish<R>(
        &self,
        mut summary: Summary,
        site: Site,
        edit: impl FnOnce(&mut T, &mut Summary) -> R,
    ) -> R {
        // SAFETY: the lock is held.
        let result = edit(unsafe { &mut *self.state.get() }, &mut summary);
        self.lock.release(GIVE, summary, Release, site);
        result
    }
}
