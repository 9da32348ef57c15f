//! What the processes that share a search know of each other's work.

use crate::runtime::os::process::SharedWords;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The words at the start: the next task, the first that could not be finished, and how many
/// fingerprints there are. Each task's row follows, and then those.
const NEXT: usize = 0;
const STOP: usize = 1;
const FINGERPRINTS: usize = 2;
const HEADER: usize = 3;
const ROW: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Counted {
        executions: u64,
        runs: u64,
    },
    /// It passed, and there is more to tell than counts.
    News,
}

pub struct Ledger {
    words: SharedWords,
    tasks: usize,
    earlier_work: u64,
}

impl Ledger {
    pub fn new(tasks: usize, fingerprints: usize, earlier_work: u64) -> Self {
        let ledger = Self {
            words: SharedWords::new(HEADER + ROW * tasks + fingerprints),
            tasks,
            earlier_work,
        };
        ledger.resume();
        ledger
    }

    /// Its state, work, executions and runs.
    fn row(&self, task: usize) -> &[AtomicU64; ROW] {
        &self.words[HEADER..].as_chunks().0[task]
    }

    fn next(&self) -> usize {
        self.tasks.min(self.words[NEXT].load(Relaxed) as usize)
    }

    pub fn has_tasks(&self) -> bool {
        self.next() < self.tasks && !self.is_stopped_before(self.next())
    }

    pub fn take(&self) -> Option<usize> {
        let task = self.has_tasks().then(|| self.words[NEXT].fetch_add(1, Relaxed) as usize);
        task.filter(|&task| task < self.tasks)
    }

    /// Later tasks no longer matter, unless this one passes when it is explored again.
    pub fn stop_at(&self, task: usize) {
        self.words[STOP].fetch_min(task as u64, Relaxed);
    }

    pub fn is_stopped_before(&self, task: usize) -> bool {
        self.words[STOP].load(Relaxed) < task as u64
    }

    pub fn resume(&self) {
        self.words[STOP].store(u64::MAX, Relaxed);
    }

    pub fn set_work(&self, task: usize, work: u64) {
        self.row(task)[1].store(work, Relaxed);
        self.words[NEXT].fetch_max(task as u64 + 1, Relaxed);
    }

    pub fn work(&self) -> u64 {
        (0..self.next()).fold(self.earlier_work, |sum, task| sum + self.row(task)[1].load(Relaxed))
    }

    pub fn finish(&self, task: usize, outcome: Outcome) {
        let [state, _, counts @ ..] = self.row(task);
        if let Outcome::Counted { executions, runs } = outcome {
            counts[0].store(executions, Relaxed);
            counts[1].store(runs, Relaxed);
        }
        state.store(1 + u64::from(outcome == Outcome::News), Release);
    }

    pub fn outcome(&self, task: usize) -> Option<Outcome> {
        let [state, _, executions, runs] = self.row(task);
        match state.load(Acquire) {
            0 => None,
            1 => Some(Outcome::Counted {
                executions: executions.load(Relaxed),
                runs: runs.load(Relaxed),
            }),
            _ => Some(Outcome::News),
        }
    }

    fn room(&self) -> &[AtomicU64] {
        &self.words[HEADER + ROW * self.tasks..]
    }

    /// Those for which there is no room are only counted.
    pub fn add_fingerprints(&self, new: impl ExactSizeIterator<Item = u64>) {
        let start = self.words[FINGERPRINTS].fetch_add(new.len() as u64, Relaxed) as usize;
        self.room().iter().skip(start).zip(new).for_each(|(place, it)| place.store(it, Relaxed));
    }

    pub fn fingerprints(&self) -> impl Iterator<Item = u64> {
        let kept =
            |index: u64| self.room().get(index as usize).map_or(index, |it| it.load(Relaxed));
        (0..self.words[FINGERPRINTS].load(Relaxed)).map(kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::os::process::fork;

    #[test]
    fn what_a_helper_does_shows_in_the_first_process() {
        let (ledger, outcome) = (Ledger::new(4, 1, 3), Outcome::Counted { executions: 5, runs: 6 });
        let _helper = fork(|| {
            let task = ledger.take().unwrap();
            ledger.set_work(task, 10);
            ledger.add_fingerprints([7, 8].into_iter());
            ledger.finish(task, outcome);
        });
        while ledger.outcome(0).is_none() {
            std::thread::yield_now();
        }
        assert_eq!((ledger.outcome(0), ledger.take()), (Some(outcome), Some(1)));
        assert_eq!(ledger.work(), 13);
        assert_eq!(ledger.fingerprints().count(), 2);
        ledger.stop_at(1);
        assert_eq!(ledger.take(), None);
    }
}
