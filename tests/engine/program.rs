//! Small concurrent programs as data, and their interpreter on fsv's types.

use fsv::cell::UnsafeCell;
use fsv::model::{Builder, Memory};
use fsv::sync::atomic::{AtomicI64, Ordering, fence};
use fsv::sync::Mutex;

/// What an operation that did not run gives.
pub const SKIPPED: i64 = -1;

#[derive(Clone, Debug)]
pub enum Op {
    Load(usize, Ordering),
    Store(usize, i64, Ordering),
    Swap(usize, i64, Ordering),
    Add(usize, i64, Ordering),
    Cas { at: usize, expect: i64, new: i64, orders: [Ordering; 2], weak: bool },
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

struct State {
    atomics: Vec<AtomicI64>,
    cells: Vec<UnsafeCell<i64>>,
    locks: [Mutex<i64>; 2],
}

// SAFETY: fsv fails the model before a racing access is made.
unsafe impl Sync for State {}

impl State {
    fn results_of(&self, steps: &[Step]) -> Vec<i64> {
        let mut results = Vec::new();
        self.run(steps, &mut results);
        results
    }

    fn run(&self, steps: &[Step], results: &mut Vec<i64>) {
        for Step { op, guard } in steps {
            let expected = results.len() + op.results();
            if guard.is_none_or(|(index, value)| results[index] == value) {
                self.perform(op, results);
            }
            results.resize(expected, SKIPPED);
        }
    }

    fn perform(&self, op: &Op, results: &mut Vec<i64>) {
        let atomics = &self.atomics;
        match *op {
            Op::Load(at, order) => results.push(atomics[at].load(order)),
            Op::Store(at, value, order) => atomics[at].store(value, order),
            Op::Swap(at, value, order) => results.push(atomics[at].swap(value, order)),
            Op::Add(at, value, order) => results.push(atomics[at].fetch_add(value, order)),
            Op::Cas { at, expect, new, orders: [success, failure], weak: false } => {
                results.push(atomics[at].compare_exchange(expect, new, success, failure).unwrap_or_else(|old| old));
            }
            Op::Cas { at, expect, new, orders: [success, failure], weak: true } => {
                results.push(atomics[at].compare_exchange_weak(expect, new, success, failure).unwrap_or_else(|old| old + 100));
            }
            Op::Fence(order) => fence(order),
            // SAFETY: as for `Sync`.
            Op::Read(at) => results.push(self.cells[at].with(|cell| unsafe { *cell })),
            // SAFETY: as for `Sync`.
            Op::Write(at, value) => self.cells[at].with_mut(|cell| unsafe { *cell = value }),
            Op::Choose(count) => results.push(fsv::choose(0..count)),
            Op::AssumeNot(value) => fsv::assume(results.last() != Some(&value)),
            Op::Locked(lock, ref body) => self.section(&mut self.locks[lock].lock().unwrap(), body, results),
            Op::TryLocked(lock, ref body) => {
                if let Ok(mut count) = self.locks[lock].try_lock() {
                    self.section(&mut count, body, results);
                }
            }
            Op::Fork(ref child, ref parent) => fsv::thread::scope(|scope| {
                let child = scope.spawn(|| self.results_of(child));
                self.run(parent, results);
                results.extend(child.join().unwrap());
            }),
            Op::AwaitChange(at, old, order) => results.push(loop {
                match atomics[at].load(order) {
                    value if value == old => fsv::hint::spin_loop(),
                    value => break value,
                }
            }),
        }
    }

    fn section(&self, count: &mut i64, body: &[Step], results: &mut Vec<i64>) {
        results.push(*count);
        *count += 1;
        self.run(body, results);
    }
}

impl Program {
    fn state(&self) -> State {
        State {
            atomics: (0..self.locations).map(|_| AtomicI64::new(0)).collect(),
            cells: (0..self.locations).map(|_| UnsafeCell::new(0)).collect(),
            locks: [Mutex::new(0), Mutex::new(0)],
        }
    }

    fn last_values(state: State) -> impl Iterator<Item = i64> {
        state.atomics.into_iter().zip(state.cells).map(|(atomic, cell)| atomic.into_inner() + cell.into_inner())
    }

    pub fn run(&self) -> Outcome {
        let state = self.state();
        let (results,) = fsv::threads! { thread[self.threads.len()]: |i| state.results_of(&self.threads[i]) };
        results.into_iter().flatten().chain(Self::last_values(state)).collect()
    }

    /// Runs the first thread `copies` times, as interchangeable threads. Their results are sorted.
    pub fn run_symmetric(&self, copies: usize) -> Outcome {
        let (state, twins) = (self.state(), std::sync::Mutex::new(Vec::new()));
        let (_, others) = fsv::threads! {
            twin[copies]: || {
                let results = state.results_of(&self.threads[0]);
                twins.lock().unwrap().push(results);
            },
            other[self.threads.len() - 1]: |i| state.results_of(&self.threads[i + 1]),
        };
        let mut twins = twins.into_inner().unwrap();
        twins.sort();
        twins.into_iter().chain(others).flatten().chain(Self::last_values(state)).collect()
    }
}

pub fn builder(memory: Memory) -> Builder {
    let mut builder = Builder::new();
    (builder.memory, builder.advice) = (memory, std::time::Duration::ZERO);
    builder
}

/// The report, and the outcome of each run that got to its end.
pub fn explore(builder: &Builder, model: impl Fn() -> Outcome + Sync) -> (fsv::model::Report, Vec<Outcome>) {
    let outcomes = std::sync::Mutex::new(Vec::new());
    let report = builder.explore(|| {
        let outcome = model();
        outcomes.lock().unwrap().push(outcome);
    });
    let mut outcomes = outcomes.into_inner().unwrap();
    outcomes.sort();
    (report, outcomes)
}
