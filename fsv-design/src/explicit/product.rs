//! LTL: a fair, accepting cycle in the product of the state graph and a Büchi automaton.

use std::ops::ControlFlow;

use fixedbitset::FixedBitSet;

use super::context::Context;
use super::cycles::Cycles;
use super::graph::{Digraph, Edge, StateGraph};
use super::machine::Machine;
use super::store::{NONE, Store};
use crate::board::{Finding, Method};
use crate::lang::expr::Expr;
use crate::logic::buchi::Automaton;
use crate::logic::ltl::{Formula, Literal};
use crate::options::Engine;

pub const METHOD: Method = (Engine::Explicit, "Büchi automaton");

/// Looks for a fair run that satisfies `formula` among the states expanded so far.
pub fn find_run(
    context: &Context,
    system: &StateGraph,
    formula: Expr,
) -> ControlFlow<(), Option<Finding>> {
    let model = context.board.model;
    let (formula, mut machine) =
        (Formula::new(&model.exprs, formula), Machine::new(&context.program));
    let mut states_with = |literals: &[Literal]| {
        let mut set = FixedBitSet::with_capacity(system.store.len());
        set.extend((0..system.store.len()).filter(|&state| {
            let state = system.store.state(state as u32);
            literals.iter().any(|&(atom, value)| machine.holds(atom, state) == value)
        }));
        set
    };
    let pairs: Vec<_> = (formula.pairs.iter())
        .map(|pair| [states_with(&[pair.request]), states_with(&pair.grants)])
        .collect();
    let mut automaton = Automaton::new(formula);
    let (mut letters, mut letter) = (vec![NONE; system.store.len()], Vec::new());
    // A node is a state of the system in the low half, and one of the automaton in the high half.
    let (mut nodes, mut graph, mut put_off) = (Store::new(1), Digraph::default(), Vec::new());
    (0..system.initial).for_each(|state| _ = nodes.insert(&[state.into()], NONE));
    while graph.ends.len() < nodes.len() {
        let pair = nodes.state(graph.ends.len() as u32)[0];
        let (state, own) = (pair as u32, (pair >> 32) as u32);
        if letters[state as usize] == NONE {
            letter.clear();
            letter.extend(
                automaton.atoms.iter().map(|&atom| machine.holds(atom, system.store.state(state))),
            );
            letters[state as usize] = automaton.letters.number(&letter);
        }
        let Ok(moves) = automaton.moves(own, letters[state as usize]) else {
            return ControlFlow::Continue(Some(Finding::Open(
                "the formula's automaton has over 2,048 moves from one state".to_owned(),
            )));
        };
        for step in moves {
            for edge in system.graph.edges_of(state) {
                let to = nodes.insert(&[u64::from(step.to) << 32 | u64::from(edge.to)], NONE).0;
                graph.edges.push(Edge { to, action: edge.action });
                put_off.push(step.put_off);
            }
        }
        graph.ends.push(graph.edges.len());
        // The search for components will need about 40 bytes a node.
        context.poll(
            system.store.len(),
            system.bytes() + nodes.bytes() + graph.bytes() + put_off.len() * 4 + nodes.len() * 40,
            METHOD,
        )?;
    }
    let state_of = |node: u32| nodes.state(node)[0] as u32;
    let put_off = |edge: usize| &automaton.put_off.values[put_off[edge] as usize][..];
    let cycles = Cycles {
        model,
        fair: true,
        graph: &graph,
        system: &system.graph,
        state_of: &state_of,
        put_off: &put_off,
        pairs: &pairs,
    };
    let components = cycles.fair_components(nodes.len(), (0..nodes.len() as u32).collect());
    let any_fair = components.iter().any(|&component| component != NONE);
    ControlFlow::Continue(
        match any_fair.then(|| {
            cycles
                .lasso(0..system.initial, |_| true, &components)
                .expect("a fair component has a fair loop")
        }) {
            Some(lasso) => {
                let edges = lasso
                    .edges
                    .iter()
                    .map(|&edge| Edge { to: state_of(graph.edges[edge].to), ..graph.edges[edge] });
                let mut path = system.path(state_of(lasso.source), edges);
                path.loop_start = Some(lasso.loop_start);
                path.tighten();
                Some(Finding::found(path, false))
            }
            None => system.is_complete().then_some(Finding::ABSENT),
        },
    )
}
