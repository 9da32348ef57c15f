//! Estimates how many executions a search has, by stochastic enumeration (Rubinstein, 2013): go
//! down the tree a level at a time, keeping a few random nodes of each level to stand for it.

use super::job::Job;
use super::walk::{Search, Task, Walker};
use crate::graph::{Graph, Stamp};
use crate::runtime::{Ending, Runner};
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
        // The size of any other search depends on what its own runs find.
        if !S::OPTIMAL
            || !self.job.wants_estimate()
            || self.walker.as_mut().is_some_and(|walker| walker.work() > self.allowance)
        {
            return;
        }
        self.sum += self.descend(runner);
        self.descents += 1.0;
        self.job.totals().estimate = Some(self.sum / self.descents / self.parts);
    }

    fn descend(&mut self, runner: &mut Runner<'a>) -> f64 {
        let walker = self.walker.get_or_insert_with(|| Walker::new(self.job, (self.root)()));
        walker.counts = false;
        walker.runner.exchange_memory(runner);
        let graph = Graph::new(self.job.settings.sequentially_consistent);
        let mut level = vec![Task { search: (self.root)(), graph, height: Stamp::FIRST }];
        let (mut weight, mut total) = (1.0, 0.0);
        for _ in 0..MAX_LEVELS {
            let (mut next, mut children) = (Vec::new(), 0);
            for task in level {
                walker.take_on(task);
                match walker.run_next() {
                    Ok(Some(Ending::Complete)) => total += weight,
                    Ok(Some(Ending::Redundant)) => {}
                    _ => continue,
                }
                // A reservoir sample of the next level.
                for index in 0..walker.search.waiting() {
                    children += 1;
                    if next.len() < WIDTH {
                        next.push(walker.branch(index));
                    } else if let Some(kept) =
                        next.get_mut(self.generator.random_range(0..children))
                    {
                        *kept = walker.branch(index);
                    }
                }
            }
            if next.is_empty() {
                break;
            }
            weight *= children as f64 / next.len() as f64;
            level = next;
        }
        walker.runner.exchange_memory(runner);
        total
    }
}
