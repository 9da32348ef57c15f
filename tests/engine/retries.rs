//! Leaving out the failed turns of retry loops changes no outcome and no failure, under any orderings. The
//! reference is the search by schedule, which keeps them. `SEEDS` says how many programs to try.

use crate::interpret::{builder, by_schedule, explore};
use fsv::cell::Cell;
use fsv::model::{Memory, Verdict};
use fsv::sync::atomic::Ordering::{self, *};
use fsv::sync::atomic::{AtomicU8, fence};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug)]
enum Shape {
    /// Adds one, and goes on from the value that a failure gives.
    Carry,
    /// The same, and each turn reads the other atomic first.
    CarryPast,
    Reload,
    /// Takes a lock with a backoff, and uses the cell.
    Lock,
    /// Waits until the atomic is not 0.
    Wait,
    Store(u8),
    Load,
    WriteCell,
}

/// What a loop does besides in each failed turn.
#[derive(Clone, Copy, Debug)]
enum Twist {
    None,
    /// Its result shows whether it has failed this often.
    Counts(u8),
    GivesUp(u8),
    CountsOnHeap,
    /// Its result shows whether it has met this value.
    Remembers(u8),
    ReadsOther,
    ReadsOtherInVain,
    /// From this failure on.
    ReadsCell(u8),
    Fences(Ordering),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    shape: Shape,
    twist: Twist,
    at: usize,
    is_weak: bool,
    load: Ordering,
    exchange: [Ordering; 2],
    store: Ordering,
}

#[derive(Default)]
struct Shared {
    /// The last is the lock.
    atomics: [AtomicU8; 3],
    cell: Cell<u8>,
}

// SAFETY: only models share it, and they report a race instead of running into it.
unsafe impl Sync for Shared {}

struct Trace<'a> {
    step: Step,
    shared: &'a Shared,
    failures: u8,
    shown: u8,
    heap: Box<u8>,
}

impl Trace<'_> {
    /// Returns whether to go on.
    fn fail(&mut self, seen: u8) -> bool {
        let other = &self.shared.atomics[1 - self.step.at];
        let mut has_failed = |times: u8| {
            self.failures = times.min(self.failures + 1);
            self.failures == times
        };
        match self.step.twist {
            Twist::None => {}
            Twist::Counts(times) => self.shown = has_failed(times).into(),
            Twist::GivesUp(times) => return !has_failed(times),
            Twist::CountsOnHeap => *self.heap = 1,
            Twist::Remembers(value) => self.shown |= u8::from(seen == value),
            Twist::ReadsOther => self.shown = other.load(self.step.load),
            Twist::ReadsOtherInVain => _ = other.load(self.step.load),
            Twist::ReadsCell(times) => _ = has_failed(times).then(|| self.shared.cell.get()),
            Twist::Fences(order) => fence(order),
        }
        true
    }

    fn exchange(&self, atomic: &AtomicU8, old: u8) -> Result<u8, u8> {
        let [success, failure] = self.step.exchange;
        match self.step.is_weak {
            true => atomic.compare_exchange_weak(old, old + 1, success, failure),
            false => atomic.compare_exchange(old, old + 1, success, failure),
        }
    }

    fn perform(&mut self) -> Option<u8> {
        let (
            Step {
                load, store, at, ..
            },
            shared,
        ) = (self.step, self.shared);
        let (atomic, lock) = (&shared.atomics[at], &shared.atomics[2]);
        match self.step.shape {
            Shape::Carry => {
                let mut seen = atomic.load(load);
                while let Err(now) = self.exchange(atomic, seen) {
                    seen = self.fail(seen).then_some(now)?;
                }
                Some(seen)
            }
            Shape::CarryPast => {
                let mut seen = atomic.load(load);
                loop {
                    let other = shared.atomics[1 - at].load(Relaxed);
                    match self.exchange(atomic, seen) {
                        Ok(_) => return Some(seen + 16 * other),
                        Err(now) => seen = self.fail(now).then_some(now)?,
                    }
                }
            }
            Shape::Reload => loop {
                match self.exchange(atomic, atomic.load(load)) {
                    Ok(seen) => return Some(seen),
                    Err(now) => self.fail(now).then_some(())?,
                }
            },
            Shape::Lock => {
                let mut pause = 1;
                while let Err(now) = self.exchange(lock, 0) {
                    self.fail(now).then_some(())?;
                    while lock.load(load) != 0 {
                        (0..pause).for_each(|_| fsv::hint::spin_loop());
                        pause = 2;
                    }
                }
                let before = shared.cell.replace(1);
                lock.store(0, store);
                Some(before)
            }
            Shape::Wait => loop {
                match atomic.load(load) {
                    0 => self.fail(0).then(fsv::hint::spin_loop)?,
                    seen => return Some(seen),
                }
            },
            Shape::Store(value) => (atomic.store(value, store), None).1,
            Shape::Load => Some(atomic.load(load)),
            Shape::WriteCell => (shared.cell.set(2), None).1,
        }
    }
}

pub fn run(program: &[Vec<Step>]) -> Vec<Vec<(Option<u8>, u8)>> {
    let shared = &Shared::default();
    let perform = |&step| {
        let mut trace = Trace {
            step,
            shared,
            failures: 0,
            shown: 0,
            heap: Box::new(0),
        };
        (trace.perform(), trace.shown + *trace.heap)
    };
    fsv::threads! { thread[program.len()]: |it| program[it].iter().map(perform).collect() }.0
}

pub fn programs() -> impl Strategy<Value = Vec<Vec<Step>>> {
    use {Shape::*, Twist::*};
    let shapes = vec![
        Carry,
        Carry,
        CarryPast,
        CarryPast,
        Reload,
        Reload,
        Lock,
        Lock,
        Wait,
        Store(1),
        Store(3),
        Load,
        WriteCell,
    ];
    let twists = vec![
        Counts(1),
        Counts(2),
        GivesUp(1),
        GivesUp(3),
        CountsOnHeap,
        Remembers(0),
        Remembers(1),
        ReadsOther,
        ReadsOtherInVain,
        ReadsCell(1),
        ReadsCell(2),
        Fences(Acquire),
        Fences(SeqCst),
    ];
    let exchanges = vec![
        [Relaxed; 2],
        [Acquire, Relaxed],
        [Release, Relaxed],
        [AcqRel, Acquire],
        [SeqCst; 2],
    ];
    let orders = (
        select(vec![Relaxed, Acquire, SeqCst]),
        select(exchanges),
        select(vec![Relaxed, Release, Release, SeqCst]),
    );
    let twist = prop_oneof![3 => Just(None), 2 => select(twists)];
    let step = (
        select(shapes),
        twist,
        select(vec![0, 0, 1]),
        proptest::bool::weighted(0.3),
        orders,
    )
        .prop_map(
            |(shape, twist, at, is_weak, (load, exchange, store))| Step {
                shape,
                twist,
                at,
                is_weak,
                load,
                exchange,
                store,
            },
        );
    proptest::collection::vec(proptest::collection::vec(step, 1..=2), 2..=3)
}

#[test]
fn dropped_turns_change_no_outcome() {
    let seeds = std::env::var("SEEDS").map_or(400, |it| it.parse().unwrap());
    let random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let (mut runner, mut reduced) = (TestRunner::new_with_rng(Config::default(), random), 0);
    for seed in 0..seeds {
        let program = programs().new_tree(&mut runner).unwrap().current();
        let mut builder = builder(Memory::Rc11);
        builder.max_permutations = Some(4000);
        let (reference, all) = by_schedule(&builder, || run(&program));
        builder.max_permutations = Some(40_000);
        let (report, found) = explore(&builder, || run(&program));
        if [reference.verdict, report.verdict].contains(&Verdict::Incomplete) {
            continue;
        }
        let context = format!("seed {seed}: {program:?}\n{reference}\n{report}");
        assert_eq!(report.kind.is_some(), reference.kind.is_some(), "{context}");
        if report.kind.is_none() {
            assert_eq!(
                BTreeSet::from_iter(found),
                BTreeSet::from_iter(all),
                "{context}"
            );
            reduced += u32::from(report.executions < reference.executions);
        }
    }
    assert!(
        reduced * 8 > seeds,
        "only {reduced} programs had fewer executions"
    );
}

#[test]
fn a_counter_has_one_execution_for_each_order_of_its_additions() {
    let report = builder(Memory::Weak).explore(|| {
        let count = AtomicU8::new(0);
        fsv::threads! { adder[3]: |_| for _ in 0..2 {
            let mut seen = count.load(Relaxed);
            while let Err(now) = count.compare_exchange_weak(seen, seen + 1, AcqRel, Relaxed) {
                seen = now;
            }
        }};
    });
    assert_eq!((report.verdict, report.executions), (Verdict::Verified, 90));
}

#[test]
fn a_count_of_failures_in_a_static_is_seen() {
    static FAILURES: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
    let report = builder(Memory::Weak).explore(|| {
        let count = AtomicU8::new(0);
        FAILURES.store(0, Relaxed);
        fsv::threads! { adder[3]: |_| {
            let mut seen = count.load(Relaxed);
            while let Err(now) = count.compare_exchange(seen, seen + 1, Relaxed, Relaxed) {
                (seen, _) = (now, FAILURES.fetch_add(1, Relaxed));
            }
        }};
        assert!(FAILURES.load(Relaxed) < 3);
    });
    assert_eq!(report.kind, Some(fsv::model::Kind::Panic), "{report}");
}

#[test]
fn a_condition_that_only_a_failed_turn_meets_is_reached() {
    let report = builder(Memory::Weak).explore(|| {
        let count = AtomicU8::new(0);
        fsv::threads! { adder[3]: |_| {
            let (mut seen, mut tries) = (count.load(Relaxed), 0);
            while let Err(now) = count.compare_exchange(seen, seen + 1, Relaxed, Relaxed) {
                (seen, tries) = (now, tries + 1);
            }
            fsv::sometimes!(tries == 2);
        }};
    });
    assert_eq!(report.verdict, Verdict::Verified, "{report}");
}
