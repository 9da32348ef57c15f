//! Instants on the current runtime's clock, and the pausing of that.

use super::clock::{self, Clock, Reading};
use super::handle::Handle;
use crate::runtime::Site;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(std::time::Instant);

impl Instant {
    #[track_caller]
    #[inline(never)]
    pub fn now() -> Self {
        let handle = Handle::try_current();
        Self::at(handle.as_ref().map_or(&Clock::steady(), |it| it.clock()).read(Site::caller()).now)
    }

    pub(super) fn at(time: Duration) -> Self {
        Self(clock::instant_at(time))
    }

    pub(super) fn time(self) -> Duration {
        clock::time_of(self.0)
    }

    pub fn from_std(std: std::time::Instant) -> Self {
        Self(std)
    }

    pub fn into_std(self) -> std::time::Instant {
        self.0
    }

    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }

    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }

    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }

    #[track_caller]
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl From<std::time::Instant> for Instant {
    fn from(time: std::time::Instant) -> Self {
        Self(time)
    }
}

impl From<Instant> for std::time::Instant {
    fn from(time: Instant) -> Self {
        time.0
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}

macro_rules! shifting {
    ($($by:ident $method:ident $assign:ident $assigning:ident)*) => {$(
        impl $by<Duration> for Instant {
            type Output = Self;

            fn $method(self, duration: Duration) -> Self {
                Self(self.0.$method(duration))
            }
        }

        impl $assign<Duration> for Instant {
            fn $assigning(&mut self, duration: Duration) {
                self.0.$assigning(duration);
            }
        }
    )*};
}

shifting!(Add add AddAssign add_assign Sub sub SubAssign sub_assign);

impl std::fmt::Debug for Instant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// Sets a clock that `was_paused`, or else was not.
#[track_caller]
fn change(was_paused: bool, change: impl FnOnce(Duration) -> Reading) {
    let handle =
        Handle::try_current().expect("time cannot be frozen from outside the Tokio runtime");
    let Reading { now, is_paused } = handle.clock().glance();
    assert!(
        is_paused == was_paused,
        "time is {} frozen",
        if is_paused { "already" } else { "not" }
    );
    handle.clock().set(change(now));
}

#[track_caller]
pub fn pause() {
    change(false, |now| Reading {
        now: clock::round_up(now + Duration::from_nanos(1)),
        is_paused: true,
    });
}

#[track_caller]
pub fn resume() {
    change(true, |now| Reading { now, is_paused: false });
}

pub async fn advance(duration: Duration) {
    #[inline(never)]
    fn jump(duration: Duration) {
        change(true, |now| Reading { now: now + duration, is_paused: true });
    }
    jump(duration);
    crate::future::yield_now().await;
}
