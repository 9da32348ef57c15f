//! Runs that satisfy an LTL formula, and the system as a structure for CTL*.

use super::diagrams::{Bdd, Halt, Outcome};
use super::flow::Flow;
use super::relation::Direction::{Backward, Forward};
use super::system::System;
use crate::lang::expr::Expr;
use crate::lang::path::Path;
use crate::lang::tail::Values;
use crate::logic::ctl::{Runs, Structure};

impl System<'_> {
    /// A run from one of these states that satisfies `formula`.
    pub fn find_run(&self, from: &Bdd, formula: Expr, fair: bool) -> Outcome<Option<Path>> {
        for tableau in &self.tableaux[&formula] {
            let flow = Flow::product(self, tableau, fair)?;
            let start = self.d.and(from, &self.function(tableau.root)?)?;
            let reachable = flow.closure(&start, &self.reachable, Forward)?;
            let core = flow.core(&reachable)?;
            if core != self.d.none {
                return flow.lasso(&start, &reachable, core).map(Some);
            }
        }
        Ok(None)
    }

    /// Gives the atoms that are formulas themselves their meaning.
    fn adopt(&mut self, runs: &Runs<Bdd>) {
        let exprs = &self.encoding.model.exprs;
        for (&atom, set) in runs.atoms.iter().filter(|(atom, _)| exprs.is_temporal(**atom)) {
            self.labels.insert(self.encoding.test(atom).node(), set.clone());
        }
    }
}

impl Structure for System<'_> {
    type Set = Bdd;
    type Stop = Halt;

    fn atom(&mut self, predicate: Expr) -> Outcome {
        self.satisfying(predicate)
    }

    fn not(&self, set: &Bdd) -> Outcome {
        self.d.minus(&self.reachable, set)
    }

    fn and(&self, a: &Bdd, b: &Bdd) -> Outcome {
        self.d.and(a, b)
    }

    fn exists_next(&self, set: &Bdd) -> Outcome {
        self.d.and(&self.reachable, &Flow::new(self, false)?.image(set, Backward)?)
    }

    fn exists_until(&self, within: &Bdd, target: &Bdd) -> Outcome {
        self.layers.closure(self.d, target, &self.d.or(within, target)?, Backward)
    }

    fn exists_always(&self, within: &Bdd, fair: bool) -> Outcome {
        self.exists_until(within, &Flow::new(self, fair)?.core(within)?)
    }

    fn exists_run(&mut self, runs: &Runs<Bdd>) -> Outcome {
        self.adopt(runs);
        let (d, mut starts) = (self.d, self.d.none.clone());
        for tableau in &self.tableaux[&runs.formula] {
            let flow = Flow::product(self, tableau, runs.fair)?;
            let accepted = flow.closure(&flow.core(&self.reachable)?, &self.reachable, Backward)?;
            let promises = d.cube(tableau.promises.iter().map(|it| (self.level(it.0), true)))?;
            starts =
                d.or(&starts, &d.and_exists(&accepted, &self.function(tableau.root)?, &promises)?)?;
        }
        Ok(starts)
    }

    fn run(&mut self, from: &[i64], runs: &Runs<Bdd>) -> Outcome<Path> {
        self.adopt(runs);
        let run = self.find_run(&self.singleton(from)?, runs.formula, runs.fair)?;
        Ok(run.expect("the labels promise a run"))
    }

    fn count(&self, set: &Bdd) -> String {
        self.d.count(set, self.encoding.slots.iter().map(Vec::len).sum())
    }

    fn contains(&self, set: &Bdd, state: &[i64]) -> Outcome<bool> {
        self.d.meet(set, &self.singleton(state)?)
    }

    fn initial_in(&self, set: &Bdd) -> Outcome<Option<Values>> {
        let found = self.d.and(set, &self.initial)?;
        let chosen = self.d.pick(&found);
        Ok((found != self.d.none)
            .then(|| self.encoding.decode(|wire| chosen.contains(&self.level(wire)))))
    }

    fn step(&self, from: &[i64], target: &Bdd) -> Outcome<Path> {
        Flow::new(self, false)?.step(&self.singleton(from)?, target)
    }

    fn path(&self, from: &[i64], within: &Bdd, target: &Bdd) -> Outcome<Path> {
        Flow::new(self, false)?.path(&self.singleton(from)?, within, target)
    }

    fn lasso(&self, from: &[i64], within: &Bdd, fair: bool) -> Outcome<Path> {
        let (flow, from) = (Flow::new(self, fair)?, self.singleton(from)?);
        flow.lasso(&from, within, flow.core(&flow.closure(&from, within, Forward)?)?)
    }
}
