//! Unsigned arithmetic on lists of wires, the lowest bit first. Missing bits are zero.

use super::circuit::{Circuit, Wire};

pub type Word = Vec<Wire>;

/// The bits needed for values up to `largest`.
pub fn width(largest: u64) -> usize {
    (u64::BITS - largest.leading_zeros()) as usize
}

/// The low bits of `value` in two's complement.
pub fn constant(value: i64, width: usize) -> Word {
    (0..width).map(|bit| Wire::TRUE.is(value >> bit.min(63) & 1 == 1)).collect()
}

fn bit(word: &[Wire], index: usize) -> Wire {
    word.get(index).copied().unwrap_or(Wire::FALSE)
}

impl Circuit {
    fn add_with_carry(&mut self, a: &[Wire], b: &[Wire], mut carry: Wire, width: usize) -> Word {
        let column = |index| {
            let differ = self.xor(bit(a, index), bit(b, index));
            let sum = self.xor(differ, carry);
            carry = self.ite(differ, carry, bit(a, index));
            sum
        };
        (0..width).map(column).collect()
    }

    pub fn add(&mut self, a: &[Wire], b: &[Wire], width: usize) -> Word {
        self.add_with_carry(a, b, Wire::FALSE, width)
    }

    pub fn subtract(&mut self, a: &[Wire], b: &[Wire], width: usize) -> Word {
        self.add_with_carry(
            a,
            &(0..width).map(|index| !bit(b, index)).collect::<Word>(),
            Wire::TRUE,
            width,
        )
    }

    pub fn total(&mut self, terms: &[Word], width: usize) -> Word {
        match terms {
            [] => Vec::new(),
            [only] => only.clone(),
            _ => {
                let (left, right) = terms.split_at(terms.len() / 2);
                let (left, right) = (self.total(left, width), self.total(right, width));
                self.add(&left, &right, width)
            }
        }
    }

    pub fn multiply(&mut self, a: &[Wire], b: &[Wire], width: usize) -> Word {
        let row = |shift: usize| {
            (0..width)
                .map(|index| {
                    index
                        .checked_sub(shift)
                        .map_or(Wire::FALSE, |index| self.and(bit(a, index), bit(b, shift)))
                })
                .collect()
        };
        let rows: Vec<Word> = (0..width).map(row).collect();
        self.total(&rows, width)
    }

    /// The quotient and the remainder, by long division.
    pub fn divide(&mut self, a: &[Wire], b: &[Wire]) -> (Word, Word) {
        let (mut quotient, mut rest) = (vec![Wire::FALSE; a.len()], Word::new());
        for index in (0..a.len()).rev() {
            rest.insert(0, a[index]);
            quotient[index] = !self.less(&rest, b);
            let reduced = self.subtract(&rest, b, rest.len());
            rest = self.choose(quotient[index], &reduced, &rest);
            rest.truncate(b.len());
        }
        (quotient, rest)
    }

    pub fn negate_if(&mut self, condition: Wire, a: &[Wire], width: usize) -> Word {
        let negated = self.subtract(&[], a, width);
        self.choose(condition, &negated, a)
    }

    pub fn choose(&mut self, condition: Wire, a: &[Wire], b: &[Wire]) -> Word {
        (0..a.len().max(b.len()))
            .map(|index| self.ite(condition, bit(a, index), bit(b, index)))
            .collect()
    }

    pub fn equal(&mut self, a: &[Wire], b: &[Wire]) -> Wire {
        let differences: Word =
            (0..a.len().max(b.len())).map(|index| self.xor(bit(a, index), bit(b, index))).collect();
        !self.any(&differences)
    }

    pub fn less(&mut self, a: &[Wire], b: &[Wire]) -> Wire {
        (0..a.len().max(b.len())).fold(Wire::FALSE, |below, index| {
            let (without, with) = (self.or(bit(b, index), below), self.and(bit(b, index), below));
            self.ite(bit(a, index), with, without)
        })
    }

    /// Whether at least `count` of the wires are true. Counting in unary keeps BDDs and proofs small.
    pub fn at_least(&mut self, wires: &[Wire], count: usize) -> Wire {
        let mut reached = vec![Wire::FALSE; count + 1];
        reached[0] = Wire::TRUE;
        for &wire in wires.iter().rev() {
            for level in (1..=count).rev() {
                let now = self.and(wire, reached[level - 1]);
                reached[level] = self.or(reached[level], now);
            }
        }
        reached[count]
    }
}
