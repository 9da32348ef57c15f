//! Samples executions by PCT (Burckhardt et al., ASPLOS 2010), with stale reads. Threads have random
//! priorities, the highest that is enabled runs, and at a few random points it drops to the lowest.

use super::tree::{Advance, Search, Task};
use crate::graph::operation::{Effect, Style};
use crate::graph::{Flags, Graph, Kind, Request, Stamp, ThreadId, mix};
use crate::runtime::{Extension, Restart, Scheduler, Strategy};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::ops::Range;

/// A sample has up to this many points at which priorities change.
const MAX_CHANGES: u32 = 4;
/// Work is handed over in halves of no fewer samples than this.
const MIN_BATCH: u64 = 64;

pub struct Random {
    samples: Range<u64>,
    seed: u64,
    max_spurious: u32,
    /// The events in an execution, from a first run.
    length: Stamp,
    generator: Xoshiro256PlusPlus,
    priorities: Vec<i64>,
    lowest: i64,
    changes: Vec<Stamp>,
    /// The chance that an access does not take the latest write.
    staleness: f64,
    spurious: u32,
}

impl Random {
    pub fn new(samples: Range<u64>, seed: u64, max_spurious: u32, length: Stamp) -> Self {
        Self {
            samples,
            seed,
            max_spurious,
            length,
            generator: Xoshiro256PlusPlus::seed_from_u64(seed),
            priorities: Vec::new(),
            lowest: 0,
            changes: Vec::new(),
            staleness: 0.0,
            spurious: 0,
        }
    }

    fn demote(&mut self, thread: ThreadId) {
        self.lowest -= 1;
        self.priorities[thread.index()] = self.lowest;
    }

    fn is_spurious(&mut self) -> bool {
        let spurious = self.spurious < self.max_spurious && self.generator.random_bool(0.125);
        self.spurious += u32::from(spurious);
        spurious
    }

    fn highest(
        &mut self,
        graph: &Graph,
        threads: &Scheduler,
        running: Option<ThreadId>,
    ) -> Option<ThreadId> {
        let generator = &mut self.generator;
        self.priorities.resize_with(graph.threads.len().max(self.priorities.len()), || {
            generator.random::<u32>().into()
        });
        let enabled =
            |&thread: &ThreadId| Some(thread) == running || threads.is_enabled(graph, thread);
        threads
            .slots()
            .take(graph.threads.len())
            .filter(enabled)
            .max_by_key(|&thread| self.priorities[thread.index()])
    }

    /// Gives the newest access a random earlier write, if the one drawn is consistent.
    fn make_stale(&mut self, graph: &mut Graph, access: Stamp) {
        let event = graph[access];
        let usable = |candidate: &crate::graph::Candidate| match event
            .effect(graph.value(event.location, candidate.write))
        {
            Effect::Read if event.kind != Kind::Store => true,
            effect => effect != Effect::Wait && candidate.taken_by.is_none(),
        };
        let count = graph.choices(access).skip(1).filter(usable).count();
        let drawn = (count > 0).then(|| self.generator.random_range(0..count));
        let Some(choice) =
            drawn.and_then(|drawn| graph.choices(access).skip(1).filter(usable).nth(drawn))
        else {
            return;
        };
        if !graph.try_earlier(access, choice.write, false) {
            graph.remove_events(access + 1);
            graph.try_earlier(
                access,
                if event.kind == Kind::Store { event.overwrites } else { event.source },
                false,
            );
        }
    }
}

impl Strategy for Random {
    fn in_order(&self) -> bool {
        true
    }

    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Extension {
        if self.highest(graph, threads, Some(thread)) != Some(thread) {
            return Extension::Refused;
        }
        // A loop that writes as it waits must not keep the processor for ever.
        let hurries = request.flags.has(Flags::HURRIED);
        let polls = request.lap > 1 && !hurries && self.generator.random_bool(0.05);
        if self.changes.pop_if(|change| *change <= graph.len()).is_some() || polls {
            self.demote(thread);
            return Extension::Refused;
        }
        let event = graph.add(thread, request);
        if !request.flags.has(Flags::UNEXPLORED) {
            match request.kind {
                _ if hurries => graph.hurry(event),
                Kind::Spin => self.demote(thread),
                Kind::Update
                    if request.operation.style == Style::Weak
                        && graph[event].is(Flags::WROTE)
                        && self.is_spurious() =>
                {
                    graph.redirect(event, graph[event].source, true);
                }
                Kind::Load | Kind::Update | Kind::Store
                    if self.generator.random_bool(self.staleness) =>
                {
                    self.make_stale(graph, event)
                }
                Kind::Choose => {
                    graph.choose(event, self.generator.random_range(0..request.operands[1]))
                }
                Kind::Spurious => graph.choose(event, self.is_spurious().into()),
                _ => {}
            }
        }
        if graph.len() == event + 1 {
            graph.commit(event);
        }
        Extension::Added
    }

    fn pick(&mut self, graph: &mut Graph, threads: &Scheduler) -> Option<ThreadId> {
        self.highest(graph, threads, None)
    }
}

impl Search for Random {
    const OPTIMAL: bool = false;

    fn advance(&mut self, graph: &mut Graph) -> Result<Advance, Restart> {
        let Some(sample) = self.samples.next() else {
            return Ok(Advance::Over);
        };
        graph.cut(Stamp::FIRST);
        let mut generator = Xoshiro256PlusPlus::seed_from_u64(mix(mix(self.seed, 0), sample));
        self.changes.clear();
        let length = self.length.index().max(1) as u32;
        for _ in 0..generator.random_range(0..=MAX_CHANGES) {
            self.changes.push(Stamp::FIRST + generator.random_range(0..length));
        }
        self.changes.sort_by(|a, b| b.cmp(a));
        self.staleness = [0.0, 0.1, 0.3, 0.6][generator.random_range(0..4)];
        self.priorities.clear();
        (self.generator, self.lowest, self.spurious) = (generator, 0, 0);
        Ok(Advance::Runnable)
    }

    fn waiting(&self) -> usize {
        usize::from(self.samples.end - self.samples.start >= 2 * MIN_BATCH)
    }

    fn branch(&self, graph: &Graph, _index: usize) -> Task<Self> {
        let later_half = self.samples.start.midpoint(self.samples.end)..self.samples.end;
        let search = Self::new(later_half, self.seed, self.max_spurious, self.length);
        Task { search, graph: Graph::new(graph.sequential), height: Stamp::FIRST }
    }

    fn abandon_oldest(&mut self) {
        self.samples.end = self.samples.start.midpoint(self.samples.end);
    }
}
