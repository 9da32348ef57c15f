//! Bounds on linear sums over the rationals, which can be taken back in the reverse order
//! (Dutertre and de Moura, CAV 2006).

use std::collections::BTreeSet;

use batsat::Lit;

use super::linear::{Linear, Terms};
use super::number::Number;
use super::{Effort, Spent};

/// For how many pivots sparseness picks the variable, before Bland's rule makes sure of an end.
const FREE_PIVOTS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Low,
    High,
}

impl Side {
    fn other(self) -> Side {
        if self == Side::Low { Side::High } else { Side::Low }
    }

    /// Whether `value` is on the wrong side of `limit`.
    fn excludes(self, limit: &Number, value: &Number) -> bool {
        if self == Side::Low { value < limit } else { value > limit }
    }
}

#[derive(Clone)]
pub struct Bound {
    pub limit: Number,
    /// The literal that asserts it. A bound that is only tried has none.
    pub reason: Option<Lit>,
}

/// Why there is no solution, or no answer.
pub enum Failure {
    /// These literals cannot all be true.
    Conflict(Vec<Lit>),
    Spent,
}

impl From<Spent> for Failure {
    fn from(Spent: Spent) -> Failure {
        Failure::Spent
    }
}

pub struct Variable {
    pub value: Number,
    pub bounds: [Option<Bound>; 2],
    /// The sum of plain variables that it stands for. It is empty for a plain variable.
    pub terms: Terms,
    /// If it is basic, its value in terms of those that are not.
    row: Option<Linear>,
    /// The basic variables whose rows have it.
    column: Vec<usize>,
}

impl Variable {
    fn broken_side(&self) -> Option<Side> {
        [Side::Low, Side::High].into_iter().find(|&side| {
            self.bounds[side as usize]
                .as_ref()
                .is_some_and(|it| side.excludes(&it.limit, &self.value))
        })
    }
}

pub struct Simplex {
    pub variables: Vec<Variable>,
    /// Every basic variable that is out of its bounds is among these.
    suspects: BTreeSet<usize>,
    /// The bounds that have been replaced.
    trail: Vec<(usize, Side, Option<Bound>)>,
    pub effort: Effort,
}

impl Simplex {
    pub fn new(effort: Effort) -> Simplex {
        Simplex { variables: Vec::new(), suspects: BTreeSet::new(), trail: Vec::new(), effort }
    }

    /// A variable for this sum, or a plain one if there are no terms.
    pub fn add(&mut self, terms: Terms) -> usize {
        let (new, mut row) = (self.variables.len(), Linear::ZERO);
        for (variable, factor) in &terms {
            let own = self.variables[*variable].row.clone();
            row = row.plus(factor, &own.unwrap_or_else(|| Linear::variable(*variable)));
        }
        row.terms.iter().for_each(|term| self.variables[term.0].column.push(new));
        let value = row.value(|variable| &self.variables[variable].value);
        let row = (!terms.is_empty()).then_some(row);
        self.variables.push(Variable {
            value,
            bounds: [None, None],
            terms,
            row,
            column: Vec::new(),
        });
        new
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for (variable, side, old) in self.trail.drain(mark..).rev() {
            self.variables[variable].bounds[side as usize] = old;
        }
    }

    pub fn assert(&mut self, variable: usize, side: Side, new: Bound) -> Result<(), Failure> {
        let own = &mut self.variables[variable];
        if own.bounds[side as usize]
            .as_ref()
            .is_some_and(|old| !side.excludes(&new.limit, &old.limit))
        {
            return Ok(());
        }
        if let Some(opposite) = &own.bounds[side.other() as usize]
            && side.excludes(&new.limit, &opposite.limit)
        {
            return Err(Failure::Conflict(new.reason.into_iter().chain(opposite.reason).collect()));
        }
        let target = side.excludes(&new.limit, &own.value).then(|| new.limit.clone());
        self.trail.push((variable, side, own.bounds[side as usize].replace(new)));
        match target {
            Some(_) if own.row.is_some() => drop(self.suspects.insert(variable)),
            Some(target) => {
                let change = &target - &own.value;
                self.shift(variable, &change);
            }
            None => {}
        }
        Ok(())
    }

    /// Changes a variable that is not basic, and with it those that are.
    fn shift(&mut self, variable: usize, change: &Number) {
        self.variables[variable].value = &self.variables[variable].value + change;
        self.effort.spend(self.variables[variable].column.len());
        for at in 0..self.variables[variable].column.len() {
            let basic = self.variables[variable].column[at];
            let own = &mut self.variables[basic];
            let factor = own.row.as_ref().and_then(|row| row.coefficient(variable));
            own.value =
                &own.value + &(factor.expect("a column lists the rows that have it") * change);
            if own.broken_side().is_some() {
                self.suspects.insert(basic);
            }
        }
    }

    /// Moves the values into their bounds.
    pub fn check(&mut self) -> Result<(), Failure> {
        let mut pivots = 0;
        while let Some(&basic) = self.suspects.first() {
            let own = &self.variables[basic];
            let (Some(row), Some(side)) = (&own.row, own.broken_side()) else {
                self.suspects.pop_first();
                continue;
            };
            self.effort.check()?;
            let broken = own.bounds[side as usize].as_ref().expect("it is broken");
            // The bound that keeps a variable from moving the way that would help.
            let obstacle = |(variable, factor): &(usize, Number)| {
                let (own, side) = (
                    &self.variables[*variable],
                    if factor.is_positive() { side.other() } else { side },
                );
                own.bounds[side as usize].as_ref().filter(|bound| bound.limit == own.value)
            };
            let cost = |variable: usize| {
                if pivots < FREE_PIVOTS { self.variables[variable].column.len() } else { 0 }
            };
            let free = row.terms.iter().filter(|term| obstacle(term).is_none());
            let Some((entering, factor)) = free.min_by_key(|term| cost(term.0)).cloned() else {
                let bounds = row.terms.iter().filter_map(obstacle).chain([broken]);
                return Err(Failure::Conflict(bounds.filter_map(|bound| bound.reason).collect()));
            };
            self.shift(entering, &(&(&broken.limit - &own.value) / &factor));
            self.pivot(basic, entering, &factor);
            pivots += 1;
        }
        Ok(())
    }

    fn pivot(&mut self, leaving: usize, entering: usize, factor: &Number) {
        let row = self.variables[leaving].row.take().expect("it is basic");
        // This is zero, and has `entering` with the coefficient -1.
        let zero = row.minus(&Linear::variable(leaving)).times(&(&Number::Small(-1) / factor));
        for (variable, _) in &row.terms {
            self.variables[*variable].column.retain(|&basic| basic != leaving);
        }
        let mut rows = std::mem::take(&mut self.variables[entering].column);
        rows.push(entering);
        for basic in rows {
            let old =
                self.variables[basic].row.take().unwrap_or_else(|| Linear::variable(entering));
            let new = old.plus(old.coefficient(entering).expect("it is in this row"), &zero);
            self.effort.spend(old.terms.len() + 3 * zero.terms.len());
            for (variable, _) in zero.terms.iter().filter(|term| term.0 != entering) {
                let column = &mut self.variables[*variable].column;
                match (old.coefficient(*variable), new.coefficient(*variable)) {
                    (None, Some(_)) => column.push(basic),
                    (Some(_), None) => column.retain(|&other| other != basic),
                    _ => {}
                }
            }
            self.variables[basic].row = Some(new);
        }
        self.suspects.insert(entering);
    }
}
