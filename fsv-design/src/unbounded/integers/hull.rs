//! The linear equations and the congruences that hold in every reachable state (Karr, 1976;
//! Granger, 1989), also for each value of each enum. Predicates from runs seldom find these.
//!
//! It starts from no state at all, and the solver supplies states that the facts so far leave out.

use std::collections::BTreeMap;

use super::encode::Encoder;
use super::invariant::escapes;
use super::predicates::{of_slot, sides};
use crate::arithmetic::linear::Linear;
use crate::arithmetic::number::Number;
use crate::arithmetic::{Effort, Spent};
use crate::lang::expr::Expr;
use crate::lang::model::Model;
use crate::lang::shape::Notation;

const MAX_MODULUS: i64 = 1 << 32;

/// The values of some expressions in one state, by their indexes.
type Point = BTreeMap<usize, Number>;

/// What some states have in common. Its variables are indexes of expressions.
struct Facts {
    /// Each is zero.
    equations: Vec<Linear>,
    /// Each is a multiple of the number beside it.
    multiples: Vec<(Linear, Number)>,
}

impl Facts {
    fn of_one(point: &Point) -> Facts {
        let equations: Vec<Linear> =
            point.iter().map(|(it, value)| Linear::variable(*it).shifted(-value)).collect();
        Facts {
            multiples: equations.iter().map(|it| (it.clone(), Number::ZERO)).collect(),
            equations,
        }
    }

    fn include(&mut self, point: &Point) {
        let value = |linear: &Linear| linear.value(|it| &point[&it]);
        self.multiples
            .iter_mut()
            .for_each(|(linear, modulus)| *modulus = modulus.gcd(&value(linear)));
        let broken = (0..self.equations.len()).filter(|&at| !value(&self.equations[at]).is_zero());
        let Some(shortest) = broken.min_by_key(|&at| self.equations[at].terms.len()) else {
            return;
        };
        let dropped = self.equations.remove(shortest);
        for equation in &mut self.equations {
            let combined = equation.times(&value(&dropped)).plus(&-&value(equation), &dropped);
            *equation = combined.times(&(&Number::ONE / &combined.divisor()));
        }
    }

    /// Those that can be written.
    fn conditions(&self, model: &mut Model) -> Vec<Expr> {
        let (exprs, mut conditions) = (&mut model.exprs, Vec::new());
        for equation in &self.equations {
            let sign = if equation.terms[0].1.is_positive() { 1 } else { -1 };
            conditions
                .extend(sides(exprs, &equation.times(&sign.into())).map(|[a, b]| exprs.eq(a, b)));
        }
        for (linear, modulus) in &self.multiples {
            let read = exprs.at(linear.terms[0].0);
            if let (Some(modulus @ 2..=MAX_MODULUS), Some(offset)) =
                (modulus.small(), linear.constant.small())
            {
                let (shifted, modulus) = (exprs.sum([read], offset % modulus), exprs.int(modulus));
                let rest = exprs.rem(shifted, modulus);
                conditions.push(exprs.equals(rest, 0));
            }
        }
        conditions
    }
}

pub struct Hull {
    integers: Vec<Expr>,
    /// Tests of enums and booleans. As 0 or 1, they let an equation of all states count processes.
    flags: Vec<Expr>,
    /// Conditions, each with the facts of the states so far that satisfy it, if there are any.
    cases: Vec<(Expr, Option<Facts>)>,
}

impl Hull {
    pub fn new(model: &mut Model) -> Hull {
        let (mut integers, mut flags, mut cases) =
            (Vec::new(), Vec::new(), vec![(Expr::TRUE, None)]);
        for slot in 0..model.slots.len() {
            let (domain, read) = (model.slots[slot].domain, model.slot_expr(slot));
            integers
                .extend((domain.notation == Notation::Int && domain.values() > 1).then_some(read));
            let tests = of_slot(model, slot);
            flags.extend(tests.iter().skip(1).filter(|_| domain.notation != Notation::Int));
            cases.extend(tests.into_iter().map(|test| (test, None)));
        }
        Hull { integers, flags, cases }
    }

    /// Takes in one more state. Once there is none, gives the facts, which are then inductive.
    pub fn advance(
        &mut self,
        model: &mut Model,
        effort: &Effort,
    ) -> Result<Option<Vec<Expr>>, Spent> {
        let mut known: Vec<Expr> = Vec::new();
        let mut everywhere = Vec::new();
        for (case, facts) in &self.cases {
            let own = facts.as_ref().map_or(vec![Expr::FALSE], |facts| facts.conditions(model));
            if *case == Expr::TRUE {
                everywhere.clone_from(&own);
            }
            let new =
                own.into_iter().filter(|fact| *case == Expr::TRUE || !everywhere.contains(fact));
            known.extend(
                new.map(|fact| model.exprs.implies(*case, fact)).filter(|&it| it != Expr::TRUE),
            );
        }
        let (all, mut encoder) = (model.exprs.and(known.clone()), Encoder::new(effort));
        let tests = self.cases.iter().map(|case| case.0);
        let watched: Vec<Expr> =
            self.integers.iter().chain(&self.flags).copied().chain(tests).collect();
        let Some(values) = escapes(model, &mut encoder, all, &watched)? else {
            return Ok(Some(known));
        };
        let terms = self.integers.len() + self.flags.len();
        for ((case, facts), _) in
            self.cases.iter_mut().zip(&values[terms..]).filter(|it| !it.1.is_zero())
        {
            let own = &watched[..if *case == Expr::TRUE { terms } else { self.integers.len() }];
            let point: Point = own.iter().map(|it| it.index()).zip(values.clone()).collect();
            facts.get_or_insert_with(|| Facts::of_one(&point)).include(&point);
        }
        Ok(None)
    }
}
