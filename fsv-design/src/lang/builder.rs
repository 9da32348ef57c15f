//! What `design!` expands to calls of. The macro has checked the types; this unrolls and folds.
//!
//! Statements are run symbolically: the builder keeps the value that each written slot has so far,
//! so a body of sequential statements comes out as one simultaneous assignment.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;

use super::expr::{Expr, Exprs};
use super::model::{Choice, Fault, Model, Site};
use super::operators::{Op, apply};

/// The most turns that all loops, quantifiers and families of a design may take together.
const MAX_TURNS: u64 = 20_000_000;

/// The value of an expression of the language.
#[derive(Clone, Debug)]
pub enum Term {
    Scalar(Expr),
    /// A tuple, or an array with its first index.
    List(i64, Vec<Term>),
}

impl Term {
    pub const UNIT: Term = Term::List(0, Vec::new());

    pub(super) fn expr(&self) -> Expr {
        match self {
            Term::Scalar(expr) => *expr,
            Term::List(..) => unreachable!("the macro lets only scalars through here"),
        }
    }

    pub(super) fn flatten(&self) -> Vec<Expr> {
        match self {
            Term::Scalar(expr) => vec![*expr],
            Term::List(_, items) => items.iter().flat_map(Term::flatten).collect(),
        }
    }

    /// A term of this form with the given scalars.
    pub(super) fn refill(&self, scalars: &mut impl Iterator<Item = Expr>) -> Term {
        match self {
            Term::Scalar(old) => Term::Scalar(scalars.next().unwrap_or(*old)),
            Term::List(first, items) => {
                Term::List(*first, items.iter().map(|item| item.refill(scalars)).collect())
            }
        }
    }

    /// A field of a tuple.
    pub fn field(&self, index: usize) -> Term {
        match self {
            Term::List(_, items) => items[index].clone(),
            Term::Scalar(_) => unreachable!("the macro lets only tuples through here"),
        }
    }
}

/// The action or property being built.
#[derive(Default)]
pub(super) struct Body {
    pub written: BTreeMap<usize, Expr>,
    /// The conditions of the enclosing branches.
    pub branches: Vec<Expr>,
    /// What must hold for no channel operation to block.
    pub unblocked: Vec<Expr>,
    pub choices: Vec<Choice>,
    pub faults: Vec<Fault>,
    pub antecedents: Vec<(Site, Expr)>,
    /// In a `next` block, reads see the old state.
    pub synchronous: bool,
    /// Whether this is the body of an action, which its guard may keep from ever running.
    pub guarded: bool,
}

pub(super) struct Draft {
    pub model: Model,
    pub body: Body,
    pub error: Option<String>,
    pub turns: u64,
    /// The index of the open process, if it is one of a family.
    pub family_index: Option<i64>,
    /// The fair sets that an action declared now is in.
    pub open_sets: Vec<usize>,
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
        self.model.exprs.and(state_conditions.chain([also]))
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

    /// The item at `index`. The items must be of one size.
    pub fn select(&mut self, site: Site, index: Expr, items: &[Term]) -> Term {
        let columns = self.columns(site, items);
        items[0]
            .refill(&mut columns.into_iter().map(|column| self.model.exprs.select(index, column)))
    }

    /// For each scalar position, what each of the terms has there.
    pub fn columns(&mut self, site: Site, terms: &[Term]) -> Vec<Vec<Expr>> {
        let rows: Vec<Vec<Expr>> = terms.iter().map(Term::flatten).collect();
        if rows.iter().any(|row| row.len() != rows[0].len()) {
            self.refuse(site, "these arrays differ in length");
            return Vec::new();
        }
        (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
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
        let mut draft = self.draft();
        draft.turns = draft.turns.saturating_add((range.end - range.start).max(0) as u64);
        if draft.turns > MAX_TURNS {
            draft.refuse(
                range.site,
                "loops, quantifiers and families take more than 20,000,000 turns in all",
            );
        }
        drop(draft);
        let values = (range.start..range.end).take_while(|_| self.draft().error.is_none());
        Term::List(range.start, values.map(|value| body(self.int(value))).collect())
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
            let pairs = draft.columns(site, &[left, right]);
            let exprs = &mut draft.model.exprs;
            let equal: Vec<Expr> = pairs.iter().map(|pair| exprs.eq(pair[0], pair[1])).collect();
            let equal = exprs.and(equal);
            return Term::Scalar(if op == Op::Eq { equal } else { exprs.not(equal) });
        }
        if let Op::Div | Op::Rem | Op::RemEuclid = op {
            let zero = draft.model.exprs.equals(right.expr(), 0);
            draft.fault(site, zero, None, || "division by zero".to_owned());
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
            let old = draft.model.slot_expr(slot);
            let [a, b] = [&yes_written, &no_written]
                .map(|written| written.get(&slot).copied().unwrap_or(old));
            let merged = draft.model.exprs.ite(condition, a, b);
            draft.body.written.insert(slot, merged);
        }
        let pairs = draft.columns(site, &[yes.clone(), no]);
        yes.refill(&mut pairs.iter().map(|pair| draft.model.exprs.ite(condition, pair[0], pair[1])))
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

    pub fn assert(&self, site: Site, condition: Term, text: &'static str) -> Term {
        let broken = self.exprs().not(condition.expr());
        self.draft().fault(site, broken, None, || format!("assertion failed: {text}"));
        Term::UNIT
    }
}
