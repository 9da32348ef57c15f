//! Linear expressions over numbered variables.

use super::number::Number;

/// Variables with their coefficients, sorted. No coefficient is zero.
pub type Terms = Vec<(usize, Number)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Linear {
    pub terms: Terms,
    pub constant: Number,
}

/// `terms >= least`, in the one form that each such statement about integers has: the
/// coefficients have no common factor, and the first is positive.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom {
    pub terms: Terms,
    pub least: Number,
}

impl Linear {
    pub const ZERO: Linear = Linear { terms: Vec::new(), constant: Number::ZERO };

    pub fn constant(value: impl Into<Number>) -> Linear {
        Linear { terms: Vec::new(), constant: value.into() }
    }

    pub fn variable(variable: usize) -> Linear {
        Linear::of(vec![(variable, Number::ONE)])
    }

    pub fn of(terms: Terms) -> Linear {
        Linear { terms, constant: Number::ZERO }
    }

    pub fn coefficient(&self, variable: usize) -> Option<&Number> {
        Some(&self.terms[self.terms.binary_search_by_key(&variable, |term| term.0).ok()?].1)
    }

    /// `self + factor * other`
    pub fn plus(&self, factor: &Number, other: &Linear) -> Linear {
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let mut own = self.terms.iter().peekable();
        for (variable, coefficient) in &other.terms {
            while let Some(earlier) = own.next_if(|term| term.0 < *variable) {
                terms.push(earlier.clone());
            }
            let mut sum = factor * coefficient;
            if let Some((_, same)) = own.next_if(|term| term.0 == *variable) {
                sum = &sum + same;
            }
            if !sum.is_zero() {
                terms.push((*variable, sum));
            }
        }
        terms.extend(own.cloned());
        Linear { terms, constant: &self.constant + &(factor * &other.constant) }
    }

    pub fn minus(&self, other: &Linear) -> Linear {
        self.plus(&Number::Small(-1), other)
    }

    pub fn times(&self, factor: &Number) -> Linear {
        Linear::ZERO.plus(factor, self)
    }

    pub fn shifted(mut self, offset: impl Into<Number>) -> Linear {
        self.constant = &self.constant + &offset.into();
        self
    }

    pub fn value<'a>(&self, of: impl Fn(usize) -> &'a Number) -> Number {
        let products = self.terms.iter().map(|(variable, factor)| factor * of(*variable));
        products.fold(self.constant.clone(), |sum, product| &sum + &product)
    }

    /// The greatest common divisor of its coefficients, which must be integers.
    pub fn divisor(&self) -> Number {
        self.terms.iter().fold(Number::ZERO, |common, term| common.gcd(&term.1))
    }

    /// `self >= 0`, as an atom and the value that this atom must have. `Err` if it is a constant.
    pub fn into_atom(mut self) -> Result<(Atom, bool), bool> {
        let Some(first) = self.terms.first() else { return Err(self.constant >= Number::ZERO) };
        let positive = first.1.is_positive();
        let divisor = if positive { self.divisor() } else { -&self.divisor() };
        self.terms.iter_mut().for_each(|term| term.1 = &term.1 / &divisor);
        let limit = &-&self.constant / &divisor;
        let least = if positive { limit.ceil() } else { &limit.floor() + &Number::ONE };
        Ok((Atom { terms: self.terms, least }, positive))
    }
}
