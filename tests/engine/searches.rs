//! Each search and reduction against the naive enumerator, on seeded random programs.

use crate::interpret::{Run, builder, by_schedule, explore};
use fsv::model::{Builder, Kind, Memory, Report, Retries, Verdict};
use fsv_oracle::generate::{Features, program, seeds};
use fsv_oracle::naive::{Answer, Rules, enumerate};
use fsv_oracle::program::Outcome;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

const PLAIN: Features = Features {
    locks: true,
    forks: true,
    weak_cas: false,
    cells: false,
    assumptions: false,
    spins: false,
};

fn setting(seed: u64) -> (Builder, Rules) {
    let sequential = seed % 4 == 3;
    (
        builder(if sequential { Memory::Sc } else { Memory::Rc11 }),
        Rules {
            sequential,
            spurious: 1,
            preemptions: None,
        },
    )
}

/// Whether the program fails, after checking that both agree on that.
fn fails(report: &Report, answer: &Answer, context: &dyn Fn() -> String) -> bool {
    let right = match report.kind {
        None => !answer.races && !answer.hangs && !answer.outcomes.is_empty(),
        Some(Kind::DataRace) => answer.races,
        Some(Kind::Deadlock | Kind::Livelock) => answer.hangs,
        Some(Kind::Unreached) => answer.outcomes.is_empty() && !answer.hangs,
        Some(_) => false,
    };
    assert!(right, "{}\n{answer:?}\n{report}", context());
    report.kind.is_some()
}

fn set(outcomes: Vec<Outcome>) -> BTreeSet<Outcome> {
    outcomes.into_iter().collect()
}

fn visits_each_execution_once(count: u64, features: Features) {
    for seed in seeds(count) {
        let ((builder, rules), program) = (setting(seed), program(seed, 7, features));
        let (answer, (report, outcomes)) = (
            enumerate(&program, rules),
            explore(&builder, || program.run()),
        );
        let context = || format!("seed {seed}: {program:?}");
        if !fails(&report, &answer, &context) {
            assert_eq!(
                (report.verdict, report.executions),
                (Verdict::Verified, answer.outcomes.len() as u64),
                "{}",
                context()
            );
            // A probe of a loop over one call site may spoil a run, which then goes on to its end.
            if report.runs == report.executions {
                assert_eq!(outcomes, answer.outcomes, "{}", context());
            }
            assert_eq!(set(outcomes), answer.distinct(), "{}", context());
        }
    }
}

#[test]
fn exhaustive_with_mutexes_and_nested_spawns() {
    visits_each_execution_once(150, PLAIN);
}

#[test]
fn exhaustive_with_spurious_failures_and_races() {
    visits_each_execution_once(
        100,
        Features {
            weak_cas: true,
            cells: true,
            ..PLAIN
        },
    );
}

#[test]
fn exhaustive_with_assumptions() {
    visits_each_execution_once(
        100,
        Features {
            assumptions: true,
            forks: false,
            ..PLAIN
        },
    );
}

#[test]
fn spin_loops_lose_no_outcome_and_no_livelock() {
    for seed in seeds(60) {
        let ((mut builder, rules), program) = (
            setting(seed),
            program(
                seed,
                7,
                Features {
                    spins: true,
                    forks: false,
                    ..PLAIN
                },
            ),
        );
        let answer = enumerate(&program, rules);
        for retries in [Retries::Kept, Retries::Pure] {
            builder.retries = retries;
            let (report, outcomes) = explore(&builder, || program.run());
            let context = || format!("seed {seed}, {retries:?}: {program:?}");
            // A failed `try_lock` that is followed by another looks like a retry, which is not pure.
            let impure = retries == Retries::Pure
                && format!("{program:?}")
                    .matches("Cas")
                    .chain(format!("{program:?}").matches("TryLocked"))
                    .count()
                    > 1;
            if !impure && !fails(&report, &answer, &context) {
                assert_eq!(set(outcomes), answer.distinct(), "{}", context());
            }
        }
    }
}

#[test]
fn bounded_search_finds_every_outcome_within_its_bound() {
    for seed in seeds(60) {
        let ((mut builder, rules), program) = (
            setting(seed),
            program(
                seed,
                7,
                Features {
                    weak_cas: seed % 3 == 0,
                    spins: seed % 3 == 1,
                    ..PLAIN
                },
            ),
        );
        let all = enumerate(&program, rules);
        for bound in 0..=3 {
            builder.preemption_bound = Some(bound);
            let within = enumerate(
                &program,
                Rules {
                    preemptions: Some(bound),
                    ..rules
                },
            );
            let (report, outcomes) = by_schedule(&builder, || program.run());
            let context = format!("seed {seed}, bound {bound}: {program:?}\n{report}");
            assert!(report.kind.is_some() || !within.hangs, "{context}");
            assert!(report.kind.is_none() || all.hangs, "{context}");
            let found = set(outcomes);
            assert!(found.is_subset(&all.distinct()), "{context}");
            assert!(
                report.kind.is_some() || found.is_superset(&within.distinct()),
                "{context}"
            );
        }
    }
}

#[test]
fn samples_are_real_executions() {
    for seed in seeds(120) {
        let ((mut builder, rules), program) = (
            setting(seed),
            program(
                seed,
                7,
                Features {
                    weak_cas: true,
                    ..PLAIN
                },
            ),
        );
        (builder.random, builder.seed) = (Some(100), Some(seed));
        let (answer, (report, outcomes)) = (
            enumerate(&program, rules),
            explore(&builder, || program.run()),
        );
        assert!(
            report.verdict == Verdict::Sampled || answer.hangs,
            "seed {seed}: {report}"
        );
        assert!(
            set(outcomes).is_subset(&answer.distinct()),
            "seed {seed}: {program:?}"
        );
    }
}

#[test]
fn symmetry_loses_no_outcome() {
    let mut saved = 0;
    for seed in seeds(300) {
        let (builder, _) = setting(seed);
        let features = Features {
            weak_cas: seed % 3 == 0,
            cells: seed % 5 == 0,
            forks: false,
            ..PLAIN
        };
        let (mut program, copies) = (program(seed, 6, features), 2 + seed as usize % 2);
        program.threads.truncate(2);
        program
            .threads
            .iter_mut()
            .skip(1)
            .for_each(|steps| steps.truncate(4 - copies));
        let (reduced, outcomes) = explore(&builder, || program.run_symmetric(copies));
        let width = program.threads[0]
            .iter()
            .map(|step| step.op.results())
            .sum::<usize>()
            .max(1);
        let mut plain = program.clone();
        plain
            .threads
            .splice(..1, vec![program.threads[0].clone(); copies]);
        let twins = program.threads[0]
            .iter()
            .map(|step| step.op.results())
            .sum::<usize>()
            * copies;
        let (full, expected) = explore(&builder, || {
            let mut outcome = plain.run();
            let mut results: Vec<_> = outcome[..twins]
                .chunks(width)
                .map(<[i64]>::to_vec)
                .collect();
            results.sort();
            outcome.splice(..twins, results.concat());
            outcome
        });
        assert_eq!(
            reduced.verdict, full.verdict,
            "seed {seed}: {program:?}\n{reduced}\n{full}"
        );
        if full.kind.is_none() {
            assert_eq!(set(outcomes), set(expected), "seed {seed}: {program:?}");
            saved += full.executions - reduced.executions;
        }
    }
    assert!(saved > 1000, "only {saved} executions were saved");
}

#[test]
fn shards_are_disjoint_and_add_up() {
    for seed in seeds(6) {
        let ((mut builder, _), program) = (
            setting(seed),
            program(
                seed,
                15,
                Features {
                    forks: false,
                    ..PLAIN
                },
            ),
        );
        let whole = builder.explore(|| drop(program.run()));
        let parts = (1..=3).map(|part| {
            builder.shard = Some((part, 3));
            builder.explore(|| drop(program.run()))
        });
        let parts: Vec<_> = parts.collect();
        assert_eq!(
            parts.iter().any(|part| part.kind.is_some()),
            whole.kind.is_some(),
            "seed {seed}"
        );
        if whole.kind.is_none() {
            assert!(parts.iter().all(|part| part.verdict == Verdict::Incomplete));
            assert_eq!(
                parts.iter().map(|part| part.executions).sum::<u64>(),
                whole.executions,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn the_enumerator_agrees_with_herd() {
    let atomic = |case: &crate::litmus::Case| {
        !["Read(", "Write("]
            .iter()
            .any(|op| format!("{:?}", case.program).contains(op))
    };
    for case in crate::litmus::cases().filter(atomic).step_by(12) {
        let (executions, outcomes) = case.answer(Memory::Rc11).unwrap();
        if executions < 60 {
            let answer = enumerate(
                &case.program,
                Rules {
                    sequential: false,
                    spurious: 0,
                    preemptions: None,
                },
            );
            assert_eq!(
                (answer.outcomes.len() as u64, answer.distinct()),
                (executions, set(outcomes)),
                "{}",
                case.name
            );
        }
    }
}

#[test]
fn a_failure_that_is_seen_beyond_the_bound_is_reported() {
    let lost_update = || {
        let count = fsv::sync::Mutex::new(0);
        fsv::threads! { adder[2]: |_| {
            let old = *count.lock().unwrap();
            *count.lock().unwrap() = old + 1;
        } };
        assert_eq!(count.into_inner().unwrap(), 2);
    };
    let within = |bound: usize| {
        builder(Memory::Rc11)
            .set("preemptions", bound)
            .explore(lost_update)
    };
    let (none, one) = (within(0), within(1));
    assert_eq!(
        (none.kind, none.notes.len()),
        (Some(Kind::Panic), 1),
        "{none}"
    );
    assert_eq!(one.kind, Some(Kind::Panic), "{one}");
}

/// Models with hidden state are verified by this search.
#[test]
fn the_search_by_schedule_is_complete_with_no_bound() {
    for seed in seeds(100) {
        let features = Features {
            weak_cas: seed % 3 == 0,
            spins: seed % 3 == 1,
            ..PLAIN
        };
        let ((builder, rules), program) = (setting(seed), program(seed, 7, features));
        let (answer, (report, outcomes)) = (
            enumerate(&program, rules),
            by_schedule(&builder, || program.run()),
        );
        let context = || format!("seed {seed}: {program:?}");
        if !fails(&report, &answer, &context) {
            assert_eq!(set(outcomes), answer.distinct(), "{}", context());
        }
    }
}

#[test]
fn nine_interchangeable_increments_take_one_execution() {
    let report = Builder::new().explore(|| {
        let count = fsv::sync::atomic::AtomicUsize::new(0);
        fsv::threads! { adder[9]: || count.fetch_add(1, Relaxed) };
        assert_eq!(count.into_inner(), 9);
    });
    assert_eq!((report.verdict, report.executions), (Verdict::Verified, 1));
}
