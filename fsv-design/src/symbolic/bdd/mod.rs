//! The BDD engine: it computes the set of reachable states, and answers every question from it.

mod diagrams;
mod flow;
mod order;
mod relation;
mod room;
mod system;

use rustc_hash::FxHashMap;

use super::encode::Encoding;
use super::tableau::Tableau;
use crate::board::{Board, Finding, Method, Size};
use crate::lang::expr::Expr;
use crate::lang::semantics::{Path, Values};
use crate::logic::ctl::{self, Structure};
use crate::logic::ltl::Formula;
use crate::options::Engine;
use crate::query::Question;
use diagrams::{Bdd, Diagrams, Halt, Level, Outcome};
use flow::Flow;
use relation::Direction::{Backward, Forward};
use system::System;

const SATURATION: Method = (Engine::Bdd, "saturation");

/// A manager cannot grow, so the engine starts with one of this many nodes, and then again with
/// one that is `GROWTH` times as large.
const FIRST_NODES: usize = 1 << 22;
/// Where address space is short, it starts with this many.
const FEWEST_NODES: usize = 1 << 18;
const GROWTH: usize = 4;

pub fn run(board: &Board) {
    let mut encoding = Encoding::new(board.model);
    let mut tableaux = FxHashMap::default();
    for (query, question) in board.open() {
        let Question::Run(formula) = question else {
            continue;
        };
        tableaux.insert(
            query,
            Tableau::of(&mut encoding, &Formula::new(&board.model.exprs, formula), true),
        );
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
            answer(board, System::new(d, encoding.clone(), levels.clone())?, &tableaux)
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

fn answer(
    board: &Board,
    mut system: System,
    tableaux: &FxHashMap<usize, Vec<Tableau>>,
) -> Outcome<()> {
    let states =
        system.d.count(&system.reachable, system.encoding.slots.iter().map(Vec::len).sum());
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
        let finding = match question {
            Question::Run(_) => find_run(&system, &tableaux[&query])?,
            Question::Refute { formula, fair } => {
                ctl::check(&mut system, &board.model.exprs, formula, fair)?.into()
            }
            Question::Reach(_) => continue,
        };
        board.post(query, finding, (Engine::Bdd, "fixpoints"));
    }
    Ok(())
}

fn find_run(system: &System, tableaux: &[Tableau]) -> Outcome<Finding> {
    let d = system.d;
    for tableau in tableaux {
        let (flow, start) = (
            Flow::product(system, tableau)?,
            d.and(&system.initial, &system.function(tableau.root)?)?,
        );
        let reachable = flow.closure(&start, &system.reachable, Forward)?;
        let core = flow.core(&reachable)?;
        if core != d.none {
            return Ok(Finding::found(flow.lasso(&start, &reachable, core)?, false));
        }
    }
    Ok(Finding::ABSENT)
}

impl Structure for System<'_> {
    type Set = Bdd;
    type Stop = Halt;

    fn atom(&mut self, predicate: Expr) -> Outcome {
        self.satisfying(predicate)
    }

    fn not(&self, set: &Bdd) -> Outcome {
        self.d.minus(&self.reachable, set)
    }

    fn and(&self, a: &Bdd, b: &Bdd) -> Outcome {
        self.d.and(a, b)
    }

    fn exists_next(&self, set: &Bdd) -> Outcome {
        self.d.and(&self.reachable, &Flow::new(self, false)?.image(set, Backward)?)
    }

    fn exists_until(&self, within: &Bdd, target: &Bdd) -> Outcome {
        self.layers.closure(self.d, target, &self.d.or(within, target)?, Backward)
    }

    fn exists_always(&self, within: &Bdd, fair: bool) -> Outcome {
        self.exists_until(within, &Flow::new(self, fair)?.core(within)?)
    }

    fn contains(&self, set: &Bdd, state: &[i64]) -> Outcome<bool> {
        self.d.meet(set, &self.singleton(state)?)
    }

    fn initial_in(&self, set: &Bdd) -> Outcome<Option<Values>> {
        let found = self.d.and(set, &self.initial)?;
        let chosen = self.d.pick(&found);
        Ok((found != self.d.none)
            .then(|| self.encoding.decode(|wire| chosen.contains(&self.level(wire)))))
    }

    fn step(&self, from: &[i64], target: &Bdd) -> Outcome<Path> {
        Flow::new(self, false)?.step(&self.singleton(from)?, target)
    }

    fn path(&self, from: &[i64], within: &Bdd, target: &Bdd) -> Outcome<Path> {
        Flow::new(self, false)?.path(&self.singleton(from)?, within, target)
    }

    fn lasso(&self, from: &[i64], within: &Bdd, fair: bool) -> Outcome<Path> {
        let (flow, from) = (Flow::new(self, fair)?, self.singleton(from)?);
        flow.lasso(&from, within, flow.core(&flow.closure(&from, within, Forward)?)?)
    }
}
