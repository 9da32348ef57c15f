//! Fair cycles, by strongly connected components.
//!
//! A component has a fair cycle if no `until` is put off on all its edges, and each weakly fair
//! set of actions moves in it or is somewhere disabled. If a strongly fair set is enabled in it but
//! never moves, the states that enable it are removed and the rest is searched again. The same goes
//! for the states that make a request of a Streett pair that the component never grants.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::graph::Digraph;
use super::store::NONE;
use crate::lang::model::{Fairness, Model};

/// Something that a loop must contain an edge for.
#[derive(Clone, Copy, PartialEq)]
enum Duty {
    Fulfil(usize),
    Serve(usize, Fairness),
    Grant(usize),
}

/// The state graph itself, or its product with an automaton.
pub struct Cycles<'a> {
    pub model: &'a Model,
    pub fair: bool,
    pub graph: &'a Digraph,
    pub system: &'a Digraph,
    /// The state of the system in a node.
    pub state_of: &'a dyn Fn(u32) -> u32,
    /// The `until`s that an edge puts off.
    pub put_off: &'a dyn Fn(usize) -> &'a [usize],
    /// For each Streett pair, the states of the system that request and those that grant.
    pub pairs: &'a [[FixedBitSet; 2]],
}

/// A walk, and the index of the edge at which its loop starts.
pub struct Lasso {
    pub source: u32,
    pub edges: Vec<usize>,
    pub loop_start: usize,
}

impl Cycles<'_> {
    /// The fair sets that an edge is a step of.
    fn sets(&self, action: u32) -> &[usize] {
        self.model.actions.get(action as usize).map_or(&[], |action| &action.sets)
    }

    fn enabled(&self, node: u32) -> impl Iterator<Item = usize> {
        let edges = self.system.edges_of((self.state_of)(node));
        edges.iter().flat_map(|edge| self.sets(edge.action)).copied()
    }

    fn is_in(&self, states: &FixedBitSet, node: u32) -> bool {
        states[(self.state_of)(node) as usize]
    }

    /// What a loop through all these nodes and edges would leave undone.
    fn undone(&self, nodes: &[u32], edges: impl Iterator<Item = usize>) -> Vec<Duty> {
        let sets = if self.fair { self.model.sets.len() } else { 0 };
        let (mut always_put_off, mut moves) = (None::<Vec<usize>>, vec![false; sets]);
        for edge in edges {
            always_put_off
                .get_or_insert_with(|| (self.put_off)(edge).to_vec())
                .retain(|until| (self.put_off)(edge).contains(until));
            if self.fair {
                self.sets(self.graph.edges[edge].action).iter().for_each(|&set| moves[set] = true);
            }
        }
        let mut duties: Vec<Duty> =
            always_put_off.into_iter().flatten().map(Duty::Fulfil).collect();
        let idle: Vec<_> = (self.model.fair_sets())
            .filter(|&(set, _)| self.fair && !moves[set])
            .map(|(index, set)| (index, set.fairness))
            .collect();
        if duties.is_empty() && !idle.is_empty() {
            // For each set, in how many nodes it is enabled, and the last of them.
            let mut enabled = vec![(0, usize::MAX); sets];
            for (position, &node) in nodes.iter().enumerate() {
                for set in self.enabled(node) {
                    enabled[set] =
                        (enabled[set].0 + usize::from(enabled[set].1 != position), position);
                }
            }
            let wronged = |&(set, fairness): &(usize, Fairness)| {
                enabled[set].0 >= if fairness == Fairness::Weak { nodes.len() } else { 1 }
            };
            duties.extend(
                idle.into_iter().filter(wronged).map(|(set, fairness)| Duty::Serve(set, fairness)),
            );
        }
        let meets = |states| nodes.iter().any(|&node| self.is_in(states, node));
        for (pair, [requests, grants]) in self.pairs.iter().enumerate() {
            duties.extend((meets(requests) && !meets(grants)).then_some(Duty::Grant(pair)));
        }
        duties
    }

    /// Whether a loop through `node` takes on this duty. `None` if every loop has it.
    fn incurs(&self, duty: Duty, node: u32) -> Option<bool> {
        match duty {
            Duty::Serve(set, Fairness::Strong) => {
                Some(self.enabled(node).any(|other| other == set))
            }
            Duty::Grant(pair) => Some(self.is_in(&self.pairs[pair][0], node)),
            Duty::Fulfil(_) | Duty::Serve(..) => None,
        }
    }

    /// For each of `nodes` nodes, the number of its fair component among those `within`, or [`NONE`].
    pub fn fair_components(&self, nodes: usize, within: Vec<u32>) -> Vec<u32> {
        let (mut tarjan, mut component, mut count) =
            (Tarjan { order: vec![DONE; nodes] }, vec![NONE; nodes], 0);
        let mut pending = vec![within];
        while let Some(part) = pending.pop() {
            tarjan.components(self.graph, &part, |members| {
                members.iter().for_each(|&node| component[node as usize] = count);
                let inner = members
                    .iter()
                    .flat_map(|&node| self.graph.out(node))
                    .filter(|&edge| component[self.graph.edges[edge].to as usize] == count);
                let duties = self.undone(members, inner);
                if duties.is_empty() {
                    count += 1;
                    return;
                }
                members.iter().for_each(|&node| component[node as usize] = NONE);
                let harmless =
                    |&node: &u32| duties.iter().all(|&duty| self.incurs(duty, node) == Some(false));
                pending.push(members.iter().copied().filter(harmless).collect());
            });
        }
        component
    }

    fn does(&self, duty: Duty, edge: usize) -> bool {
        let step = self.graph.edges[edge];
        match duty {
            Duty::Fulfil(until) => !(self.put_off)(edge).contains(&until),
            Duty::Grant(pair) => self.is_in(&self.pairs[pair][1], step.to),
            Duty::Serve(set, _) if self.sets(step.action).contains(&set) => true,
            Duty::Serve(set, fairness) => {
                fairness == Fairness::Weak && !self.enabled(step.to).any(|other| other == set)
            }
        }
    }

    /// A shortest stem to a fair component, and a short fair loop in it.
    pub fn lasso(
        &self,
        sources: Range<u32>,
        within: impl Fn(u32) -> bool,
        component: &[u32],
    ) -> Option<Lasso> {
        let target = |edge: usize| self.graph.edges[edge].to;
        let (source, stem) = match sources.clone().find(|&node| component[node as usize] != NONE) {
            Some(node) => (node, Vec::new()),
            None => {
                self.graph.walk(sources, within, |edge| component[target(edge) as usize] != NONE)?
            }
        };
        let entry = stem.last().map_or(source, |&edge| target(edge));
        let inside = |node: u32| component[node as usize] == component[entry as usize];
        // Start with the shortest loop, and take on only the duties that a loop is seen to neglect.
        let mut duties: Vec<Duty> = Vec::new();
        loop {
            let (mut cycle, mut left, mut at) = (Vec::new(), duties.clone(), entry);
            while cycle.is_empty() || at != entry || !left.is_empty() {
                let wanted = |edge: usize| {
                    if left.is_empty() {
                        target(edge) == entry
                    } else {
                        inside(target(edge)) && left.iter().any(|&duty| self.does(duty, edge))
                    }
                };
                let (_, leg) = self.graph.walk(at..at + 1, inside, wanted)?;
                left.retain(|&duty| !leg.iter().any(|&edge| self.does(duty, edge)));
                at = target(leg[leg.len() - 1]);
                cycle.extend(leg);
            }
            let nodes: Vec<u32> = cycle.iter().map(|&edge| target(edge)).collect();
            let undone = self.undone(&nodes, cycle.iter().copied());
            if undone.is_empty() {
                return Some(Lasso {
                    source,
                    loop_start: stem.len(),
                    edges: [stem, cycle].concat(),
                });
            }
            duties.extend(undone);
        }
    }
}

const UNSEEN: u32 = 0;
const DONE: u32 = u32::MAX;

struct Tarjan {
    /// For a node on the stack, its position there plus one. Nodes outside the part are done.
    order: Vec<u32>,
}

impl Tarjan {
    /// Calls `found` with each component of `part` that has an edge.
    fn components(&mut self, graph: &Digraph, part: &[u32], mut found: impl FnMut(&[u32])) {
        part.iter().for_each(|&node| self.order[node as usize] = UNSEEN);
        let (mut stack, mut calls) = (Vec::new(), Vec::<(u32, Range<usize>, u32)>::new());
        for &root in part {
            let mut entering = (self.order[root as usize] == UNSEEN).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    stack.push(node);
                    self.order[node as usize] = stack.len() as u32;
                    calls.push((node, graph.out(node), stack.len() as u32));
                }
                let Some((node, edges, low)) = calls.last_mut() else {
                    break;
                };
                if let Some(edge) = edges.next() {
                    match self.order[graph.edges[edge].to as usize] {
                        UNSEEN => entering = Some(graph.edges[edge].to),
                        order => *low = order.min(*low),
                    }
                    continue;
                }
                let (node, low) = (*node, *low);
                calls.pop();
                if low == self.order[node as usize] {
                    let members = &stack[low as usize - 1..];
                    if members.len() > 1 || graph.edges_of(node).iter().any(|edge| edge.to == node)
                    {
                        found(members);
                    }
                    stack
                        .drain(low as usize - 1..)
                        .for_each(|member| self.order[member as usize] = DONE);
                } else if let Some(caller) = calls.last_mut() {
                    caller.2 = caller.2.min(low);
                }
            }
        }
    }
}
