//! Runs one search on one OS thread.

use super::fingerprint::Names;
use super::job::{Halt, Job};
use super::judge;
use crate::graph::{Graph, Stamp};
use crate::runtime::{Ending, Lesson, Options, Runner, Strategy};
use std::sync::atomic::Ordering::Relaxed;

/// Events between looks at the clock and at the other workers.
const CHECK_INTERVAL: u64 = 1 << 14;

/// A depth-first search. It keeps a stack of alternatives, each the root of a subtree.
pub trait Search: Strategy + Send + Sized {
    /// Whether it never meets an execution twice.
    const OPTIMAL: bool;

    /// Makes the graph the next one to run. `Ok(false)` means that there is none.
    fn advance(&mut self, graph: &mut Graph) -> Result<bool, Lesson>;

    /// How many alternatives are waiting.
    fn waiting(&self) -> usize;

    /// Whether the oldest alternative can go to another worker.
    fn can_spare(&self, _graph: &Graph) -> bool {
        self.waiting() > 0
    }

    /// A search for the subtree of one alternative, counted from the oldest.
    fn branch(&self, graph: &Graph, index: usize) -> Task<Self>;

    /// Forgets the oldest alternative.
    fn abandon_oldest(&mut self);
}

/// A subtree, which any worker can explore.
pub struct Task<S> {
    pub search: S,
    pub graph: Graph,
    /// The smaller, the larger the subtree is likely to be.
    pub height: Stamp,
}

pub struct Walker<'a, S> {
    job: &'a Job<'a>,
    pub runner: Runner<'a>,
    pub search: S,
    /// Whether its executions are part of the job's count.
    pub counts: bool,
    pub executions: u64,
    fingerprints: Vec<u64>,
    names: Names,
    runs: u64,
    checked_at: u64,
}

impl<'a, S: Search> Walker<'a, S> {
    pub fn new(job: &'a Job<'a>, search: S) -> Self {
        Self::with_options(job, search, job.options())
    }

    pub fn with_options(job: &'a Job<'a>, search: S, options: Options) -> Self {
        let runner = job.runner(options);
        Self {
            job,
            runner,
            search,
            counts: true,
            executions: 0,
            fingerprints: Vec::new(),
            names: Names::default(),
            runs: 0,
            checked_at: 0,
        }
    }

    pub fn work(&mut self) -> u64 {
        self.runner.execution().work
    }

    pub fn take_on(&mut self, task: Task<S>) {
        (self.search, *self.runner.graph()) = (task.search, task.graph);
    }

    pub fn branch(&mut self, index: usize) -> Task<S> {
        self.search.branch(self.runner.graph(), index)
    }

    /// Makes the next run, unless the search is over.
    #[inline]
    pub fn run_next(&mut self) -> Result<Option<Ending>, Halt> {
        if !self.search.advance(self.runner.graph()).map_err(Halt::Learned)? {
            return Ok(None);
        }
        if self.work() >= self.checked_at + CHECK_INTERVAL || self.job.settings.max_runs.is_some() {
            self.flush();
            self.job.tick()?;
        }
        self.runs += 1;
        let ending = self.runner.run(&mut self.search);

        if matches!(ending, Ending::Complete) {
            self.executions += 1;
            if !S::OPTIMAL && self.counts {
                self.fingerprints.push(self.names.fingerprint(self.runner.graph()));
            }
        }
        Ok(Some(ending))
    }

    /// Makes the next run and deals with its ending. Returns whether there was one.
    #[inline]
    pub fn step(&mut self) -> Result<bool, Halt> {
        match self.run_next()? {
            None => Ok(false),
            Some(Ending::Complete | Ending::Redundant | Ending::Unfit) => Ok(true),
            Some(Ending::Learned(lesson)) => Err(Halt::Learned(lesson)),
            Some(Ending::Misuse(message)) => Err(Halt::Misuse(message)),
            Some(Ending::Failed(failure)) => {
                let case =
                    judge::judge(self.job, &mut self.runner, self.search.in_order(), &failure)?;
                case.map_or(Ok(true), |case| Err(Halt::Failed(Box::new(case))))
            }
        }
    }

    /// Goes on for about `work` events. Returns whether the search is over.
    pub fn walk(&mut self, work: u64) -> Result<bool, Halt> {
        let end = self.work().saturating_add(work);
        while self.work() < end {
            if !self.step()? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<S> Walker<'_, S> {
    /// Adds what it has done to the job's totals.
    pub fn flush(&mut self) {
        let execution = self.runner.execution();
        self.job.runs.fetch_add(std::mem::take(&mut self.runs), Relaxed);
        self.job.work.fetch_add(
            execution.work - std::mem::replace(&mut self.checked_at, execution.work),
            Relaxed,
        );
        let mut totals = self.job.totals();
        execution
            .settled_conditions()
            .iter()
            .for_each(|condition| condition.merge_into(&mut totals.conditions));
        if self.counts {
            totals.remarks.cut_loop = totals.remarks.cut_loop.or(execution.remarks.cut_loop);
            totals.remarks.unexplored |= execution.remarks.unexplored;
            totals.executions +=
                std::mem::take(&mut self.executions) - self.fingerprints.len() as u64;
            totals.count_distinct(self.fingerprints.drain(..));
        }
    }

    /// Takes back the count of a run that was made right after `set_counting`.
    pub fn forget_last_run(&mut self) {
        self.executions = 0;
        self.fingerprints.clear();
    }

    /// Stops or starts counting executions.
    pub fn set_counting(&mut self, counts: bool) {
        self.flush();
        (self.counts, self.executions) = (counts, 0);
    }
}

impl<S> Drop for Walker<'_, S> {
    fn drop(&mut self) {
        self.flush();
    }
}

/// Whether `read`, which has just been given a stale source, is in a loop that can do so for ever.
pub fn is_endless(graph: &Graph, read: Stamp) -> bool {
    const MAX_STALE_TURNS: usize = 1000;
    let event = &graph[read];
    let again = |(_, other): &(Stamp, &crate::graph::Event)| {
        other.thread == event.thread
            && other.source == event.source
            && std::ptr::eq(other.site, event.site)
    };
    event.index as usize >= MAX_STALE_TURNS
        && graph.accesses(event.location).filter(again).nth(MAX_STALE_TURNS).is_some()
}
