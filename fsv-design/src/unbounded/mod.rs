//! Designs with no bounds. Each kind of infinity has its own sets of states; this picks the engine
//! that has them.

mod cases;
pub mod channels;
mod controls;
mod counters;
mod integers;
pub mod search;
mod summaries;
mod zones;

use search::Halt;

use crate::board::{Board, Size};
use crate::lang::model::Model;
use crate::options::{Engine, Proof, Search, Settings};
use crate::query::{Query, Question};

/// A few seconds of a search.
const QUICK_EFFORT: u64 = 500_000_000;

fn is_for_finite(engine: Engine) -> bool {
    matches!(engine, Engine::Auto | Engine::Explicit | Engine::Bdd | Engine::Sat)
}

/// The engine that a design needs or is given, if it is one of these. `Err` says why there is none.
pub fn engine(model: &Model, settings: &Settings) -> Result<Option<Engine>, String> {
    let are_counters = model.integers().all(|slot| model.slots[slot].domain.low == 0);
    let kinds = [
        (model.is_timed, "time", Engine::Zones),
        (!model.procedures.is_empty(), "procedures", Engine::Summaries),
        (!model.queues.is_empty(), "channels with no capacity", Engine::Channels),
        match model.populations().next() {
            Some(_) if are_counters => (true, "any number of processes", Engine::Counters),
            _ if are_counters => (model.integers().next().is_some(), "counters", Engine::Counters),
            _ => (true, "unbounded integers", Engine::Integers),
        },
    ];
    let (title, chosen) = (model.title(), &settings.chosen);
    let mut kinds = kinds.into_iter().filter(|kind| kind.0);
    let (own, asked) = (kinds.next(), chosen.engine.unwrap_or(Engine::Auto));
    let is_tuned = chosen.search.is_some_and(|it| it != Search::Auto)
        || chosen.proof.is_some_and(|it| it != Proof::Auto);
    match (own, kinds.next()) {
        (Some((_, what, _)), _) if model.is_relational() => {
            Err(format!("{title} has {what}, which a design of relations cannot have"))
        }
        (Some((_, one, _)), Some((_, other, _))) => Err(format!(
            "{title} has both {one} and {other}, and no engine decides the two together; put a bound on one"
        )),
        (None, _) if is_for_finite(asked) => Ok(None),
        _ if is_tuned => Err(format!(
            "the options `search` and `proof` are for the engines of finite designs, and not for {title}"
        )),
        _ if asked == Engine::Integers
            && !model.has_more_than_slots()
            && !model.is_relational() =>
        {
            Ok(Some(asked))
        }
        (Some((.., engine)), _) if asked == Engine::Auto || asked == engine => Ok(Some(engine)),
        (Some((_, what, engine)), _) => {
            Err(format!("{title} has {what}, so it needs the engine `{engine}`, not `{asked}`"))
        }
        (None, _) => Err(format!("{title} has nothing that the engine `{asked}` is for")),
    }
}

/// Why the engine cannot answer these queries, or with `None` count the states.
pub fn admits(model: &Model, engine: Engine, queries: Option<&[Query]>) -> Result<(), String> {
    let title = model.title();
    let queries = match queries {
        _ if is_for_finite(engine) => return Ok(()),
        None if !matches!(engine, Engine::Zones | Engine::Channels) => {
            return Err(format!(
                "the engine `{engine}` cannot count the states of {title}, which may have no end"
            ));
        }
        _ => queries.unwrap_or_default(),
    };
    // Fairness adds nothing if whatever is fair is all that there is.
    let is_unfair = || model.fair_sets().all(|(_, set)| set.actions.len() == model.actions.len());
    for Query { name, question, .. } in queries.iter().filter(|query| !query.is_hint()) {
        let problem = match question {
            Question::Run(_) if engine == Engine::Summaries && is_unfair() => continue,
            Question::Run(_) if engine == Engine::Summaries => {
                "LTL with fairness; state that with `assume`"
            }
            Question::Run(_) if engine == Engine::Zones => {
                "LTL; a `response` says that something happens in time"
            }
            Question::Run(_) => "LTL",
            Question::Refute { .. } => "CTL",
            _ => continue,
        };
        return Err(format!(
            "`{name}` cannot be checked in {title}: the engine `{engine}` does not decide {problem}"
        ));
    }
    Ok(())
}

/// Notes the number of control states that can be reached.
fn measured(board: &Board, controls: usize) {
    board.measured(Size {
        states: controls.to_string(),
        edges: None,
        depth: None,
        exact: true,
        orbits: false,
    });
}

pub fn run(board: &Board, engine: Engine) {
    let result = match engine {
        Engine::Zones => zones::run(board),
        Engine::Summaries => summaries::run(board),
        Engine::Channels => channels::run(board),
        Engine::Counters => {
            // The backward search is exact where it applies, but may be very long. Arithmetic takes
            // what is not monotone, and gets its turn before that search is left to run on.
            let _ = counters::run(board, QUICK_EFFORT);
            integers::run(board, true).map(|()| counters::run(board, u64::MAX).unwrap_or_default())
        }
        _ => integers::run(board, false),
    };
    match result {
        Ok(()) | Err(Halt::Stopped) => {}
        Err(Halt::OutOfMemory) => board.out_of_memory((engine, "")),
        Err(Halt::Unfit(reason)) => board.give_up(reason, (engine, "")),
    }
}
