//! CTL and CTL* by labelling, with a path that explains the answer, over any kind of state set.
//!
//! Fairness is owed to actions, so every state has a fair run. It therefore changes `EG` and `E`
//! alone. `E` is a search for a run, with the subformulas of its operand as atoms (Emerson and Lei, 1987).

use rustc_hash::FxHashMap;

use super::ltl::Formula;
use crate::lang::expr::{Expr, Exprs, Node, Temporal};
use crate::lang::path::Path;
use crate::lang::tail::Values;

/// The runs that satisfy an LTL formula.
pub struct Runs<Set> {
    pub formula: Expr,
    /// The states in which each atom of the formula holds.
    pub atoms: FxHashMap<Expr, Set>,
    /// Whether only fair runs count.
    pub fair: bool,
}

pub struct Answer {
    /// Whether the formula holds in every initial state.
    pub holds: bool,
    /// Shows why, as far as a path can.
    pub path: Option<Path>,
    /// In how many reachable states it holds, in decimal.
    pub satisfying: String,
}

/// The reachable states of a model, in which a state where a run may rest steps to itself.
pub trait Structure {
    type Set: Clone;
    type Stop;

    fn atom(&mut self, predicate: Expr) -> Result<Self::Set, Self::Stop>;
    fn not(&self, set: &Self::Set) -> Result<Self::Set, Self::Stop>;
    fn and(&self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Self::Stop>;
    fn exists_next(&self, set: &Self::Set) -> Result<Self::Set, Self::Stop>;
    fn exists_until(&self, within: &Self::Set, target: &Self::Set)
    -> Result<Self::Set, Self::Stop>;
    fn exists_always(&self, within: &Self::Set, fair: bool) -> Result<Self::Set, Self::Stop>;
    /// The states from which one of these runs starts.
    fn exists_run(&mut self, runs: &Runs<Self::Set>) -> Result<Self::Set, Self::Stop>;

    fn count(&self, set: &Self::Set) -> String;
    fn contains(&self, set: &Self::Set, state: &[i64]) -> Result<bool, Self::Stop>;
    fn initial_in(&self, set: &Self::Set) -> Result<Option<Values>, Self::Stop>;
    /// One step into `target`.
    fn step(&self, from: &[i64], target: &Self::Set) -> Result<Path, Self::Stop>;
    /// A shortest path to `target` whose other states are in `within`.
    fn path(
        &self,
        from: &[i64],
        within: &Self::Set,
        target: &Self::Set,
    ) -> Result<Path, Self::Stop>;
    /// A run that stays in `within`, which is a result of `exists_always`.
    fn lasso(&self, from: &[i64], within: &Self::Set, fair: bool) -> Result<Path, Self::Stop>;
    /// One of these runs, from a state in the result of `exists_run`.
    fn run(&mut self, from: &[i64], runs: &Runs<Self::Set>) -> Result<Path, Self::Stop>;
}

pub fn check<S: Structure>(
    structure: &mut S,
    exprs: &Exprs,
    formula: Expr,
    fair: bool,
) -> Result<Answer, S::Stop> {
    let mut labels = Labels { structure, exprs, fair, sets: FxHashMap::default() };
    let (refuted, satisfied) = (labels.set(formula, false)?, labels.set(formula, true)?);
    let (holds, start) = match labels.structure.initial_in(&refuted)? {
        Some(state) => (false, Some(state)),
        None => (
            true,
            labels.structure.initial_in(&satisfied)?.filter(|_| labels.has_witness(formula, true)),
        ),
    };
    let path = start.map(|state| labels.explain(formula, holds, Path::at(state))).transpose()?;
    Ok(Answer { holds, path, satisfying: labels.structure.count(&satisfied) })
}

struct Labels<'a, S: Structure> {
    structure: &'a mut S,
    exprs: &'a Exprs,
    fair: bool,
    sets: FxHashMap<Expr, S::Set>,
}

impl<S: Structure> Labels<'_, S> {
    /// The states in which `expr` has the given value.
    fn set(&mut self, expr: Expr, value: bool) -> Result<S::Set, S::Stop> {
        if !self.sets.contains_key(&expr) {
            let set = self.label(expr)?;
            self.sets.insert(expr, set);
        }
        if value { Ok(self.sets[&expr].clone()) } else { self.structure.not(&self.sets[&expr]) }
    }

    fn runs(&mut self, formula: Expr) -> Result<Runs<S::Set>, S::Stop> {
        let atoms = Formula::new(self.exprs, formula).atoms().into_iter();
        let atoms =
            atoms.map(|atom| Ok((atom, self.set(atom, true)?))).collect::<Result<_, _>>()?;
        Ok(Runs { formula, atoms, fair: self.fair })
    }

    fn label(&mut self, expr: Expr) -> Result<S::Set, S::Stop> {
        let exprs = self.exprs;
        match exprs[expr] {
            _ if !exprs.is_temporal(expr) => self.structure.atom(expr),
            Node::Not(inner) => self.set(inner, false),
            ref junction @ (Node::And(ref items) | Node::Or(ref items)) => {
                let and = matches!(junction, Node::And(_));
                let mut all = self.set(Expr::TRUE, true)?;
                for &item in items {
                    let set = self.set(item, and)?;
                    all = self.structure.and(&all, &set)?;
                }
                if and { Ok(all) } else { self.structure.not(&all) }
            }
            Node::Temporal(Temporal::Exists, _, formula) => {
                let runs = self.runs(formula)?;
                self.structure.exists_run(&runs)
            }
            Node::Temporal(op, a, b) => {
                let (a, b) = (self.set(a, true)?, self.set(b, true)?);
                match op {
                    Temporal::ExistsNext => self.structure.exists_next(&b),
                    Temporal::ExistsUntil => self.structure.exists_until(&a, &b),
                    _ => self.structure.exists_always(&b, self.fair),
                }
            }
            _ => unreachable!("the macro lets only CTL operators and connectives through here"),
        }
    }

    /// Whether a path can be evidence that `expr` has this value.
    fn has_witness(&self, expr: Expr, value: bool) -> bool {
        match self.exprs[expr] {
            _ if !self.exprs.is_temporal(expr) => false,
            Node::Not(inner) => self.has_witness(inner, !value),
            Node::Temporal(..) => value,
            ref junction => junction.children().any(|item| self.has_witness(item, value)),
        }
    }

    /// Extends `path`, in whose last state `expr` has the given value.
    fn explain(&mut self, expr: Expr, value: bool, mut path: Path) -> Result<Path, S::Stop> {
        let exprs = self.exprs;
        match exprs[expr] {
            _ if !self.has_witness(expr, value) => Ok(path),
            Node::Not(inner) => self.explain(inner, !value, path),
            Node::Temporal(Temporal::Exists, _, formula) => {
                let runs = self.runs(formula)?;
                path.extend(self.structure.run(path.last(), &runs)?);
                Ok(path)
            }
            Node::Temporal(Temporal::ExistsAlways, ..) => {
                let within = self.set(expr, true)?;
                path.extend(self.structure.lasso(path.last(), &within, self.fair)?);
                path.tighten();
                Ok(path)
            }
            Node::Temporal(op, a, b) => {
                let (within, target) = (self.set(a, true)?, self.set(b, true)?);
                path.extend(match op {
                    Temporal::ExistsNext => self.structure.step(path.last(), &target)?,
                    _ => self.structure.path(path.last(), &within, &target)?,
                });
                self.explain(b, true, path)
            }
            ref junction => {
                for item in junction.children() {
                    let set = self.set(item, value)?;
                    if self.has_witness(item, value)
                        && self.structure.contains(&set, path.last())?
                    {
                        return self.explain(item, value, path);
                    }
                }
                Ok(path)
            }
        }
    }
}
