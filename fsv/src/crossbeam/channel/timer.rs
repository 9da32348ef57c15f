//! Receivers that the clock feeds.

use super::receiver::{Flavor, Receiver};
use crate::parts::{Op, share};
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word, nanos};
use crate::time::{Duration, Instant};
use std::sync::atomic::Ordering::Relaxed;

const DUE: Op = &Operation::new("timer", "is_due", Role::Internal);
const DELAY: Op = &Operation::new("timer", "recv", Role::Primitive);
const FIRE: Op = &Operation::new("timer", "recv", Role::Primitive)
    .updating(Style::Plain, |_, _, _| Effect::Write(1));

const TICK: Op =
    &Operation::new("timer", "recv", Role::Primitive).updating(Style::Plain, |due, now, period| {
        if due <= now { Effect::Write(now.saturating_add(period)) } else { Effect::Read }
    });

pub(super) enum Timer {
    Once {
        due: Instant,
        spent: Word,
    },
    Periodic {
        first: Instant,
        period: Duration,
        /// When it is next due, in nanoseconds after `first`.
        next: Word,
    },
}

impl Timer {
    /// None if it will not fire again.
    pub fn due(&self, site: Site) -> Option<Instant> {
        match self {
            Self::Once { due, spent } => (spent.load(DUE, Relaxed, site) == 0).then_some(*due),
            Self::Periodic { first, next, .. } => {
                first.checked_add(Duration::from_nanos(next.load(DUE, Relaxed, site)))
            }
        }
    }

    /// Takes its message, if that is due and no other receiver was first.
    pub fn fire(&self, site: Site) -> Option<Instant> {
        let now = Instant::now();
        match self {
            Self::Once { due, spent } => (*due <= now
                && spent.update(FIRE, [0; 2], [Relaxed; 2], site) == Ok(0))
            .then_some(*due),
            Self::Periodic { first, period, next } => {
                let operands = [nanos(now.checked_duration_since(*first)?), nanos(*period)];
                Some(
                    *first
                        + Duration::from_nanos(
                            next.update(TICK, operands, [Relaxed; 2], site).ok()?,
                        ),
                )
            }
        }
    }

    fn into_receiver(self) -> Receiver<Instant> {
        // SAFETY: it borrows nothing.
        Receiver(Flavor::Timer(unsafe { share(self) }, |instant| instant))
    }
}

/// Unless timeouts are in order, a thread may have been delayed until any of these times. That is a
/// spurious event, or no loop over a ticker would have to end.
pub(super) fn may_pass(dues: &[Instant], site: Site) {
    if !dues.is_empty() && !runtime::orders_timeouts() && runtime::spurious(DELAY, site) {
        runtime::expire(
            dues[runtime::choose(DELAY, dues.len() as u64, site) as usize] - Instant::now(),
        );
    }
}

/// A receiver of one message after `delay`. In a model, a wait for it moves the clock.
pub fn after(delay: Duration) -> Receiver<Instant> {
    Instant::now().checked_add(delay).filter(|_| !runtime::is_forever(delay)).map_or_else(never, at)
}

/// A receiver of one message at `due`.
pub fn at(due: Instant) -> Receiver<Instant> {
    Timer::Once { due, spent: Word::new(0) }.into_receiver()
}

/// A receiver of one message in each `period`.
pub fn tick(period: Duration) -> Receiver<Instant> {
    let first = Instant::now().checked_add(period).filter(|_| !runtime::is_forever(period));
    first.map_or_else(never, |first| {
        Timer::Periodic { first, period, next: Word::new(0) }.into_receiver()
    })
}

/// A receiver that is never ready.
pub const fn never<T>() -> Receiver<T> {
    Receiver(Flavor::Never)
}
