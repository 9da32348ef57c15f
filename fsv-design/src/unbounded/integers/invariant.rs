//! Checks that a condition is an inductive invariant, and finds the parts of one that are needed.

use super::encode::{Encoder, Frame};
use crate::arithmetic::number::Number;
use crate::arithmetic::solver::Lit;
use crate::arithmetic::{Effort, Spent};
use crate::lang::expr::Expr;
use crate::lang::model::Model;

/// The values of `watched` in a state that breaks `condition`, although it is an initial one or
/// follows one that satisfies it. `None` if there is no such state.
pub fn escapes(
    model: &Model,
    encoder: &mut Encoder,
    condition: Expr,
    watched: &[Expr],
) -> Result<Option<Vec<Number>>, Spent> {
    let (exprs, mut first, mut any) =
        (&model.exprs, encoder.first_state(model), encoder.any_state(model));
    let starts = encoder.lit(exprs, &mut first, model.initially);
    let held = encoder.lit(exprs, &mut any, condition);
    let breaks = |encoder: &mut Encoder, given: &[Lit], state: &mut Frame| {
        let is_broken = !encoder.lit(exprs, state, condition);
        let terms: Vec<_> = watched.iter().map(|&it| encoder.term(exprs, state, it)).collect();
        let is_possible = encoder.solver.solve(&[given, &[is_broken]].concat())?;
        Ok(is_possible.then(|| terms.iter().map(|term| encoder.value(term)).collect()))
    };
    if let Some(values) = breaks(encoder, &[starts], &mut first)? {
        return Ok(Some(values));
    }
    for action in &model.actions {
        let guard = encoder.lit(exprs, &mut any, action.guard);
        let mut next = encoder.after(exprs, &mut any, action);
        if let Some(values) = breaks(encoder, &[held, guard], &mut next)? {
            return Ok(Some(values));
        }
    }
    Ok(None)
}

/// Those of `parts` that it takes to rule out the goal, given that all together do. They are
/// checked afresh, by a solver that has seen nothing else.
pub fn essential(
    model: &mut Model,
    parts: &[Expr],
    goal: Expr,
    effort: &Effort,
) -> Result<Vec<Expr>, Spent> {
    const UNSOUND: &str = "fsv bug: the invariant of a proof does not hold";
    let (mut encoder, exprs) = (Encoder::new(effort), &model.exprs);
    let mut now = encoder.any_state(model);
    let lits: Vec<Lit> = parts.iter().map(|&part| encoder.lit(exprs, &mut now, part)).collect();
    let mut steps: Vec<_> = (model.actions.iter())
        .map(|action| {
            (encoder.lit(exprs, &mut now, action.guard), encoder.after(exprs, &mut now, action))
        })
        .collect();
    let (mut needed, mut done) = (Vec::<usize>::new(), 0);
    let mut harm = encoder.lit(exprs, &mut now, goal);
    loop {
        // The parts that are needed anyway go first, so that a refutation prefers them.
        let given: Vec<Lit> = [harm]
            .into_iter()
            .chain(needed.iter().map(|&it| lits[it]))
            .chain(lits.clone())
            .collect();
        assert!(!encoder.solver.solve(&given)?, "{UNSOUND}");
        let more =
            (0..parts.len()).filter(|it| encoder.solver.used(lits[*it]) && !needed.contains(it));
        needed.extend(more.collect::<Vec<_>>());
        let Some(&next) = needed.get(done) else { break };
        let broken = steps.iter_mut().map(|(guard, after)| {
            let holds = encoder.lit(exprs, after, parts[next]);
            encoder.solver.and([*guard, !holds])
        });
        let broken: Vec<Lit> = broken.collect();
        (harm, done) = (encoder.solver.or(broken), done + 1);
    }
    needed.sort_unstable();
    let kept: Vec<Expr> = needed.into_iter().map(|at| parts[at]).collect();
    let (all, mut encoder) = (model.exprs.and(kept.clone()), Encoder::new(effort));
    assert!(escapes(model, &mut encoder, all, &[])?.is_none(), "{UNSOUND}");
    let mut any = encoder.any_state(model);
    let both = [all, goal].map(|it| encoder.lit(&model.exprs, &mut any, it));
    assert!(!encoder.solver.solve(&both)?, "{UNSOUND}");
    Ok(kept)
}
