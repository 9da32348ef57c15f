//! States and expressions of a design, inside the arithmetic solver.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::arithmetic::Effort;
use crate::arithmetic::linear::Linear;
use crate::arithmetic::number::Number;
use crate::arithmetic::solver::{Lit, Solver};
use crate::lang::expr::{ENDLESS, Expr, Exprs, Node};
use crate::lang::model::{Action, Model};
use crate::lang::shape::{Domain, Notation};

/// A number with more values than this is left to arithmetic.
const MAX_CASES: usize = 32;

/// The effort of encoding one node, in the unit of the solver.
const TERM_WORK: usize = 30;

/// Whether each value of the domain gets a literal.
pub fn is_listed(domain: Domain) -> bool {
    domain.values() <= MAX_CASES as u64 || domain.notation != Notation::Int
}

/// Values, each with the literal that says that it is the one.
type Cases = Rc<[(i64, Lit)]>;

#[derive(Clone, PartialEq)]
pub enum Term {
    Cases(Cases),
    Sum(Rc<Linear>),
}

/// One state, and the choices of the step out of it.
pub struct Frame {
    pub slots: Vec<Term>,
    memo: FxHashMap<Expr, Term>,
}

impl Frame {
    fn new(slots: Vec<Term>) -> Frame {
        Frame { slots, memo: FxHashMap::default() }
    }
}

pub struct Encoder {
    pub solver: Solver,
    numbers: FxHashMap<Cases, Linear>,
    quotients: FxHashMap<(Linear, i64), Linear>,
}

impl Encoder {
    pub fn new(effort: &Effort) -> Encoder {
        Encoder {
            solver: Solver::new(effort),
            numbers: Default::default(),
            quotients: Default::default(),
        }
    }

    fn constant(&self, value: i64) -> Term {
        Term::Cases([(value, self.solver.truth)].into())
    }

    /// Literals of which exactly one is true.
    pub fn one_of(&mut self, count: usize) -> Vec<Lit> {
        // A ladder: each rung says that the true one is at this position or before it.
        let mut none_yet = self.solver.truth;
        let each = (1..=count).map(|position| {
            let stops = if position == count { self.solver.truth } else { self.solver.fresh() };
            self.solver.add([none_yet, stops]);
            self.solver.and([std::mem::replace(&mut none_yet, !stops), stops])
        });
        each.collect()
    }

    fn integer(&mut self, low: i64, high: i64) -> Linear {
        let integer = self.solver.integer();
        let sides =
            [(low, integer.clone().shifted(-low)), (high, Linear::constant(high).minus(&integer))];
        for (_, room) in sides.into_iter().filter(|side| side.0.abs() != ENDLESS) {
            let holds = self.solver.is_natural(room);
            self.solver.add([holds]);
        }
        integer
    }

    fn any(&mut self, domain: Domain) -> Term {
        match is_listed(domain) {
            true => {
                Term::Cases((domain.low..).zip(self.one_of(domain.values() as usize)).collect())
            }
            false => Term::Sum(self.integer(domain.low, domain.high).into()),
        }
    }

    pub fn any_state(&mut self, model: &Model) -> Frame {
        Frame::new(model.slots.iter().map(|slot| self.any(slot.domain)).collect())
    }

    /// A state whose slots are as they start. The design's `initially` is left to the caller.
    pub fn first_state(&mut self, model: &Model) -> Frame {
        let slots = model.slots.iter().map(|slot| match slot.initial {
            Some(value) if is_listed(slot.domain) => self.constant(value),
            Some(value) => Term::Sum(Linear::constant(value).into()),
            None => self.any(slot.domain),
        });
        Frame::new(slots.collect())
    }

    /// The state after an action, if its guard holds.
    pub fn after(&mut self, exprs: &Exprs, frame: &mut Frame, action: &Action) -> Frame {
        let mut slots = frame.slots.clone();
        action
            .updates
            .iter()
            .for_each(|&(slot, value)| slots[slot] = self.term(exprs, frame, value));
        Frame::new(slots)
    }

    /// Asserts that some action is taken. Gives the literal of each, and the state after it.
    pub fn step(&mut self, model: &Model, frame: &mut Frame) -> (Vec<Lit>, Frame) {
        let (taken, mut writes) =
            (self.one_of(model.actions.len()), vec![Vec::new(); frame.slots.len()]);
        self.solver.add(taken.iter().copied());
        let mut possible = 0;
        for (action, &is_taken) in model.actions.iter().zip(&taken) {
            let guard = self.lit(&model.exprs, frame, action.guard);
            self.solver.add([!is_taken, guard]);
            if guard != !self.solver.truth {
                possible += 1;
                for &(slot, value) in &action.updates {
                    writes[slot].push((is_taken, self.term(&model.exprs, frame, value)));
                }
            }
        }
        let slots =
            writes.into_iter().enumerate().map(|(slot, mut cases): (_, Vec<(Lit, Term)>)| {
                let (old, Domain { low, high, .. }) =
                    (&frame.slots[slot], model.slots[slot].domain);
                if cases.len() < possible.max(1) {
                    cases.push((!self.solver.or(cases.iter().map(|case| case.0)), old.clone()));
                }
                // A guard rules out the values beyond the type, which would pile up from step to step.
                match self.pick(cases) {
                    Term::Cases(all) => {
                        self.merged(all.iter().copied().filter(|it| (low..=high).contains(&it.0)))
                    }
                    sum => sum,
                }
            });
        (taken, Frame::new(slots.collect()))
    }

    pub fn value(&self, term: &Term) -> Number {
        match term {
            Term::Cases(cases) => {
                cases.iter().find(|it| self.solver.holds(it.1)).map_or(0, |it| it.0).into()
            }
            Term::Sum(sum) => self.solver.value(sum),
        }
    }

    /// The slots in the last solution. One that does not fit is `i64::MAX`.
    pub fn values(&self, frame: &Frame) -> Vec<i64> {
        frame.slots.iter().map(|slot| self.value(slot).small().unwrap_or(i64::MAX)).collect()
    }

    fn merged(&mut self, cases: impl IntoIterator<Item = (i64, Lit)>) -> Term {
        let mut reasons: BTreeMap<i64, Vec<Lit>> = BTreeMap::new();
        cases.into_iter().for_each(|(value, lit)| reasons.entry(value).or_default().push(lit));
        let (falsity, only) = (!self.solver.truth, reasons.keys().next().copied().unwrap_or(0));
        let cases = reasons.into_iter().map(|(value, reasons)| (value, self.solver.or(reasons)));
        match cases.filter(|case| case.1 != falsity).collect::<Vec<_>>()[..] {
            [] => self.constant(only),
            [(value, _)] => self.constant(value),
            ref several => Term::Cases(several.into()),
        }
    }

    fn sum(&mut self, term: &Term) -> Linear {
        match term {
            Term::Sum(sum) => Linear::clone(sum),
            Term::Cases(cases) if cases.len() == 1 => Linear::constant(cases[0].0),
            Term::Cases(cases) if let Some(known) = self.numbers.get(cases) => known.clone(),
            Term::Cases(cases) => {
                let number = self.integer(cases[0].0, cases[cases.len() - 1].0);
                cases
                    .iter()
                    .for_each(|&(value, lit)| self.equate(lit, number.clone().shifted(-value)));
                self.numbers.insert(cases.clone(), number.clone());
                number
            }
        }
    }

    /// Asserts that `difference` is zero if `condition` holds.
    fn equate(&mut self, condition: Lit, difference: Linear) {
        self.solver
            .is_zero(difference)
            .into_iter()
            .for_each(|side| self.solver.add([!condition, side]));
    }

    /// The term whose literal is true. Exactly one of them is.
    fn pick(&mut self, mut cases: Vec<(Lit, Term)>) -> Term {
        let first = cases[0].1.clone();
        cases.retain(|case| case.0 != !self.solver.truth);
        if cases.iter().all(|case| case.1 == cases[0].1) {
            return cases.pop().map_or(first, |case| case.1);
        }
        let lists: Option<Vec<(Lit, &Cases)>> = cases
            .iter()
            .map(|(lit, term)| if let Term::Cases(own) = term { Some((*lit, own)) } else { None })
            .collect();
        if let Some(lists) = lists {
            let all = lists
                .iter()
                .flat_map(|&(lit, own)| own.iter().map(move |&(value, own)| (value, [lit, own])));
            let all: Vec<(i64, Lit)> =
                all.map(|(value, both)| (value, self.solver.and(both))).collect();
            return self.merged(all);
        }
        let sums: Vec<(Lit, Linear)> =
            cases.iter().map(|(lit, term)| (*lit, self.sum(term))).collect();
        // Terms that differ by constants keep what they share, which arithmetic can then cancel.
        let offset = |(lit, sum): &(Lit, Linear)| {
            let Linear { terms, constant } = sum.minus(&sums[0].1);
            Some((
                constant
                    .small()
                    .filter(|it| terms.is_empty() && it.unsigned_abs() < ENDLESS as u64)?,
                *lit,
            ))
        };
        if let Some(offsets) = sums.iter().map(offset).collect::<Option<Vec<_>>>() {
            let offset = self.merged(offsets);
            return Term::Sum(sums[0].1.plus(&Number::ONE, &self.sum(&offset)).into());
        }
        let picked = self.solver.integer();
        sums.into_iter().for_each(|(lit, sum)| self.equate(lit, picked.minus(&sum)));
        Term::Sum(picked.into())
    }

    fn equals(&mut self, term: &Term, value: i64) -> Lit {
        match term {
            Term::Cases(cases) => {
                cases.iter().find(|it| it.0 == value).map_or(!self.solver.truth, |it| it.1)
            }
            Term::Sum(sum) => {
                let sides = self.solver.is_zero(Linear::clone(sum).shifted(-value));
                self.solver.and(sides)
            }
        }
    }

    /// An operation on each pair of values, unless there are too many of those.
    fn pairs(&mut self, a: &Term, b: &Term, op: impl Fn(i64, i64) -> Option<i64>) -> Option<Term> {
        let (Term::Cases(a), Term::Cases(b)) = (a, b) else { return None };
        if a.len().min(b.len()) > 1 && a.len() * b.len() > MAX_CASES * MAX_CASES {
            return None;
        }
        let all = a.iter().flat_map(|a| b.iter().map(move |b| (a, b)));
        let all = all.map(|(a, b)| {
            Some((
                op(a.0, b.0).filter(|it| it.unsigned_abs() < ENDLESS as u64)?,
                self.solver.and([a.1, b.1]),
            ))
        });
        all.collect::<Option<Vec<_>>>().map(|all| self.merged(all))
    }

    /// `dividend / divisor`, rounded towards zero. The divisor is not zero.
    fn quotient(&mut self, dividend: &Linear, divisor: i64) -> Linear {
        if let Some(known) = self.quotients.get(&(dividend.clone(), divisor)) {
            return known.clone();
        }
        let quotient = self.solver.integer();
        let rest = dividend.plus(&(-divisor).into(), &quotient);
        for (side, own) in
            [1, -1].map(|sign| (dividend.times(&sign.into()), rest.times(&sign.into())))
        {
            let room = self.solver.is_natural(Linear::constant(divisor.abs() - 1).minus(&own));
            let [side, own] = [side, own].map(|it| self.solver.is_natural(it));
            self.solver.add([room]);
            self.solver.add([!side, own]);
        }
        self.quotients.insert((dividend.clone(), divisor), quotient.clone());
        quotient
    }

    /// A product, a quotient or a remainder, case by case for the operand with few values.
    fn scaled(&mut self, exprs: &Exprs, frame: &mut Frame, node: &Node, [a, b]: [Expr; 2]) -> Term {
        let [a, b] = if matches!(node, Node::Mul(..)) && exprs.spread(a) < exprs.spread(b) {
            [b, a]
        } else {
            [a, b]
        };
        let (left, right) = (self.term(exprs, frame, a), self.term(exprs, frame, b));
        let op = |a: i64, b: i64| match node {
            Node::Mul(..) => a.checked_mul(b),
            Node::Div(..) => Some(a.checked_div(b).unwrap_or(0)),
            _ => Some(a.checked_rem(b).unwrap_or(0)),
        };
        self.pairs(&left, &right, op).unwrap_or_else(|| {
            let (left, (low, high)) = (self.sum(&left), exprs.bounds(b));
            let cases = (low..=high).map(|value| {
                let result = match node {
                    Node::Mul(..) => left.times(&value.into()),
                    _ if value == 0 => Linear::ZERO,
                    Node::Div(..) => self.quotient(&left, value),
                    _ => left.plus(&(-value).into(), &self.quotient(&left, value)),
                };
                (self.equals(&right, value), Term::Sum(result.into()))
            });
            let cases = cases.collect();
            self.pick(cases)
        })
    }

    pub fn lit(&mut self, exprs: &Exprs, frame: &mut Frame, expr: Expr) -> Lit {
        let term = self.term(exprs, frame, expr);
        self.equals(&term, 1)
    }

    pub fn term(&mut self, exprs: &Exprs, frame: &mut Frame, expr: Expr) -> Term {
        if let Some(known) = frame.memo.get(&expr) {
            return known.clone();
        }
        self.solver.effort().spend(TERM_WORK);
        let term = self.encode(exprs, frame, &exprs[expr]);
        frame.memo.insert(expr, term.clone());
        term
    }

    fn encode(&mut self, exprs: &Exprs, frame: &mut Frame, node: &Node) -> Term {
        let holds = match *node {
            Node::Const(value) => return self.constant(value),
            Node::Slot(slot) => return frame.slots[slot].clone(),
            Node::Choice { values, .. } => {
                return self.any(Domain { high: values - 1, ..Domain::NAT });
            }
            Node::Not(inner) => !self.lit(exprs, frame, inner),
            Node::And(ref items) | Node::Or(ref items) => {
                let lits: Vec<Lit> =
                    items.iter().map(|&item| self.lit(exprs, frame, item)).collect();
                if matches!(node, Node::And(_)) {
                    self.solver.and(lits)
                } else {
                    self.solver.or(lits)
                }
            }
            Node::Ite(condition, yes, no) => {
                let condition = self.lit(exprs, frame, condition);
                let cases = [(condition, yes), (!condition, no)]
                    .map(|(lit, it)| (lit, self.term(exprs, frame, it)));
                return self.pick(cases.into());
            }
            Node::Select(index, ref items) => {
                let index = self.term(exprs, frame, index);
                let others = (1..)
                    .zip(&items[1..])
                    .map(|(at, &it)| (self.equals(&index, at), self.term(exprs, frame, it)));
                let mut cases: Vec<(Lit, Term)> = others.collect();
                cases.push((
                    !self.solver.or(cases.iter().map(|it| it.0)),
                    self.term(exprs, frame, items[0]),
                ));
                return self.pick(cases);
            }
            Node::Sum(ref terms, offset) => {
                return terms.iter().fold(self.constant(offset), |total, &term| {
                    let term = self.term(exprs, frame, term);
                    (self.pairs(&total, &term, i64::checked_add)).unwrap_or_else(|| {
                        Term::Sum(self.sum(&total).plus(&Number::ONE, &self.sum(&term)).into())
                    })
                });
            }
            Node::Mul(a, b) | Node::Div(a, b) | Node::Rem(a, b) => {
                return self.scaled(exprs, frame, node, [a, b]);
            }
            Node::Eq(a, b) | Node::Lt(a, b) => {
                let ([a, b], is_less) =
                    ([a, b].map(|it| self.term(exprs, frame, it)), matches!(node, Node::Lt(..)));
                match self
                    .pairs(&a, &b, |a, b| Some(i64::from(if is_less { a < b } else { a == b })))
                {
                    Some(listed) => self.equals(&listed, 1),
                    None => {
                        let excess = self.sum(&b).minus(&self.sum(&a));
                        match is_less {
                            true => self.solver.is_natural(excess.shifted(-1)),
                            false => self.equals(&Term::Sum(excess.into()), 0),
                        }
                    }
                }
            }
            Node::Temporal(..) => unreachable!("a temporal formula has no value in a state"),
        };
        self.merged([(0, !holds), (1, holds)])
    }
}
