//! Estimates how many executions a search has, by stochastic enumeration (Rubinstein, 2013): go
//! down the tree a level at a time, keeping a few random nodes of each level to stand for it.

use super::job::{Halt, Job};
use super::tree::{Search, Task};
use super::walk::Walker;
use crate::graph::{Graph, Stamp};
use crate::runtime::Runner;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const WIDTH: usize = 12;
const MAX_LEVELS: usize = 2000;
/// It gets one event for this many of the search. Copying graphs makes each of its events dearer.
const SHARE: u64 = 200;

pub struct Estimator<'a, 'r, S> {
    job: &'a Job<'a>,
    root: &'r dyn Fn() -> S,
    walker: Option<Walker<'a, S>>,
    generator: Xoshiro256PlusPlus,
    allowance: u64,
    sum: f64,
    descents: f64,
    parts: f64,
}

impl<'a, 'r, S: Search> Estimator<'a, 'r, S> {
    pub fn new(job: &'a Job<'a>, root: &'r dyn Fn() -> S) -> Self {
        let generator = Xoshiro256PlusPlus::seed_from_u64(0);
        Self {
            job,
            root,
            walker: None,
            generator,
            allowance: 0,
            sum: 0.0,
            descents: 0.0,
            parts: 1.0,
        }
    }

    pub fn for_one_of(self, parts: u32) -> Self {
        Self { parts: parts.into(), ..self }
    }

    /// The search has made `work` more events with `runner`, whose memory this borrows.
    pub fn refine(&mut self, work: u64, runner: &mut Runner<'a>) {
        self.allowance += work / SHARE;
        if !self.job.wants_estimate()
            || self.walker.as_mut().is_some_and(|walker| walker.work() > self.allowance)
        {
            return;
        }
        let walker =
            self.walker.get_or_insert_with(|| Walker::for_estimate(self.job, (self.root)()));
        walker.runner.exchange_memory(runner);
        let size = descend(walker, (self.root)(), &mut self.generator, f64::INFINITY);
        walker.runner.exchange_memory(runner);
        // The search itself comes to whatever has stopped that.
        let Ok(size) = size else { return };
        self.sum += size.executions;
        self.descents += 1.0;
        self.job.totals().estimate = Some(self.sum / self.descents / self.parts);
    }
}

#[derive(Default)]
struct Size {
    executions: f64,
    work: f64,
}

/// The work of a search, as far as `effort` more events tell. Past `limit` the figure is only too large.
pub fn work<'a, S: Search>(
    job: &'a Job<'a>,
    root: impl Fn() -> S,
    effort: u64,
    limit: u64,
) -> Result<u64, Halt> {
    let (mut walker, mut generator) =
        (Walker::for_estimate(job, root()), Xoshiro256PlusPlus::seed_from_u64(0));
    let (mut sum, mut descents) = (0.0, 0);
    while walker.work() < effort && sum < 64.0 * limit as f64 {
        sum += descend(&mut walker, root(), &mut generator, 64.0 * limit as f64)?.work;
        descents += 1;
    }
    Ok(if walker.work() < effort { u64::MAX } else { (sum / f64::from(descents)) as u64 })
}

/// Goes down the tree once, or until its work is seen to be over `limit`.
fn descend<S: Search>(
    walker: &mut Walker<'_, S>,
    root: S,
    generator: &mut Xoshiro256PlusPlus,
    limit: f64,
) -> Result<Size, Halt> {
    let graph = Graph::new(walker.runner.graph().sequential);
    let mut level = vec![Task { search: root, graph, height: Stamp::FIRST }];
    let (mut weight, mut size) = (1.0, Size::default());
    for _ in 0..MAX_LEVELS {
        let (mut next, mut children) = (Vec::new(), 0);
        for mut task in level {
            task.search.confine();
            walker.take_on(task);
            let work = walker.work();
            walker.executions = 0;
            walker.step()?;
            size.executions += weight * walker.executions as f64;
            size.work += weight * (walker.work() - work) as f64;
            // A reservoir sample of the next level.
            for index in 0..walker.search.waiting() {
                children += 1;
                if next.len() < WIDTH {
                    next.push(walker.branch(index));
                } else if let Some(kept) = next.get_mut(generator.random_range(0..children)) {
                    *kept = walker.branch(index);
                }
            }
        }
        if next.is_empty() || size.work > limit {
            break;
        }
        weight *= children as f64 / next.len() as f64;
        level = next;
    }
    Ok(size)
}
