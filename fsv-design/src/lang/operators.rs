//! The operators of the language, in terms of the tree's few kinds of node.

use super::expr::{Expr, Exprs, Temporal};

/// The operations of the language on scalars and formulas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Not,
    Neg,
    Abs,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    RemEuclid,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    Complement,
    Shl,
    Shr,
    CountOnes,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
    Next,
    Always,
    Eventually,
    Until,
    WeakUntil,
    Release,
    Ex,
    Ef,
    Eg,
    Eu,
    Ax,
    Af,
    Ag,
    Au,
    Exists,
    Forall,
}

/// A product or a quotient with an unbounded integer is one case for each value of its other operand.
pub const MAX_FACTORS: i64 = 4096;

impl Exprs {
    /// Why this operation on an unbounded integer is beyond linear arithmetic, if it is.
    pub fn nonlinear(&self, op: Op, a: Expr, b: Expr) -> Option<&'static str> {
        let is_wide = |it: Expr| self.spread(it) >= MAX_FACTORS;
        match op {
            _ if !self.is_endless(a) && !self.is_endless(b) => None,
            Op::Mul if is_wide(a) && is_wide(b) => Some(
                "an unbounded integer can be multiplied only by a number with at most 4,096 values",
            ),
            Op::Div | Op::Rem | Op::RemEuclid if is_wide(b) => {
                Some("with an unbounded integer, a divisor can have at most 4,096 values")
            }
            Op::BitAnd | Op::BitOr | Op::BitXor | Op::Shl | Op::Shr | Op::CountOnes => {
                Some("an unbounded integer has no bits; use `*`, `/` or `%`")
            }
            _ => None,
        }
    }
}

/// A unary operator reads `b`, and is given true for `a`.
pub fn apply(x: &mut Exprs, op: Op, a: Expr, b: Expr) -> Expr {
    // Most operators are the negation of another one on negated operands.
    let dual = |x: &mut Exprs, op: Op, a: Expr| {
        let not_b = x.not(b);
        let inner = apply(x, op, a, not_b);
        x.not(inner)
    };
    match op {
        Op::Not => x.not(b),
        Op::Neg => x.sub(Expr::FALSE, b),
        Op::Abs => {
            let negated = x.sub(Expr::FALSE, b);
            apply(x, Op::Max, b, negated)
        }
        Op::Add => x.sum([a, b], 0),
        Op::Sub => x.sub(a, b),
        Op::Mul => x.mul(a, b),
        Op::Div => x.div(a, b),
        Op::Rem => x.rem(a, b),
        Op::RemEuclid => {
            let (rest, size) = (x.rem(a, b), apply(x, Op::Abs, a, b));
            let raised = x.sum([rest, size], 0);
            x.rem(raised, size)
        }
        Op::Min | Op::Max => {
            let less = x.lt(a, b);
            if op == Op::Min { x.ite(less, a, b) } else { x.ite(less, b, a) }
        }
        Op::BitAnd => x.bitwise(Op::And, a, b),
        Op::BitOr => x.bitwise(Op::Or, a, b),
        Op::BitXor => x.bitwise(Op::Ne, a, b),
        Op::Complement => {
            let negated = x.sub(Expr::FALSE, b);
            x.sum([negated], -1)
        }
        Op::Shl | Op::Shr => x.shift(a, b, op == Op::Shl),
        Op::CountOnes => x.count_ones(b),
        Op::Eq => x.eq(a, b),
        Op::Lt => x.lt(a, b),
        Op::Gt => x.lt(b, a),
        Op::Ne | Op::Le | Op::Ge => {
            let opposite = match op {
                Op::Ne => x.eq(a, b),
                Op::Le => x.lt(b, a),
                _ => x.lt(a, b),
            };
            x.not(opposite)
        }
        Op::And => x.and([a, b]),
        Op::Or => x.or([a, b]),
        Op::Next => x.temporal(Temporal::Next, Expr::TRUE, b),
        Op::Until | Op::Eventually => x.temporal(Temporal::Until, a, b),
        Op::Always => dual(x, Op::Until, a),
        Op::Release => {
            let not_a = x.not(a);
            dual(x, Op::Until, not_a)
        }
        Op::WeakUntil => {
            let either = x.or([a, b]);
            apply(x, Op::Release, b, either)
        }
        Op::Ex => x.temporal(Temporal::ExistsNext, Expr::TRUE, b),
        Op::Eu | Op::Ef => x.temporal(Temporal::ExistsUntil, a, b),
        Op::Eg => x.temporal(Temporal::ExistsAlways, Expr::TRUE, b),
        Op::Exists => x.on_some_run(b),
        Op::Forall => dual(x, Op::Exists, a),
        Op::Ax => dual(x, Op::Ex, a),
        Op::Af => dual(x, Op::Eg, a),
        Op::Ag => dual(x, Op::Ef, a),
        Op::Au => {
            let (either, not_b) = (x.or([a, b]), x.not(b));
            let neither = x.not(either);
            let gives_up = x.temporal(Temporal::ExistsUntil, not_b, neither);
            let parts = [x.not(gives_up), apply(x, Op::Af, Expr::TRUE, b)];
            x.and(parts)
        }
    }
}
