//! The value of an expression in one state.

use super::expr::{Expr, Exprs, Node};

/// Where an evaluation finds its slots.
pub trait Valuation {
    fn slot(&self, slot: usize) -> i64;
}

impl Valuation for [i64] {
    fn slot(&self, slot: usize) -> i64 {
        self[slot]
    }
}

/// Evaluates each shared node once, so that the cost follows the size of the graph.
pub struct Evaluator<'a> {
    exprs: &'a Exprs,
    memo: Vec<(u64, i64)>,
    round: u64,
    /// Nodes computed so far. The memo is made only once it is sure to pay for itself.
    work: usize,
    pub choices: Vec<i64>,
}

impl<'a> Evaluator<'a> {
    pub fn new(exprs: &'a Exprs) -> Self {
        Evaluator { exprs, memo: Vec::new(), round: 0, work: 0, choices: Vec::new() }
    }

    pub fn value(&mut self, expr: Expr, state: &(impl Valuation + ?Sized)) -> i64 {
        self.forget();
        self.visit(expr, state)
    }

    /// Starts on another state.
    pub fn forget(&mut self) {
        self.round += 1;
    }

    pub fn holds(&mut self, expr: Expr, state: &(impl Valuation + ?Sized)) -> bool {
        self.value(expr, state) != 0
    }

    /// As `value`, but it reuses what it has computed since it last forgot, so the state and the
    /// choices must be the same.
    pub fn visit(&mut self, expr: Expr, state: &(impl Valuation + ?Sized)) -> i64 {
        let exprs = self.exprs;
        match exprs[expr] {
            Node::Const(value) => value,
            Node::Slot(slot) => state.slot(slot),
            Node::Choice { index, .. } => self.choices[index],
            _ if self.memo.get(expr.index()).is_some_and(|known| known.0 == self.round) => {
                self.memo[expr.index()].1
            }
            ref node => {
                let value = self.compute(node, state);
                if self.work > exprs.len() {
                    self.memo.resize(exprs.len(), (0, 0));
                    self.memo[expr.index()] = (self.round, value);
                }
                self.work += 1;
                value
            }
        }
    }

    fn compute(&mut self, node: &Node, state: &(impl Valuation + ?Sized)) -> i64 {
        let mut of = |expr: Expr| self.visit(expr, state);
        match *node {
            Node::Not(a) => (of(a) == 0).into(),
            Node::And(ref items) => items.iter().all(|&item| of(item) != 0).into(),
            Node::Or(ref items) => items.iter().any(|&item| of(item) != 0).into(),
            Node::Ite(c, a, b) => {
                let taken = if of(c) != 0 { a } else { b };
                of(taken)
            }
            Node::Sum(ref terms, offset) => {
                terms.iter().fold(offset, |sum, &term| sum.wrapping_add(of(term)))
            }
            Node::Mul(a, b) => of(a).wrapping_mul(of(b)),
            Node::Div(a, b) => of(a).checked_div(of(b)).unwrap_or(0),
            Node::Rem(a, b) => of(a).checked_rem(of(b)).unwrap_or(0),
            Node::Eq(a, b) => (of(a) == of(b)).into(),
            Node::Lt(a, b) => (of(a) < of(b)).into(),
            Node::Select(index, ref items) => {
                let item = usize::try_from(of(index)).ok().and_then(|i| items.get(i));
                of(*item.unwrap_or(&items[0]))
            }
            Node::Const(_) | Node::Slot(_) | Node::Choice { .. } | Node::Temporal(..) => {
                unreachable!(
                    "leaves are read by `visit`, and a temporal formula has no value in a state"
                )
            }
        }
    }
}
