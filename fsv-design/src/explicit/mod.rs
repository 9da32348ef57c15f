//! The explicit engine: it lists states one by one.

mod bitstate;
mod breadth;
mod canon;
mod compile;
mod context;
pub mod cycles;
mod directed;
pub mod graph;
mod heuristic;
mod labelling;
mod local;
pub mod machine;
mod memo;
pub mod pack;
mod product;
mod reduce;
mod shorten;
pub mod store;
mod symmetry;

use std::ops::ControlFlow;

use breadth::Breadth;
use context::Context;
use directed::Order;
use graph::StateGraph;
use labelling::Labelling;
use machine::Machine;
use product::{Halt, Product};

use super::board::{Board, Finding, Method, Size};
use super::logic::ctl;
use super::options::{Engine, Search};
use super::query::Question;

const BREADTH: Method = (Engine::Explicit, "breadth-first search");

pub fn run(board: &Board) {
    let context = Context::new(board);
    if board.counting || board.open_goals().next().is_some() {
        safety(&context);
    }
    if board.settings.search == Search::Bitstate {
        board.give_up(
            "bitstate search checks no temporal property",
            (Engine::Explicit, "bitstate search"),
        );
    } else if !board.is_stopped() {
        let _ = temporal(&context);
    }
}

fn safety(context: &Context) {
    let board = context.board;
    let mut steered =
        context.program.goals.iter().filter(|goal| !board.queries[goal.query].is_hint()).peekable();
    let order: fn(_) -> Order = match board.settings.search {
        Search::Auto | Search::Breadth => return breadth_first(context),
        Search::Bitstate => return bitstate::search(context),
        Search::AStar if steered.peek().is_some() => Order::AStar,
        Search::BestFirst if steered.peek().is_some() => Order::BestFirst,
        _ => return directed::search(context, Order::Depth),
    };
    steered
        .filter(|goal| board.is_open(goal.query))
        .for_each(|&goal| directed::search(context, order(goal)));
}

/// Breadth-first search. Under `Auto`, once the space proves large, each goal gets a directed probe.
fn breadth_first(context: &Context) {
    let board = context.board;
    let (mut search, mut machine) =
        (Breadth::new(context, board.settings.workers(), true), context.machine());
    let (mut probed, mut indirect) = (board.settings.search != Search::Auto, Vec::new());
    let ended = search.run(context, |search, met| {
        for &(query, id) in met {
            let direct = !search.is_reduced();
            indirect.extend((!direct && !board.queries[query].is_hint()).then_some(query));
            context.post(query, direct, BREADTH, || {
                if direct {
                    machine.path(&search.trail(id))
                } else {
                    shorten::shorten(context, query, search.trail(id))
                }
            });
        }
        let large = search.effort(context.words()) > context.quick();
        if large && !std::mem::replace(&mut probed, true) {
            for &goal in &context.program.goals {
                if board.is_open(goal.query)
                    && !board.queries[goal.query].is_hint()
                    && !board.has_enough()
                {
                    directed::search(context, Order::Probe(goal));
                }
            }
        }
        // While it is cheap, go on for the hints, and for the count if no later search gives it.
        let superfluous = board.open_goals().next().is_none() && board.open().next().is_some();
        if superfluous || (large && (board.has_enough() || !board.needs_states())) {
            ControlFlow::Break(())
        } else {
            context.poll(search.len(), search.bytes(), BREADTH)
        }
    });
    match ended {
        ControlFlow::Continue(()) => context.exhausted(search.size(true), &[], BREADTH),
        ControlFlow::Break(()) => context.measured(search.size(false)),
    }
    drop(search);
    if !indirect.is_empty() {
        // The reduction may have hidden a shorter path.
        let _ = Breadth::new(context, 1, false).run(context, |search, met| {
            for &(query, id) in met.iter().filter(|met| indirect.contains(&met.0)) {
                context.post(query, true, BREADTH, || machine.path(&search.trail(id)));
            }
            indirect.retain(|query| !met.iter().any(|met| met.0 == *query));
            let spent = search.len() > context.quick()
                || search.bytes() >> 20 >= board.settings.megabytes();
            if indirect.is_empty() || spent {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
    }
}

/// LTL on ever larger parts of the state graph, so that a shallow bug is found early; then CTL.
fn temporal(context: &Context) -> ControlFlow<()> {
    let board = context.board;
    let is_left = |question: Question| !matches!(question, Question::Reach(_));
    if !board.open().any(|(_, question)| is_left(question)) {
        return ControlFlow::Continue(());
    }
    let poll = |states, bytes| context.poll(states, bytes, product::METHOD);
    let (mut system, mut limit) = (StateGraph::new(&context.program, poll)?, 1 << 12);
    let mut machine = Machine::new(&context.program);
    loop {
        system.grow(limit, poll)?;
        for (query, question) in board.open() {
            let Question::Run(formula) = question else {
                continue;
            };
            let holds = |atom, state| machine.holds(atom, system.store.state(state));
            match Product::new(context, &system, formula, 0..system.initial, holds)
                .map(|it| it.run(true))
            {
                Ok(Some(path)) => board.post(query, Finding::found(path, false), product::METHOD),
                Ok(None) if system.is_complete() => {
                    board.post(query, Finding::ABSENT, product::METHOD)
                }
                Ok(None) => {}
                Err(halt) => go_on_after(halt, board, query)?,
            }
        }
        if system.is_complete() {
            break;
        }
        if !board.open().any(|(_, question)| is_left(question)) {
            return ControlFlow::Continue(());
        }
        limit *= 8;
    }
    let method = (Engine::Explicit, "labelling");
    let edges = system.graph.edges.iter().filter(|edge| edge.action != store::NONE).count() as u64;
    let depth = (system.store.len() as u32)
        .checked_sub(1)
        .map_or(0, |last| system.store.trail(last).len() - 1);
    board.measured(Size {
        states: system.store.len().to_string(),
        edges: Some(edges),
        depth: Some(depth),
        exact: true,
        orbits: false,
    });
    let mut labelling = None;
    for (query, question) in board.open() {
        let Question::Refute { formula, fair } = question else {
            continue;
        };
        context.poll(
            system.store.len(),
            system.bytes() + system.graph.bytes() + system.store.len() * 40,
            method,
        )?;
        let labelling = labelling.get_or_insert_with(|| Labelling::new(context, &system));
        match ctl::check(labelling, &board.model.exprs, formula, fair) {
            Ok(labels) => board.post_labels(query, labels, method),
            Err(halt) => go_on_after(halt, board, query)?,
        }
    }
    ControlFlow::Continue(())
}

fn go_on_after(halt: Halt, board: &Board, query: usize) -> ControlFlow<()> {
    let Halt::TooLarge = halt else { return ControlFlow::Break(()) };
    board.give_up_on(query, product::TOO_LARGE, product::METHOD);
    ControlFlow::Continue(())
}
