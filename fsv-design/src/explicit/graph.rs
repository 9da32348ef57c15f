//! The state graph with its edges kept, for temporal logic, test generation and drawing.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::machine::{Machine, Program};
use super::pack::Steps;
use super::store::{NONE, Store};
use crate::lang::path::Path;
use crate::lang::tail::Values;

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: u32,
    /// [`NONE`] where a run rests.
    pub action: u32,
}

/// Edges grouped by their source. A node that has not been expanded has none.
#[derive(Default)]
pub struct Digraph {
    /// Where the edges of each node end.
    pub ends: Vec<usize>,
    pub edges: Vec<Edge>,
}

impl Digraph {
    #[inline]
    pub fn out(&self, node: u32) -> Range<usize> {
        match self.ends.get(node as usize) {
            Some(&end) => node.checked_sub(1).map_or(0, |before| self.ends[before as usize])..end,
            None => 0..0,
        }
    }

    #[inline]
    pub fn edges_of(&self, node: u32) -> &[Edge] {
        &self.edges[self.out(node)]
    }

    pub fn bytes(&self) -> usize {
        (self.ends.len() + self.edges.len()) * 8
    }

    /// The graph with every edge turned round. All nodes must have been expanded.
    pub fn reversed(&self) -> Digraph {
        // A counting sort by target: `ends` starts as where each group begins.
        let mut ends = vec![0; self.ends.len()];
        self.edges.iter().for_each(|edge| ends[edge.to as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut edges = self.edges.clone();
        for node in 0..ends.len() as u32 {
            for edge in self.edges_of(node) {
                edges[ends[edge.to as usize]] = Edge { to: node, ..*edge };
                ends[edge.to as usize] += 1;
            }
        }
        Digraph { ends, edges }
    }

    /// The sources, and all that they lead to through nodes that are `within`.
    pub fn closure(&self, sources: &FixedBitSet, within: impl Fn(usize) -> bool) -> FixedBitSet {
        let (mut reached, mut pending) = (sources.clone(), sources.ones().collect::<Vec<_>>());
        while let Some(node) = pending.pop() {
            let next = self.edges_of(node as u32).iter().map(|edge| edge.to as usize);
            pending.extend(next.filter(|&next| within(next) && !reached.put(next)));
        }
        reached
    }

    /// The edges of a shortest walk that ends in a `wanted` edge, and the source that it starts from.
    /// It passes only nodes that are `within`.
    pub fn walk(
        &self,
        sources: Range<u32>,
        within: impl Fn(u32) -> bool,
        wanted: impl Fn(usize) -> bool,
    ) -> Option<(u32, Vec<usize>)> {
        let mut arrivals: FxHashMap<u32, Option<(u32, usize)>> =
            sources.clone().map(|node| (node, None)).collect();
        let mut queue: VecDeque<u32> = sources.collect();
        while let Some(mut node) = queue.pop_front() {
            for edge in self.out(node) {
                if wanted(edge) {
                    let mut edges = vec![edge];
                    while let Some((before, edge)) = arrivals[&node] {
                        edges.push(edge);
                        node = before;
                    }
                    edges.reverse();
                    return Some((node, edges));
                }
                let to = self.edges[edge].to;
                if within(to) && !arrivals.contains_key(&to) {
                    arrivals.insert(to, Some((node, edge)));
                    queue.push_back(to);
                }
            }
        }
        None
    }
}

/// States are numbered breadth-first, so the initial ones come first.
pub struct StateGraph<'a> {
    pub program: &'a Program<'a>,
    pub store: Store,
    pub graph: Digraph,
    pub initial: u32,
}

impl<'a> StateGraph<'a> {
    /// The initial states alone. `poll` is given the number of states and their bytes.
    pub fn new(
        program: &'a Program<'a>,
        poll: impl Fn(usize, usize) -> ControlFlow<()>,
    ) -> ControlFlow<(), Self> {
        let mut store = Store::new(program.layout.words);
        program.initial_states(|state| {
            state.into_iter().for_each(|state| _ = store.insert(state, NONE));
            poll(store.len(), store.bytes())
        })?;
        ControlFlow::Continue(StateGraph {
            program,
            initial: store.len() as u32,
            store,
            graph: Digraph::default(),
        })
    }

    pub fn is_complete(&self) -> bool {
        self.graph.ends.len() == self.store.len()
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes() + self.graph.bytes()
    }

    /// Expands states until `limit` of them are expanded, or all.
    pub fn grow(
        &mut self,
        limit: usize,
        poll: impl Fn(usize, usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (mut machine, mut steps) = (Machine::new(self.program), Steps::default());
        while self.graph.ends.len() < self.store.len().min(limit) {
            let node = self.graph.ends.len() as u32;
            machine.expand(self.store.state(node), &mut steps);
            for (action, next) in steps.iter(self.program.layout.words) {
                self.graph.edges.push(Edge { to: self.store.insert(next, node).0, action });
            }
            let actions = &self.program.model.actions;
            if !steps.actions.iter().any(|&action| actions[action as usize].compels) {
                self.graph.edges.push(Edge { to: node, action: NONE });
            }
            self.graph.ends.push(self.graph.edges.len());
            poll(self.store.len(), self.bytes())?;
        }
        ControlFlow::Continue(())
    }

    pub fn values(&self, node: u32) -> Values {
        self.program.layout.unpack(self.store.state(node))
    }

    pub fn node(&self, values: &[i64]) -> u32 {
        self.store
            .find(&self.program.layout.pack(values))
            .expect("a path stays among the reachable states")
    }

    pub fn path(&self, start: u32, edges: impl IntoIterator<Item = Edge>) -> Path {
        let mut path = Path::at(self.values(start));
        for Edge { to, action } in edges {
            path.push((action != NONE).then_some(action as usize), self.values(to));
        }
        path
    }
}
