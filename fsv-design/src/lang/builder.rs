//! What `design!` expands to calls of. The macro has checked the types; this unrolls and folds.
//!
//! Statements are run symbolically: the builder keeps the value that each written slot has so far,
//! so a body of sequential statements comes out as one simultaneous assignment.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::actions::Declared;
use super::bits::MAX_SHIFT;
use super::expr::{Expr, Exprs};
use super::model::{Choice, Fault, Jump, Model, Site, Traffic};
use super::operators::{Op, apply};
use super::populations::Held;
use super::term::{Ragged, Term};

/// The most turns that all loops, quantifiers and families of a design may take together.
const MAX_TURNS: u64 = 20_000_000;

/// The action or property being built.
#[derive(Default)]
pub(super) struct Body {
    pub written: BTreeMap<usize, Expr>,
    /// The conditions of the enclosing branches.
    pub branches: Vec<Expr>,
    /// What must hold for nothing in the body to block.
    pub unblocked: Vec<Expr>,
    pub choices: Vec<Choice>,
    pub faults: Vec<Fault>,
    /// The faults of earlier turns of the enclosing loops that have no order.
    pub elsewhere: Vec<std::ops::Range<usize>>,
    /// Those of the faults that leave an option without its content.
    pub unwraps: Vec<usize>,
    pub antecedents: Vec<(Site, Expr)>,
    /// In a `next` block, reads see the old state.
    pub synchronous: bool,
    /// Whether this is the body of an action, which its guard may keep from ever running.
    pub guarded: bool,
    /// Whether this is the operand of `next` in a property of steps.
    pub is_after_step: bool,
    pub traffic: BTreeMap<usize, Traffic>,
    pub jump: Option<Jump>,
}

pub(super) struct Draft {
    pub model: Model,
    pub body: Body,
    pub error: Option<String>,
    pub turns: u64,
    pub declared: Declared,
    /// The value of each table that has been read before any write, by its first slot.
    pub tables: FxHashMap<usize, Term>,
    /// While a property of steps is built, the updates of the action at hand.
    pub updates: Vec<(usize, Expr)>,
    /// What some slots stand for while anonymous processes are gone through.
    pub pinned: FxHashMap<usize, Expr>,
    pub held: Vec<Held>,
    /// How far the variables of the innermost of those processes are from their own slots.
    pub offset: usize,
}

impl Draft {
    pub fn refuse(&mut self, site: Site, message: impl std::fmt::Display) {
        self.error.get_or_insert_with(|| format!("{message}, at {site}"));
    }

    /// The condition under which the current statement runs, and `also` holds.
    pub fn here(&mut self, also: Expr) -> Expr {
        let temporal: Vec<bool> =
            self.body.branches.iter().map(|&c| self.model.exprs.is_temporal(c)).collect();
        let state_conditions =
            self.body.branches.iter().zip(temporal).filter(|pair| !pair.1).map(|pair| *pair.0);
        let actors = self.held.iter().map(|held| held.exists);
        self.model.exprs.and(state_conditions.chain(actors).chain([also]))
    }

    /// The value of a slot before the body.
    pub fn before(&mut self, slot: usize) -> Expr {
        self.pinned.get(&slot).copied().unwrap_or_else(|| self.model.slot_expr(slot))
    }

    pub fn fault(
        &mut self,
        site: Site,
        condition: Expr,
        value: Option<Expr>,
        message: impl FnOnce() -> String,
    ) {
        let condition = self.here(condition);
        if condition != Expr::FALSE {
            self.body.faults.push(Fault {
                condition,
                message: message(),
                value,
                site,
                action: None,
            });
        }
    }

    pub fn constant(&mut self, site: Site, term: &Term) -> i64 {
        // A fault in a constant, such as a division by zero, does not wait for a state.
        if let Some(fault) = self
            .body
            .faults
            .iter()
            .find(|fault| fault.condition == Expr::TRUE && !self.body.guarded)
        {
            let (site, message) = (fault.site, fault.message.clone());
            let value = fault.value.and_then(|value| self.model.exprs.constant(value));
            self.refuse(site, value.map_or(message.clone(), |value| format!("{message} {value}")));
        }
        self.model.exprs.constant(term.expr()).unwrap_or_else(|| {
            self.refuse(site, "this must not depend on the state");
            0
        })
    }

    pub fn choose(&mut self, values: i64) -> Expr {
        let live = self.here(Expr::TRUE);
        self.body.choices.push(Choice { values, live });
        self.model.exprs.choice(self.body.choices.len() - 1, values)
    }

    /// Keeps the action from being taken unless `condition` holds, if it comes here. A fault on
    /// the way here is not hidden by that.
    pub fn wait_for(&mut self, condition: Expr) {
        self.wait_unless(condition, (0..self.body.faults.len()).collect());
    }

    /// As `wait_for`, but only these faults are sure to show.
    pub fn wait_unless(&mut self, condition: Expr, mut faults: Vec<usize>) {
        faults.retain(|at| !self.body.elsewhere.iter().any(|turns| turns.contains(at)));
        let faults = faults.into_iter().map(|at| self.body.faults[at].condition);
        let goes_on = self.model.exprs.or(faults.chain([condition]));
        let blocked = self.model.exprs.not(goes_on);
        let blocked = self.here(blocked);
        self.body.unblocked.push(self.model.exprs.not(blocked));
    }

    /// Counts turns of a loop, a quantifier or a family against the limit.
    pub fn spend(&mut self, site: Site, turns: u64) {
        self.turns = self.turns.saturating_add(turns);
        if self.turns > MAX_TURNS {
            let message = "loops, quantifiers and families take more than 20,000,000 turns in all";
            self.refuse(site, message);
        }
    }

    fn unless_ragged<T>(&mut self, site: Site, result: Result<T, Ragged>) -> Option<T> {
        result.inspect_err(|_| self.refuse(site, "these arrays differ in length")).ok()
    }

    pub fn merge(
        &mut self,
        site: Site,
        terms: &[&Term],
        pick: &impl Fn(&mut Exprs, Vec<Expr>) -> Expr,
    ) -> Term {
        let merged = self.model.exprs.merge(terms, pick);
        self.unless_ragged(site, merged).unwrap_or(Term::Never)
    }

    /// The item at `index`.
    pub fn select(&mut self, site: Site, index: Expr, items: &[Term]) -> Term {
        let items: Vec<&Term> = items.iter().collect();
        self.merge(site, &items, &|exprs, column| exprs.select(index, column))
    }

    pub fn either(&mut self, site: Site, condition: Expr, yes: &Term, no: &Term) -> Term {
        self.merge(site, &[yes, no], &|exprs, pair| exprs.ite(condition, pair[0], pair[1]))
    }

    pub fn equal(&mut self, site: Site, a: &Term, b: &Term) -> Expr {
        let equal = self.model.exprs.equal(a, b);
        self.unless_ragged(site, equal).unwrap_or(Expr::FALSE)
    }
}

/// The half-open range of a loop, a family or a type.
#[derive(Clone, Copy)]
pub struct Range {
    pub(super) site: Site,
    pub(super) start: i64,
    pub(super) end: i64,
}

/// Assembles a model.
pub struct Builder(pub(super) RefCell<Draft>);

impl Builder {
    pub(super) fn draft(&self) -> RefMut<'_, Draft> {
        self.0.borrow_mut()
    }

    pub(super) fn exprs(&self) -> RefMut<'_, Exprs> {
        RefMut::map(self.draft(), |draft| &mut draft.model.exprs)
    }

    pub fn int(&self, value: impl TryInto<i64>) -> Term {
        Term::Scalar(self.exprs().int(value.try_into().unwrap_or(i64::MAX)))
    }

    pub fn range(&self, site: Site, start: Term, end: Term, inclusive: bool) -> Range {
        let mut draft = self.draft();
        Range {
            site,
            start: draft.constant(site, &start),
            end: draft.constant(site, &end) + i64::from(inclusive),
        }
    }

    /// Runs `body` for each value of the range, and lists the results.
    pub fn each(&self, range: Range, body: &dyn Fn(Term) -> Term) -> Term {
        self.draft().spend(range.site, (range.end - range.start).max(0) as u64);
        let values = (range.start..range.end).take_while(|_| self.draft().error.is_none());
        Term::List(range.start, values.map(|value| body(self.int(value))).collect())
    }

    /// Marks the start of a loop, for [`Self::unordered_turn`].
    pub fn mark(&self) -> usize {
        self.draft().body.faults.len()
    }

    /// Builds a turn of a loop over interchangeable values as if it were the first.
    pub fn unordered_turn(&self, mark: usize, body: &dyn Fn() -> Term) -> Term {
        let earlier = mark..self.mark();
        self.draft().body.elsewhere.push(earlier);
        let built = body();
        self.draft().body.elsewhere.pop();
        built
    }

    /// Folds all scalars of a list with `And`, `Or` or `Add`.
    pub fn fold(&self, op: Op, list: Term) -> Term {
        let (mut exprs, items) = (self.exprs(), list.flatten());
        Term::Scalar(match op {
            Op::And => exprs.and(items),
            Op::Or => exprs.or(items),
            _ => exprs.sum(items, 0),
        })
    }

    pub fn unary(&self, site: Site, op: Op, operand: Term) -> Term {
        self.binary(site, op, Term::Scalar(Expr::TRUE), operand)
    }

    pub fn binary(&self, site: Site, op: Op, left: Term, right: Term) -> Term {
        let mut draft = self.draft();
        if let Op::Eq | Op::Ne = op {
            let equal = draft.equal(site, &left, &right);
            return Term::Scalar(if op == Op::Eq { equal } else { draft.model.exprs.not(equal) });
        }
        let operand = right.expr();
        if let Some(reason) = draft.model.exprs.nonlinear(op, left.expr(), operand) {
            draft.refuse(site, reason);
            return Term::Scalar(Expr::FALSE);
        }
        match op {
            Op::Div | Op::Rem | Op::RemEuclid => {
                let zero = draft.model.exprs.equals(operand, 0);
                draft.fault(site, zero, None, || "division by zero".to_owned());
            }
            Op::Shl | Op::Shr => {
                let outside = draft.model.exprs.outside(operand, 0, MAX_SHIFT);
                draft.fault(site, outside, Some(operand), || {
                    format!("a shift goes by 0..={MAX_SHIFT} bits, but this one by")
                });
            }
            Op::CountOnes => {
                let negative = draft.model.exprs.lt(operand, Expr::FALSE);
                draft.fault(site, negative, Some(operand), || {
                    "`count_ones` needs a number that is not negative, but this is".to_owned()
                });
            }
            _ => {}
        }
        let result = apply(&mut draft.model.exprs, op, left.expr(), right.expr());
        if let Some(reason) = draft.model.exprs.refused {
            draft.refuse(site, reason);
        }
        Term::Scalar(result)
    }

    /// `if`, as an expression or a statement. A branch that constants rule out is never built.
    pub fn branch(
        &self,
        site: Site,
        condition: Term,
        then: &dyn Fn() -> Term,
        otherwise: &dyn Fn() -> Term,
    ) -> Term {
        let condition = match condition.expr() {
            Expr::TRUE => return then(),
            Expr::FALSE => return otherwise(),
            open => open,
        };
        let before = self.draft().body.written.clone();
        let side = |condition: Expr, build: &dyn Fn() -> Term| {
            self.draft().body.branches.push(condition);
            let value = build();
            let body = &mut self.draft().body;
            body.branches.pop();
            (value, std::mem::replace(&mut body.written, before.clone()))
        };
        let negated = self.exprs().not(condition);
        let ((yes, yes_written), (no, no_written)) =
            (side(condition, then), side(negated, otherwise));
        let mut draft = self.draft();
        let written = yes_written.keys().chain(no_written.keys());
        for &slot in written.filter(|slot| {
            yes_written.get(slot) != before.get(slot) || no_written.get(slot) != before.get(slot)
        }) {
            let old = draft.before(slot);
            let [a, b] = [&yes_written, &no_written]
                .map(|written| written.get(&slot).copied().unwrap_or(old));
            let merged = draft.model.exprs.ite(condition, a, b);
            draft.body.written.insert(slot, merged);
        }
        draft.either(site, condition, &yes, &no)
    }

    pub fn implies(&self, site: Site, antecedent: Term, consequent: &dyn Fn() -> Term) -> Term {
        let mut draft = self.draft();
        let applies = draft.here(antecedent.expr());
        draft.body.antecedents.push((site, applies));
        drop(draft);
        self.branch(site, antecedent, consequent, &|| Term::Scalar(Expr::TRUE))
    }

    /// Builds the operand of a temporal operator, which is read in other states than the
    /// conditions around it are.
    pub fn later(&self, operand: &dyn Fn() -> Term) -> Term {
        let outer = std::mem::take(&mut self.draft().body.branches);
        let built = operand();
        self.draft().body.branches = outer;
        built
    }

    /// Any value of the range.
    pub fn choose(&self, range: Range) -> Term {
        let mut draft = self.draft();
        if range.end <= range.start {
            draft.refuse(range.site, "there is nothing to choose from an empty range");
            return Term::Scalar(Expr::FALSE);
        }
        let choice = draft.choose(range.end - range.start);
        Term::Scalar(draft.model.exprs.sum([choice], range.start))
    }

    /// Builds `body` unless constants rule `condition` out.
    pub fn if_possible(&self, condition: &Term, body: &dyn Fn() -> Term) -> Term {
        if condition.expr() == Expr::FALSE { Term::UNIT } else { body() }
    }

    pub fn wait_for(&self, condition: Term) -> Term {
        self.draft().wait_for(condition.expr());
        Term::UNIT
    }

    pub fn assert(&self, site: Site, condition: Term, text: &'static str) -> Term {
        let broken = self.exprs().not(condition.expr());
        self.draft().fault(site, broken, None, || format!("assertion failed: {text}"));
        Term::UNIT
    }
}
