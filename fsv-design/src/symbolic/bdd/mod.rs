//! The BDD engine: it computes the set of reachable states, and answers every question from it.

mod diagrams;
mod flow;
mod order;
mod relation;
mod room;
mod system;
mod temporal;

use rustc_hash::FxHashMap;

use super::encode::Encoding;
use super::tableau::Tableau;
use crate::board::{Board, Finding, Method, Size};
use crate::lang::expr::{Expr, Node, Temporal};
use crate::logic::ctl::{self, Structure};
use crate::logic::ltl::Formula;
use crate::options::Engine;
use crate::query::Question;
use diagrams::{Diagrams, Halt, Level, Outcome};
use flow::Flow;
use relation::Direction::Backward;
use system::System;

const SATURATION: Method = (Engine::Bdd, "saturation");
const FIXPOINTS: Method = (Engine::Bdd, "fixpoints");

/// A manager cannot grow, so the engine starts with one of this many nodes, and then again with
/// one that is `GROWTH` times as large.
const FIRST_NODES: usize = 1 << 22;
/// Where address space is short, it starts with this many.
const FEWEST_NODES: usize = 1 << 18;
const GROWTH: usize = 4;

pub fn run(board: &Board) {
    let mut encoding = Encoding::new(board.model);
    let mut tableaux = FxHashMap::default();
    let exprs = &board.model.exprs;
    let quantified = |expr| match exprs[expr] {
        Node::Temporal(Temporal::Exists, _, formula) => Some(formula),
        _ => None,
    };
    let formulas = board.open().flat_map(|(_, question)| match question {
        Question::Run(formula) => vec![formula],
        Question::Refute { formula, .. } => {
            exprs.cone([formula]).into_iter().filter_map(quantified).collect()
        }
        _ => Vec::new(),
    });
    for formula in formulas {
        let build = || Tableau::of(&mut encoding, &Formula::new(exprs, formula), true);
        tableaux.entry(formula).or_insert_with(build);
    }
    // Only one tableau is in use at a time, so they all share the levels at the top.
    let promises = tableaux
        .values()
        .flatten()
        .flat_map(|tableau| tableau.promises.iter().map(|promise| promise.0).zip(0..));
    let mut levels: FxHashMap<usize, Level> =
        promises.map(|(wire, rank)| (wire.node(), 2 * rank)).collect();
    let past = |levels: &FxHashMap<usize, Level>| levels.values().max().map_or(0, |last| last + 2);
    let first = past(&levels);
    levels.extend(
        order::inputs(&mut encoding)
            .into_iter()
            .zip(0..)
            .map(|(wire, rank)| (wire.node(), first + 2 * rank)),
    );

    let budget = board.settings.nodes();
    let mut nodes =
        if room::fits(GROWTH * GROWTH * FIRST_NODES) { FIRST_NODES } else { FEWEST_NODES };
    let reason = loop {
        let result = Diagrams::with(board, past(&levels), nodes.min(budget), |d| {
            answer(board, System::new(d, encoding.clone(), levels.clone(), &tableaux)?)
        });
        match result {
            Err(Halt::OutOfNodes) if nodes < budget => nodes *= GROWTH,
            Err(Halt::OutOfNodes) => break format!("the budget of {budget} BDD nodes ran out"),
            Err(Halt::OutOfAddressSpace) if !board.is_stopped() => {
                break format!(
                    "the process has no address space left for {} BDD nodes",
                    nodes.min(budget)
                );
            }
            _ => return,
        }
    };
    board.give_up(&reason, SATURATION);
}

fn answer(board: &Board, mut system: System) -> Outcome<()> {
    let states = system.count(&system.reachable);
    board.measured(Size { states, edges: None, depth: None, exact: true, orbits: false });

    // Verdicts that need no path come first, hints before all: the check ends with the last property.
    let mut goals: Vec<(usize, Expr)> = board.open_goals().collect();
    goals.sort_by_key(|goal| !board.queries[goal.0].is_hint());
    let mut met = Vec::new();
    for (query, goal) in goals {
        match system.reaches(goal)? {
            false => board.post(query, Finding::ABSENT, SATURATION),
            true if board.queries[query].is_hint() => {
                board.post(query, Finding::Found { path: None, shortest: false }, SATURATION)
            }
            true => met.push((query, goal)),
        }
    }
    for (query, goal) in met.into_iter().filter(|goal| board.is_open(goal.0)) {
        let target = system.satisfying(goal)?;
        // Only states that lead to the goal can be on the way.
        let flow = Flow::new(&system, false)?;
        let path = flow.path(
            &system.initial,
            &flow.closure(&target, &system.reachable, Backward)?,
            &target,
        )?;
        board.post(query, Finding::found(path, true), SATURATION);
    }
    for (query, question) in board.open() {
        match question {
            Question::Run(formula) => {
                let run = system.find_run(&system.initial, formula, true)?;
                board.post(
                    query,
                    run.map_or(Finding::ABSENT, |it| Finding::found(it, false)),
                    FIXPOINTS,
                );
            }
            Question::Refute { formula, fair } => {
                let labels = ctl::check(&mut system, &board.model.exprs, formula, fair)?;
                board.post_labels(query, labels, FIXPOINTS);
            }
            _ => {}
        }
    }
    Ok(())
}
