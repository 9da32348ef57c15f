//! Designs of relations. Each question becomes a design whose initial states are its answers.

use std::time::Instant;

use super::board::{Board, Finding};
use super::drive::drive;
use super::lang::expr::Expr;
use super::lang::model::{Claim, Model};
use super::lang::renaming::{Seat, Swap};
use super::options::{Engine, Settings};
use super::query::{Purpose, Query, Question};

/// The most pairs of slots that one comparison reads. Any start of it is sound.
const COMPARED: usize = 200;

/// The model with only the instances that satisfy `goal`. The parameters of properties other than
/// `owner` are left empty; those of `in_range` are all of them.
fn narrowed(model: &Model, owner: Option<&str>, goal: Expr) -> Model {
    let mut model = Model { faulty: Expr::FALSE, ..model.clone() };
    model.initially = model.exprs.and([model.initially, goal]);
    let is_idle = |it: &&(&str, usize)| owner.is_none_or(|name| name != it.0 && name != "in_range");
    for variable in model.witnesses.iter().filter(is_idle).map(|it| &model.variables[it.1]) {
        let slots = &mut model.slots[variable.base..][..variable.shape.slots()];
        slots.iter_mut().for_each(|slot| slot.initial = Some(0));
    }
    model
}

/// The model whose states are what a count counts: the instances of the facts, or those that a
/// `find` finds, or those that break a `check`.
pub fn counted(model: &Model, property: Option<&str>) -> Result<Model, String> {
    let Some(name) = property else { return Ok(narrowed(model, None, Expr::TRUE)) };
    let mut model = model.clone();
    let found = model.properties.iter().find(|property| property.name == name);
    let found =
        found.ok_or_else(|| format!("`{}` has no `find` or `check` named `{name}`", model.name))?;
    let goal = if found.claim == Claim::Reachable {
        found.formula
    } else {
        model.exprs.not(found.formula)
    };
    Ok(narrowed(&model, property, goal))
}

/// Keeps only the instances that no swap of two neighbouring atoms makes greater, read as a
/// binary number. The greatest of each orbit is among them (Crawford and others, 1996).
fn break_symmetry(model: &mut Model, types: &[(&'static str, usize)]) {
    // Sets of atoms come before relations, since they split the atoms into classes at least cost.
    let (seats, mut order) = (Seat::all(model), Vec::from_iter(0..model.slots.len()));
    order.retain(|&slot| model.slots[slot].initial.is_none());
    order.sort_by_key(|&slot| seats[slot].atoms.len());
    for &(name, size) in types {
        for atom in 1..size as i64 {
            let images = Swap(name, atom - 1, atom).slots(model);
            let moved: Vec<usize> =
                order.iter().copied().filter(|&it| it < images[it]).take(COMPARED).collect();
            let no_less = moved.into_iter().rfold(Expr::TRUE, |rest, slot| {
                let (own, other) = (model.slot_expr(slot), model.slot_expr(images[slot]));
                let exprs = &mut model.exprs;
                let lacking = exprs.not(other);
                let (at_least, greater) = (exprs.or([own, lacking]), exprs.and([own, lacking]));
                let decided = exprs.or([greater, rest]);
                exprs.and([at_least, decided])
            });
            model.initially = model.exprs.and([model.initially, no_less]);
        }
    }
}

/// Answers each open question by looking for one instance.
pub fn search(board: &Board, started: Instant) {
    let engine =
        if board.settings.engine == Engine::Auto { Engine::Sat } else { board.settings.engine };
    let settings = Settings { engine, ..board.settings.clone() };
    for (index, goal) in board.open_goals().filter(|goal| !board.queries[goal.0].is_hint()) {
        let Query { name, site, .. } = &board.queries[index];
        let mut model = narrowed(board.model, Some(name), goal);
        break_symmetry(&mut model, &settings.symmetric(board.model, false));
        // What is left is no longer closed under renaming.
        model.symmetric.clear();
        let (purpose, question) = (Purpose::RunsExist, Question::Reach(Expr::TRUE));
        let own = Board::new(
            &model,
            &settings,
            vec![Query { name: name.clone(), site, purpose, question }],
        );
        drive(&own, started);
        match own.into_results().1.remove(0) {
            Some(answer) => board.post(index, answer.finding, answer.method),
            None => {
                board.post(index, Finding::Open("the search was stopped".to_owned()), (engine, ""))
            }
        }
    }
}
