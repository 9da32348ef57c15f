//! Lossy channels with no capacity. The forward search is quick but may never end, and the backward
//! search always ends but may be slow, so they take turns.

mod backward;
mod forward;
mod product;
mod rules;
mod system;

use std::ops::ControlFlow;

use backward::Backward;
use forward::Forward;
use product::Product;
use rules::Uses;
use system::System;

use super::search::{Halt, Search};
use crate::board::Board;
use crate::lang::tail::{Values, with_contents};
use crate::lang::value::Value;
use crate::options::Engine;

/// The effort of each search in the first round. It doubles from one round to the next.
const FIRST_EFFORT: u64 = 20_000;
/// How long acceleration is given to find all contents.
const CONTENTS_EFFORT: u64 = 200_000_000;

fn efforts() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(FIRST_EFFORT), |effort| Some(effort.saturating_mul(2)))
}

/// Notes why a search cannot go on, so that the others can.
fn unless_halted<T>(search: &mut Result<T, Halt>, step: impl FnOnce(&mut T) -> Result<(), Halt>) {
    if let Ok(Err(halt)) = search.as_mut().map(step) {
        *search = Err(halt);
    }
}

fn decide(board: &Board, system: &mut System) -> Result<(), Halt> {
    let is_claim = |&query: &usize| board.is_open(query) && !board.queries[query].is_hint();
    let all: Vec<usize> = board.open_goals().map(|goal| goal.0).collect();
    let claims: Vec<usize> = all.iter().copied().filter(is_claim).collect();
    let mut forwards =
        [Ok((true, Search::new(false), all)), Ok((false, Search::new(true), claims.clone()))];
    let mut backwards: Vec<_> =
        claims.iter().map(|&query| Ok((vec![query], Search::new(true), None))).collect();
    for effort in efforts() {
        for forward in &mut forwards {
            unless_halted(forward, |(accelerates, search, goals)| {
                let method = if *accelerates {
                    "forward search with acceleration"
                } else {
                    "forward search"
                };
                let mut space = Forward { system, accelerates: *accelerates };
                let is_closed = search.decide(
                    (board, (Engine::Channels, method)),
                    &mut space,
                    goals,
                    effort,
                )?;
                is_closed.then(|| super::measured(board, search.places()));
                Ok(())
            });
        }
        for (backward, &query) in backwards.iter_mut().zip(&claims).filter(|it| is_claim(it.1)) {
            unless_halted(backward, |(goals, search, targets)| {
                if !system.graph.complete(board, effort)? {
                    return Ok(());
                }
                let targets: &Vec<(u32, Uses)> = match targets {
                    Some(known) => known,
                    None => targets.insert(self::targets(board, system, query)?),
                };
                let method = (Engine::Channels, "backward search");
                search
                    .decide((board, method), &mut Backward { system, targets }, goals, effort)
                    .map(drop)
            });
        }
        let mut open =
            backwards.iter().zip(&claims).filter(|it| is_claim(it.1)).map(|it| it.0).peekable();
        match (open.peek().is_some(), &forwards) {
            (false, _) => break,
            (_, [_, Err(halt)]) if open.all(Result::is_err) => return Err(*halt),
            _ => {}
        }
    }
    Ok(())
}

fn targets(board: &Board, system: &mut System, query: usize) -> Result<Vec<(u32, Uses)>, Halt> {
    let mut targets = Vec::new();
    for control in 0..system.graph.controls.len() as u32 {
        targets.extend(system.goal(board, query, control)?.into_iter().map(|uses| (control, uses)));
    }
    Ok(targets)
}

/// The control states that the forward search has reached are all, once it has ended or a backward
/// search shows that no other can be reached.
fn count(board: &Board, system: &mut System) -> Result<usize, Halt> {
    let mut forward = Search::new(false);
    for effort in efforts() {
        if forward.exhaust(board, &mut Forward { system, accelerates: true }, effort)? {
            break;
        } else if system.graph.complete(board, effort)? {
            let others =
                (0..system.graph.controls.len() as u32).filter(|&it| !forward.has_reached(it));
            let targets: Vec<(u32, Uses)> = others.map(|control| (control, Uses::new())).collect();
            let is_complete = Search::new(false).run(
                board,
                &mut Backward { system, targets: &targets },
                effort,
                |space, at, _| {
                    Ok(if space.is_initial(at) {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    })
                },
            )?;
            if is_complete {
                break;
            }
        }
    }
    Ok(forward.places())
}

pub fn run(board: &Board) -> Result<(), Halt> {
    let system = &mut System::new(board)?;
    if board.counting {
        count(board, system).map(|it| super::measured(board, it))
    } else {
        decide(board, system)
    }
}

/// A control state, and for each channel a product as text.
type Row = (Values, Vec<String>);

/// All that the channels can hold, if acceleration finds it. A control state may have several rows.
pub fn contents(board: &Board) -> Result<Option<Vec<Row>>, Halt> {
    let (model, system, mut search) = (board.model, &mut System::new(board)?, Search::new(false));
    if !search.exhaust(board, &mut Forward { system, accelerates: true }, CONTENTS_EFFORT)? {
        return Ok(None);
    }
    let empty = vec![Vec::new(); model.queues.len()];
    let rows = search.kept().map(|at| {
        let texts = at.set.iter().zip(&model.queues).map(|(product, queue)| {
            Product::text(product, |message| {
                Value::read(&queue.message, &queue.messages[message as usize]).to_string()
            })
        });
        (with_contents(model, &system.graph.controls.values(at.place), &empty), texts.collect())
    });
    Ok(Some(rows.collect()))
}
