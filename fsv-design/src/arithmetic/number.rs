//! Rational numbers of any size, which cost little while they are small integers.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

use dashu_base::Gcd;
use dashu_ratio::RBig;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Small(i64),
    /// Never a value that fits the other variant.
    Big(Box<RBig>),
}

use Number::{Big, Small};

impl Number {
    pub const ZERO: Number = Small(0);
    pub const ONE: Number = Small(1);

    fn big(&self) -> RBig {
        match self {
            Small(value) => RBig::from(*value),
            Big(value) => RBig::clone(value),
        }
    }

    pub fn small(&self) -> Option<i64> {
        if let Small(value) = self { Some(*value) } else { None }
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Small(0))
    }

    pub fn is_positive(&self) -> bool {
        *self > Number::ZERO
    }

    pub fn is_integer(&self) -> bool {
        !matches!(self, Big(value) if !value.is_int())
    }

    pub fn abs(&self) -> Number {
        if self.is_positive() { self.clone() } else { -self }
    }

    pub fn floor(&self) -> Number {
        if let Big(value) = self { RBig::from(value.floor()).into() } else { self.clone() }
    }

    pub fn ceil(&self) -> Number {
        -&(-self).floor()
    }

    /// The greatest common divisor of two integers.
    pub fn gcd(&self, other: &Number) -> Number {
        match (self, other) {
            (Small(0), only) | (only, Small(0)) => only.abs(),
            (Small(1 | -1), _) | (_, Small(1 | -1)) => Number::ONE,
            _ => RBig::from(self.big().numerator().gcd(other.big().numerator())).into(),
        }
    }
}

impl From<RBig> for Number {
    fn from(value: RBig) -> Number {
        match i64::try_from(value.numerator()) {
            Ok(small) if value.is_int() => Small(small),
            _ => Big(Box::new(value)),
        }
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Small(value)
    }
}

fn exact_quotient(a: i64, b: i64) -> Option<i64> {
    (a.checked_rem(b)? == 0).then(|| a / b)
}

macro_rules! operators {
    ($($trait:ident $method:ident $small:path,)*) => {$(
        impl $trait for &Number {
            type Output = Number;

            #[inline]
            fn $method(self, other: &Number) -> Number {
                #[inline(never)]
                fn slowly(a: &Number, b: &Number) -> Number {
                    a.big().$method(b.big()).into()
                }
                match (self, other) {
                    (Small(a), Small(b)) if let Some(result) = $small(*a, *b) => Small(result),
                    _ => slowly(self, other),
                }
            }
        }
    )*};
}
operators! {
    Add add i64::checked_add,
    Sub sub i64::checked_sub,
    Mul mul i64::checked_mul,
    Div div exact_quotient,
}

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        &Number::ZERO - self
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Number) -> Ordering {
        match (self, other) {
            (Small(a), Small(b)) => a.cmp(b),
            _ => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.big().fmt(f)
    }
}
