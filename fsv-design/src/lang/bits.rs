//! Bit operations on integers in two's complement, in terms of arithmetic.

use super::expr::{Expr, Exprs};
use super::operators::{Op, apply};

/// The greatest distance of a shift.
pub const MAX_SHIFT: i64 = 60;

impl Exprs {
    /// The bits that the magnitude of `a` needs, apart from its sign.
    fn width(&self, a: Expr) -> u32 {
        let (low, high) = self.bounds(a);
        i64::BITS - high.max(!low).max(0).leading_zeros()
    }

    /// `a / 2^distance`, rounded down.
    fn halved(&mut self, a: Expr, distance: u32) -> Expr {
        let lift = (self.bounds(a).0.min(0) >> distance).abs();
        let (raised, divisor) = (self.sum([a], lift << distance), self.int(1 << distance));
        let quotient = self.div(raised, divisor);
        self.sum([quotient], -lift)
    }

    fn bit(&mut self, a: Expr, position: u32) -> Expr {
        let (high, two) = (self.halved(a, position), self.int(2));
        let rest = self.rem(high, two);
        let even = self.equals(rest, 0);
        self.not(even)
    }

    /// Applies `op`, an operation on booleans, to each pair of bits.
    pub(super) fn bitwise(&mut self, op: Op, a: Expr, b: Expr) -> Expr {
        let width = self.width(a).max(self.width(b));
        let parts = (0..=width).map(|position| {
            let [x, y] = [a, b].map(|operand| match position == width {
                true => self.lt(operand, Expr::FALSE),
                false => self.bit(operand, position),
            });
            let weight = if position == width { -1 << width } else { 1 << position };
            let (set, weight) = (apply(self, op, x, y), self.int(weight.max(-1 << 61)));
            self.ite(set, weight, Expr::FALSE)
        });
        let parts: Vec<Expr> = parts.collect();
        self.sum(parts, 0)
    }

    pub(super) fn shift(&mut self, a: Expr, distance: Expr, left: bool) -> Expr {
        let (low, high) = self.bounds(distance);
        let (low, high) = (low.clamp(0, MAX_SHIFT), high.clamp(0, MAX_SHIFT));
        let results = (low..=high).map(|distance| match left {
            true => {
                let factor = self.int(1 << distance);
                self.mul(a, factor)
            }
            false => self.halved(a, distance as u32),
        });
        let results = results.collect();
        let index = self.sum([distance], -low);
        self.select(index, results)
    }

    /// The ones of a number that is not negative.
    pub(super) fn count_ones(&mut self, a: Expr) -> Expr {
        let bits: Vec<Expr> = (0..self.width(a)).map(|position| self.bit(a, position)).collect();
        self.sum(bits, 0)
    }
}
