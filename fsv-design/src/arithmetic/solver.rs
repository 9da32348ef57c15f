//! Satisfiability of boolean combinations of linear constraints over the integers.

use std::collections::BTreeMap;

pub use batsat::Lit;
use batsat::{Callbacks, SolverInterface, lbool};
use rustc_hash::FxHashMap;

use super::linear::{Atom, Linear, Terms};
use super::number::Number;
use super::theory::Theory;
use super::{Effort, Spent};

/// What it costs to make a SAT variable and its clauses, in the unit of one step of the simplex.
const VARIABLE_WORK: usize = 20;

impl Callbacks for Effort {
    fn stop(&self) -> bool {
        self.check().is_err()
    }
}

pub struct Solver {
    sat: batsat::Solver<Effort>,
    theory: Theory,
    pub truth: Lit,
    conjunctions: FxHashMap<Vec<Lit>, Lit>,
    /// For each sum, its simplex variable, and the literal for each least value that it may have.
    sums: FxHashMap<Terms, (usize, BTreeMap<Number, Lit>)>,
}

impl Solver {
    pub fn new(effort: &Effort) -> Solver {
        let mut sat = batsat::Solver::new(batsat::SolverOpts::default(), effort.clone());
        let truth = Lit::new(sat.new_var_default(), true);
        sat.add_clause_reuse(&mut vec![truth]);
        let (conjunctions, sums) = Default::default();
        Solver { sat, theory: Theory::new(effort.clone()), truth, conjunctions, sums }
    }

    pub fn effort(&self) -> &Effort {
        self.sat.cb()
    }

    pub fn fresh(&mut self) -> Lit {
        self.sat.cb().spend(VARIABLE_WORK);
        Lit::new(self.sat.new_var_default(), true)
    }

    /// A new integer, with no bounds.
    pub fn integer(&mut self) -> Linear {
        Linear::variable(self.theory.simplex.add(Vec::new()))
    }

    pub fn constant(&self, value: bool) -> Lit {
        if value { self.truth } else { !self.truth }
    }

    pub fn add(&mut self, clause: impl IntoIterator<Item = Lit>) {
        self.sat.add_clause_reuse(&mut clause.into_iter().collect());
    }

    pub fn and(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        let mut lits: Vec<Lit> = lits.into_iter().filter(|&lit| lit != self.truth).collect();
        lits.sort_unstable();
        lits.dedup();
        match lits[..] {
            [] => self.truth,
            [only] => only,
            _ if lits[0] == !self.truth || lits.windows(2).any(|it| it[0] == !it[1]) => !self.truth,
            _ if let Some(&known) = self.conjunctions.get(&lits) => known,
            _ => {
                let all = self.fresh();
                lits.iter().for_each(|&lit| self.add([!all, lit]));
                self.add(lits.iter().map(|&lit| !lit).chain([all]));
                self.conjunctions.insert(lits, all);
                all
            }
        }
    }

    pub fn or(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        !self.and(lits.into_iter().map(|lit| !lit))
    }

    /// The literal for `linear >= 0`.
    pub fn is_natural(&mut self, linear: Linear) -> Lit {
        match linear.into_atom() {
            Ok((atom, true)) => self.atom(atom),
            Ok((atom, false)) => !self.atom(atom),
            Err(value) => self.constant(value),
        }
    }

    /// The two literals that together say `linear == 0`.
    pub fn is_zero(&mut self, linear: Linear) -> [Lit; 2] {
        [self.is_natural(Linear::ZERO.minus(&linear)), self.is_natural(linear)]
    }

    fn atom(&mut self, Atom { terms, least }: Atom) -> Lit {
        if let Some(&known) = self.sums.get(&terms).and_then(|sum| sum.1.get(&least)) {
            return known;
        }
        let lit = self.fresh();
        let (variable, atoms) =
            self.sums.entry(terms).or_insert_with_key(|terms| match terms[..] {
                [(plain, _)] => (plain, BTreeMap::new()),
                _ => (self.theory.simplex.add(terms.clone()), BTreeMap::new()),
            });
        let weaker = atoms.range(..&least).next_back().map(|(_, &weaker)| [!lit, weaker]);
        let stronger = atoms.range(&least..).next().map(|(_, &stronger)| [lit, !stronger]);
        atoms.insert(least.clone(), lit);
        self.theory.atoms.resize(lit.var().idx() as usize, None);
        self.theory.atoms.push(Some((*variable, least)));
        weaker.into_iter().chain(stronger).for_each(|clause| self.add(clause));
        lit
    }

    pub fn solve(&mut self, assumptions: &[Lit]) -> Result<bool, Spent> {
        self.sat.cb().spend(VARIABLE_WORK);
        self.sat.cb().check()?;
        let before = self.sat.num_propagations();
        self.theory.gave_up = false;
        let result = self.sat.solve_limited_th(&mut self.theory, assumptions);
        self.sat.cb().spend((self.sat.num_propagations() - before) as usize);
        match result == lbool::TRUE {
            true if self.theory.gave_up => Err(Spent),
            false if result != lbool::FALSE => Err(Spent),
            answer => Ok(answer),
        }
    }

    /// The value of a literal in the last solution.
    pub fn holds(&self, lit: Lit) -> bool {
        self.sat.value_lit(lit) == lbool::TRUE
    }

    pub fn value(&self, linear: &Linear) -> Number {
        linear.value(|variable| &self.theory.solution[variable])
    }

    /// Whether the last refutation used this assumption.
    pub fn used(&self, assumption: Lit) -> bool {
        self.sat.unsat_core_contains_lit(!assumption)
    }
}
