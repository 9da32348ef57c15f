//! Follows a run that the predicates allow, to see whether the design does.

use std::collections::BTreeSet;

use super::encode::Encoder;
use super::predicates;
use crate::arithmetic::solver::Lit;
use crate::arithmetic::{Effort, Spent};
use crate::lang::expr::Expr;
use crate::lang::model::{Action, Model};
use crate::lang::path::Path;

/// An action, and the value of each of its choices.
#[derive(Clone)]
pub struct Move {
    pub action: usize,
    pub choices: Vec<(Expr, i64)>,
}

pub enum Verdict {
    Real(Path),
    /// With these predicates too, the moves are no longer allowed.
    Spurious(Vec<Expr>),
}

fn chosen(model: &mut Model, Move { action, choices }: &Move) -> Action {
    let (mut action, exprs) = (model.actions[*action].clone(), &mut model.exprs);
    for &(choice, value) in choices {
        let roots: Vec<Expr> = action.roots().collect();
        let roots = exprs.substitute(&exprs.cone(roots.clone()), &roots, choice, value);
        action.guard = roots[0];
        action.updates.iter_mut().zip(&roots[1..]).for_each(|(update, &new)| update.1 = new);
    }
    action
}

pub fn follow(
    model: &mut Model,
    moves: &[Move],
    goal: Expr,
    effort: &Effort,
) -> Result<Verdict, Spent> {
    let actions: Vec<Action> = moves.iter().map(|it| chosen(model, it)).collect();
    let (mut encoder, exprs) = (Encoder::new(effort), &model.exprs);
    let mut frames = vec![encoder.first_state(model)];
    let starts = encoder.lit(exprs, &mut frames[0], model.initially);
    encoder.solver.add([starts]);
    let mut tests: Vec<Vec<(Expr, Lit)>> = Vec::new();
    for (step, condition) in actions.iter().map(|action| action.guard).chain([goal]).enumerate() {
        let parts = exprs.conjuncts(condition).into_iter();
        tests.push(parts.map(|part| (part, encoder.lit(exprs, &mut frames[step], part))).collect());
        let next = actions.get(step).map(|action| encoder.after(exprs, &mut frames[step], action));
        frames.extend(next);
    }
    if encoder.solver.solve(&tests.iter().flatten().map(|test| test.1).collect::<Vec<_>>())? {
        let states = frames.iter().map(|frame| encoder.values(frame)).collect();
        let actions = moves.iter().map(|it| Some(it.action)).collect();
        return Ok(Verdict::Real(Path { states, actions, ..Path::default() }));
    }
    // What the tests that cannot all pass say about each earlier state.
    let (mut needed, mut found) = (Vec::new(), BTreeSet::new());
    for (step, tests) in tests.iter().enumerate().rev() {
        if let Some(action) = actions.get(step) {
            needed = model.exprs.after(&needed, &action.updates);
        }
        needed.extend(tests.iter().filter(|test| encoder.solver.used(test.1)).map(|test| test.0));
        needed = predicates::mine(model, &needed, &[]);
        effort.spend(100 * needed.len());
        found.extend(needed.iter().copied());
    }
    Ok(Verdict::Spurious(found.into_iter().collect()))
}
