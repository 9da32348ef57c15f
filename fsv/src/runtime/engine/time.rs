//! The model's clock, which only sleeps, timeouts and its own readings move.
//!
//! With `timeouts = any`, a thread sees the time that it and the others have spent, as far as it
//! knows of their events. With `in_order`, ticks move the clock for all.

use super::ending::When;
use super::per_thread::PerThread;
use crate::graph::ThreadId;
use std::time::Duration;

/// The reduction by which readings of the clock are no events, so that only happens-before orders them.
pub const CLOCK: &str = "clock";

/// A thread that reads the clock more often than this, with no sleep or timeout between, waits for it.
const BUSY_READINGS: u32 = 200;
const MICROSECOND: Duration = Duration::from_micros(1);

#[derive(Clone, Default)]
struct Account {
    /// The time that the thread had spent by each number of events.
    spent: Vec<(u32, Duration)>,
    readings: u32,
    /// How many events the thread had made at the last of them.
    read_at: u32,
    /// Its readings since it last slept or waited, and the time that they are taken to have cost.
    streak: (u32, Duration),
}

#[derive(Clone, Default)]
pub struct Time {
    accounts: PerThread<Account>,
    /// The nanoseconds to which ticks have moved the clock.
    now: u64,
}

impl Time {
    #[inline]
    pub(super) fn reset(&mut self) {
        self.accounts.clear();
        self.now = 0;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.accounts.is_empty() && self.now == 0
    }

    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.now)
    }

    pub(super) fn move_to(&mut self, now: u64) {
        self.now = self.now.max(now);
    }

    /// When a timeout that begins now ends, if ever. Whole microseconds keep readings from breaking ties.
    pub fn deadline(&self, timeout: Duration) -> Option<u64> {
        u64::try_from(timeout.as_nanos().next_multiple_of(1000)).ok()?.checked_add(self.now)
    }

    /// How long the thread must sleep before it reads the clock, so that a loop with a deadline ends.
    pub fn nap(&mut self, thread: ThreadId) -> Option<Duration> {
        let (readings, cost) = &mut self.accounts.entry(thread).streak;
        *readings += 1;
        let nap = (*cost / 512).clamp(MICROSECOND, 1000 * MICROSECOND);
        (*readings > BUSY_READINGS).then_some(nap).inspect(|&nap| *cost += nap)
    }

    /// A random number is like a reading of the clock: it tells the thread something new each time.
    #[cfg(feature = "instrumented")]
    pub fn note_draw(&mut self, thread: ThreadId) {
        self.accounts.entry(thread).readings += 1;
    }

    pub fn end_streak(&mut self, thread: ThreadId) {
        self.accounts.entry(thread).streak = Default::default();
    }

    pub fn pass(&mut self, now: When, time: Duration) {
        let total = self.spent(now.thread).saturating_add(time);
        let spent = &mut self.accounts.entry(now.thread).spent;
        spent.pop_if(|last| last.0 == now.time);
        spent.push((now.time, total));
    }

    pub(super) fn spent(&self, thread: ThreadId) -> Duration {
        let last = self.accounts.get(thread).and_then(|account| account.spent.last());
        last.map_or(Duration::ZERO, |last| last.1)
    }

    pub(super) fn readings(&self, thread: ThreadId) -> u32 {
        self.accounts.get(thread).map_or(0, |account| account.readings)
    }

    pub(super) fn has_several_readers(&self) -> bool {
        self.accounts.iter().filter(|(_, account)| account.readings > 0).count() > 1
    }

    /// Whether the thread's last reading came between two of its events.
    pub(super) fn was_read_between(&self, thread: ThreadId, first: u32, second: u32) -> bool {
        self.accounts
            .get(thread)
            .is_some_and(|account| (first + 1..=second).contains(&account.read_at))
    }

    /// The time that the threads had spent in the events that `known` counts for each. Unless
    /// timeouts are `ordered`, readings take ever longer, so that a loop with a deadline reaches it.
    pub(super) fn read(
        &mut self,
        now: When,
        ordered: bool,
        known: impl Fn(ThreadId) -> u32,
    ) -> Duration {
        let Account { readings, read_at, .. } = self.accounts.entry(now.thread);
        (*readings, *read_at) = (*readings + 1, now.time);
        let tick = Duration::from_micros(1 << (*readings / 2).min(40));
        self.pass(now, if ordered { Duration::from_nanos(1) } else { tick });
        self.known(now, known)
    }

    /// As `read`, and it takes no time.
    pub(super) fn known(&self, now: When, known: impl Fn(ThreadId) -> u32) -> Duration {
        self.accounts.iter().fold(self.now(), |total, (thread, account)| {
            let known = if thread == now.thread { u32::MAX } else { known(thread) };
            let spent = account.spent[..account.spent.partition_point(|it| it.0 < known)].last();
            total.saturating_add(spent.map_or(Duration::ZERO, |entry| entry.1))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_shows_only_to_those_who_have_seen_a_later_event() {
        let (mut time, second) = (Time::default(), Duration::from_secs(1));
        time.pass(When { thread: ThreadId::new(1), time: 2 }, second);
        assert!(time.read(When::START, false, |_| 2) < second);
        assert!(time.read(When::START, false, |_| 3) >= second);
    }
}
