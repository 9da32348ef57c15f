//! The state graph as a structure for CTL.

use std::ops::Range;

use fixedbitset::FixedBitSet as Set;

use super::context::Context;
use super::cycles::Cycles;
use super::graph::{Digraph, StateGraph};
use super::machine::Machine;
use super::product::{Halt, Product};
use super::store::NONE;
use crate::lang::expr::Expr;
use crate::lang::path::Path;
use crate::lang::tail::Values;
use crate::logic::ctl::{Runs, Structure};

pub struct Labelling<'a> {
    context: &'a Context<'a>,
    system: &'a StateGraph<'a>,
    reversed: Digraph,
}

impl<'a> Labelling<'a> {
    pub fn new(context: &'a Context<'a>, system: &'a StateGraph<'a>) -> Self {
        Labelling { context, system, reversed: system.graph.reversed() }
    }

    fn product(&self, sources: Range<u32>, runs: &Runs<Set>) -> Result<Product<'a>, Halt> {
        let holds = |atom, state| runs.atoms[&atom][state as usize];
        Product::new(self.context, self.system, runs.formula, sources, holds)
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
    type Stop = Halt;

    fn atom(&mut self, predicate: Expr) -> Result<Set, Halt> {
        let mut machine = Machine::new(self.system.program);
        Ok(self.select(|node| machine.holds(predicate, self.system.store.state(node))))
    }

    fn not(&self, set: &Set) -> Result<Set, Halt> {
        Ok(self.select(|node| !set[node as usize]))
    }

    fn and(&self, a: &Set, b: &Set) -> Result<Set, Halt> {
        Ok(a & b)
    }

    fn exists_next(&self, set: &Set) -> Result<Set, Halt> {
        Ok(self.select(|node| {
            self.system.graph.edges_of(node).iter().any(|edge| set[edge.to as usize])
        }))
    }

    fn exists_until(&self, within: &Set, target: &Set) -> Result<Set, Halt> {
        Ok(self.reversed.closure(target, |source| within[source]))
    }

    fn exists_always(&self, within: &Set, fair: bool) -> Result<Set, Halt> {
        let looping = self.with_cycles(within, fair, |_, components| {
            self.select(|node| components[node as usize] != NONE)
        });
        self.exists_until(within, &looping)
    }

    fn exists_run(&mut self, runs: &Runs<Set>) -> Result<Set, Halt> {
        let starts = self.product(0..self.system.store.len() as u32, runs)?.starts(runs.fair);
        Ok(self.select(|state| starts[state as usize]))
    }

    fn run(&mut self, from: &[i64], runs: &Runs<Set>) -> Result<Path, Halt> {
        let node = self.system.node(from);
        Ok(self.product(node..node + 1, runs)?.run(runs.fair).expect("the labels promise a run"))
    }

    fn count(&self, set: &Set) -> String {
        set.count_ones(..).to_string()
    }

    fn contains(&self, set: &Set, state: &[i64]) -> Result<bool, Halt> {
        Ok(set[self.system.node(state) as usize])
    }

    fn initial_in(&self, set: &Set) -> Result<Option<Values>, Halt> {
        Ok((0..self.system.initial)
            .find(|&node| set[node as usize])
            .map(|node| self.system.values(node)))
    }

    fn step(&self, from: &[i64], target: &Set) -> Result<Path, Halt> {
        Ok(self.walk(from, |_| false, target))
    }

    fn path(&self, from: &[i64], within: &Set, target: &Set) -> Result<Path, Halt> {
        Ok(if self.contains(target, from)? {
            Path::at(from.to_vec())
        } else {
            self.walk(from, |node| within[node as usize], target)
        })
    }

    fn lasso(&self, from: &[i64], within: &Set, fair: bool) -> Result<Path, Halt> {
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
