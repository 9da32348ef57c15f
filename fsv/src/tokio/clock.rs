//! A runtime's clock: the model's, unless it has been paused. A time is what `CLOCK_MONOTONIC` says.

use crate::instrumented::system::monotonic_origin;
use crate::parts::Op;
use crate::runtime::{self, Operation, Role, Site, Word, context};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

const READ: Op = &Operation::new("Clock", "now", Role::Internal);
const SET: Op = &Operation::new("Clock", "advance", Role::Internal);
const PAUSED: u64 = 1;
/// tokio's timers are no finer.
pub const TICK: Duration = Duration::from_millis(1);

fn zero() -> Instant {
    // SAFETY: on Linux an `Instant` is the seconds and nanoseconds of that clock.
    unsafe { std::mem::zeroed() }
}

pub fn time_of(instant: Instant) -> Duration {
    instant.duration_since(zero())
}

pub fn instant_at(time: Duration) -> Instant {
    zero() + time
}

pub fn round_up(time: Duration) -> Duration {
    let excess = time.subsec_nanos() % TICK.subsec_nanos();
    if excess == 0 { time } else { time.saturating_add(TICK - Duration::from_nanos(excess.into())) }
}

/// Whether a timer may expire at any moment, as under `timeouts = any`.
fn is_loose() -> bool {
    runtime::in_model() && !runtime::orders_timeouts()
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub now: Duration,
    pub is_paused: bool,
}

impl Reading {
    pub fn is_loose(self) -> bool {
        !self.is_paused && is_loose()
    }

    /// When a timer with this deadline expires. The nanoseconds that a model's readings take do not count.
    pub fn due(self, deadline: Duration) -> Duration {
        let noise = if self.is_paused { 0 } else { deadline.subsec_nanos() % 1000 };
        round_up(deadline - Duration::from_nanos(noise.into()))
    }
}

/// Only a current-thread runtime has a word. Above its lowest bit that has the time if the clock is
/// paused, and otherwise how far it is ahead, in signed nanoseconds.
pub struct Clock(Option<Word>);

fn nanoseconds(time: Duration) -> i64 {
    time.as_nanos().min(i64::MAX as u128 >> 1) as i64
}

/// The time with no reading of the model's, each of which takes time itself.
fn settled() -> Duration {
    context::try_glance(|run| run.known_time())
        .map_or_else(|| time_of(Instant::now()), |it| monotonic_origin() + it)
}

impl Clock {
    pub const fn steady() -> Self {
        Self(None)
    }

    pub fn pausable(is_paused: bool) -> Self {
        let frozen = || (nanoseconds(round_up(settled())) as u64) << 1 | PAUSED;
        Self(Some(Word::new(if is_paused { frozen() } else { 0 })))
    }

    fn read_from(&self, source: impl FnOnce() -> Duration) -> Reading {
        let bits = self.0.as_ref().map_or(0, |word| word.load(READ, Acquire, Site::caller()));
        let (is_paused, shift) = (bits & PAUSED != 0, bits as i64 >> 1);
        let base = if is_paused { Duration::ZERO } else { source() };
        let size = Duration::from_nanos(shift.unsigned_abs());
        Reading { now: if shift < 0 { base.saturating_sub(size) } else { base + size }, is_paused }
    }

    pub fn glance(&self) -> Reading {
        self.read_from(settled)
    }

    /// As the user's code reads it. A loop that does nothing else lets time pass.
    pub fn read(&self, site: Site) -> Reading {
        self.read_from(|| match runtime::in_model() {
            true => monotonic_origin() + runtime::now(site),
            false => time_of(Instant::now()),
        })
    }

    #[track_caller]
    pub fn set(&self, Reading { now, is_paused }: Reading) {
        let word =
            self.0.as_ref().expect("`time::pause()` requires the `current_thread` Tokio runtime");
        let shift = nanoseconds(now) - if is_paused { 0 } else { nanoseconds(settled()) };
        word.store(SET, (shift << 1) as u64 | u64::from(is_paused), Release, Site::caller());
    }
}
