//! Evaluates expressions where the finite part of a state is known and the rest is not.
//!
//! Whenever the answer depends on the rest, the evaluation decides, and notes what it has assumed.
//! It is then run again for every other way to decide, and each run is a *case*.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::search::Halt;
use crate::arithmetic::linear::{Atom, Linear, Terms};
use crate::arithmetic::number::Number;
use crate::lang::eval::Evaluator;
use crate::lang::expr::{Expr, Node};
use crate::lang::model::Model;
use crate::lang::tail::Values;

const NOT_FINITE: Halt = Halt::Unfit("a counter is divided, or decides a finite value");
const TOO_MANY: Halt =
    Halt::Unfit("an action or a property has more than 4,194,304 cases in one state");
const MAX_CASES: u64 = 1 << 22;
const TOO_LARGE: Halt = Halt::Unfit("a number passes 2^63");

/// What a case assumes of a sum of endless slots.
#[derive(Clone, Debug)]
pub struct Limit {
    pub terms: Terms,
    /// `i64::MIN` if there is none.
    pub low: i64,
    /// `i64::MAX` if there is none.
    pub high: i64,
}

/// Why a case ends early.
pub enum Exit {
    /// It has assumed something that is false.
    Dead,
    Halt(Halt),
}

impl From<Halt> for Exit {
    fn from(halt: Halt) -> Exit {
        Exit::Halt(halt)
    }
}

pub fn small(number: &Number) -> Result<i64, Halt> {
    number.small().ok_or(TOO_LARGE)
}

pub struct Cases<'a> {
    pub model: &'a Model,
    stop: Arc<AtomicBool>,
    eval: Evaluator<'a>,
    /// For each expression, whether it reads an endless slot, a window or a choice.
    is_open: Vec<bool>,
    memo: Vec<(u64, Linear)>,
    case: u64,
    /// For each decision so far, the alternative that is taken and their number.
    decisions: Vec<(i64, i64)>,
    depth: usize,
    /// The finite part.
    pub state: Values,
    pub limits: Vec<Limit>,
    /// The values that the case assumes for slots of windows.
    pub seen: Vec<(usize, i64)>,
}

impl<'a> Cases<'a> {
    pub fn new(model: &'a Model, stop: Arc<AtomicBool>) -> Self {
        let exprs = &model.exprs;
        let mut is_open: Vec<bool> = Vec::with_capacity(exprs.len());
        for index in 0..exprs.len() {
            is_open.push(match exprs[exprs.at(index)] {
                Node::Slot(slot) => model.slots[slot].domain.is_endless() || model.is_window(slot),
                Node::Choice { .. } => true,
                ref node => node.children().any(|child| is_open[child.index()]),
            });
        }
        Cases {
            model,
            stop,
            eval: Evaluator::new(exprs),
            is_open,
            memo: vec![(0, Linear::ZERO); exprs.len()],
            case: 0,
            decisions: Vec::new(),
            depth: 0,
            state: Vec::new(),
            limits: Vec::new(),
            seen: Vec::new(),
        }
    }

    pub fn enter(&mut self, state: impl IntoIterator<Item = i64>) {
        self.state.clear();
        self.state.extend(state);
        self.eval.forget();
    }

    /// The value of an expression that reads only the finite part.
    #[inline]
    pub fn known(&mut self, expr: Expr) -> Option<i64> {
        (!self.is_open[expr.index()]).then(|| self.eval.visit(expr, &self.state[..]))
    }

    /// Whether the finite part alone shows that one of the conjuncts is false.
    #[inline]
    fn rules_out(&mut self, condition: Expr) -> bool {
        match &self.model.exprs[condition] {
            Node::And(items) => items.iter().any(|&item| self.known(item) == Some(0)),
            _ => self.known(condition) == Some(0),
        }
    }

    /// Runs `body` for cases that together are all those in which `condition` holds. They may overlap.
    pub fn each(
        &mut self,
        condition: Expr,
        mut body: impl FnMut(&mut Self) -> Result<(), Exit>,
    ) -> Result<(), Halt> {
        self.each_until(condition, |case| body(case).map(|()| false))
    }

    /// What `item` gives for each case of `condition`.
    pub fn list<T>(
        &mut self,
        condition: Expr,
        mut item: impl FnMut(&mut Self) -> Result<T, Exit>,
    ) -> Result<Vec<T>, Halt> {
        let mut items = Vec::new();
        self.each(condition, |case| item(case).map(|it| items.push(it))).map(|()| items)
    }

    /// As `each`, but it ends once `body` gives true.
    pub fn each_until(
        &mut self,
        condition: Expr,
        mut body: impl FnMut(&mut Self) -> Result<bool, Exit>,
    ) -> Result<(), Halt> {
        if self.rules_out(condition) {
            return Ok(());
        }
        self.decisions.clear();
        for _ in 0..MAX_CASES {
            (self.case, self.depth) = (self.case + 1, 0);
            self.limits.clear();
            self.seen.clear();
            match self.require(condition, true).and_then(|()| body(self)) {
                Err(Exit::Halt(halt)) => return Err(halt),
                Ok(true) => return Ok(()),
                _ if self.stop.load(Relaxed) => return Err(Halt::Stopped),
                _ => {}
            }
            while self.decisions.pop_if(|(taken, of)| *taken + 1 == *of).is_some() {}
            let Some((taken, _)) = self.decisions.last_mut() else { return Ok(()) };
            *taken += 1;
        }
        Err(TOO_MANY)
    }

    fn decide(&mut self, alternatives: i64) -> i64 {
        if self.depth == self.decisions.len() {
            self.decisions.push((0, alternatives));
        }
        self.depth += 1;
        self.decisions[self.depth - 1].0
    }

    /// Assumes that `expr` has this value. It assumes nothing of the other operands of a
    /// disjunction, so that a condition which only asks for more stays that way.
    pub fn require(&mut self, expr: Expr, value: bool) -> Result<(), Exit> {
        let holds = match self.model.exprs[expr] {
            _ if let Some(known) = self.known(expr) => (known != 0) == value,
            Node::Not(inner) => return self.require(inner, !value),
            ref junction @ (Node::And(ref items) | Node::Or(ref items)) => {
                let needs_all = matches!(junction, Node::And(_)) == value;
                let settling = Some(i64::from(value != needs_all));
                if items.iter().any(|&item| self.known(item) == settling) {
                    return if needs_all { Err(Exit::Dead) } else { Ok(()) };
                }
                let open: Vec<Expr> =
                    items.iter().copied().filter(|it| self.is_open[it.index()]).collect();
                if needs_all {
                    return open.into_iter().try_for_each(|item| self.require(item, value));
                }
                let which = if open.len() == 1 { 0 } else { self.decide(open.len() as i64) };
                return self.require(open[which as usize], value);
            }
            Node::Ite(..) | Node::Select(..) => {
                let branch = self.branch(expr)?;
                return self.require(branch, value);
            }
            Node::Lt(a, b) => {
                let excess = self.value(b)?.minus(&self.value(a)?).shifted(-1);
                self.is_natural(excess, Some(value))? == value
            }
            _ => self.holds(expr)? == value,
        };
        if holds { Ok(()) } else { Err(Exit::Dead) }
    }

    /// Whether `linear >= 0`. If the case leaves that open, it is `wanted`, or else decided.
    fn is_natural(&mut self, linear: Linear, wanted: Option<bool>) -> Result<bool, Exit> {
        let (Atom { terms, least }, positive) = match linear.into_atom() {
            Ok(atom) => atom,
            Err(value) => return Ok(value),
        };
        let least = small(&least)?;
        let at = self.limits.iter().position(|limit| limit.terms == terms).unwrap_or_else(|| {
            // No endless slot that comes here is ever negative.
            let low = if terms.iter().all(|term| term.1.is_positive()) { 0 } else { i64::MIN };
            self.limits.push(Limit { terms, low, high: i64::MAX });
            self.limits.len() - 1
        });
        let Limit { low, high, .. } = self.limits[at];
        if low >= least || high < least {
            return Ok((low >= least) == positive);
        }
        let value = wanted.unwrap_or_else(|| self.decide(2) == 0);
        match value == positive {
            true => self.limits[at].low = least,
            false => self.limits[at].high = least - 1,
        }
        Ok(value)
    }

    pub fn holds(&mut self, expr: Expr) -> Result<bool, Exit> {
        Ok(self.number(expr)? != 0)
    }

    pub fn number(&mut self, expr: Expr) -> Result<i64, Exit> {
        match self.known(expr) {
            Some(known) => Ok(known),
            None => match self.value(expr)? {
                Linear { terms, constant } if terms.is_empty() => Ok(small(&constant)?),
                _ => Err(NOT_FINITE.into()),
            },
        }
    }

    /// The operand that an `Ite` or a `Select` takes.
    fn branch(&mut self, expr: Expr) -> Result<Expr, Exit> {
        Ok(match self.model.exprs[expr] {
            Node::Ite(condition, yes, no) => {
                if self.holds(condition)? {
                    yes
                } else {
                    no
                }
            }
            Node::Select(index, ref items) => {
                let item = usize::try_from(self.number(index)?).ok().and_then(|at| items.get(at));
                *item.unwrap_or(&items[0])
            }
            _ => expr,
        })
    }

    /// The value as a sum of endless slots.
    pub fn value(&mut self, expr: Expr) -> Result<Linear, Exit> {
        if let Some(known) = self.known(expr) {
            return Ok(Linear::constant(known));
        } else if self.memo[expr.index()].0 != self.case {
            self.memo[expr.index()] = (self.case, self.compute(expr)?);
        }
        Ok(self.memo[expr.index()].1.clone())
    }

    fn compute(&mut self, expr: Expr) -> Result<Linear, Exit> {
        let number: i64 = match self.model.exprs[expr] {
            Node::Slot(slot) if self.model.slots[slot].domain.is_endless() => {
                return Ok(Linear::variable(slot));
            }
            Node::Slot(slot) => {
                let domain = self.model.slots[slot].domain;
                let value = domain.low + self.decide(domain.values() as i64);
                self.seen.push((slot, value));
                value
            }
            Node::Choice { values, .. } => self.decide(values),
            Node::Not(inner) => (!self.holds(inner)?).into(),
            ref junction @ (Node::And(ref items) | Node::Or(ref items)) => {
                let settling = matches!(junction, Node::Or(_));
                let mut is_settled =
                    items.iter().any(|&it| self.known(it) == Some(settling.into()));
                for &item in items {
                    is_settled = is_settled || self.holds(item)? == settling;
                }
                (is_settled == settling).into()
            }
            Node::Ite(..) | Node::Select(..) => {
                let branch = self.branch(expr)?;
                return self.value(branch);
            }
            Node::Sum(ref terms, offset) => {
                let add = |sum: Linear, &term| Ok(sum.plus(&Number::ONE, &self.value(term)?));
                return terms.iter().try_fold(Linear::constant(offset), add);
            }
            Node::Mul(a, b) => match (self.value(a)?, self.value(b)?) {
                (factor, other) | (other, factor) if factor.terms.is_empty() => {
                    return Ok(other.times(&factor.constant));
                }
                _ => return Err(NOT_FINITE.into()),
            },
            Node::Div(a, b) => self.number(a)?.checked_div(self.number(b)?).unwrap_or(0),
            Node::Rem(a, b) => self.number(a)?.checked_rem(self.number(b)?).unwrap_or(0),
            Node::Eq(a, b) => {
                let excess = self.value(a)?.minus(&self.value(b)?);
                let is_at_most = self.is_natural(Linear::ZERO.minus(&excess), None)?;
                (is_at_most && self.is_natural(excess, None)?).into()
            }
            Node::Lt(a, b) => {
                let excess = self.value(b)?.minus(&self.value(a)?).shifted(-1);
                self.is_natural(excess, None)?.into()
            }
            Node::Const(_) | Node::Temporal(..) => unreachable!("neither is open in a state"),
        };
        Ok(Linear::constant(number))
    }
}
