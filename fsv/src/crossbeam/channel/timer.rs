//! Receivers that the clock feeds.

use super::receiver::{Flavor, Receiver};
use crate::parts::{Op, share};
use crate::runtime::{Effect, Operation, Role, Site, Style, Word};
use crate::time::{Duration, Instant};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

const DUE: Op = &Operation::new("timer", "is_due", Role::Internal);
const FIRE: Op = &Operation::new("timer", "recv", Role::Primitive)
    .updating(Style::Plain, |_, _, _| Effect::Write(1));

pub(super) enum Timer {
    Once {
        due: Instant,
        spent: Word,
    },
    /// Like the clock, `due` is hidden from the search.
    Periodic {
        due: Mutex<Instant>,
        period: Duration,
    },
}

impl Timer {
    /// None if it will not fire again.
    pub fn due(&self, site: Site) -> Option<Instant> {
        Some(match self {
            Self::Once { due, spent } => (spent.load(DUE, Relaxed, site) == 0).then_some(*due)?,
            Self::Periodic { due, .. } => *due.lock().unwrap_or_else(PoisonError::into_inner),
        })
    }

    /// Takes its message, if that is due and no other receiver was first.
    pub fn fire(&self, site: Site) -> Option<Instant> {
        let now = Instant::now();
        match self {
            Self::Once { due, spent } => (*due <= now
                && spent.update(FIRE, [0; 2], [Relaxed; 2], site) == Ok(0))
            .then_some(*due),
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
    Timer::Once { due, spent: Word::new(0) }.into_receiver()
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
