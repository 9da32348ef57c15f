//! One sweep in a solver, for the questions that IC3 asks.

use super::super::circuit::{Circuit, Wire};
use super::super::encode::Encoding;
use super::solver::{Budget, Frame, Lit, Solver, Spent};
use super::sweep::Sweep;

pub struct Step<'a> {
    circuit: &'a Circuit,
    pub solver: Solver,
    pub now: Frame,
    next: Frame,
    pub one_offs: usize,
}

impl<'a> Step<'a> {
    pub fn new(encoding: &'a Encoding, sweep: &Sweep, budget: &Budget) -> Self {
        let circuit = &encoding.circuit;
        let mut step = Step {
            circuit,
            solver: Solver::new(budget),
            now: Frame::default(),
            next: Frame::default(),
            one_offs: 0,
        };
        for &(bit, new) in &sweep.latches {
            let (_, new) = (step.now(bit), step.now(new));
            step.next.set(bit, new);
        }
        sweep.selectors().for_each(|(_, fires)| _ = step.now(fires));
        step.solver.assert(circuit, &mut step.now, encoding.valid);
        step
    }

    pub fn now(&mut self, wire: Wire) -> Lit {
        self.solver.lit(self.circuit, &mut self.now, wire)
    }

    pub fn next(&mut self, wire: Wire) -> Lit {
        self.solver.lit(self.circuit, &mut self.next, wire)
    }

    pub fn all_now(&mut self, cube: &[Wire]) -> Vec<Lit> {
        cube.iter().map(|&wire| self.now(wire)).collect()
    }

    pub fn all_next(&mut self, cube: &[Wire]) -> Vec<Lit> {
        cube.iter().map(|&wire| self.next(wire)).collect()
    }

    /// While `switch` is true, not all of `lits` are.
    pub fn exclude(&mut self, switch: Lit, lits: &[Lit]) {
        self.solver.add(lits.iter().chain([&switch]).map(|&lit| !lit));
    }

    /// Solves with `lits` excluded for this call alone.
    pub fn solve_without(&mut self, lits: &[Lit], assumptions: &[Lit]) -> Result<bool, Spent> {
        let switch = self.solver.fresh();
        self.exclude(switch, lits);
        let result = self.solver.solve(&[&[switch], assumptions].concat());
        self.solver.add([!switch]);
        self.one_offs += 1;
        result
    }

    pub fn values(&self, wires: impl Iterator<Item = Wire>) -> Vec<Wire> {
        wires.map(|wire| wire.is(self.solver.value(&self.now, wire))).collect()
    }
}
