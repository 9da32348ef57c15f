//! Runs one search on one OS thread.

use super::buffering::{Certifier, Race, Races};
use super::exhaustive::Exhaustive;
use super::fingerprint::Names;
use super::job::{Halt, Job};
use super::judge;
use super::retries::Prover;
use super::tree::{Advance, Search, Task};
use crate::graph::Graph;
use crate::runtime::{Ending, Runner};
use std::sync::atomic::Ordering::Relaxed;

/// Events between looks at the clock and at the other workers.
const CHECK_INTERVAL: u64 = 1 << 14;
/// A search that proves nothing gives load buffering this many events, and then one for this many of its own.
const BUFFERING_ALLOWANCE: u64 = 1 << 15;
const BUFFERING_SHARE: u64 = 24;

pub struct Walker<'a, S> {
    job: &'a Job<'a>,
    pub runner: Runner<'a>,
    pub search: S,
    /// Whether its executions are part of the job's count.
    pub counts: bool,
    /// Whether it proves that the turns which it has left out change nothing.
    proves: bool,
    pub executions: u64,
    fingerprints: Vec<u64>,
    names: Names,
    checked_at: u64,
    races: Races,
    /// Explores the executions with load buffering that this one's races lead to.
    sequel: Option<Box<Walker<'a, Exhaustive>>>,
    prover: Option<Box<Prover<'a>>>,
}

impl<'a, S: Search> Walker<'a, S> {
    pub fn new(job: &'a Job<'a>, search: S) -> Self {
        let mut runner = job.runner(job.options());
        if search.looks_ahead() {
            runner.execution().look_ahead();
        }
        Self {
            job,
            runner,
            search,
            counts: true,
            proves: true,
            executions: 0,
            fingerprints: Vec::new(),
            names: Names::default(),
            checked_at: 0,
            races: Races::default(),
            sequel: None,
            prover: None,
        }
    }

    /// One whose runs only show how large the search is.
    pub fn for_estimate(job: &'a Job<'a>, search: S) -> Self {
        let mut walker = Self::new(job, search);
        (walker.counts, walker.proves) = (false, false);
        walker
    }

    pub fn work(&mut self) -> u64 {
        self.own_work() + self.sequels_work()
    }

    fn sequels_work(&mut self) -> u64 {
        self.sequel.as_mut().map_or(0, |sequel| sequel.work())
    }

    #[inline]
    fn is_due(&mut self) -> bool {
        self.own_work() >= self.checked_at + CHECK_INTERVAL
    }

    #[inline]
    fn check_in(&mut self) -> Result<(), Halt> {
        if self.is_due() || self.job.settings.max_runs.is_some() {
            self.flush();
            self.job.tick()?;
            self.runner.allow_copies(|| self.job.captures());
        }
        Ok(())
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
                Advance::Runnable
                    if S::OPTIMAL || !self.runner.execution().is_dead_end(&mut self.search) =>
                {
                    break;
                }
                Advance::Over => return Ok(None),
                _ if self.is_due() => self.check_in()?,
                _ => {}
            }
        }
        self.check_in()?;
        let ending = self.runner.run(&mut self.search);

        if matches!(ending, Ending::Complete) && self.is_first() {
            self.executions += 1;
            // More than one race may lead to an execution with load buffering.
            if (!S::OPTIMAL && self.counts) || self.runner.graph().seed.is_complete() {
                self.fingerprints.push(self.names.fingerprint(self.runner.graph()));
            }
        }
        Ok(Some(ending))
    }

    #[inline]
    fn is_first(&mut self) -> bool {
        let run = self.runner.execution();
        let is_first = self.search.is_first(&run.graph, &run.scheduler);
        run.remarks.may_overlap |= is_first.is_none();
        is_first != Some(false)
    }

    /// Makes the next run and deals with its ending. Returns whether there was one.
    #[inline]
    pub fn step(&mut self) -> Result<bool, Halt> {
        let Some(ending) = self.run_next()? else {
            return Ok(false);
        };
        // An assumption that has failed may hold with an early read.
        let is_whole = match ending {
            Ending::Redundant => self.runner.execution().scheduler.is_discarding(),
            _ => matches!(ending, Ending::Complete),
        };
        if is_whole && self.job.tries_load_buffering() {
            self.follow_races()?;
        }
        self.deal_with(ending)?;
        if let Some(len) = self.runner.execution().without_retries().filter(|_| self.proves) {
            self.runner.graph().cut(len);
            let prover = self.prover.get_or_insert_with(|| Box::new(Prover::new(self.job)));
            let has_failed = self.runner.execution().scheduler.is_discarding();
            let before = prover.work();
            let outcome = prover.check(self.runner.graph(), has_failed);
            self.job.proving.fetch_add(prover.work() - before, Relaxed);
            outcome?;
        }
        Ok(true)
    }

    #[inline]
    fn deal_with(&mut self, ending: Ending) -> Result<(), Halt> {
        match ending {
            Ending::Complete | Ending::Redundant | Ending::Unfit => Ok(()),
            Ending::Restart(restart) => Err(Halt::Restart(restart)),
            Ending::Failed(failure) => {
                Err(judge::halt(self.job, &mut self.runner, self.search.in_order(), &failure))
            }
        }
    }

    #[inline]
    fn follow_races(&mut self) -> Result<(), Halt> {
        let spent = self.races.work + self.sequels_work();
        let run = self.runner.execution();
        if !S::OPTIMAL && spent > BUFFERING_ALLOWANCE + run.work() / BUFFERING_SHARE {
            return Ok(());
        }
        for race in self.races.find(&mut run.graph, |value| run.memory.portable(value)) {
            run.remarks.may_buffer = true;
            let new = || Box::new(Walker::new(self.job, Exhaustive::new(0, false)));
            let sequel = self.sequel.get_or_insert_with(new);
            sequel.counts = self.counts;
            sequel.explore_race(&run.graph, &race, S::OPTIMAL)?;
        }
        Ok(())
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

impl Walker<'_, Exhaustive> {
    /// Unless it is `thorough`, each seed gets only the run that has made it.
    #[cold]
    fn explore_race(&mut self, old: &Graph, race: &Race, thorough: bool) -> Result<(), Halt> {
        let mut certifier = Certifier::new(old, race);
        loop {
            self.check_in()?;
            *self.runner.graph() = Graph::new(false);
            let ending = self.runner.run(&mut certifier);
            self.deal_with(ending)?;
            let seed = certifier.seed.take().filter(|_| thorough);
            if let Some(seed) = seed.filter(|seed| self.races.is_new(self.names.fingerprint(seed)))
            {
                self.search = Exhaustive::after(&seed, self.job.settings.spurious);
                *self.runner.graph() = seed;
                while let Some(ending) = self.run_next()? {
                    self.deal_with(ending)?;
                }
            }
            if !certifier.advance() {
                return Ok(());
            }
        }
    }
}

impl<'a, S> Walker<'a, S> {
    #[inline]
    fn own_work(&mut self) -> u64 {
        self.runner.execution().work() + self.prover.as_mut().map_or(0, |prover| prover.work())
    }

    #[inline]
    fn runners(&mut self) -> impl Iterator<Item = &mut Runner<'a>> {
        let guides = self.prover.iter_mut().map(|prover| &mut prover.guide.runner);
        [&mut self.runner].into_iter().chain(guides)
    }

    /// Adds what it has done to the job's totals.
    pub fn flush(&mut self) {
        if let Some(sequel) = &mut self.sequel {
            sequel.counts = self.counts;
            sequel.flush();
        }
        let (job, work) = (self.job, self.own_work());
        job.work.fetch_add(work - std::mem::replace(&mut self.checked_at, work), Relaxed);
        let mut totals = job.totals();
        for runner in self.runners() {
            job.runs.fetch_add(runner.take_runs(), Relaxed);
            let conditions = runner.execution().conditions.settled();
            conditions.iter().for_each(|condition| condition.merge_into(&mut totals.conditions));
        }
        if self.counts {
            totals.remarks.merge(&self.runner.execution().remarks);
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
        self.counts = counts;
        self.forget_last_run();
        self.sequel.iter_mut().for_each(|sequel| sequel.forget_last_run());
        // What has been explored without counting may come up again.
        self.races.forget();
        self.sequel.iter_mut().for_each(|sequel| sequel.races.forget());
    }
}

impl<S> Drop for Walker<'_, S> {
    fn drop(&mut self) {
        self.flush();
    }
}
