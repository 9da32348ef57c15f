//! Looks for failures among the simplest executions: those with 0, 1, 2... deviations from the
//! plainest. That finds shallow bugs early in a long search, and a short case of any failure.
//! Its budgets are in events, so it gives the same answer on every machine.

use super::bounded::{Bounded, Limits};
use super::job::{Halt, Job};
use super::judge::{self, Case};
use super::order::Aim;
use super::walk::Walker;
use crate::graph::trace::Fault;
use crate::runtime::{Ending, Failure};
use std::sync::atomic::Ordering::Relaxed;

/// A search that has run this many events counts as long.
pub const LONG_SEARCH: u64 = 2 << 20;
const MIN_BUDGET: u64 = 300_000;
const MAX_BUDGET: u64 = 24 << 20;
/// What is spent on finding a better case once there is one.
const POLISH_BUDGET: u64 = 200_000;
/// What a failing run counts as, for its unwinding and its abandoned threads.
const FAILURE_WORK: u64 = 500;
const SCOUT_DEVIATIONS: u32 = 4;

pub struct Scout<'a> {
    walker: Walker<'a, Bounded>,
    limits: Limits,
}

impl<'a> Scout<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let preemptions = job.settings.preemptions.unwrap_or(u32::MAX);
        let limits = Limits { preemptions, deviations: 0, spurious: job.settings.spurious };
        let mut walker = Walker::new(job, Bounded::new(limits));
        walker.counts = false;
        Self { walker, limits }
    }

    /// Allows one more deviation. Returns whether that adds anything.
    fn deepen(&mut self) -> bool {
        self.limits.deviations += 1;
        std::mem::replace(&mut self.walker.search, Bounded::new(self.limits)).truncated
    }

    /// Goes on for about `work` events. Returns whether it is done for good.
    pub fn scout(&mut self, work: u64) -> Result<bool, Halt> {
        let end = (self.walker.work() + work).min(MAX_BUDGET);
        while self.walker.work() < end {
            if !self.walker.step()?
                && (self.limits.deviations == SCOUT_DEVIATIONS || !self.deepen())
            {
                return Ok(true);
            }
        }
        Ok(end == MAX_BUDGET)
    }
}

/// The simplest case that turns up within the budget, or else `found`.
pub fn shrink(job: &Job<'_>, found: Case) -> Case {
    if found.counterexample.token.is_none()
        || matches!(
            found.counterexample.fault,
            Fault::Limit { .. } | Fault::Livelock { watched_for: Some(_), .. }
        )
    {
        return found;
    }
    let searched = job.work.load(Relaxed);
    let mut budget =
        if searched < LONG_SEARCH { (2 * searched).max(MIN_BUDGET) } else { MAX_BUDGET };
    let mut scout = Scout::new(job);
    let (mut best, mut last_level, mut penalty): (Option<Case>, _, _) = (None, u32::MAX, 0);
    while scout.walker.work() + penalty < budget {
        match scout.walker.run_next() {
            Ok(None) if scout.limits.deviations < last_level && scout.deepen() => {}
            Ok(Some(Ending::Failed(failure)))
                if !matches!(
                    *failure,
                    Failure::Limit { .. } | Failure::Diverged { .. } | Failure::Unmodelled { .. }
                ) =>
            {
                penalty += FAILURE_WORK;
                let runner = &mut scout.walker.runner;
                let (_, order) = judge::write_script(runner, &failure, Aim::Readable);
                if best.as_ref().is_some_and(|best| best.cost <= order.cost) {
                    continue;
                }
                penalty += 10 * FAILURE_WORK;
                if let Ok(case) = judge::judge(job, runner, true, &failure)
                    && case.counterexample.token.is_some()
                {
                    budget = budget.min(scout.walker.work() + penalty + POLISH_BUDGET);
                    last_level = last_level.min(scout.limits.deviations + 1);
                    best = Some(Case { cost: order.cost, ..case });
                }
            }
            Ok(Some(Ending::Complete | Ending::Redundant)) => {}
            _ => break,
        }
    }
    best.unwrap_or(found)
}
