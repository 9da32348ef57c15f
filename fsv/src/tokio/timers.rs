//! The timers of one thread that polls tasks. It waits no longer than until the first is due.

use super::clock::{Clock, Reading};
use super::slot::{Slot, share};
use super::spawned;
use crate::parts::Op;
use crate::runtime::engine::note;
use crate::runtime::{self, Operation, Role, Site, context};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

/// A thread has these for as long as it must not block.
pub static CURRENT: Slot<Timers> = Slot::new();

pub const EXPIRE: Op = &Operation::new("Sleep", "poll", Role::Internal);

/// When a timer is due, and an address that tells it from others.
pub type Key = (Duration, usize);

pub struct Timers {
    pub clock: Arc<Clock>,
    /// Whether they last as long as the runtime, and not just as long as one task.
    pub are_lasting: bool,
    wakers: RefCell<BTreeMap<Key, Waker>>,
}

// SAFETY: `wakers` is used only by the thread that has these as its current timers, or else is ending them.
unsafe impl Sync for Timers {}

impl Timers {
    pub fn new(clock: Arc<Clock>, are_lasting: bool) -> Arc<Self> {
        share(Self { clock, are_lasting, wakers: RefCell::default() })
    }

    pub fn set(&self, key: Key, waker: &Waker) {
        let waker = waker.clone();
        let _old = self.wakers.borrow_mut().insert(key, waker);
    }

    pub fn clear(&self, key: Key) {
        let _old = self.wakers.borrow_mut().remove(&key);
    }

    pub fn take_all(&self) -> BTreeMap<Key, Waker> {
        self.wakers.take()
    }

    /// When the first is due, and the time now.
    pub fn first(&self) -> Option<(Duration, Reading)> {
        let due = self.wakers.borrow().first_key_value()?.0.0;
        Some((due, self.clock.glance()))
    }

    pub fn wake_due(&self) {
        let Some((_, reading)) = self.first() else { return };
        let next = || {
            Some(
                self.wakers
                    .borrow_mut()
                    .first_entry()
                    .filter(|it| it.key().0 <= reading.now)?
                    .remove(),
            )
        };
        std::iter::from_fn(next).for_each(Waker::wake);
    }

    /// Comes between two polls that have no wait between them. Time passes even so, or a task that
    /// yields in a loop would keep every timer from expiring.
    pub fn let_time_pass(&self, site: Site) {
        match self.first() {
            Some((due, reading)) if reading.is_loose() => {
                let expires = due > reading.now && runtime::choose(EXPIRE, 2, site) == 1;
                expires.then(|| runtime::expire(due - reading.now));
            }
            Some((_, reading)) if !reading.is_paused => {
                self.clock.read(site);
                if self.clock.glance().now > reading.now {
                    context::try_with(|run| note(&mut run.remarks.timed_loops, site));
                }
            }
            _ => {}
        }
        self.wake_due();
    }
}

/// Whether this thread runs a current-thread runtime.
pub fn are_a_cores() -> bool {
    CURRENT.get().is_some_and(|it| it.are_lasting)
}

/// A shutdown wakes whoever still waits for a timer. An abort says that nobody does.
struct Relayed(Waker);

impl Drop for Relayed {
    fn drop(&mut self) {
        if !spawned::is_aborted() {
            self.0.wake_by_ref();
        }
    }
}

/// A task that wakes another when the time has come, for a timer that no other thread keeps.
pub fn relay(due: Duration, waker: Waker) -> impl Future<Output = ()> + Send {
    let waker = Relayed(waker);
    poll_fn(move |cx| {
        let _kept = &waker;
        let timers = CURRENT.get().expect("a task is polled by a thread with timers");
        if timers.clock.glance().now < due {
            timers.set((due, cx.waker().data().addr()), cx.waker());
            return Poll::Pending;
        }
        Poll::Ready(())
    })
}
