//! Random programs over each primitive, run by fsv and by a naive interleaving of a sequential
//! specification. Both must agree on whether a deadlock exists and, if none does, on all outcomes.
//!
//! Any sequence of operations is a program: one that makes no sense where it stands does nothing.

mod channel;
mod counting;
mod monitor;
mod rwlock;
mod signals;

use fsv::model::{Kind, Memory, Verdict};
use fsv::sync::atomic::{AtomicU8, Ordering::SeqCst};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::fmt::Debug;
use std::hash::Hash;

const MAX_THREADS: usize = 3;
/// Larger programs are left out, to keep the tests quick.
const MAX_EXECUTIONS: usize = 600;
const SKIPPED: i32 = -9;

/// What each operation of each thread returned.
type Outcome = Vec<Vec<i32>>;

#[derive(Clone, Copy, Debug)]
enum Step<Op> {
    Do(Op),
    /// Draws a number from a shared counter, which makes the order of operations visible.
    Stamp,
}

type Program<Op> = Vec<Vec<Step<Op>>>;

trait Spec: Clone + Eq + Hash + Debug + Sync {
    type Op: Copy + Debug + Sync + 'static;

    /// Weak memory adds no outcome to most programs over one primitive.
    const MEMORY: Memory = Memory::Weak;
    /// How many stamps there are to five phrases.
    const STAMPS: u32 = 1;
    /// What every thread does last, to give back what it holds.
    const EPILOGUE: &[Self::Op] = &[];

    /// The initial state for a program with `count` threads.
    fn for_threads(&self, _count: usize) -> Self {
        self.clone()
    }

    /// Each state that one atomic step can lead to, with the result if that ends the operation.
    /// There is none while the thread is blocked.
    fn step(&self, thread: usize, op: Self::Op) -> Vec<(Self, Option<i32>)>;

    /// Runs the script on fsv's primitive, set up as this initial state says.
    fn run(&self, script: &Script<'_, Self::Op>) -> Outcome;

    /// How many spurious wake-ups may still happen.
    fn spurious(&self) -> u32 {
        0
    }
}

struct Script<'a, Op> {
    program: &'a Program<Op>,
    stamps: AtomicU8,
}

impl<Op: Copy + Sync> Script<'_, Op> {
    fn threads(&self) -> usize {
        self.program.len()
    }

    /// Performs one thread's steps.
    fn follow(&self, thread: usize, mut perform: impl FnMut(Op) -> i32) -> Vec<i32> {
        let results = self.program[thread].iter().map(|step| match *step {
            Step::Do(op) => perform(op),
            Step::Stamp => self.stamps.fetch_add(1, SeqCst).into(),
        });
        results.collect()
    }

    /// Starts a thread for each of `locals`.
    fn start<L: Send>(
        &self,
        locals: impl IntoIterator<Item = L>,
        body: impl Fn(usize, L) -> Vec<i32> + Sync,
    ) -> Outcome {
        let body = &body;
        fsv::thread::scope(|scope| {
            let locals = locals.into_iter().take(self.threads()).enumerate();
            let handles = Vec::from_iter(
                locals.map(|(thread, local)| scope.spawn(move || body(thread, local))),
            );
            handles
                .into_iter()
                .map(|handle| handle.join().unwrap())
                .collect()
        })
    }
}

/// Every outcome, or `None` if some interleaving deadlocks.
fn interleave<S: Spec>(initial: &S, program: &Program<S::Op>) -> Option<BTreeSet<Outcome>> {
    let mut outcomes = BTreeSet::new();
    let mut seen = HashSet::new();
    let mut pending = vec![(
        initial.for_threads(program.len()),
        0,
        vec![Vec::new(); program.len()],
    )];
    while let Some(state) = pending.pop() {
        if !seen.insert(state.clone()) {
            continue;
        }
        let (spec, stamps, results) = state;
        let (mut finished, mut can_move) = (true, false);
        for (thread, steps) in program.iter().enumerate() {
            let Some(step) = steps.get(results[thread].len()) else {
                continue;
            };
            finished = false;
            let (successors, stamps) = match *step {
                Step::Do(op) => (spec.step(thread, op), stamps),
                Step::Stamp => (vec![(spec.clone(), Some(stamps))], stamps + 1),
            };
            // A program may not rely on a spurious wake-up to get on.
            can_move |= successors
                .iter()
                .any(|(next, _)| next.spurious() == spec.spurious());
            for (spec, result) in successors {
                let mut results = results.clone();
                results[thread].extend(result);
                pending.push((spec, stamps, results));
            }
        }
        if finished {
            outcomes.insert(results);
        } else if !can_move {
            return None;
        }
    }
    Some(outcomes)
}

/// The outcomes that fsv finds, or `None` for a deadlock, and whether it got to the end.
fn explore<S: Spec>(initial: &S, program: &Program<S::Op>) -> (Option<BTreeSet<Outcome>>, bool) {
    let mut builder = crate::builder();
    (builder.spurious, builder.memory) = (initial.spurious(), S::MEMORY);
    builder.max_permutations = Some(MAX_EXECUTIONS);
    let (report, outcomes) = crate::explore_primitive(&builder, || {
        initial.run(&Script {
            program,
            stamps: AtomicU8::new(0),
        })
    });
    if report.kind == Some(Kind::Deadlock) {
        return (None, true);
    }
    assert_eq!(report.kind, None, "{report}");
    (
        Some(BTreeSet::from_iter(outcomes)),
        report.verdict != Verdict::Incomplete,
    )
}

/// Compares fsv with the oracle on programs of at most `length` phrases in a thread. Setting
/// `PROPTEST_CASES` runs more.
fn compare<S: Spec + 'static>(initials: &[S], phrases: &[&[S::Op]], length: usize) {
    let phrases = phrases
        .iter()
        .map(|ops| Vec::from_iter(ops.iter().copied().map(Step::Do)));
    let phrase = prop_oneof![
        5 => proptest::sample::select(Vec::from_iter(phrases)),
        S::STAMPS => Just(vec![Step::Stamp]),
    ];
    let thread = proptest::collection::vec(phrase, 1..=length).prop_map(|phrases| {
        let epilogue = S::EPILOGUE.iter().copied().map(Step::Do);
        Vec::from_iter(phrases.concat().into_iter().chain(epilogue))
    });
    let cases = (
        proptest::sample::select(initials.to_vec()),
        proptest::collection::vec(thread, 2..=MAX_THREADS),
    );
    let config = Config {
        cases: Config::default().cases / 3,
        max_global_rejects: u32::MAX,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let with_choice = Cell::new(0);
    let result = runner.run(&cases, |(initial, program)| {
        let (found, is_complete) = explore(&initial, &program);
        prop_assume!(is_complete);
        let expected = interleave(&initial, &program);
        with_choice.update(|count| {
            count + usize::from(expected.as_ref().is_some_and(|all| all.len() > 1))
        });
        prop_assert!(
            found == expected,
            "{initial:?}\n{program:?}\nfound {found:?}\nexpected {expected:?}"
        );
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(
        with_choice.get() >= 10,
        "too few programs have several outcomes"
    );
}

/// One step that ends the operation.
fn done<S>(state: S, result: impl Into<i32>) -> Vec<(S, Option<i32>)> {
    vec![(state, Some(result.into()))]
}

/// Adds a thread to a record of who came in which order.
fn sign(record: &mut i32, thread: usize) -> i32 {
    std::mem::replace(record, (*record * 4 + thread as i32 + 1) % 65_521)
}
