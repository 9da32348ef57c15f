//! Recursion: a search over summaries of calls.

mod table;
mod watch;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use table::{Arc, Table};
use watch::Watch;

use super::search::{At, Goals, Halt, Search};
use crate::board::{Board, Finding, Method};
use crate::explicit::cycles::Cycles;
use crate::explicit::graph::{Digraph, Edge};
use crate::explicit::machine::{Goal, Machine, Program};
use crate::explicit::store::NONE;
use crate::lang::model::Jump;
use crate::lang::path::Path;
use crate::options::Engine;
use crate::query::Question;

const METHOD: Method = (Engine::Summaries, "tabulation");

/// The ways into points, in order, that lead to this one from the start or, with `is_local`, from
/// where its call began.
fn way(table: &Table, mut last: (Arc, u32), is_local: bool) -> Vec<(Arc, u32)> {
    let enters =
        |arc: Arc| arc.exit == NONE && matches!(table.jump(arc.action), Some(Jump::Call { .. }));
    let mut way = vec![last];
    while last.0.from != NONE && !(is_local && enters(last.0)) {
        last = (origin(table, last.0.from).0, last.0.from);
        way.push(last);
    }
    way.reverse();
    way
}

fn origin(table: &Table, point: u32) -> (Arc, u32) {
    table.origins[point as usize].expect("a way leads only through points that have been expanded")
}

/// The run along a way, with each whole call folded.
fn path(table: &Table, outer: &[(Arc, u32)]) -> Path {
    // By the order in which their exits were found, in which each uses only earlier ones.
    let mut bodies: BTreeMap<u32, Vec<(Arc, u32)>> = BTreeMap::new();
    let mut pending: Vec<u32> = outer.iter().map(|it| it.0.exit).collect();
    while let Some(exit) = pending.pop() {
        if exit != NONE && !bodies.contains_key(&origin(table, exit).1) {
            let body = way(table, (origin(table, exit).0, exit), true);
            pending.extend(body.iter().map(|it| it.0.exit));
            bodies.insert(origin(table, exit).1, body);
        }
    }
    let order: Vec<u32> = bodies.keys().copied().collect();
    let plain = |way: &[(Arc, u32)]| {
        let (layout, steps) = (&table.machine.program.layout, way[1..].iter().map(|it| it.0));
        let folded = steps.clone().enumerate().filter(|it| it.1.exit != NONE);
        Path {
            states: way.iter().map(|it| layout.unpack(table.point(it.1).0)).collect(),
            actions: steps.map(|arc| (arc.action != NONE).then_some(arc.action as usize)).collect(),
            folded: folded
                .map(|(step, arc)| {
                    (step, order.partition_point(|&it| it < origin(table, arc.exit).1))
                })
                .collect(),
            ..Path::default()
        }
    };
    Path { calls: bodies.values().map(|body| plain(body)).collect(), ..plain(outer) }
}

impl Goals for Table<'_> {
    fn meets(&mut self, _: &Board, query: usize, at: &At<Self>) -> Result<bool, Halt> {
        Ok(self.meets_goal(query, at.place))
    }

    fn witness(&mut self, _: &Board, _: usize, trail: &[&At<Self>]) -> Result<Option<Path>, Halt> {
        Ok(trail.last().map(|at| path(self, &way(self, (at.step, at.place), false))))
    }
}

/// A run on which the watch accepts for ever. It has no return that is not part of a whole call, so
/// its loop can be repeated, if need be on a stack that grows.
fn lasso(board: &Board, table: &mut Table) -> Option<Path> {
    let mut arcs = std::mem::take(&mut table.arcs);
    arcs.sort_by_key(|(arc, _)| arc.from);
    let graph = Digraph {
        ends: (0..table.len() as u32)
            .map(|point| arcs.partition_point(|it| it.0.from <= point))
            .collect(),
        edges: arcs.iter().map(|&(arc, to)| Edge { to, action: arc.action }).collect(),
    };
    let cycles = Cycles {
        model: board.model,
        fair: false,
        graph: &graph,
        system: &graph,
        state_of: &|point| point,
        put_off: &|edge| if arcs[edge].0.accepts { &[] } else { &[0] },
        pairs: &[],
    };
    let components = cycles.fair_components(table.len(), (0..table.len() as u32).collect());
    let initial = (0..table.len() as u32).take_while(|&point| origin(table, point).0.from == NONE);
    let lasso = cycles.lasso(0..initial.count() as u32, |_| true, &components)?;
    let start = (origin(table, lasso.source).0, lasso.source);
    let way: Vec<(Arc, u32)> =
        [start].into_iter().chain(lasso.edges.iter().map(|&edge| arcs[edge])).collect();
    Some(Path { loop_start: Some(lasso.loop_start), ..path(table, &way) })
}

pub fn run(board: &Board) -> Result<(), Halt> {
    let goals =
        board.open_goals().map(|(query, predicate)| Goal { query, predicate, when_dead: false });
    let (program, mut initial) =
        (Program::new(board.model, goals.collect(), &board.stop), Vec::new());
    let is_full = |states: usize| {
        (states * (program.layout.words + 3) * 8) >> 20 >= board.settings.megabytes()
    };
    let listed = program.initial_states(|state| {
        initial.extend(state.map(<[u64]>::to_vec));
        if board.is_stopped() || is_full(initial.len()) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    if listed.is_break() {
        return Err(if board.is_stopped() { Halt::Stopped } else { Halt::OutOfMemory });
    }
    let table = |watch| Table::new(Machine::new(&program), initial.clone(), watch);
    let mut goals = board.open_goals().map(|goal| goal.0).collect();
    let mut result =
        Search::new(true).decide((board, METHOD), &mut table(None), &mut goals, u64::MAX).map(drop);
    for (query, question) in board.open() {
        let Question::Run(formula) = question else { continue };
        let mut table = table(Some(Watch::new(&board.model.exprs, formula)));
        result = result.and(Search::new(true).exhaust(board, &mut table, u64::MAX).map(|_| {
            let finding = lasso(board, &mut table)
                .map_or(Finding::ABSENT, |path| Finding::found(path, false));
            board.post(query, finding, (Engine::Summaries, "tabulation with a Büchi automaton"));
        }));
    }
    result
}
