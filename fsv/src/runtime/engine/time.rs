//! The model's clock, which only sleeps, timeouts and its own readings move.

use super::ending::When;
use super::per_thread::PerThread;
use crate::graph::ThreadId;
use std::time::Duration;

#[derive(Default)]
struct Account {
    /// The time that the thread had spent by each number of events.
    spent: Vec<(u32, Duration)>,
    readings: u32,
    /// How many events the thread had made at the last of them.
    read_at: u32,
}

#[derive(Default)]
pub struct Time(PerThread<Account>);

impl Time {
    #[inline]
    pub(super) fn reset(&mut self) {
        self.0.clear();
    }

    pub fn pass(&mut self, now: When, time: Duration) {
        let total = self.spent(now.thread).saturating_add(time);
        let spent = &mut self.0.entry(now.thread).spent;
        spent.pop_if(|last| last.0 == now.time);
        spent.push((now.time, total));
    }

    pub(super) fn spent(&self, thread: ThreadId) -> Duration {
        let last = self.0.get(thread).and_then(|account| account.spent.last());
        last.map_or(Duration::ZERO, |last| last.1)
    }

    pub(super) fn readings(&self, thread: ThreadId) -> u32 {
        self.0.get(thread).map_or(0, |account| account.readings)
    }

    /// Whether the thread's last reading came between two of its events.
    pub(super) fn was_read_between(&self, thread: ThreadId, first: u32, second: u32) -> bool {
        self.0.get(thread).is_some_and(|account| (first + 1..=second).contains(&account.read_at))
    }

    /// The time that the threads had spent in the events that `known` counts for each. Readings take
    /// ever longer, so that a loop with a deadline reaches it.
    pub(super) fn read(&mut self, now: When, known: impl Fn(ThreadId) -> u32) -> Duration {
        let Account { readings, read_at, .. } = self.0.entry(now.thread);
        (*readings, *read_at) = (*readings + 1, now.time);
        let tick = Duration::from_micros(1 << (*readings / 2).min(40));
        self.pass(now, tick);
        self.0.iter().fold(Duration::ZERO, |total, (thread, account)| {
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
        assert!(time.read(When::START, |_| 2) < second);
        assert!(time.read(When::START, |_| 3) >= second);
    }
}
