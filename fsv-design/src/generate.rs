//! From the whole state graph: traces that cover it, and a drawing of it.

use std::ops::ControlFlow;

use super::explicit::graph::{Edge, StateGraph};
use super::explicit::machine::{Machine, Program};
use super::explicit::store::NONE;
use super::lang::model::Model;
use super::lang::path::Path;
use super::state::State;
use fsv_report::dot::escaped;

/// Beyond this, Graphviz draws nothing that can be read.
pub const MAX_DRAWN: usize = 2000;

/// Builds the state graph for `then`, unless `too_large` says so of its states and bytes.
pub fn with_graph<T>(
    model: &Model,
    too_large: impl Fn(usize, usize) -> bool,
    then: impl FnOnce(&StateGraph) -> T,
) -> Option<T> {
    let never = Default::default();
    let program = Program::new(model, Vec::new(), &never);
    let poll = |states, bytes| {
        if too_large(states, bytes) || program.has_overflowed() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut system = StateGraph::new(&program, poll).continue_value()?;
    system.grow(usize::MAX, poll).continue_value()?;
    Some(then(&system))
}

pub fn has_fault(system: &StateGraph) -> bool {
    let mut machine = Machine::new(system.program);
    (0..system.store.len() as u32)
        .any(|node| machine.holds(system.program.model.faulty, system.store.state(node)))
}

/// Visits paths that together take every edge, or with `per_action` an edge of every action.
/// Each takes a shortest way to an edge not yet taken, and goes on for as long as there is another.
pub fn cover<B>(
    system: &StateGraph,
    per_action: bool,
    mut visit: impl FnMut(Path) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let graph = &system.graph;
    let item = |edge: usize| {
        if per_action { graph.edges[edge].action as usize } else { edge }
    };
    let mut covered = vec![false; graph.edges.len().max(system.program.model.actions.len())];
    let next = |node: u32, covered: &[bool]| {
        graph.out(node).find(|&edge| graph.edges[edge].action != NONE && !covered[item(edge)])
    };
    for node in 0..system.store.len() as u32 {
        // An initial state is compared even if no step leaves it.
        let mut bare = node < system.initial && (node == 0 || !per_action);
        while next(node, &covered).is_some() || bare {
            let (mut edges, mut start) = (Vec::new(), node);
            while start >= system.initial {
                let parent = system.store.parents[start as usize];
                edges.extend(graph.out(parent).find(|&edge| graph.edges[edge].to == start));
                start = parent;
            }
            edges.reverse();
            let mut at = node;
            while let Some(edge) = next(at, &covered) {
                covered[item(edge)] = true;
                edges.push(edge);
                at = graph.edges[edge].to;
            }
            visit(system.path(start, edges.into_iter().map(|edge| graph.edges[edge])))?;
            bare = false;
        }
    }
    ControlFlow::Continue(())
}

pub fn dot(system: &StateGraph, state: impl Fn(u32) -> State) -> String {
    let model = system.program.model;
    let mut dot = format!(
        "digraph states {{\n  label=\"{}\";\n  node [shape=box, fontname=monospace];\n",
        escaped(&model.title())
    );
    for node in 0..system.store.len() as u32 {
        let label: String = state(node)
            .variables()
            .map(|(name, value)| escaped(&format!("{name} = {value}")) + "\\l")
            .collect();
        dot += &format!(
            "  s{node} [label=\"{label}\"{}];\n",
            if node < system.initial { ", peripheries=2" } else { "" }
        );
        for &Edge { to, action } in
            system.graph.edges_of(node).iter().filter(|edge| edge.action != NONE)
        {
            dot += &format!(
                "  s{node} -> s{to} [label=\"{}\"];\n",
                escaped(&model.actions[action as usize].label)
            );
        }
    }
    dot + "}\n"
}
