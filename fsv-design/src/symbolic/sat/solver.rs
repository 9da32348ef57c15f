//! The SAT solver, with a budget of effort, and copies of the circuit inside it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use batsat::Lit;
use batsat::{Callbacks, ClauseKind, SolverInterface, lbool};
use rustc_hash::FxHashMap;

use super::super::circuit::{Circuit, Wire};

/// What a variable takes, with the clauses of its gate and its place in a frame.
const VARIABLE_BYTES: isize = 320;

/// The budget ran out, or the check was stopped.
pub struct Spent;

/// The conflicts and calls that solvers may still spend. Counting them, not seconds, keeps runs repeatable.
#[derive(Clone)]
pub struct Budget {
    pub left: Rc<Cell<u64>>,
    pub stop: Arc<AtomicBool>,
    /// The bytes that all solvers together may still take.
    pub room: Rc<Cell<isize>>,
}

impl Budget {
    fn spend(&self) {
        self.left.set(self.left.get().saturating_sub(1));
    }
}

impl Callbacks for Budget {
    fn on_start(&mut self) {
        self.spend();
    }

    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if kind == ClauseKind::Learnt {
            self.spend();
        }
    }

    fn stop(&self) -> bool {
        self.left.get() == 0 || self.room.get() < 0 || self.stop.load(Relaxed)
    }
}

/// One copy of the circuit: the literal of each node that has been needed.
#[derive(Default)]
pub struct Frame(FxHashMap<usize, Lit>);

impl Frame {
    pub fn set(&mut self, input: Wire, lit: Lit) {
        self.0.insert(input.node(), lit);
    }

    pub fn get(&self, wire: Wire) -> Option<Lit> {
        self.0.get(&wire.node()).map(|&lit| if wire.is_negated() { !lit } else { lit })
    }
}

pub struct Solver {
    inner: batsat::Solver<Budget>,
    pub budget: Budget,
    falsity: Lit,
}

impl Drop for Solver {
    fn drop(&mut self) {
        // The variable for falsity was never charged.
        let freed = (self.inner.num_vars() as isize - 1) * VARIABLE_BYTES;
        self.budget.room.update(|room| room + freed);
    }
}

impl Solver {
    pub fn new(budget: &Budget) -> Solver {
        let mut inner = batsat::Solver::new(batsat::SolverOpts::default(), budget.clone());
        let falsity = Lit::new(inner.new_var_default(), true);
        inner.add_clause_reuse(&mut vec![!falsity]);
        Solver { inner, budget: budget.clone(), falsity }
    }

    pub fn fresh(&mut self) -> Lit {
        self.budget.room.update(|room| room - VARIABLE_BYTES);
        Lit::new(self.inner.new_var_default(), true)
    }

    pub fn add(&mut self, clause: impl IntoIterator<Item = Lit>) {
        self.inner.add_clause_reuse(&mut clause.into_iter().collect());
    }

    /// The literal of `wire` in this copy, adding the gates that it needs.
    pub fn lit(&mut self, circuit: &Circuit, frame: &mut Frame, wire: Wire) -> Lit {
        if let Some(lit) = frame.get(wire) {
            return lit;
        }
        frame.set(Wire::FALSE, self.falsity);
        for node in circuit.cone(wire, |node| frame.0.contains_key(&node)) {
            let output = self.fresh();
            if let Some((Some(a), Some(b))) =
                circuit.gates[node].map(|(a, b)| (frame.get(a), frame.get(b)))
            {
                self.add([!output, a]);
                self.add([!output, b]);
                self.add([output, !a, !b]);
            }
            frame.0.insert(node, output);
        }
        self.lit(circuit, frame, wire)
    }

    pub fn assert(&mut self, circuit: &Circuit, frame: &mut Frame, wire: Wire) {
        let lit = self.lit(circuit, frame, wire);
        self.add([lit]);
    }

    pub fn solve(&mut self, assumptions: &[Lit]) -> Result<bool, Spent> {
        let result =
            if self.budget.stop() { lbool::UNDEF } else { self.inner.solve_limited(assumptions) };
        if result == lbool::UNDEF { Err(Spent) } else { Ok(result == lbool::TRUE) }
    }

    /// The value of a wire in the last model. One that nothing needed is an input, and counts as false.
    pub fn value(&self, frame: &Frame, wire: Wire) -> bool {
        frame.get(wire).map_or(wire.is_negated(), |lit| self.inner.value_lit(lit) == lbool::TRUE)
    }

    /// Whether the last refutation used this assumption.
    pub fn used(&self, assumption: Lit) -> bool {
        self.inner.unsat_core_contains_lit(!assumption)
    }
}
