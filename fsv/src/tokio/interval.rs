//! A sleep that is set again after each tick.

use super::handle::Handle;
use super::instant::Instant;
use super::sleep::{LONGEST, Sleep, sleep_until};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// A tick that is later than this has been missed.
const GRACE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedTickBehavior {
    #[default]
    Burst,
    Delay,
    Skip,
}

#[derive(Debug)]
pub struct Interval {
    delay: Pin<Box<Sleep>>,
    handle: Handle,
    period: Duration,
    missed: MissedTickBehavior,
}

#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::at(Handle::current().clock().glance().now), period)
}

#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(!period.is_zero(), "`period` must be non-zero.");
    Interval {
        delay: Box::pin(sleep_until(start)),
        handle: Handle::current(),
        period,
        missed: MissedTickBehavior::Burst,
    }
}

impl Interval {
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    fn now(&self) -> Instant {
        Instant::at(self.handle.clock().glance().now)
    }

    #[inline(never)]
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(self.delay.as_mut().poll(cx));
        let (tick, now, period) = (self.delay.deadline(), self.now(), self.period.min(LONGEST));
        let lateness = now - tick;
        self.reset_at(match self.missed {
            MissedTickBehavior::Delay if lateness > GRACE => now + period,
            MissedTickBehavior::Skip if lateness > GRACE => {
                now + period - Duration::from_nanos_u128(lateness.as_nanos() % period.as_nanos())
            }
            _ => tick + period,
        });
        Poll::Ready(tick)
    }

    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    pub fn reset_immediately(&mut self) {
        self.reset_after(Duration::ZERO);
    }

    pub fn reset_after(&mut self, after: Duration) {
        self.reset_at(self.now() + after.min(LONGEST));
    }

    pub fn reset_at(&mut self, deadline: Instant) {
        self.delay.as_mut().reset(deadline);
    }

    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.missed
    }

    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.missed = behavior;
    }

    pub fn deadline(&self) -> Instant {
        self.delay.deadline()
    }

    pub fn period(&self) -> Duration {
        self.period
    }
}
