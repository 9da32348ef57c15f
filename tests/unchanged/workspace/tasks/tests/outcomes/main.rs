//! Holds the outcomes that fsv finds against those of tokio's own scheduler, and against a search that
//! takes every step inside tokio's primitives. `PROGRAMS` says how many to try.

mod program;

use fsv::model::{Builder, Kind, Verdict};
use program::{Outcome, Program};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;
use tokio::runtime::{self, Runtime};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/outcomes.txt");

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PROGRAMS").map_or(165, |it| it.parse().unwrap())
}

/// The outcomes, or `None` for a deadlock, and whether those are all.
fn explore(runs: usize, model: impl Fn() -> Outcome + Sync) -> (Option<BTreeSet<Outcome>>, bool) {
    let mut builder = Builder::new();
    (builder.spurious, builder.advice, builder.max_permutations) = (0, Duration::ZERO, Some(runs));
    builder.timeouts = fsv::model::Timeouts::InOrder;
    let report = builder.explore(|| drop(model()));
    // A second search may get a little further on the same budget, and to a deadlock.
    builder.max_permutations = (report.verdict != Verdict::Verified).then_some(runs / 2);
    match report.kind {
        None => (Some(builder.outcomes(model)), report.verdict == Verdict::Verified),
        kind => (assert_eq!(kind, Some(Kind::Deadlock), "{report}"), (None, true)).1,
    }
}

fn runtime(is_single: bool) -> Runtime {
    match is_single {
        true => runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap(),
        false => runtime::Builder::new_multi_thread().worker_threads(3).build().unwrap(),
    }
}

/// Outside a runtime, a call of a primitive is not one step, and no run is dropped for a poll that was in vain.
#[test]
fn single_steps_lose_no_outcome() {
    let mut compared = 0;
    for seed in seeds() {
        let program = Program { aborts_last: false, ..Program::new(seed, false) };
        let (found, true) = explore(5_000, || runtime(false).block_on(program.spawn())) else { continue };
        let (expected, is_whole) = explore(2_000, || {
            let start = |future| std::thread::spawn(|| fsv::future::block_on(future));
            Vec::from_iter(program.futures().into_iter().map(start)).into_iter().map(|it| it.join().ok()).collect()
        });
        let agrees = match (&found, &expected) {
            _ if is_whole => found == expected,
            (Some(found), Some(expected)) => found.is_superset(expected),
            _ => found.is_none(),
        };
        assert!(agrees, "seed {seed}: {program:?}\nfound {found:?}\nexpected {expected:?}");
        compared += u64::from(is_whole && found.is_some_and(|it| it.len() > 1));
    }
    assert!(compared * 4 > seeds().end, "only {compared} were compared in full");
}

#[test]
fn list_under_fsv() {
    let mut list = String::new();
    for (seed, is_single) in seeds().flat_map(|seed| [(seed, false), (seed, true)]) {
        let program = Program::new(seed, is_single);
        if let (Some(outcomes), true) = explore(5_000, || runtime(is_single).block_on(program.spawn())) {
            writeln!(list, "{seed};{is_single};{outcomes:?}").unwrap();
        }
    }
    assert!(list.lines().count() as u64 > seeds().end);
    std::fs::write(LIST, list).unwrap();
}

/// For plain `cargo test`, after the one above.
#[test]
fn real_outcomes_are_listed() {
    let mut with_several = 0;
    for line in std::fs::read_to_string(LIST).unwrap().lines() {
        let [seed, is_single, listed] = Vec::from_iter(line.split(';'))[..] else { panic!("{line}") };
        let (seed, is_single) = (seed.parse().unwrap(), is_single == "true");
        let (program, runtime) = (Program::new(seed, is_single), runtime(is_single));
        let seen = BTreeSet::from_iter((0..200).map(|_| format!("{:?}", runtime.block_on(program.spawn()))));
        for outcome in &seen {
            assert!(listed.contains(outcome), "seed {seed}, {is_single}: {program:?}\n{outcome} is not in {listed}");
        }
        with_several += usize::from(seen.len() > 1);
    }
    assert!(with_several >= 5, "only {with_several} programs showed several outcomes");
}
