//! Bounded model checking and k-induction, over copies of the circuit in a row.

use super::super::circuit::{Circuit, Wire};
use super::super::encode::Encoding;
use super::machine::Machine;
use super::solver::{Budget, Frame, Lit, Solver, Spent};
use crate::lang::path::Path;

/// Paths of real steps on which no state but the last is bad.
struct Unrolling<'a> {
    circuit: &'a Circuit,
    machine: &'a Machine,
    solver: Solver,
    frames: Vec<Frame>,
    /// What holds in every reachable state, and is therefore assumed in every frame.
    facts: Vec<Wire>,
}

impl<'a> Unrolling<'a> {
    fn new(circuit: &'a Circuit, machine: &'a Machine, start: Wire, budget: &Budget) -> Self {
        let mut this = Unrolling {
            circuit,
            machine,
            solver: Solver::new(budget),
            frames: vec![Frame::default()],
            facts: Vec::new(),
        };
        this.solver.assert(circuit, &mut this.frames[0], start);
        machine.latches.iter().for_each(|latch| _ = this.lit(0, latch.0));
        this
    }

    fn steps(&self) -> usize {
        self.frames.len() - 1
    }

    fn lit(&mut self, time: usize, wire: Wire) -> Lit {
        self.solver.lit(self.circuit, &mut self.frames[time], wire)
    }

    fn extend(&mut self) {
        let (machine, now, mut next) = (self.machine, self.steps(), Frame::default());
        for wire in [machine.moves, !machine.bad, machine.valid] {
            self.solver.assert(self.circuit, &mut self.frames[now], wire);
        }
        machine.fires.iter().for_each(|&fire| _ = self.lit(now, fire));
        machine.latches.iter().for_each(|&(bit, new)| next.set(bit, self.lit(now, new)));
        self.facts.iter().for_each(|&fact| self.solver.assert(self.circuit, &mut next, fact));
        self.frames.push(next);
    }

    fn assume(&mut self, fact: Wire) {
        self.facts.push(fact);
        self.frames.iter_mut().for_each(|frame| self.solver.assert(self.circuit, frame, fact));
    }

    fn ends_badly(&mut self) -> Result<bool, Spent> {
        let bad = self.lit(self.steps(), self.machine.bad);
        self.solver.solve(&[bad])
    }

    fn keep_apart(&mut self, (earlier, later): (usize, usize)) {
        let mut differences = Vec::new();
        for &(bit, _) in &self.machine.latches {
            let (a, b, differs) =
                (self.lit(earlier, bit), self.lit(later, bit), self.solver.fresh());
            self.solver.add([!differs, a, b]);
            self.solver.add([!differs, !a, !b]);
            differences.push(differs);
        }
        self.solver.add(differences);
    }

    /// Two times at which the last model is in the same state.
    fn repeat(&self) -> Option<(usize, usize)> {
        let state = |frame| {
            self.machine
                .latches
                .iter()
                .map(|latch| self.solver.value(frame, latch.0))
                .collect::<Vec<_>>()
        };
        let mut seen = rustc_hash::FxHashMap::default();
        self.frames
            .iter()
            .enumerate()
            .find_map(|(time, frame)| Some((seen.insert(state(frame), time)?, time)))
    }
}

/// Of the paths that differ only in the order of commuting steps, it tries just the one that takes
/// earlier actions first: an action that was passed over sleeps until a rival of it is taken.
pub struct Bmc<'a> {
    paths: Unrolling<'a>,
    asleep: Vec<Option<Lit>>,
}

impl<'a> Bmc<'a> {
    pub fn new(circuit: &'a Circuit, machine: &'a Machine, budget: &Budget) -> Self {
        Bmc {
            paths: Unrolling::new(circuit, machine, machine.initial, budget),
            asleep: vec![None; machine.overtaken.len()],
        }
    }

    /// No path of fewer steps than this is bad.
    pub fn cleared(&self) -> usize {
        self.paths.steps()
    }

    /// Tries the next length.
    pub fn deepen(&mut self, encoding: &Encoding) -> Result<Option<Path>, Spent> {
        let paths = &mut self.paths;
        if paths.ends_badly()? {
            return Ok(Some(paths.machine.path(encoding, paths.steps(), |time, wire| {
                paths.solver.value(&paths.frames[time], wire)
            })));
        }
        let (now, machine) = (paths.steps(), paths.machine);
        paths.extend();
        for ((asleep, &(passed, woken)), &fire) in
            self.asleep.iter_mut().zip(&machine.overtaken).zip(&machine.fires)
        {
            let ([passed, woken, fire], sleeps) =
                ([passed, woken, fire].map(|wire| paths.lit(now, wire)), paths.solver.fresh());
            paths.solver.add([!passed, woken, sleeps]);
            if let Some(slept) = asleep.replace(sleeps) {
                paths.solver.add([!slept, woken, sleeps]);
                paths.solver.add([!slept, !fire]);
            }
        }
        Ok(None)
    }
}

/// The step case of k-induction, over paths that repeat no state.
pub struct Induction<'a> {
    paths: Unrolling<'a>,
    apart: Vec<(usize, usize)>,
}

impl<'a> Induction<'a> {
    pub fn new(circuit: &'a Circuit, machine: &'a Machine, budget: &Budget) -> Self {
        Induction {
            paths: Unrolling::new(circuit, machine, machine.valid, budget),
            apart: Vec::new(),
        }
    }

    /// Uses an invariant that has been proved.
    pub fn assume(&mut self, fact: Wire) {
        if !self.paths.facts.contains(&fact) {
            self.paths.assume(fact);
        }
    }

    /// The base case must have cleared this many lengths for a step case to be a proof.
    pub fn depth(&self) -> usize {
        self.paths.steps()
    }

    /// Whether the step case holds at this depth. If not, the depth grows by one.
    pub fn deepen(&mut self) -> Result<bool, Spent> {
        while self.paths.ends_badly()? {
            let Some(times) = self.paths.repeat() else {
                self.paths.extend();
                return Ok(false);
            };
            self.paths.keep_apart(times);
            self.apart.push(times);
        }
        Ok(true)
    }

    /// Proves the step case again in a solver that has learnt nothing.
    pub fn confirm(&self) -> Result<bool, Spent> {
        let mut fresh =
            Induction::new(self.paths.circuit, self.paths.machine, &self.paths.solver.budget).paths;
        self.paths.facts.iter().for_each(|&fact| fresh.assume(fact));
        (0..self.depth()).for_each(|_| fresh.extend());
        self.apart.iter().for_each(|&times| fresh.keep_apart(times));
        Ok(!fresh.ends_badly()?)
    }
}
