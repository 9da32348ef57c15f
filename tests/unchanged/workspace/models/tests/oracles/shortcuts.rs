//! What `cargo fsv` leaves out: the events of a thread that is alone, accesses to a stack that has been
//! private for long, and the runs that other processes make. All atomics are SeqCst, so interleaving
//! gives every outcome and every race.

use fsv::model::{Kind, Verdict};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::cell::UnsafeCell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

#[derive(Clone, Copy, Debug)]
enum Op {
    Load(usize),
    Store(usize, u8),
    Add(usize),
    Read(usize),
    Write(usize, u8),
    /// Ends the thread if the last value that it found is even.
    StopIfEven,
}

/// Main repeats `lone` so many times. Then it follows `own`, beside a new thread that follows `other`.
#[derive(Clone, Debug)]
struct Phase {
    lone: Vec<Op>,
    times: usize,
    own: Vec<Op>,
    other: Vec<Op>,
}

/// A digest of the values that each thread found.
type Outcome = Vec<u64>;

fn digest(so_far: u64, value: u8) -> u64 {
    (so_far.wrapping_mul(0x9e37_79b9) ^ so_far >> 29) << 8 | u64::from(value)
}

fn programs(count: usize, times: &'static [usize]) -> impl Iterator<Item = Vec<Phase>> {
    let op = prop_oneof![
        (0..2usize).prop_map(Op::Load),
        (0..2usize, 0..4u8).prop_map(|(at, value)| Op::Store(at, value)),
        (0..2usize).prop_map(Op::Add),
        (0..3usize).prop_map(Op::Read),
        (0..3usize, 0..4u8).prop_map(|(at, value)| Op::Write(at, value)),
        Just(Op::StopIfEven),
    ];
    let ops = || proptest::collection::vec(op.clone(), 1..5);
    let phase = (ops(), proptest::sample::select(times), ops(), ops())
        .prop_map(|(lone, times, own, other)| Phase { lone, times, own, other });
    let (program, mut runner) = (proptest::collection::vec(phase, 2), TestRunner::deterministic());
    (0..count).map(move |_| program.new_tree(&mut runner).unwrap().current())
}

/// The cells are further apart than the pieces in which a stack becomes shared.
#[derive(Default)]
struct Memory {
    atomics: [AtomicU8; 2],
    cells: [(UnsafeCell<u8>, [u64; 16]); 3],
}

unsafe impl Sync for Memory {}

impl Memory {
    fn follow(&self, ops: &[Op], mut found: u64) -> u64 {
        for &op in ops {
            match op {
                Op::Load(at) => found = digest(found, self.atomics[at].load(SeqCst)),
                Op::Store(at, value) => self.atomics[at].store(value, SeqCst),
                Op::Add(at) => found = digest(found, self.atomics[at].fetch_add(1, SeqCst)),
                Op::Read(at) => found = digest(found, unsafe { *self.cells[at].0.get() }),
                Op::Write(at, value) => unsafe { *self.cells[at].0.get() = value },
                Op::StopIfEven if found % 2 == 0 => break,
                Op::StopIfEven => {}
            }
        }
        found
    }
}

/// Each program's memory lies deeper in main's stack than any that has been shared so far.
#[inline(never)]
fn run(program: &[Phase], depth: usize) -> Outcome {
    if depth > 0 {
        let padding = std::hint::black_box([0u8; 1024]);
        return (run(program, depth - 1), std::hint::black_box(&padding)).0;
    }
    let memory = Memory::default();
    let run_phase = |phase: &Phase| {
        let lone = (0..phase.times).fold(0, |found, _| memory.follow(&phase.lone, found));
        std::thread::scope(|scope| {
            let other = scope.spawn(|| memory.follow(&phase.other, 1));
            [lone, memory.follow(&phase.own, 1), other.join().unwrap()]
        })
    };
    program.iter().flat_map(run_phase).collect()
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    atomics: [u8; 2],
    cells: [u8; 3],
    outcome: Outcome,
}

/// A state within a phase. A clock counts the operations of each thread that are known to have happened.
#[derive(Clone, Default)]
struct Interleaving {
    state: State,
    found: [u64; 2],
    done: [usize; 2],
    clocks: [[usize; 2]; 2],
    published: [[usize; 2]; 2],
    /// For each cell and thread, the time of its last write and of its last access.
    touched: [[[usize; 2]; 2]; 3],
}

impl Interleaving {
    /// `None` is a race.
    fn step(&mut self, me: usize, op: Op) -> Option<()> {
        self.done[me] += 1;
        self.clocks[me][me] += 1;
        let (clock, found, state) = (&mut self.clocks[me], &mut self.found[me], &mut self.state);
        if let Op::Load(at) | Op::Add(at) = op {
            *clock = [0, 1].map(|thread| clock[thread].max(self.published[at][thread]));
            *found = digest(*found, state.atomics[at]);
        }
        match op {
            Op::Store(at, value) => (state.atomics[at], self.published[at]) = (value, *clock),
            Op::Add(at) => {
                (state.atomics[at], self.published[at]) = (state.atomics[at].wrapping_add(1), *clock)
            }
            Op::Read(at) if self.touched[at][1 - me][0] > clock[1 - me] => return None,
            Op::Write(at, _) if self.touched[at][1 - me][1] > clock[1 - me] => return None,
            Op::Read(at) => {
                (*found, self.touched[at][me][1]) = (digest(*found, state.cells[at]), clock[me])
            }
            Op::Write(at, value) => (state.cells[at], self.touched[at][me]) = (value, [clock[me]; 2]),
            Op::StopIfEven if *found % 2 == 0 => self.done[me] = usize::MAX,
            Op::Load(_) | Op::StopIfEven => {}
        }
        Some(())
    }

    fn finish(mut self, threads: [&[Op]; 2], ends: &mut BTreeSet<State>) -> Option<()> {
        let next = [0, 1].map(|me| Some((me, *threads[me].get(self.done[me])?)));
        for (me, op) in next.into_iter().flatten() {
            let mut further = self.clone();
            further.step(me, op)?;
            further.finish(threads, ends)?;
        }
        if next.iter().all(Option::is_none) {
            self.state.outcome.extend(self.found);
            ends.insert(self.state);
        }
        Some(())
    }
}

/// `None` if there is a race.
fn interleave(program: &[Phase]) -> Option<BTreeSet<Outcome>> {
    let mut states = BTreeSet::from([State::default()]);
    for phase in program {
        for state in std::mem::take(&mut states) {
            let mut lone = Interleaving { state, ..Default::default() };
            for _ in 0..phase.times {
                lone.done[0] = 0;
                while let Some(&op) = phase.lone.get(lone.done[0]) {
                    lone.step(0, op)?;
                }
            }
            lone.state.outcome.push(lone.found[0]);
            let start = Interleaving { state: lone.state, found: [1; 2], ..Default::default() };
            start.finish([&phase.own, &phase.other], &mut states)?;
        }
    }
    Some(states.into_iter().map(|state| state.outcome).collect())
}

/// Runs each program after a choice among `calm` values, of which only one leads to it.
fn compare(programs: impl Iterator<Item = Vec<Phase>>, calm: u64) {
    let (mut races, mut choices) = (0, 0);
    for (depth, program) in programs.enumerate() {
        let (report, found) = crate::explore(&crate::builder(), || {
            (fsv::choose(0..calm) == calm / 2).then(|| run(&program, depth))
        });
        let expected = interleave(&program);
        assert_eq!(report.kind, expected.is_none().then_some(Kind::DataRace), "{program:?}\n{report}");
        races += usize::from(expected.is_none());
        if let Some(expected) = expected {
            assert_eq!(report.verdict, Verdict::Verified, "{program:?}\n{report}");
            assert_eq!(BTreeSet::from_iter(found.into_iter().flatten()), expected, "{program:?}");
            choices += usize::from(expected.len() > 1);
        }
    }
    assert!(races >= 10 && choices >= 10, "{races} races, and {choices} with several outcomes");
}

#[test]
fn a_lone_thread_makes_few_events() {
    compare(programs(300, &[1, 130, 256, 300, 515, 1100]), 1);
}

#[test]
fn a_stack_is_shared_after_many_runs() {
    compare(programs(200, &[1]), 600);
}

/// One outcome of one copy fails, wherever in the search that lies.
#[test]
fn processes_share_the_executions() {
    const COPIES: u64 = 12_000;
    let with_outcomes = programs(100, &[1]).filter_map(|it| Some((interleave(&it)?, it)));
    let several = with_outcomes.filter(|(outcomes, _)| (2..5).contains(&outcomes.len()));
    let cases = Vec::from_iter(several.take(4));
    assert_eq!(cases.len(), 4);
    for (number, (outcomes, program)) in cases.iter().enumerate() {
        let mut builder = crate::builder();
        let each = builder.explore(|| drop(run(program, 0))).executions;
        builder.workers = 3;
        let check = |copy| {
            let bad = (copy, outcomes.iter().nth(number % outcomes.len()).unwrap().clone());
            builder.explore(|| assert_ne!((fsv::choose(0..COPIES), run(program, 0)), bad))
        };
        let whole = check(COPIES);
        assert_eq!((whole.verdict, whole.executions), (Verdict::Verified, each * COPIES));
        assert_eq!(check(COPIES / 4 * (number as u64 + 1) - 1).kind, Some(Kind::Panic));
    }
}
