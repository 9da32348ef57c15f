//! The waiters of a condition variable. Waking one orders nothing: only the mutex does.

use super::flag::Flag;
use super::lock::{Lock, Until, acquiring};
use super::{Op, hidden};
use crate::runtime::{self, Data, Operation, Role, Site, ThreadWords, Word};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

static WAKE: Flag = Flag::new("Condvar", "notify", "wait").internal();
const JOIN: Op = &acquiring("Condvar", "wait", Role::Internal);
const GIVE_UP: Op = &acquiring("Condvar", "wait_timeout", Role::Primitive);
const NOTIFY_ONE: Op = &acquiring("Condvar", "notify_one", Role::Primitive);
const NOTIFY_ALL: Op = &acquiring("Condvar", "notify_all", Role::Primitive);
const PICK: Op = &Operation::new("Condvar", "notify_one", Role::Internal);
const DONE: Op = &Operation::new("Condvar", "update", Role::Internal);

/// The word that a waiter sleeps on.
#[derive(Clone)]
enum Waiter {
    Model(&'static Word),
    Native(Arc<Word>),
}

impl Waiter {
    fn current() -> Self {
        if runtime::in_model() {
            Self::Model(&ThreadWords::of(runtime::current()).wake)
        } else {
            Self::Native(Arc::new(Word::new(0)))
        }
    }

    fn word(&self) -> &Word {
        match self {
            Self::Model(word) => word,
            Self::Native(word) => word,
        }
    }
}

pub struct WaitQueue {
    lock: Lock,
    waiters: Data<Vec<Waiter>>,
    /// The address of the mutex that they have given up, where they must agree on one.
    mutex: Data<Option<usize>>,
}

// SAFETY: `waiters` and `mutex` are touched only under `lock`.
unsafe impl Sync for WaitQueue {}

impl WaitQueue {
    pub const fn new() -> Self {
        Self { lock: Lock::new(), waiters: Data::new(Vec::new()), mutex: Data::new(None) }
    }

    fn edit<R>(&self, op: Op, site: Site, edit: impl FnOnce(&mut Vec<Waiter>) -> R) -> R {
        let summary = self.lock.acquire(op, Until::Free, hidden(Acquire), site);
        // SAFETY: the lock is held, and the reference does not outlast this call.
        let result = edit(unsafe { &mut *self.waiters.get_guarded(site, || true) });
        self.lock.release(DONE, summary, hidden(Release), site);
        result
    }

    /// Whether the wait that is about to begin ends for no reason.
    pub fn wakes_spuriously(site: Site) -> bool {
        WAKE.is_spurious(site)
    }

    /// Joins the queue, calls `unlock`, and sleeps. Returns whether the time ran out.
    ///
    /// # Panics
    /// If others are waiting with another `mutex`.
    #[track_caller]
    pub fn wait(
        &self,
        timeout: Option<Duration>,
        mutex: Option<usize>,
        unlock: &mut dyn FnMut(),
    ) -> bool {
        let (me, site) = (Waiter::current(), Site::caller());
        let agrees = self.edit(JOIN, site, |waiters| {
            // SAFETY: the lock is held.
            let theirs = unsafe { &mut *self.mutex.get(site) };
            let agrees = waiters.is_empty() || *theirs == mutex;
            if agrees {
                *theirs = mutex;
                waiters.push(me.clone());
            }
            agrees
        });
        assert!(agrees, "attempted to use a condition variable with more than one mutex");
        unlock();
        if let Some(timeout) = timeout {
            if runtime::before(timeout, || WAKE.take(me.word(), site)).is_some() {
                return false;
            }
            me.word().wait_natively(&|raised| raised != 0, timeout);
            let gave_up = self.edit(GIVE_UP, site, |waiters| {
                let place = waiters.iter().position(|other| std::ptr::eq(other.word(), me.word()));
                place.map(|place| waiters.remove(place)).is_some()
            });
            if gave_up {
                runtime::expire(timeout);
                return true;
            }
        }
        WAKE.take(me.word(), site);
        false
    }

    /// Wakes any one waiter, and returns whether there was one.
    pub fn notify_one(&self, site: Site) -> bool {
        let woken = self.edit(NOTIFY_ONE, site, |waiters| {
            let place = match waiters.len() {
                0 => return None,
                1 => 0,
                count => runtime::choose(PICK, count as u64, site) as usize,
            };
            Some(waiters.remove(place))
        });
        woken.map(|waiter| WAKE.raise(waiter.word(), site)).is_some()
    }

    /// Wakes every waiter, and returns how many there were.
    pub fn notify_all(&self, site: Site) -> usize {
        let woken = self.edit(NOTIFY_ALL, site, std::mem::take);
        for waiter in &woken {
            WAKE.raise(waiter.word(), site);
        }
        woken.len()
    }
}
