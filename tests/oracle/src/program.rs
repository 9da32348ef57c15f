//! Small concurrent programs as data.

use std::sync::atomic::Ordering;

/// What an operation that did not run gives.
pub const SKIPPED: i64 = -1;

#[derive(Clone, Debug)]
pub enum Op {
    Load(usize, Ordering),
    Store(usize, i64, Ordering),
    Swap(usize, i64, Ordering),
    Add(usize, i64, Ordering),
    Cas {
        at: usize,
        expect: i64,
        new: i64,
        orders: [Ordering; 2],
        weak: bool,
    },
    Fence(Ordering),
    Read(usize),
    Write(usize, i64),
    Choose(i64),
    /// Stops the execution from counting unless the latest result is not this.
    AssumeNot(i64),
    /// Runs the steps with a mutex held. Gives how many sections it had before.
    Locked(usize, Vec<Step>),
    /// As `Locked`, but gives `SKIPPED` for all if the mutex is held.
    TryLocked(usize, Vec<Step>),
    /// Runs the first steps in a new thread, and the second in this one, and joins.
    Fork(Vec<Step>, Vec<Step>),
    /// Loads until the value is not this, and gives that value.
    AwaitChange(usize, i64, Ordering),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    /// It runs only if its thread's result of this index has this value.
    pub guard: Option<(usize, i64)>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub locations: usize,
    pub threads: Vec<Vec<Step>>,
}

impl Op {
    /// How many results it adds to its thread's.
    pub fn results(&self) -> usize {
        let all = |steps: &[Step]| steps.iter().map(|step| step.op.results()).sum::<usize>();
        match self {
            Self::Store(..) | Self::Fence(_) | Self::Write(..) | Self::AssumeNot(_) => 0,
            Self::Locked(_, body) | Self::TryLocked(_, body) => 1 + all(body),
            Self::Fork(child, parent) => all(parent) + all(child),
            _ => 1,
        }
    }
}

/// Every thread's results, and then each location's last value.
pub type Outcome = Vec<i64>;
