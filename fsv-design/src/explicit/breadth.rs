//! Breadth-first search, on any number of threads.
//!
//! Each worker owns the states whose hash falls in its shard. A round has two phases: all workers
//! expand some of their states into outboxes, then each takes in what was addressed to it. Nothing
//! is locked, and the result does not depend on timing.

use std::ops::ControlFlow;

use super::context::Context;
use super::machine::Machine;
use super::pack::{Steps, with_width};
use super::reduce::Reducer;
use super::store::{self, NONE, Store};
use crate::board::Size;

/// The words that a worker sends in a round: few enough to stay in cache when it works alone, and
/// enough to pay for starting threads when it does not.
const ROUND_ALONE: usize = 1 << 12;
const ROUND_TOGETHER: usize = 1 << 18;
/// The fewest states left in a layer for which threads are started.
const PARALLEL_LAYER: usize = 1 << 12;

#[derive(Default, Clone)]
struct Outbox {
    states: Vec<u64>,
    parents: Vec<u32>,
}

struct Worker<'a> {
    machine: Machine<'a>,
    reducer: Reducer<'a>,
    steps: Steps,
    outboxes: Vec<Outbox>,
    /// The next of its states to expand.
    cursor: usize,
    edges: u64,
    /// Goals met in this round, each with the state that met it.
    met: Vec<(usize, u32)>,
}

#[inline(always)]
fn shard_of(state: &[u64], shards: usize) -> usize {
    (store::hash(state) as usize % 1024 * shards) >> 10
}

impl Worker<'_> {
    fn expand(&mut self, shard: usize, stores: &[Store], layer_ends: &[usize], quota: usize) {
        let (shards, mut sent) = (stores.len(), 0);
        let is_open = |state: &[u64]| {
            let shard = shard_of(state, shards);
            stores[shard].find(state).is_none_or(|number| number as usize >= layer_ends[shard])
        };
        while self.cursor < layer_ends[shard] && sent < quota {
            let (state, id) =
                (stores[shard].state(self.cursor as u32), (self.cursor * shards + shard) as u32);
            self.cursor += 1;
            self.machine.expand(state, &mut self.steps);
            for query in self.machine.test(state, &self.steps) {
                self.met.push((query, id));
            }
            self.reducer.reduce(&mut self.machine, state, &mut self.steps, is_open);
            self.edges += self.steps.actions.len() as u64;
            self.steps.drop_loops(state);
            sent += self.steps.states.len() + state.len();
            if let [outbox] = &mut self.outboxes[..] {
                outbox.states.extend_from_slice(&self.steps.states);
                outbox.parents.resize(outbox.parents.len() + self.steps.actions.len(), id);
                continue;
            }
            with_width!(state.len(), |words| {
                for next in self.steps.states.chunks_exact(words) {
                    let outbox = &mut self.outboxes[shard_of(next, shards)];
                    outbox.states.extend_from_slice(next);
                    outbox.parents.push(id);
                }
            });
        }
    }
}

fn for_each<T: Send>(items: &mut [T], parallel: bool, job: impl Fn(usize, &mut T) + Sync) {
    let mut items = items.iter_mut().enumerate();
    if !parallel {
        return items.for_each(|(index, item)| job(index, item));
    }
    std::thread::scope(|scope| {
        let (own, job) = (items.next(), &job);
        items.for_each(|(index, item)| drop(scope.spawn(move || job(index, item))));
        own.into_iter().for_each(|(index, item)| job(index, item));
    });
}

pub struct Breadth<'a> {
    stores: Vec<Store>,
    workers: Vec<Worker<'a>>,
    /// For each shard, where the layer being expanded ends.
    layer_ends: Vec<usize>,
    depth: usize,
}

impl<'a> Breadth<'a> {
    pub fn new(context: &'a Context<'a>, shards: usize, reduce: bool) -> Self {
        let worker = |_| Worker {
            machine: context.machine(),
            reducer: Reducer::new(context.dependence.as_ref().filter(|_| reduce)),
            steps: Steps::default(),
            outboxes: vec![Outbox::default(); shards],
            cursor: 0,
            edges: 0,
            met: Vec::new(),
        };
        Breadth {
            stores: (0..shards).map(|_| Store::new(context.words())).collect(),
            workers: (0..shards).map(worker).collect(),
            layer_ends: vec![0; shards],
            depth: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.stores.iter().map(Store::len).sum()
    }

    pub fn bytes(&self) -> usize {
        // A state's id is its number within its shard, times the shards, in 32 bits.
        if self.len() >= 1 << 31 { usize::MAX } else { self.stores.iter().map(Store::bytes).sum() }
    }

    /// The states stored, plus the work of the reduction as the states that it could have paid for.
    pub fn effort(&self, words: usize) -> usize {
        let work: u64 = self.workers.iter().map(|worker| worker.reducer.work).sum();
        self.len() + 2 * work as usize / words
    }

    pub fn is_reduced(&self) -> bool {
        self.workers.iter().any(|worker| worker.reducer.saved > 0)
    }

    pub fn size(&self, complete: bool) -> Size {
        let edges = self.workers.iter().map(|worker| worker.edges).sum();
        Size {
            states: self.len().to_string(),
            edges: Some(edges),
            depth: Some(self.depth),
            exact: complete && !self.is_reduced(),
            orbits: false,
        }
    }

    pub fn trail(&self, id: u32) -> Vec<Vec<u64>> {
        let shards = self.stores.len() as u32;
        store::trail(id, |id| {
            let store = &self.stores[(id % shards) as usize];
            (store.state(id / shards), store.parents[(id / shards) as usize])
        })
    }

    /// Searches until no state is left. `report` gets the goals met since it was last called.
    pub fn run(
        &mut self,
        context: &Context,
        mut report: impl FnMut(&Self, &[(usize, u32)]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (shards, mut tries) = (self.stores.len(), 0usize);
        context.initial_states(|state| {
            if let Some(state) = state {
                self.stores[shard_of(state, shards)].insert(state, NONE);
            }
            tries += 1;
            if tries.is_multiple_of(4096) { report(self, &[]) } else { ControlFlow::Continue(()) }
        })?;
        self.layer_ends = self.stores.iter().map(Store::len).collect();
        loop {
            let left: usize = self
                .workers
                .iter()
                .zip(&self.layer_ends)
                .map(|(worker, end)| end - worker.cursor)
                .sum();
            if left == 0 {
                if self.len() == self.layer_ends.iter().sum() {
                    return ControlFlow::Continue(());
                }
                self.layer_ends = self.stores.iter().map(Store::len).collect();
                self.depth += 1;
                continue;
            }
            self.round(shards > 1 && left >= PARALLEL_LAYER);
            let met: Vec<(usize, u32)> =
                self.workers.iter_mut().flat_map(|worker| worker.met.drain(..)).collect();
            for &(query, _) in &met {
                self.workers.iter_mut().for_each(|worker| worker.machine.drop_goal(query));
            }
            report(self, &met)?;
        }
    }

    fn round(&mut self, parallel: bool) {
        let Breadth { stores, workers, layer_ends, .. } = self;
        let quota = if parallel { ROUND_TOGETHER } else { ROUND_ALONE };
        for_each(workers, parallel, |shard, worker| {
            worker.expand(shard, stores, layer_ends, quota)
        });
        let mail: Vec<&[Outbox]> = workers.iter().map(|worker| &worker.outboxes[..]).collect();
        for_each(stores, parallel, |shard, store| {
            mail.iter().for_each(|sent| store.insert_all(&sent[shard].states, &sent[shard].parents))
        });
        for outbox in workers.iter_mut().flat_map(|worker| &mut worker.outboxes) {
            outbox.states.clear();
            outbox.parents.clear();
        }
    }
}
