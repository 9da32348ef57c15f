//! Follows a run that the predicates allow, to see whether the design does.

use std::collections::{BTreeMap, BTreeSet};

use super::encode::{Encoder, Frame, Term};
use super::predicates;
use crate::arithmetic::linear::{Atom, Linear};
use crate::arithmetic::number::Number;
use crate::arithmetic::solver::Lit;
use crate::arithmetic::{Effort, Spent};
use crate::lang::expr::{Expr, Exprs, Node};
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
    Spurious(Refutation),
}

/// Why some moves cannot be made.
pub struct Refutation {
    actions: Vec<Action>,
    /// For each state, the tests of it that cannot all pass together with the others.
    tests: Vec<Vec<Expr>>,
    loops: BTreeSet<Shifts>,
}

/// The slots to which one turn of a loop adds a constant, with that constant.
type Shifts = BTreeMap<usize, Number>;

/// A combination of two atoms that a loop leaves as it is, although it moves both. Taking such
/// atoms back through the loop would give a new predicate for every turn.
fn steady(exprs: &Exprs, shifts: &Shifts, atoms: [&Atom; 2]) -> Option<Linear> {
    let shift = |atom: &Atom| {
        atom.terms.iter().try_fold(Number::ZERO, |sum, (variable, factor)| {
            let Node::Slot(slot) = exprs[exprs.at(*variable)] else { return None };
            Some(&sum + &(factor * shifts.get(&slot)?))
        })
    };
    let [first, second] = atoms.map(|atom| Linear::of(atom.terms.clone()).shifted(-&atom.least));
    let (a, b) = (shift(atoms[0])?, shift(atoms[1])?);
    (!a.is_zero() && !b.is_zero()).then(|| first.times(&b).plus(&-&a, &second))
}

impl Refutation {
    fn steady_atoms(&self, exprs: &Exprs, atoms: &BTreeSet<Atom>) -> BTreeSet<Atom> {
        // Of the bounds on one sum, only the outermost can be the same for every number of turns.
        let all = Vec::from_iter(atoms);
        let outermost: Vec<&Atom> = all
            .chunk_by(|a, b| a.terms == b.terms)
            .flat_map(|it| [it[0], it[it.len() - 1]])
            .collect();
        let pairs = outermost
            .iter()
            .flat_map(|&a| outermost.iter().filter(|b| a.terms < b.terms).map(move |&b| [a, b]));
        let sums = pairs.flat_map(|pair| {
            self.loops.iter().filter_map(move |shifts| steady(exprs, shifts, pair))
        });
        sums.flat_map(predicates::signs).collect()
    }

    /// Offers `add` the predicates that decide the later tests, state by state from the last back,
    /// until it finds some new. All of them together would rule the moves out, but a few often do.
    pub fn refine(&self, model: &mut Model, mut add: impl FnMut(&Model, Expr) -> bool) -> bool {
        let (mut needed, mut has_new) = (Vec::new(), false);
        for (step, tests) in self.tests.iter().enumerate().rev() {
            if let Some(action) = self.actions.get(step) {
                needed = model.exprs.after(&needed, &action.updates);
            }
            needed.extend(tests);
            let (atoms, read) =
                (predicates::mine(model, &needed, &[]), model.exprs.support(needed));
            let general = self.steady_atoms(&model.exprs, &atoms);
            let general = predicates::expressions(&mut model.exprs, general);
            needed = predicates::expressions(&mut model.exprs, atoms);
            // An earlier step may have set a finite slot by comparing integers.
            needed.extend(read.into_iter().flat_map(|slot| predicates::of_slot(model, slot)));
            for &predicate in general.iter().chain(&needed) {
                has_new |= add(model, predicate);
            }
            if has_new {
                break;
            }
        }
        has_new
    }
}

/// What each loop of a run does. A loop goes from one use of an action to its next.
fn loops(moves: &[Move], frames: &[Frame]) -> BTreeSet<Shifts> {
    let turns = (0..moves.len()).filter_map(|end| {
        Some((moves[..end].iter().rposition(|it| it.action == moves[end].action)?, end))
    });
    let shifts = turns.map(|(start, end)| {
        let slots = frames[start].slots.iter().zip(&frames[end].slots).enumerate();
        let shifts = slots.filter_map(|(slot, pair)| match pair {
            (Term::Sum(old), Term::Sum(new)) if old.terms == new.terms => {
                Some((slot, &new.constant - &old.constant))
            }
            _ => None,
        });
        shifts.collect()
    });
    shifts.collect()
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
    let core = tests
        .iter()
        .map(|tests| tests.iter().filter(|it| encoder.solver.used(it.1)).map(|it| it.0).collect());
    Ok(Verdict::Spurious(Refutation {
        actions,
        tests: core.collect(),
        loops: loops(moves, &frames),
    }))
}
