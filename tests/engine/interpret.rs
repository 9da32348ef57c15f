//! Runs the oracle's programs on fsv's types.

use fsv::cell::UnsafeCell;
use fsv::model::{Builder, Memory, Report};
use fsv::sync::Mutex;
use fsv::sync::atomic::{AtomicI64, fence};
use fsv_oracle::program::{Op, Outcome, Program, SKIPPED, Step};
use std::sync::atomic::Ordering::Relaxed;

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
            Op::Cas {
                at,
                expect,
                new,
                orders: [success, failure],
                weak: false,
            } => {
                results.push(
                    atomics[at]
                        .compare_exchange(expect, new, success, failure)
                        .unwrap_or_else(|old| old),
                );
            }
            Op::Cas {
                at,
                expect,
                new,
                orders: [success, failure],
                weak: true,
            } => {
                results.push(
                    atomics[at]
                        .compare_exchange_weak(expect, new, success, failure)
                        .unwrap_or_else(|old| old + 100),
                );
            }
            Op::Fence(order) => fence(order),
            // SAFETY: as for `Sync`.
            Op::Read(at) => results.push(self.cells[at].with(|cell| unsafe { *cell })),
            // SAFETY: as for `Sync`.
            Op::Write(at, value) => self.cells[at].with_mut(|cell| unsafe { *cell = value }),
            Op::Choose(count) => results.push(fsv::choose(0..count)),
            Op::AssumeNot(value) => fsv::assume(results.last() != Some(&value)),
            Op::Locked(lock, ref body) => {
                self.section(&mut self.locks[lock].lock().unwrap(), body, results)
            }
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

pub trait Run {
    fn run(&self) -> Outcome;

    /// Runs the first thread `copies` times, as interchangeable threads. Their results are sorted.
    fn run_symmetric(&self, copies: usize) -> Outcome;
}

impl State {
    fn new(program: &Program) -> Self {
        Self {
            atomics: (0..program.locations).map(|_| AtomicI64::new(0)).collect(),
            cells: (0..program.locations).map(|_| UnsafeCell::new(0)).collect(),
            locks: [Mutex::new(0), Mutex::new(0)],
        }
    }

    fn last_values(self) -> impl Iterator<Item = i64> {
        self.atomics
            .into_iter()
            .zip(self.cells)
            .map(|(atomic, cell)| atomic.into_inner() + cell.into_inner())
    }
}

impl Run for Program {
    fn run(&self) -> Outcome {
        let state = State::new(self);
        let (results,) =
            fsv::threads! { thread[self.threads.len()]: |i| state.results_of(&self.threads[i]) };
        results
            .into_iter()
            .flatten()
            .chain(state.last_values())
            .collect()
    }

    fn run_symmetric(&self, copies: usize) -> Outcome {
        let (state, twins) = (State::new(self), std::sync::Mutex::new(Vec::new()));
        let (_, others) = fsv::threads! {
            twin[copies]: || {
                let results = state.results_of(&self.threads[0]);
                twins.lock().unwrap().push(results);
            },
            other[self.threads.len() - 1]: |i| state.results_of(&self.threads[i + 1]),
        };
        let mut twins = twins.into_inner().unwrap();
        twins.sort();
        twins
            .into_iter()
            .chain(others)
            .flatten()
            .chain(state.last_values())
            .collect()
    }
}

pub fn builder(memory: Memory) -> Builder {
    let mut builder = Builder::new();
    (builder.memory, builder.advice) = (memory, std::time::Duration::ZERO);
    builder
}

/// The report, and the outcome of each run that got to its end.
pub fn explore<T: Ord + Send>(builder: &Builder, model: impl Fn() -> T + Sync) -> (Report, Vec<T>) {
    let outcomes = std::sync::Mutex::new(Vec::new());
    let report = builder.explore(|| {
        let outcome = model();
        outcomes.lock().unwrap().push(outcome);
    });
    let mut outcomes = outcomes.into_inner().unwrap();
    outcomes.sort();
    (report, outcomes)
}

/// Keeps the exhaustive search, which is tried first, from answering for the bounded one: its first
/// run makes an event that its second does not, so it gives way to the search by schedule.
pub fn by_schedule<T: Ord + Send>(
    builder: &Builder,
    model: impl Fn() -> T + Sync,
) -> (Report, Vec<T>) {
    let first = std::sync::atomic::AtomicBool::new(true);
    explore(builder, || {
        if first.load(Relaxed) {
            fsv::sync::atomic::AtomicBool::new(false).load(Relaxed);
        }
        let outcome = model();
        // Not before, since a first run that fails must fail again.
        first.store(false, Relaxed);
        outcome
    })
}
