//! LTL: a fair, accepting cycle in the product of the state graph and a Büchi automaton.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::context::Context;
use super::cycles::Cycles;
use super::graph::{Digraph, Edge, StateGraph};
use super::store::{NONE, Store};
use crate::board::Method;
use crate::lang::expr::Expr;
use crate::lang::path::Path;
use crate::logic::buchi::Automaton;
use crate::logic::ltl::{Formula, Literal};
use crate::options::Engine;

pub const METHOD: Method = (Engine::Explicit, "Büchi automaton");
pub const TOO_LARGE: &str = "the formula's automaton has over 2,048 moves from one state";

pub enum Halt {
    /// The search is over, and the board has been told why.
    Stopped,
    TooLarge,
}

/// The product, as far as the states have been expanded. Its first nodes are its sources.
pub struct Product<'a> {
    system: &'a StateGraph<'a>,
    automaton: Automaton,
    /// A node is a state of the system in the low half, and one of the automaton in the high half.
    nodes: Store,
    sources: u32,
    graph: Digraph,
    put_off: Vec<u32>,
    pairs: Vec<[FixedBitSet; 2]>,
}

impl<'a> Product<'a> {
    /// `holds` says whether an atom of the formula holds in a state.
    pub fn new(
        context: &Context,
        system: &'a StateGraph<'a>,
        formula: Expr,
        sources: Range<u32>,
        mut holds: impl FnMut(Expr, u32) -> bool,
    ) -> Result<Self, Halt> {
        let formula = Formula::new(&context.board.model.exprs, formula);
        let mut states_with = |literals: &[Literal]| {
            let mut set = FixedBitSet::with_capacity(system.store.len());
            set.extend((0..system.store.len()).filter(|&state| {
                literals.iter().any(|&(atom, value)| holds(atom, state as u32) == value)
            }));
            set
        };
        let pairs = (formula.pairs.iter())
            .map(|pair| [states_with(&[pair.request]), states_with(&pair.grants)])
            .collect();
        let mut automaton = Automaton::new(formula);
        let (mut letters, mut letter) = (vec![NONE; system.store.len()], Vec::new());
        let (mut nodes, mut graph, mut put_off) = (Store::new(1), Digraph::default(), Vec::new());
        sources.clone().for_each(|state| _ = nodes.insert(&[state.into()], NONE));
        while graph.ends.len() < nodes.len() {
            let pair = nodes.state(graph.ends.len() as u32)[0];
            let (state, own) = (pair as u32, (pair >> 32) as u32);
            if letters[state as usize] == NONE {
                letter.clear();
                letter.extend(automaton.atoms.iter().map(|&atom| holds(atom, state)));
                letters[state as usize] = automaton.letters.number(&letter);
            }
            for step in automaton.moves(own, letters[state as usize]).map_err(|_| Halt::TooLarge)? {
                for edge in system.graph.edges_of(state) {
                    let to = nodes.insert(&[u64::from(step.to) << 32 | u64::from(edge.to)], NONE).0;
                    graph.edges.push(Edge { to, action: edge.action });
                    put_off.push(step.put_off);
                }
            }
            graph.ends.push(graph.edges.len());
            // The search for components will need about 40 bytes a node.
            let bytes = system.bytes()
                + nodes.bytes()
                + graph.bytes()
                + put_off.len() * 4
                + nodes.len() * 40;
            if context.poll(system.store.len(), bytes, METHOD).is_break() {
                return Err(Halt::Stopped);
            }
        }
        Ok(Product {
            system,
            automaton,
            nodes,
            sources: sources.len() as u32,
            graph,
            put_off,
            pairs,
        })
    }

    fn state_of(&self, node: u32) -> u32 {
        self.nodes.state(node)[0] as u32
    }

    /// Gives `then` the number of each node's accepting component, or [`NONE`].
    fn with_components<T>(&self, fair: bool, then: impl FnOnce(&Cycles, Vec<u32>) -> T) -> T {
        let cycles = Cycles {
            model: self.system.program.model,
            fair,
            graph: &self.graph,
            system: &self.system.graph,
            state_of: &|node| self.state_of(node),
            put_off: &|edge| &self.automaton.put_off.values[self.put_off[edge] as usize][..],
            pairs: &self.pairs,
        };
        then(
            &cycles,
            cycles.fair_components(self.nodes.len(), (0..self.nodes.len() as u32).collect()),
        )
    }

    /// A run from one of the sources that satisfies the formula.
    pub fn run(&self, fair: bool) -> Option<Path> {
        let lasso = self.with_components(fair, |cycles, components| {
            let lasso = || cycles.lasso(0..self.sources, |_| true, &components);
            let any = components.iter().any(|&component| component != NONE);
            any.then(|| lasso().expect("a fair component has a fair loop"))
        })?;
        let edges = lasso.edges.iter().map(|&edge| self.graph.edges[edge]);
        let edges = edges.map(|edge| Edge { to: self.state_of(edge.to), ..edge });
        let mut path = self.system.path(self.state_of(lasso.source), edges);
        path.loop_start = Some(lasso.loop_start);
        path.tighten();
        Some(path)
    }

    /// The nodes from which such a run starts.
    pub fn starts(&self, fair: bool) -> FixedBitSet {
        let mut looping = FixedBitSet::with_capacity(self.nodes.len());
        self.with_components(fair, |_, components| {
            looping.extend((0..components.len()).filter(|&node| components[node] != NONE));
        });
        self.graph.reversed().closure(&looping, |_| true)
    }
}
