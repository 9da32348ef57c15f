//! Schedules a run that the search has left, so that it ends if it fairly can.
//!
//! Threads that are in no loop go first. Then the others take turns, in bursts of random length. If
//! each has come back to its state with nothing else changed, none will ever get on.

use super::super::per_thread::PerThread;
use crate::graph::{MAX_PERIOD, ThreadId, mix};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Looping {
    /// Its last turn of this many operations had no effect.
    Idle(u16),
    /// It comes back to the same state, but others can see its turns.
    Cyclic,
    /// Its last turn of this many operations has failed, and it waits for something new to read.
    Retrying(u16),
    /// Nothing is known of its turns.
    Long,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    looping: Option<Looping>,
    /// The epoch in which it was found unable to get on by itself.
    stuck_in: Option<u64>,
    /// Whether it has moved since it was marked.
    has_moved: bool,
}

#[derive(Clone, Copy)]
struct Burst {
    thread: ThreadId,
    /// The thread's time when it began.
    began: u32,
    operations: u32,
}

#[derive(Default)]
pub struct Rota {
    threads: PerThread<Entry>,
    /// Rises whenever anything may have changed.
    epoch: u64,
    burst: Option<Burst>,
    random: u64,
    /// Operations since a thread that is in no loop has moved.
    quiet: usize,
}

impl Rota {
    #[inline]
    pub fn reset(&mut self) {
        self.threads.clear();
        (self.burst, self.random, self.quiet) = (None, 0, 0);
    }

    /// The same numbers in every run, so that a replay ends alike.
    pub fn below(&mut self, bound: u64) -> u64 {
        self.random += 1;
        mix(mix(self.random, 0), 0) % bound
    }

    #[inline]
    pub fn looping(&self, thread: ThreadId) -> Option<Looping> {
        self.threads.get(thread)?.looping
    }

    /// The period of the idle turn that the thread has made last of all, if it has.
    pub fn idle_turn(&self, thread: ThreadId) -> Option<u16> {
        match self.threads.get(thread)? {
            Entry { looping: Some(Looping::Idle(period)), has_moved: false, .. } => Some(*period),
            _ => None,
        }
    }

    pub fn mark(&mut self, thread: ThreadId, looping: Option<Looping>) {
        *self.threads.entry(thread) = Entry { looping, ..Entry::default() };
    }

    /// Whether the thread has been resumed at this time, and has made no operation since.
    pub fn has_just_resumed(&self, thread: ThreadId, time: u32) -> bool {
        self.burst.is_some_and(|burst| (burst.thread, burst.began) == (thread, time))
    }

    /// The thread has made an idle turn since the time `since`, and gives way.
    pub fn note_idle_turn(&mut self, thread: ThreadId, period: u16, since: u32) {
        let undisturbed = self.has_just_resumed(thread, since);
        let stuck_in = undisturbed.then_some(self.epoch);
        *self.threads.entry(thread) =
            Entry { looping: Some(Looping::Idle(period)), stuck_in, has_moved: false };
        if undisturbed {
            self.burst = None;
        }
    }

    /// Counts an operation. Returns false if the thread is to give way before it.
    #[inline]
    pub fn allows(&mut self, thread: ThreadId) -> bool {
        if self.looping(thread).is_none() {
            (self.epoch, self.quiet) = (self.epoch + 1, 0);
            return true;
        }
        let Some(burst) = self.burst.as_mut().filter(|it| it.thread == thread && it.operations > 0)
        else {
            return false;
        };
        burst.operations -= 1;
        self.threads.entry(thread).has_moved = true;
        self.quiet += 1;
        true
    }

    pub fn quiet_operations(&self) -> usize {
        self.quiet
    }

    /// Notes that a thread which is in no loop is resumed.
    pub fn note_progress(&mut self) {
        (self.epoch, self.burst) = (self.epoch + 1, None);
    }

    pub fn note_tick(&mut self) {
        self.note_progress();
        self.quiet = 0;
    }

    /// Starts a burst of one of `threads`, all of which loop, unless they are all stuck.
    pub fn pick(&mut self, threads: &[(ThreadId, u32)]) -> Option<ThreadId> {
        self.epoch += u64::from(self.burst.take().is_some());
        let may_get_on = |&&(thread, _): &&(ThreadId, u32)| {
            self.threads.get(thread).is_none_or(|entry| entry.stuck_in != Some(self.epoch))
        };
        let hopeful: Vec<_> = threads.iter().filter(may_get_on).collect();
        let &(thread, began) = *hopeful.get(self.below(hopeful.len().max(1) as u64) as usize)?;
        let operations = match self.looping(thread) {
            // A fixed length could end at the same point of each turn, with a lock held.
            Some(Looping::Idle(_)) => 4 * MAX_PERIOD + self.below(MAX_PERIOD.into()) as u32,
            _ if self.below(16) == 0 => 256,
            _ => 1 + self.below(8) as u32,
        };
        self.burst = Some(Burst { thread, began, operations });
        Some(thread)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: [(ThreadId, u32); 2] = [(ThreadId::MAIN, 4), (ThreadId::new(1), 4)];

    fn spinners() -> Rota {
        let mut rota = Rota::default();
        BOTH.iter().for_each(|&(thread, _)| rota.mark(thread, Some(Looping::Idle(1))));
        rota
    }

    #[test]
    fn all_are_stuck_once_each_has_made_an_undisturbed_idle_turn() {
        let mut rota = spinners();
        for _ in 0..2 {
            let thread = rota.pick(&BOTH).unwrap();
            rota.note_idle_turn(thread, 1, 4);
        }
        assert_eq!(rota.pick(&BOTH), None);
    }

    #[test]
    fn a_burst_that_may_have_changed_something_gives_all_another() {
        let mut rota = spinners();
        let first = rota.pick(&BOTH).unwrap();
        rota.note_idle_turn(first, 1, 4);
        let second = rota.pick(&BOTH).unwrap();
        rota.note_idle_turn(second, 1, 5);
        assert!((0..50).any(|_| rota.pick(&BOTH) == Some(first)));
    }
}
