//! The shortcuts of a bounded search change no count, on seeded random programs of three kinds. The
//! reference is the search by schedule, which makes every run and is not split.

use crate::interpret::{Run, builder, by_schedule};
use crate::{differential, retries};
use fsv::model::{Memory, Report};
use fsv::sync::atomic::{AtomicU8, Ordering::Relaxed};
use fsv_oracle::generate::{Features, program, seeds};
use fsv_oracle::looping::generate::{self, Family};
use fsv_oracle::looping::program::Step;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

const MAX_RUNS: usize = 3000;

/// The only shard of one is a bounded search with no exhaustive one beside it.
fn shards(bound: usize, parts: u32, model: &(impl Fn() + Sync)) -> Vec<Report> {
    let mut builder = builder(Memory::Rc11);
    builder.preemption_bound = Some(bound);
    let shard = |part| {
        builder.shard = Some((part, parts));
        builder.explore(model)
    };
    (1..=parts).map(shard).collect()
}

#[derive(Default)]
struct Tally {
    compared: u64,
    runs_saved: i64,
}

impl Tally {
    fn compare(&mut self, seed: u64, program: &dyn std::fmt::Debug, model: impl Fn() + Sync) {
        let bound = 1 + seed as usize / 3 % 3;
        let mut builder = builder(Memory::Rc11);
        (builder.preemption_bound, builder.max_permutations) = (Some(bound), Some(MAX_RUNS));
        let (reference, _) = by_schedule(&builder, &model);
        if reference.kind.is_some() || reference.runs >= MAX_RUNS as u64 {
            return;
        }
        for parts in [1, 2] {
            let reports = shards(bound, parts, &model);
            let context = format!(
                "seed {seed}, {parts} shards: {program:?}\n{reference}\n{}",
                reports[0]
            );
            let notes = || reports.iter().flat_map(|it| &it.notes);
            // A run that is drained may show a failure beyond the bound.
            if reports.iter().any(|it| it.kind.is_some())
                || notes().any(|it| it.starts_with("The loop") || it.contains("start again"))
            {
                return;
            }
            let executions: u64 = reports.iter().map(|it| it.executions).sum();
            assert_eq!(
                (executions, notes().count()),
                (reference.executions, 0),
                "{context}"
            );
            if parts == 1 {
                self.runs_saved += reference.runs as i64 - reports[0].runs as i64;
            }
        }
        self.compared += 1;
    }

    fn assert_enough(&self) {
        assert!(
            self.compared >= 15 && self.runs_saved > 0,
            "{} {}",
            self.compared,
            self.runs_saved
        );
    }
}

#[test]
fn counts_agree_under_weak_orderings() {
    let mut tally = Tally::default();
    for seed in seeds(60) {
        let features = Features {
            locks: true,
            forks: true,
            weak_cas: seed % 3 == 0,
            spins: seed % 3 == 1,
            ..Features::default()
        };
        let program = program(seed, 10, features);
        tally.compare(seed, &program, || drop(program.run()));
    }
    tally.assert_enough();
}

#[test]
fn counts_agree_with_loops_and_locks() {
    let mut tally = Tally::default();
    for seed in seeds(150) {
        let program = generate::program(seed, Family::Mixed);
        // What earlier runs have left on a stack may let a spin be proved a turn sooner, which changes the count.
        if program.has(|step| matches!(step, Step::Loop { cap: None, .. })) {
            continue;
        }
        tally.compare(seed, &program, || {
            drop(differential::interpret::run(&program))
        });
    }
    tally.assert_enough();
}

#[test]
fn counts_agree_with_retries() {
    let (mut tally, mut runner) = (Tally::default(), TestRunner::deterministic());
    for seed in seeds(60) {
        let program = retries::programs().new_tree(&mut runner).unwrap().current();
        tally.compare(seed, &program, || drop(retries::run(&program)));
    }
    tally.assert_enough();
}

#[test]
fn a_thread_that_goes_by_hidden_state_is_not_foreseen() {
    let model = || {
        let (seen, hidden) = (AtomicU8::new(0), std::sync::atomic::AtomicU8::new(0));
        fsv::threads! { adder[3]: |_| {
            seen.load(Relaxed);
            seen.store(hidden.fetch_add(1, Relaxed), Relaxed);
            seen.load(Relaxed);
        } };
    };
    let mut builder = builder(Memory::Rc11);
    builder.preemption_bound = Some(1);
    let (reference, _) = by_schedule(&builder, model);
    assert_eq!(shards(1, 1, &model)[0].executions, reference.executions);
}
