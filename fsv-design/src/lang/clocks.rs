//! Clocks, and the conditions that limit how time passes.
//!
//! A clock's slot counts halves: `2k` is exactly `k`, and `2k + 1` is anywhere between `k` and
//! `k + 1`. That decides every comparison with an integer, so expressions need no fractions.

use super::builder::{Builder, Draft};
use super::expr::{ENDLESS, Expr, Exprs, Node};
use super::model::{Claim, Site};
use super::place::Place;
use super::shape::{Domain, Notation, Shape};
use super::term::Term;

/// The largest number that a clock is compared with or set to.
const MAX_TIME: i64 = 1 << 40;

impl Shape {
    pub const CLOCK: Shape = Shape::Scalar(Domain::CLOCK);
}

impl Domain {
    pub const CLOCK: Domain = Domain { low: 0, high: ENDLESS, notation: Notation::Clock };
}

impl Draft {
    fn reads_clock(&self, expr: Expr) -> bool {
        let model = &self.model;
        model.exprs.support([expr]).into_iter().any(|slot| model.is_clock(slot))
    }

    /// Whether the times at which `expr` has this value form one stretch, in every state.
    fn is_convex(&self, expr: Expr, value: bool) -> bool {
        let exprs: &Exprs = &self.model.exprs;
        let timed = || exprs[expr].children().filter(|&child| self.reads_clock(child));
        match exprs[expr] {
            _ if !self.reads_clock(expr) => true,
            Node::Not(inner) => self.is_convex(inner, !value),
            ref junction @ (Node::And(_) | Node::Or(_)) => {
                (matches!(junction, Node::And(_)) == value || timed().count() == 1)
                    && timed().all(|child| self.is_convex(child, value))
            }
            Node::Ite(which, ..) | Node::Select(which, _) => {
                !self.reads_clock(which) && timed().all(|child| self.is_convex(child, value))
            }
            Node::Lt(..) => timed().all(|side| self.is_one_clock(side)),
            Node::Eq(..) => value && timed().all(|side| self.is_one_clock(side)),
            _ => false,
        }
    }

    /// Whether `expr` is a clock, and which one does not depend on the time.
    fn is_one_clock(&self, expr: Expr) -> bool {
        match &self.model.exprs[expr] {
            node @ (Node::Ite(which, ..) | Node::Select(which, _)) => {
                !self.reads_clock(*which) && node.children().skip(1).all(|it| self.is_one_clock(it))
            }
            node => matches!(node, Node::Slot(_)),
        }
    }

    /// Whether every `stay` holds after these updates, given that it did before them.
    pub(super) fn stays_after(&mut self, updates: &[(usize, Expr)]) -> Expr {
        let exprs = &mut self.model.exprs;
        let parts = exprs.conjuncts(self.model.stay);
        let after = exprs.after(&parts, updates);
        exprs.and(after.into_iter().zip(parts).filter(|(new, old)| new != old).map(|it| it.0))
    }

    /// Keeps time from passing wherever `condition` holds.
    pub(super) fn hurry(&mut self, site: Site, condition: Expr) {
        self.untimed(site, condition, "whether an urgent action is enabled");
        let model = &mut self.model;
        (model.is_timed, model.urgent) = (true, model.exprs.or([model.urgent, condition]));
    }

    pub(super) fn untimed(&mut self, site: Site, condition: Expr, what: &str) {
        if self.reads_clock(condition) {
            self.refuse(site, format_args!("{what} cannot depend on a clock"));
        }
    }
}

impl Builder {
    /// A time in the unit of a clock's slot.
    pub fn halves(&self, site: Site, time: Term) -> Term {
        let mut draft = self.draft();
        let (low, high) = draft.model.exprs.bounds(time.expr());
        if low < -MAX_TIME || high > MAX_TIME {
            draft.refuse(site, "a time must be bounded, and at most 2^40");
        }
        let two = draft.model.exprs.int(2);
        Term::Scalar(draft.model.exprs.mul(time.expr(), two))
    }

    pub fn reset(&self, site: Site, time: Term, clock: &Place) -> Term {
        let (halves, mut draft) = (self.halves(site, time.clone()).expr(), self.draft());
        let negative = draft.model.exprs.lt(time.expr(), Expr::FALSE);
        draft.fault(site, negative, Some(time.expr()), || {
            format!("the clock `{}` cannot be set to", clock.name)
        });
        draft.store(clock, 0, halves);
        Term::UNIT
    }

    /// Declares a condition that neither time nor an action may break.
    pub fn stay(&self, site: Site, condition: Term) -> Term {
        self.close(Expr::TRUE);
        let (draft, condition) = (&mut *self.draft(), condition.expr());
        if !draft.is_convex(condition, true) {
            let message = "`stay` takes bounds on clocks that must all hold, each under any \
                condition without clocks; it cannot offer a choice of bounds";
            draft.refuse(site, message);
        }
        let model = &mut draft.model;
        model.is_timed = true;
        model.stay = model.exprs.and([model.stay, condition]);
        model.initially = model.exprs.and([model.initially, condition]);
        Term::UNIT
    }

    /// Claims that whenever `trigger` holds, `goal` does within `time`.
    pub fn response(&self, site: Site, name: &'static str, [trigger, goal, time]: [Term; 3]) {
        self.halves(site, time.clone());
        let mut draft = self.draft();
        let (within, goal) = (draft.constant(site, &time), goal.expr());
        if within < 0 {
            draft.refuse(site, format_args!("a response cannot come within {within}"));
        }
        for side in [trigger.expr(), goal] {
            draft.untimed(site, side, "either side of a response");
        }
        draft.model.is_timed = true;
        draft.body.antecedents.push((site, trigger.expr()));
        drop(draft);
        self.property(site, name, Claim::Response { goal, within }, trigger);
    }
}
