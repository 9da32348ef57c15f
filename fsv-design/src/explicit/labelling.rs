//! The state graph as a structure for CTL.

use std::convert::Infallible;

use fixedbitset::FixedBitSet as Set;

use super::cycles::Cycles;
use super::graph::{Digraph, Edge, StateGraph};
use super::machine::Machine;
use super::store::NONE;
use crate::lang::expr::Expr;
use crate::lang::semantics::{Path, Values};
use crate::logic::ctl::Structure;

pub struct Labelling<'a> {
    system: &'a StateGraph<'a>,
    reversed: Digraph,
}

impl<'a> Labelling<'a> {
    pub fn new(system: &'a StateGraph<'a>) -> Self {
        let graph = &system.graph;
        // A counting sort by target: `ends` starts as where each group begins.
        let mut ends = vec![0; graph.ends.len()];
        graph.edges.iter().for_each(|edge| ends[edge.to as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut edges = graph.edges.clone();
        for node in 0..ends.len() as u32 {
            for edge in graph.edges_of(node) {
                edges[ends[edge.to as usize]] = Edge { to: node, ..*edge };
                ends[edge.to as usize] += 1;
            }
        }
        Labelling { system, reversed: Digraph { ends, edges } }
    }

    fn select(&self, mut test: impl FnMut(u32) -> bool) -> Set {
        let mut set = Set::with_capacity(self.system.store.len());
        set.extend((0..self.system.store.len()).filter(|&node| test(node as u32)));
        set
    }

    fn with_cycles<T>(
        &self,
        within: &Set,
        fair: bool,
        then: impl FnOnce(&Cycles, Vec<u32>) -> T,
    ) -> T {
        let (model, graph) = (self.system.program.model, &self.system.graph);
        let cycles = Cycles {
            model,
            fair,
            graph,
            system: graph,
            state_of: &|node| node,
            put_off: &|_| &[],
            pairs: &[],
        };
        then(
            &cycles,
            cycles.fair_components(within.len(), within.ones().map(|node| node as u32).collect()),
        )
    }

    fn walk(&self, from: &[i64], within: impl Fn(u32) -> bool, target: &Set) -> Path {
        let (node, graph) = (self.system.node(from), &self.system.graph);
        let (_, edges) = graph
            .walk(node..node + 1, within, |edge| target[graph.edges[edge].to as usize])
            .expect("the labels promise a path");
        self.system.path(node, edges.into_iter().map(|edge| graph.edges[edge]))
    }
}

impl Structure for Labelling<'_> {
    type Set = Set;
    type Stop = Infallible;

    fn atom(&mut self, predicate: Expr) -> Result<Set, Infallible> {
        let mut machine = Machine::new(self.system.program);
        Ok(self.select(|node| machine.holds(predicate, self.system.store.state(node))))
    }

    fn not(&self, set: &Set) -> Result<Set, Infallible> {
        Ok(self.select(|node| !set[node as usize]))
    }

    fn and(&self, a: &Set, b: &Set) -> Result<Set, Infallible> {
        Ok(a & b)
    }

    fn exists_next(&self, set: &Set) -> Result<Set, Infallible> {
        Ok(self.select(|node| {
            self.system.graph.edges_of(node).iter().any(|edge| set[edge.to as usize])
        }))
    }

    fn exists_until(&self, within: &Set, target: &Set) -> Result<Set, Infallible> {
        let (mut reached, mut pending) = (target.clone(), target.ones().collect::<Vec<_>>());
        while let Some(node) = pending.pop() {
            let sources = self.reversed.edges_of(node as u32).iter().map(|edge| edge.to as usize);
            pending.extend(sources.filter(|&source| within[source] && !reached.put(source)));
        }
        Ok(reached)
    }

    fn exists_always(&self, within: &Set, fair: bool) -> Result<Set, Infallible> {
        let looping = self.with_cycles(within, fair, |_, components| {
            self.select(|node| components[node as usize] != NONE)
        });
        self.exists_until(within, &looping)
    }

    fn contains(&self, set: &Set, state: &[i64]) -> Result<bool, Infallible> {
        Ok(set[self.system.node(state) as usize])
    }

    fn initial_in(&self, set: &Set) -> Result<Option<Values>, Infallible> {
        Ok((0..self.system.initial)
            .find(|&node| set[node as usize])
            .map(|node| self.system.values(node)))
    }

    fn step(&self, from: &[i64], target: &Set) -> Result<Path, Infallible> {
        Ok(self.walk(from, |_| false, target))
    }

    fn path(&self, from: &[i64], within: &Set, target: &Set) -> Result<Path, Infallible> {
        Ok(if self.contains(target, from)? {
            Path::at(from.to_vec())
        } else {
            self.walk(from, |node| within[node as usize], target)
        })
    }

    fn lasso(&self, from: &[i64], within: &Set, fair: bool) -> Result<Path, Infallible> {
        let node = self.system.node(from);
        let lasso = self.with_cycles(within, fair, |cycles, components| {
            cycles.lasso(node..node + 1, |node| within[node as usize], &components)
        });
        let lasso = lasso.expect("the labels promise a loop");
        let path = self
            .system
            .path(node, lasso.edges.into_iter().map(|edge| self.system.graph.edges[edge]));
        Ok(Path { loop_start: Some(lasso.loop_start), ..path })
    }
}
