//! The model as a circuit. An expression's wires hold its distance from its lower bound.

use rustc_hash::FxHashMap;

use super::circuit::{Circuit, Wire};
use super::words::{Word, constant, width};
use crate::lang::expr::{Expr, Node};
use crate::lang::model::{FairSet, Model};
use crate::lang::tail::Values;

/// Sums of booleans are compared with constants up to this in unary.
const UNARY: i64 = 8;

#[derive(Clone)]
pub struct Step {
    pub guard: Wire,
    /// A bit of the state, and its new value.
    pub updates: Vec<(Wire, Wire)>,
    /// The inputs that stand for its choices.
    pub choices: Vec<Wire>,
}

#[derive(Clone)]
pub struct Encoding<'a> {
    pub model: &'a Model,
    pub circuit: Circuit,
    /// The inputs that hold each slot.
    pub slots: Vec<Word>,
    /// Every slot holds a value of its domain. Steps preserve this.
    pub valid: Wire,
    pub initial: Wire,
    /// One for each action.
    pub steps: Vec<Step>,
    words: FxHashMap<Expr, Word>,
}

impl<'a> Encoding<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut circuit = Circuit::new();
        let slots = model
            .slots
            .iter()
            .map(|slot| (0..slot.domain.bits()).map(|_| circuit.input()).collect())
            .collect();
        let mut this = Encoding {
            model,
            circuit,
            slots,
            valid: Wire::TRUE,
            initial: Wire::TRUE,
            steps: Vec::new(),
            words: FxHashMap::default(),
        };
        let (mut valid, mut initial) = (Vec::new(), Vec::new());
        for (slot, word) in model.slots.iter().zip(&this.slots) {
            let fits =
                this.circuit.less(word, &constant(slot.domain.values() as i64, word.len() + 1));
            valid.push(fits);
            initial.push(slot.initial.map_or(fits, |value| {
                this.circuit.equal(word, &constant(value - slot.domain.low, word.len()))
            }));
        }
        initial.push(this.test(model.initially));
        (this.valid, this.initial) = (this.circuit.all(&valid), this.circuit.all(&initial));
        for action in &model.actions {
            let mut step =
                Step { guard: this.test(action.guard), updates: Vec::new(), choices: Vec::new() };
            for &(slot, value) in &action.updates {
                let new = this.above(value, model.slots[slot].domain.low, this.slots[slot].len());
                step.updates.extend(
                    this.slots[slot].iter().copied().zip(new).filter(|(old, new)| old != new),
                );
            }
            for expr in model.exprs.cone(action.roots()) {
                let Node::Choice { values, .. } = model.exprs[expr] else {
                    continue;
                };
                let word = this.word(expr);
                let fits = this.circuit.less(&word, &constant(values, word.len() + 1));
                step.guard = this.circuit.and(step.guard, fits);
                step.choices.extend(word);
            }
            this.steps.push(step);
        }
        this
    }

    pub fn decode(&self, is_true: impl Fn(Wire) -> bool) -> Values {
        let number = |word: &Word| {
            word.iter().rev().fold(0, |value, &wire| 2 * value + i64::from(is_true(wire)))
        };
        self.slots
            .iter()
            .zip(&self.model.slots)
            .map(|(word, slot)| number(word) + slot.domain.low)
            .collect()
    }

    /// For each bit of the state, the wire that is true in `state`.
    pub fn literals(&self, state: &[i64]) -> Vec<Wire> {
        let slots = self.slots.iter().zip(&self.model.slots).zip(state);
        slots
            .flat_map(|((word, slot), value)| {
                word.iter()
                    .enumerate()
                    .map(move |(bit, wire)| wire.is((value - slot.domain.low) >> bit & 1 == 1))
            })
            .collect()
    }

    pub fn test(&mut self, predicate: Expr) -> Wire {
        self.above(predicate, 0, 1)[0]
    }

    /// Whether each fair set is enabled.
    pub fn enabled(&mut self) -> Vec<Wire> {
        let model = self.model;
        let enabled = |set: &FairSet| {
            let actions: Vec<Expr> =
                set.actions.iter().map(|&action| model.actions[action].enabled).collect();
            let wires = self.tests(&actions);
            self.circuit.any(&wires)
        };
        model.sets.iter().map(enabled).collect()
    }

    /// The low bits of `expr - base`.
    fn above(&mut self, expr: Expr, base: i64, width: usize) -> Word {
        let word = self.word(expr);
        self.circuit.add(&word, &constant(self.model.exprs.bounds(expr).0 - base, width), width)
    }

    pub fn word(&mut self, expr: Expr) -> Word {
        if let Some(word) = self.words.get(&expr) {
            return word.clone();
        }
        let word = self.build(expr);
        self.words.insert(expr, word.clone());
        word
    }

    fn tests(&mut self, items: &[Expr]) -> Word {
        items.iter().map(|&item| self.test(item)).collect()
    }

    fn build(&mut self, expr: Expr) -> Word {
        let exprs = &self.model.exprs;
        let (low, high) = exprs.bounds(expr);
        let bits = width(high.abs_diff(low));
        match exprs[expr] {
            Node::Const(_) => Vec::new(),
            Node::Slot(slot) => self.slots[slot].clone(),
            Node::Choice { .. } => (0..bits).map(|_| self.circuit.input()).collect(),
            Node::Not(a) => vec![!self.test(a)],
            ref junction @ (Node::And(ref items) | Node::Or(ref items)) => {
                let items = self.tests(items);
                vec![if let Node::And(_) = junction {
                    self.circuit.all(&items)
                } else {
                    self.circuit.any(&items)
                }]
            }
            Node::Ite(c, a, b) => {
                let (c, a, b) = (self.test(c), self.above(a, low, bits), self.above(b, low, bits));
                self.circuit.choose(c, &a, &b)
            }
            Node::Select(index, ref items) => {
                let ((first, last), index) = (exprs.bounds(index), self.word(index));
                let mut word = self.above(items[0], low, bits);
                for position in first.max(1)..=last.min(items.len() as i64 - 1) {
                    let (here, item) = (
                        self.circuit.equal(&index, &constant(position - first, index.len())),
                        self.above(items[position as usize], low, bits),
                    );
                    word = self.circuit.choose(here, &item, &word);
                }
                word
            }
            Node::Sum(ref terms, _) => {
                let terms: Vec<Word> = terms.iter().map(|&term| self.word(term)).collect();
                self.circuit.total(&terms, bits)
            }
            Node::Mul(a, b) => {
                let (a, b) = (self.above(a, 0, bits), self.above(b, 0, bits));
                let product = self.circuit.multiply(&a, &b, bits);
                self.circuit.add(&product, &constant(-low, bits), bits)
            }
            ref op @ (Node::Div(a, b) | Node::Rem(a, b)) => {
                let ((a_negative, a), (b_negative, b)) = (self.signed(a), self.signed(b));
                let (quotient, rest) = self.circuit.divide(&a, &b);
                let (negative, size) = if let Node::Div(..) = op {
                    (self.circuit.xor(a_negative, b_negative), quotient)
                } else {
                    (a_negative, rest)
                };
                let (defined, result) =
                    (self.circuit.any(&b), self.circuit.negate_if(negative, &size, bits));
                let result = self.circuit.choose(defined, &result, &[]);
                self.circuit.add(&result, &constant(-low, bits), bits)
            }
            Node::Eq(a, b) => vec![self.compare(a, b, true)],
            Node::Lt(a, b) => vec![self.compare(a, b, false)],
            // A formula within a CTL* formula. The engine labels the states with it first.
            Node::Temporal(..) => vec![self.circuit.input()],
        }
    }

    /// Whether `expr` is negative, and its magnitude.
    fn signed(&mut self, expr: Expr) -> (Wire, Word) {
        let (low, high) = self.model.exprs.bounds(expr);
        let bits = width(low.unsigned_abs().max(high.unsigned_abs()));
        let mut word = self.above(expr, 0, bits + 1);
        let negative = word.pop().filter(|_| low < 0).unwrap_or(Wire::FALSE);
        (negative, self.circuit.negate_if(negative, &word, bits))
    }

    /// Whether `sum` is at least `count`, if it counts booleans and `count` is a small constant.
    fn counts(&mut self, sum: Expr, count: Expr, extra: i64) -> Option<Wire> {
        let exprs = &self.model.exprs;
        let (Node::Sum(terms, 0), count @ 0..=UNARY) = (&exprs[sum], exprs.constant(count)?) else {
            return None;
        };
        let wires = terms.iter().all(|&term| exprs.is_boolean(term)).then(|| self.tests(terms))?;
        Some(self.circuit.at_least(&wires, (count + extra) as usize))
    }

    fn compare(&mut self, a: Expr, b: Expr, equal: bool) -> Wire {
        match (equal, self.counts(a, b, 0), self.counts(a, b, 1), self.counts(b, a, 1)) {
            (true, Some(enough), Some(too_many), _) => return self.circuit.and(enough, !too_many),
            (false, Some(enough), ..) => return !enough,
            (false, .., Some(more)) => return more,
            _ => {}
        }
        let (x, y) = (self.model.exprs.bounds(a), self.model.exprs.bounds(b));
        let base = x.0.min(y.0);
        let bits = width(x.1.max(y.1).abs_diff(base));
        let (a, b) = (self.above(a, base, bits), self.above(b, base, bits));
        if equal { self.circuit.equal(&a, &b) } else { self.circuit.less(&a, &b) }
    }
}
