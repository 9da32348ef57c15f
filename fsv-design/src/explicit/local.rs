//! Each small slot seen alone: which values satisfy a predicate, and how actions can move it.

use crate::lang::eval::{Evaluator, Valuation};
use crate::lang::expr::{Expr, Exprs, Node};
use crate::lang::model::Model;
use crate::lang::shape::Domain;

/// A set of values of one slot: bit `i` stands for its lowest value plus `i`.
pub type ValueSet = u64;

pub fn members(set: ValueSet) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

struct Everywhere(i64);

impl Valuation for Everywhere {
    fn slot(&self, _: usize) -> i64 {
        self.0
    }
}

/// The values of a slot that satisfy `predicate`, if it reads that slot alone and the slot is small.
pub fn satisfying(model: &Model, exprs: &Exprs, predicate: Expr) -> Option<(usize, ValueSet)> {
    let [slot] = exprs.support([predicate])[..] else {
        return None;
    };
    let domain = model.slots[slot].domain;
    if domain.values() > 64 || exprs.choices_read(predicate) > 0 {
        return None;
    }
    let mut eval = Evaluator::new(exprs);
    let values =
        (domain.low..=domain.high).filter(|&value| eval.holds(predicate, &Everywhere(value)));
    Some((slot, values.fold(0, |set, value| set | 1 << (value - domain.low))))
}

/// An action that writes a slot.
pub struct Writer {
    pub action: usize,
    /// For each value of the slot, what it may become. Empty if the slot is not small.
    pub moves: Vec<ValueSet>,
}

impl Writer {
    /// Whether the action may take the slot from outside `set` into it.
    pub fn may_enter(&self, set: ValueSet) -> bool {
        self.moves.iter().enumerate().any(|(from, to)| set >> from & 1 == 0 && to & set != 0)
    }
}

/// The writers of each slot.
pub fn writers(model: &Model) -> Vec<Vec<Writer>> {
    let mut writers: Vec<Vec<Writer>> = model.slots.iter().map(|_| Vec::new()).collect();
    let mut eval = Evaluator::new(&model.exprs);
    for (index, action) in model.actions.iter().enumerate() {
        let conjuncts = model.exprs.conjuncts(action.guard);
        let limits: Vec<_> = conjuncts
            .into_iter()
            .filter_map(|conjunct| satisfying(model, &model.exprs, conjunct))
            .collect();
        for &(slot, value) in &action.updates {
            let domain = model.slots[slot].domain;
            let allowed =
                limits.iter().filter(|limit| limit.0 == slot).fold(!0, |set, limit| set & limit.1);
            let sources = if domain.values() <= 64 { 0..domain.values() as i64 } else { 0..0 };
            let results =
                if sources.is_empty() { Vec::new() } else { results(&model.exprs, value, slot) };
            let mut moves_from = |from: i64| {
                let bounds = results.iter().map(|&(result, alone)| match alone {
                    true => [eval.value(result, &Everywhere(domain.low + from)); 2].into(),
                    false => model.exprs.bounds(result),
                });
                bounds.fold(0, |set, bounds| set | between(domain, bounds))
            };
            let moves = sources
                .map(|from| if allowed >> from & 1 == 1 { moves_from(from) } else { 0 })
                .collect();
            writers[slot].push(Writer { action: index, moves });
        }
    }
    writers
}

/// The expressions that `value` selects among, and for each whether `slot` alone decides it.
fn results(exprs: &Exprs, value: Expr, slot: usize) -> Vec<(Expr, bool)> {
    let (mut pending, mut seen, mut results) =
        (vec![value], rustc_hash::FxHashSet::default(), Vec::new());
    while let Some(expr) = pending.pop() {
        let alone = exprs.choices_read(expr) == 0 && exprs.support([expr]) == [slot];
        match &exprs[expr] {
            node @ (Node::Ite(..) | Node::Select(..)) if !alone => {
                pending.extend(node.children().skip(1).filter(|&child| seen.insert(child)))
            }
            _ => results.push((expr, alone)),
        }
    }
    results
}

fn between(domain: Domain, (low, high): (i64, i64)) -> ValueSet {
    (low.max(domain.low)..=high.min(domain.high))
        .fold(0, |set, value| set | 1 << (value - domain.low))
}
