//! Tells the SAT solver which of its assignments have no solution in the integers.

use batsat::{Lit, TheoryArg};

use super::Effort;
use super::linear::Linear;
use super::number::Number;
use super::omega::{self, Constraint};
use super::simplex::{Bound, Failure, Side, Simplex};

/// How many branches are tried before the Omega test takes over.
const BRANCHES: usize = 32;

pub struct Theory {
    pub simplex: Simplex,
    /// For each SAT variable that is an atom: the simplex variable, and its least value if it is true.
    pub atoms: Vec<Option<(usize, Number)>>,
    /// The value of each variable in the last solution.
    pub solution: Vec<Number>,
    /// Whether the effort ran out, so that the SAT solver's yes means nothing.
    pub gave_up: bool,
    /// How much of the SAT solver's trail has been asserted.
    seen: usize,
    /// For each decision, `seen` and the simplex's mark before it.
    levels: Vec<(usize, usize)>,
    /// A conflict that rests on no decision. The SAT solver takes those only when it has made none.
    refutation: Option<Vec<Lit>>,
}

impl Theory {
    pub fn new(effort: Effort) -> Theory {
        Theory {
            simplex: Simplex::new(effort),
            atoms: Vec::new(),
            solution: Vec::new(),
            gave_up: false,
            seen: 0,
            levels: Vec::new(),
            refutation: None,
        }
    }

    fn relax(&mut self, trail: &[Lit]) -> Result<(), Failure> {
        if let Some(refutation) = &self.refutation {
            return Err(Failure::Conflict(refutation.clone()));
        }
        self.simplex.effort.spend(2 + trail.len() - self.seen);
        for &lit in &trail[self.seen..] {
            if let Some(Some((variable, least))) = self.atoms.get(lit.var().idx() as usize) {
                let (side, limit) = match lit.sign() {
                    true => (Side::Low, least.clone()),
                    false => (Side::High, least - &Number::ONE),
                };
                self.simplex.assert(*variable, side, Bound { limit, reason: Some(lit) })?;
            }
            self.seen += 1;
        }
        self.simplex.check()
    }

    /// Branch and bound. `Ok(false)` if it has run out of branches.
    fn branch(&mut self, branches: &mut usize) -> Result<bool, Failure> {
        self.simplex.check()?;
        let variables = &self.simplex.variables;
        let is_fraction =
            |&at: &usize| variables[at].terms.is_empty() && !variables[at].value.is_integer();
        let Some(variable) = (0..variables.len()).find(is_fraction) else {
            self.solution = variables.iter().map(|it| it.value.clone()).collect();
            return Ok(true);
        };
        let (value, mut reasons) = (variables[variable].value.clone(), Vec::new());
        let mut sides = [(Side::High, value.floor()), (Side::Low, value.ceil())];
        sides.sort_by_key(|side| side.1.abs());
        for (side, limit) in sides {
            let Some(left) = branches.checked_sub(1) else { return Ok(false) };
            *branches = left;
            let mark = self.simplex.mark();
            let tried = self.simplex.assert(variable, side, Bound { limit, reason: None });
            let found = tried.and_then(|()| self.branch(branches));
            self.simplex.undo(mark);
            match found {
                Err(Failure::Conflict(more)) => reasons.extend(more),
                other => return other,
            }
        }
        Err(Failure::Conflict(reasons))
    }

    fn find_integers(&mut self) -> Result<(), Failure> {
        if self.branch(&mut { BRANCHES })? {
            return Ok(());
        }
        let mut constraints = Vec::new();
        for (index, variable) in self.simplex.variables.iter().enumerate() {
            let sum = match variable.terms.is_empty() {
                true => Linear::variable(index),
                false => Linear::of(variable.terms.clone()),
            };
            for (bound, sign) in variable.bounds.iter().zip([1, -1]) {
                constraints.extend(bound.iter().map(|Bound { limit, reason }| Constraint {
                    linear: sum.clone().shifted(-limit).times(&sign.into()),
                    reasons: reason.iter().copied().collect(),
                }));
            }
        }
        let mut found = omega::solve(constraints, &self.simplex.effort)?;
        let values = (0..self.simplex.variables.len()).map(|at| found.remove(&at));
        self.solution = values.map(|value| value.unwrap_or(Number::ZERO)).collect();
        Ok(())
    }

    fn report(&mut self, result: Result<(), Failure>, sat: &mut TheoryArg) {
        match result {
            Ok(()) => {}
            Err(Failure::Spent) => self.gave_up = true,
            Err(Failure::Conflict(reasons)) => {
                sat.raise_conflict(&reasons.iter().map(|&lit| !lit).collect::<Vec<_>>(), false);
            }
        }
    }
}

impl batsat::Theory for Theory {
    fn partial_check(&mut self, sat: &mut TheoryArg) {
        let result = self.relax(sat.model());
        self.report(result, sat);
    }

    fn final_check(&mut self, sat: &mut TheoryArg) {
        let result = self.relax(sat.model()).and_then(|()| self.find_integers());
        if let (Err(Failure::Conflict(reasons)), Some(&(forced, _))) =
            (&result, self.levels.first())
            && reasons.iter().all(|lit| sat.model()[..forced].contains(lit))
        {
            self.refutation = Some(reasons.clone());
        }
        self.report(result, sat);
    }

    fn create_level(&mut self) {
        self.levels.push((self.seen, self.simplex.mark()));
    }

    fn pop_levels(&mut self, levels: usize) {
        if let Some((seen, mark)) = self.levels.drain(self.levels.len() - levels..).next() {
            self.seen = seen;
            self.simplex.undo(mark);
        }
    }

    fn n_levels(&self) -> usize {
        self.levels.len()
    }

    fn explain_propagation(&mut self, _: Lit) -> &[Lit] {
        unreachable!("this theory propagates nothing")
    }
}
