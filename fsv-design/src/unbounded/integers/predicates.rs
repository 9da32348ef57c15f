//! The predicates in whose terms a proof is looked for.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::encode::is_listed;
use crate::arithmetic::linear::{Atom, Linear};
use crate::arithmetic::number::Number;
use crate::lang::expr::{Expr, Exprs, MAX_MAGNITUDE, Node};
use crate::lang::model::Model;

/// An expression that can be more sums than this is treated as a variable of its own.
const MAX_FORMS: usize = 64;
/// The most integers of which every two are compared.
const MAX_COMPARED: usize = 16;

/// The two sides of `linear == 0`, with positive factors. Its variables are indexes of expressions.
pub fn sides(exprs: &mut Exprs, linear: &Linear) -> Option<[Expr; 2]> {
    let fitting =
        |number: &Number| number.small().filter(|it| i128::from(*it).abs() <= MAX_MAGNITUDE);
    let mut sides = [Vec::new(), Vec::new()];
    for (variable, factor) in &linear.terms {
        let size = exprs.int(fitting(factor)?.abs());
        sides[usize::from(!factor.is_positive())].push(exprs.mul(size, exprs.at(*variable)));
    }
    let [left, right] = sides;
    let sides = [exprs.sum(left, 0), exprs.sum(right, -fitting(&linear.constant)?)];
    exprs.refused.take().is_none().then_some(sides)
}

/// Finds the linear comparisons that the values of expressions can depend on.
struct Miner<'a> {
    model: &'a Model,
    forms: FxHashMap<Expr, Vec<Linear>>,
    atoms: BTreeSet<Atom>,
}

impl Miner<'_> {
    /// Notes what it takes to tell whether `excess` is positive, and with `both` whether it is zero.
    fn compare(&mut self, excess: Linear, both: bool) {
        let is_known = |term: &(usize, Number)| matches!(self.model.exprs[self.model.exprs.at(term.0)], Node::Slot(it) if is_listed(self.model.slots[it].domain));
        if !excess.terms.iter().all(is_known) {
            let limits = [Some(excess.clone().shifted(-1)), both.then_some(excess)];
            self.atoms
                .extend(limits.into_iter().flatten().filter_map(|it| Some(it.into_atom().ok()?.0)));
        }
    }

    /// The sums that an expression can be.
    fn forms(&mut self, expr: Expr) -> Vec<Linear> {
        if let Some(known) = self.forms.get(&expr) {
            return known.clone();
        }
        let exprs = &self.model.exprs;
        let operands: Vec<Vec<Linear>> = exprs[expr].children().map(|it| self.forms(it)).collect();
        let pairs = |a: &[Linear], b: &[Linear], op: fn(&Linear, &Linear) -> Option<Linear>| {
            let all = a
                .iter()
                .flat_map(|a| b.iter().map(move |b| op(a, b)))
                .collect::<Option<BTreeSet<_>>>()?;
            (all.len() <= MAX_FORMS).then(|| Vec::from_iter(all))
        };
        let (low, high) = exprs.bounds(expr);
        let listed =
            (high - low < MAX_FORMS as i64).then(|| (low..=high).map(Linear::constant).collect());
        let forms: Option<Vec<Linear>> = match exprs[expr] {
            Node::Slot(_) | Node::Div(..) | Node::Rem(..) => None,
            Node::Ite(..) | Node::Select(..) => {
                if let Node::Select(_, items) = &exprs[expr] {
                    let positions = (0..items.len() as i64)
                        .flat_map(|at| operands[0].iter().map(move |it| (it, at)));
                    positions
                        .for_each(|(index, at)| self.compare(index.clone().shifted(-at), true));
                } else {
                    operands[0].iter().for_each(|condition| self.compare(condition.clone(), false));
                }
                pairs(&operands[1..].concat(), &[Linear::ZERO], |a, _| Some(a.clone()))
            }
            Node::Sum(_, offset) => {
                operands.iter().try_fold(vec![Linear::constant(offset)], |sums, own| {
                    pairs(&sums, own, |a, b| Some(a.plus(&Number::ONE, b)))
                })
            }
            Node::Mul(..) => {
                pairs(&operands[0], &operands[1], |a, b| match (&a.terms[..], &b.terms[..]) {
                    ([], _) => Some(b.times(&a.constant)),
                    (_, []) => Some(a.times(&b.constant)),
                    _ => None,
                })
            }
            Node::Eq(..) | Node::Lt(..) => {
                let both = matches!(exprs[expr], Node::Eq(..));
                operands[1]
                    .iter()
                    .for_each(|b| operands[0].iter().for_each(|a| self.compare(b.minus(a), both)));
                listed.clone()
            }
            _ => {
                // A number that can only be 0 or 1 may stand for a condition.
                operands.concat().into_iter().for_each(|condition| self.compare(condition, false));
                listed.clone()
            }
        };
        let opaque = || match exprs.choices_read(expr) {
            0 => vec![Linear::variable(expr.index())],
            _ => listed.unwrap_or_default(),
        };
        self.forms.entry(expr).insert_entry(forms.unwrap_or_else(opaque)).get().clone()
    }
}

pub fn expressions(exprs: &mut Exprs, atoms: impl IntoIterator<Item = Atom>) -> Vec<Expr> {
    let all = atoms.into_iter().filter_map(|Atom { terms, least }| {
        let [left, right] = sides(exprs, &Linear::of(terms).shifted(-&least))?;
        Some(exprs.lt(left, right))
    });
    all.filter(|&it| it > Expr::TRUE).collect()
}

/// The two atoms that tell whether `linear` is negative, zero or positive.
pub fn signs(linear: Linear) -> impl Iterator<Item = Atom> {
    [linear.clone(), linear.shifted(-1)].into_iter().filter_map(|it| Some(it.into_atom().ok()?.0))
}

/// Comparisons that decide the `conditions`, together with the values of the slots that are listed.
/// Of the `values`, only the conditions inside them count.
pub fn mine(model: &Model, conditions: &[Expr], values: &[Expr]) -> BTreeSet<Atom> {
    let mut miner = Miner { model, forms: FxHashMap::default(), atoms: BTreeSet::new() };
    for &condition in conditions {
        miner.forms(condition).into_iter().for_each(|form| miner.compare(form, false));
    }
    values.iter().for_each(|&value| drop(miner.forms(value)));
    miner.atoms
}

/// That a slot has each of its values, if those are listed.
pub fn of_slot(model: &mut Model, slot: usize) -> Vec<Expr> {
    let (domain, read) = (model.slots[slot].domain, model.slot_expr(slot));
    let values = (domain.low..=domain.high).take_while(|_| is_listed(domain));
    values.map(|value| model.exprs.equals(read, value)).collect()
}

/// The predicates to start with, those first that are likeliest to give a general proof.
pub fn initial(model: &mut Model, goal: Expr) -> Vec<Expr> {
    let (mut predicates, mut integers) = (Vec::new(), Vec::new());
    for slot in 0..model.slots.len() {
        predicates.extend(of_slot(model, slot));
        if !is_listed(model.slots[slot].domain) {
            integers
                .push((Linear::variable(model.slot_expr(slot).index()), model.slots[slot].initial));
        }
    }
    let guards = model.actions.iter().map(|action| action.guard);
    let conditions: Vec<Expr> = guards.chain([goal, model.initially]).collect();
    let values: Vec<Expr> = model.actions.iter().flat_map(|action| action.roots()).collect();
    let tested = mine(model, &conditions, &values);
    // A counter that runs while `i < n` ends at `i == n`, which takes the next bound to say.
    let beside = tested.iter().flat_map(|atom| {
        [1, -1].map(|step| Atom { least: &atom.least + &step.into(), ..atom.clone() })
    });
    let beside: Vec<Atom> = beside.collect();
    let compared = &integers[..if integers.len() <= MAX_COMPARED { integers.len() } else { 0 }];
    let pairs = (compared.iter().enumerate())
        .flat_map(|(at, a)| compared[..at].iter().map(|b| a.0.minus(&b.0)));
    let starts = integers.iter().map(|(own, initial)| own.clone().shifted(-initial.unwrap_or(0)));
    let atoms =
        tested.into_iter().chain(pairs.flat_map(signs)).chain(beside).chain(starts.flat_map(signs));
    predicates.extend(expressions(&mut model.exprs, atoms));
    predicates
}
