//! Receivers that the clock feeds.

use super::receiver::{Flavor, Receiver};
use crate::parts::share;
use crate::sync::atomic::{AtomicBool, Ordering::Relaxed};
use crate::time::{Duration, Instant};
use std::sync::{Mutex, PoisonError};

pub(super) enum Timer {
    Once {
        due: Instant,
        spent: AtomicBool,
    },
    /// Like the clock, `due` is hidden from the search, so that a loop over ticks can be a spin.
    Periodic {
        due: Mutex<Instant>,
        period: Duration,
    },
}

impl Timer {
    /// None if it will not fire again.
    #[track_caller]
    pub fn due(&self) -> Option<Instant> {
        Some(match self {
            Self::Once { due, spent } => (!spent.load(Relaxed)).then_some(*due)?,
            Self::Periodic { due, .. } => *due.lock().unwrap_or_else(PoisonError::into_inner),
        })
    }

    /// Takes its message, if that is due and no other receiver was first.
    #[track_caller]
    pub fn fire(&self) -> Option<Instant> {
        let now = Instant::now();
        match self {
            Self::Once { due, spent } => {
                (*due <= now && !spent.swap(true, Relaxed)).then_some(*due)
            }
            Self::Periodic { due, period } => {
                let mut due = due.lock().unwrap_or_else(PoisonError::into_inner);
                (*due <= now).then(|| std::mem::replace(&mut *due, now + *period))
            }
        }
    }

    fn into_receiver(self) -> Receiver<Instant> {
        // SAFETY: it borrows nothing.
        Receiver(Flavor::Timer(unsafe { share(self) }, |instant| instant))
    }
}

/// A receiver of one message after `delay`. In a model, a wait for it moves the clock.
pub fn after(delay: Duration) -> Receiver<Instant> {
    Instant::now().checked_add(delay).map_or_else(never, at)
}

/// A receiver of one message at `due`.
pub fn at(due: Instant) -> Receiver<Instant> {
    Timer::Once { due, spent: AtomicBool::new(false) }.into_receiver()
}

/// A receiver of one message in each `period`.
pub fn tick(period: Duration) -> Receiver<Instant> {
    let first = Instant::now().checked_add(period);
    first.map_or_else(never, |due| Timer::Periodic { due: Mutex::new(due), period }.into_receiver())
}

/// A receiver that is never ready.
pub const fn never<T>() -> Receiver<T> {
    Receiver(Flavor::Never)
}
