//! Runs one search on one OS thread.

use super::fingerprint::Names;
use super::job::{Halt, Job};
use super::judge;
use crate::graph::{Graph, Stamp};
use crate::runtime::{Ending, Restart, Runner, Strategy};
use std::sync::atomic::Ordering::Relaxed;

/// Events between looks at the clock and at the other workers.
const CHECK_INTERVAL: u64 = 1 << 14;

/// A depth-first search. It keeps a stack of alternatives, each the root of a subtree.
pub trait Search: Strategy + Send + Sized {
    /// Whether it never meets an execution twice.
    const OPTIMAL: bool;

    /// Applies the next alternative to the graph.
    fn advance(&mut self, graph: &mut Graph) -> Result<Advance, Restart>;

    /// How many alternatives are waiting.
    fn waiting(&self) -> usize;

    /// A search for the subtree of one alternative, counted from the oldest.
    fn branch(&self, graph: &Graph, index: usize) -> Task<Self>;

    /// Forgets the oldest alternative.
    fn abandon_oldest(&mut self);
}

pub enum Advance {
    Runnable,
    /// The graph is inconsistent, or only leads to others.
    Skipped,
    Over,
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
    checked_at: u64,
}

impl<'a, S: Search> Walker<'a, S> {
    pub fn new(job: &'a Job<'a>, search: S) -> Self {
        let runner = job.runner(job.options());
        Self {
            job,
            runner,
            search,
            counts: true,
            executions: 0,
            fingerprints: Vec::new(),
            names: Names::default(),
            checked_at: 0,
        }
    }

    pub fn work(&mut self) -> u64 {
        self.runner.execution().work()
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
        loop {
            let advance = self.search.advance(self.runner.graph()).map_err(Halt::Restart)?;
            self.runner.execution().count_checks();
            match advance {
                Advance::Runnable => break,
                Advance::Over => return Ok(None),
                Advance::Skipped if self.work() < self.checked_at + CHECK_INTERVAL => {}
                Advance::Skipped => {
                    self.flush();
                    self.job.tick()?;
                }
            }
        }
        if self.work() >= self.checked_at + CHECK_INTERVAL || self.job.settings.max_runs.is_some() {
            self.flush();
            self.job.tick()?;
        }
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
            Some(Ending::Restart(restart)) => Err(Halt::Restart(restart)),
            Some(Ending::Failed(failure))
                if self.job.is_obstacle(&failure, self.search.in_order()) =>
            {
                Err(Halt::OutOfBudget)
            }
            Some(Ending::Failed(failure)) => {
                let case =
                    judge::judge(self.job, &mut self.runner, self.search.in_order(), &failure)?;
                Err(Halt::Failed(Box::new(case)))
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
        self.job.runs.fetch_add(self.runner.take_runs(), Relaxed);
        let execution = self.runner.execution();
        self.job.work.fetch_add(
            execution.work() - std::mem::replace(&mut self.checked_at, execution.work()),
            Relaxed,
        );
        let mut totals = self.job.totals();
        execution
            .conditions
            .settled()
            .iter()
            .for_each(|condition| condition.merge_into(&mut totals.conditions));
        if self.counts {
            totals.remarks.merge(&execution.remarks);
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
