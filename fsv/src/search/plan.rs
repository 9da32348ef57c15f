//! Decides which searches to run for a model, and shares the time between them.

use super::Coverage;
use super::bounded::{Bounded, Limits};
use super::estimate::{self, Estimator};
use super::exhaustive::Exhaustive;
use super::job::{Halt, Job, Totals};
use super::judge::Case;
use super::parallel::Chore;
use super::random::Random;
use super::shard::Subtree;
use super::shrink::{LONG_SEARCH, Scout};
use super::tree::{Search, Task};
use super::walk::Walker;
use super::{parallel, shard};
use crate::graph::{Graph, Stamp};
use std::sync::atomic::Ordering::Relaxed;

/// Events between turns, when two searches take turns.
const SLICE: u64 = 1 << 14;
/// The scout gets one event for this many of the main search.
const SCOUT_SHARE: u64 = 8;
/// With a bound, the exhaustive search gets one event for this many of the bounded one.
const TRY_SHARE: u64 = 8;

/// Why a search has not covered what it set out to.
pub enum Stop {
    Failed(Box<Case>),
    OutOfBudget,
}

pub fn search(job: &mut Job<'_>) -> Result<Coverage, Stop> {
    until_settled(job, search_once)
}

/// Calls `search` until nothing more is learnt that makes it start again.
fn until_settled<T>(
    job: &mut Job<'_>,
    search: impl for<'a> Fn(&'a Job<'a>) -> Result<T, Halt>,
) -> Result<T, Stop> {
    loop {
        match search(job) {
            Ok(result) => return Ok(result),
            Err(Halt::Restart(reason)) => job.restart_with(reason),
            Err(Halt::Failed(case)) => return Err(Stop::Failed(case)),
            Err(Halt::OutOfBudget) => return Err(Stop::OutOfBudget),
        }
    }
}

/// The work that the exhaustive search would take, as `estimate::work` tells it.
pub fn estimate(job: &mut Job<'_>, effort: u64, limit: u64) -> Result<u64, Stop> {
    until_settled(job, |job| match job.knowledge.in_order {
        true => Ok(u64::MAX),
        false => estimate::work(job, || exhaustive(job), effort, limit),
    })
}

fn exhaustive(job: &Job<'_>) -> Exhaustive {
    Exhaustive::new(job.settings.spurious, !job.knowledge.asymmetric)
}

fn search_once<'a>(job: &'a Job<'a>) -> Result<Coverage, Halt> {
    let settings = &job.settings;
    let exhaustive = || exhaustive(job);
    let limits = Limits {
        preemptions: settings.preemptions.unwrap_or(u32::MAX),
        deviations: u32::MAX,
        spurious: settings.spurious,
    };
    let bounded = || Bounded::new(limits);
    if let Some((samples, seed)) = settings.random {
        return sample(job, samples, seed);
    }
    let by_schedule = job.knowledge.in_order || settings.preemptions.is_some();
    if let Some(part) = settings.shard {
        return if by_schedule {
            explore_shard(job, bounded, part)
        } else {
            explore_shard(job, exhaustive, part)
        };
    }
    if !by_schedule {
        return explore(job, exhaustive).map(|()| Coverage::All);
    }
    let coverage = settings.preemptions.map_or(Coverage::All, Coverage::Preemptions);
    if job.knowledge.in_order {
        return explore(job, bounded).map(|()| coverage);
    }

    // The exhaustive search often needs no more runs than the bounded one, and proves more.
    let (mut attempt, mut main) = (Walker::new(job, exhaustive()), Walker::new(job, bounded()));
    attempt.counts = false;
    let mut work = 4 * SLICE;
    while main.work() < 8 * LONG_SEARCH {
        let finished = attempt.walk(work).inspect_err(|halt| {
            if let Halt::Failed(_) = halt {
                let note = "The exhaustive search found this. It gets a part of the work of a bounded one, and does not keep to the bound.";
                job.totals().notes.push(note.into());
            }
        })?;
        if finished {
            drop(main);
            *job.totals() = Totals::default();
            attempt.counts = true;
            return Ok(Coverage::All);
        }
        work = SLICE / TRY_SHARE;
        if main.walk(SLICE)? {
            return Ok(coverage);
        }
    }
    drop(attempt);
    if !main.walk(LONG_SEARCH)? {
        finish(job, main, Vec::new(), Some(Estimator::new(job, &bounded)))?;
    }
    Ok(coverage)
}

fn explore<'a, S: Search>(job: &'a Job<'a>, root: impl Fn() -> S) -> Result<(), Halt> {
    let mut walker = Walker::new(job, root());
    if walker.walk(LONG_SEARCH)? {
        return Ok(());
    }
    finish(job, walker, Vec::new(), Some(Estimator::new(job, &root)))
}

/// Explores what is left of a long search and then `tasks`, with all workers. Meanwhile this thread
/// also scouts for shallow bugs and estimates the total.
fn finish<'a, S: Search>(
    job: &'a Job<'a>,
    walker: Walker<'a, S>,
    tasks: Vec<Subtree<S>>,
    mut estimator: Option<Estimator<'a, '_, S>>,
) -> Result<(), Halt> {
    let mut scout = estimator.is_some().then(|| Scout::new(job));
    let outcome = share(job, walker, tasks, &mut |work, runner| {
        let work = work.saturating_sub(runner.take_skipped());
        if let Some(mut active) = scout.take()
            && !active.scout(work / SCOUT_SHARE)?
        {
            scout = Some(active);
        }
        estimator.iter_mut().for_each(|estimator| estimator.refine(work, runner));
        Ok(())
    });
    // How far the scout has come depends on the workers, so what it would find goes first.
    if let (Err(Halt::Failed(_)), Some(scout)) = (&outcome, &mut scout)
        && let Err(failed @ Halt::Failed(_)) = scout.scout(u64::MAX / 2)
    {
        return Err(failed);
    }
    outcome
}

fn share<'a, S: Search>(
    job: &'a Job<'a>,
    walker: Walker<'a, S>,
    tasks: Vec<Subtree<S>>,
    chore: &mut Chore<'a, '_>,
) -> Result<(), Halt> {
    #[cfg(all(feature = "instrumented", target_os = "linux"))]
    let (mut walker, mut tasks) = (walker, tasks);
    // A bounded search loses its cache when it is divided, which must not change how far a stage gets.
    #[cfg(all(feature = "instrumented", target_os = "linux"))]
    if (S::OPTIMAL || (job.stage.is_none() && job.settings.workers > 1))
        && job.may_fork()
        && let Some(subtrees) = shard::divide(&mut walker)?
    {
        tasks.extend(subtrees);
        return super::forked::explore(job, walker, (tasks.len(), &|it| tasks[it].task()), chore);
    }
    parallel::explore(job, walker, tasks.iter().map(Subtree::task).collect(), chore)
}

fn explore_shard<'a, S: Search>(
    job: &'a Job<'a>,
    root: impl Fn() -> S,
    (part, parts): (u32, u32),
) -> Result<Coverage, Halt> {
    if parts == 1 {
        return explore(job, root).map(|()| Coverage::Shard);
    } else if job.parted.load(Relaxed) {
        let note = "This shard had to start again with a finer model than the others may have, so it covered every shard's part. The counts overlap.";
        job.totals().notes.push(note.into());
        return explore(job, root).map(|()| Coverage::Shard);
    }
    let mut walker = Walker::new(job, root());
    let mut tasks = shard::split(&mut walker, part - 1, parts)?;
    job.parted.store(true, Relaxed);
    if let Some(first) = tasks.pop() {
        walker.take_on(first.task());
        let estimator = Estimator::new(job, &root).for_one_of(parts);
        finish(job, walker, tasks, Some(estimator))?;
    }
    Ok(Coverage::Shard)
}

fn sample<'a>(job: &'a Job<'a>, samples: u64, seed: u64) -> Result<Coverage, Halt> {
    let (part, parts) = job.settings.shard.unwrap_or((1, 1));
    let bound = |part: u32| (u128::from(samples) * u128::from(part) / u128::from(parts)) as u64;
    let (range, spurious) = (bound(part - 1)..bound(part), job.settings.spurious);
    job.totals().estimate = Some((range.end - range.start) as f64);
    // The first sample shows how long an execution is, so every shard makes it.
    let mut walker = Walker::new(job, Random::new(0..1, seed, spurious, Stamp::FIRST));
    walker.counts = range.contains(&0);
    walker.step()?;
    walker.set_counting(true);
    let length = walker.runner.graph().len();
    let task = |samples| Task {
        search: Random::new(samples, seed, spurious, length),
        graph: Graph::new(job.settings.sequentially_consistent),
        height: Stamp::FIRST,
    };
    let rest = range.start.max(1)..range.end.max(1);
    let coverage = if parts == 1 { Coverage::Sampled } else { Coverage::Shard };
    #[cfg(all(feature = "instrumented", target_os = "linux"))]
    if job.may_fork() && job.stage.is_none() {
        let step = (rest.end - rest.start).div_ceil(256).max(64);
        let batch = |number: usize| {
            let start = rest.start + number as u64 * step;
            task(start..rest.end.min(start.saturating_add(step)))
        };
        let batches = (rest.end - rest.start).div_ceil(step) as usize;
        return super::forked::explore(job, walker, (batches, &batch), &mut |_, _| Ok(()))
            .map(|()| coverage);
    }
    walker.take_on(task(rest));
    if !walker.walk(LONG_SEARCH)? {
        finish(job, walker, Vec::new(), None)?;
    }
    Ok(coverage)
}
