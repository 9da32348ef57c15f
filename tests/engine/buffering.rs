//! Load buffering: recorded answers, an enumerator, and what a run that is impossible must not do.

use crate::interpret::{Run, builder, explore};
use crate::litmus::parse;
use fsv::model::{Kind, Memory, Report, Verdict};
use fsv::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};
use fsv::sync::{Arc, Mutex};
use fsv_oracle::program::{Outcome, Program};
use fsv_oracle::{generate, naive};
use std::collections::BTreeSet;
use std::ptr::null_mut;

fn outcomes(memory: Memory, program: &Program) -> (u64, BTreeSet<Outcome>) {
    let (report, outcomes) = explore(&builder(memory), || program.run());
    assert_eq!(report.verdict, Verdict::Verified, "{program:?}: {report}");
    (report.executions, outcomes.into_iter().collect())
}

/// The failure, which its token must show again.
fn failure(model: impl Fn() + Sync) -> Report {
    let mut builder = builder(Memory::Weak);
    let report = builder.explore(&model);
    let again = builder
        .set(
            "replay",
            report.replay.as_ref().unwrap_or_else(|| panic!("{report}")),
        )
        .explore(&model);
    assert_eq!((again.kind, again.runs), (report.kind, 1), "{again}");
    assert!(report.needs_weak_memory());
    report
}

#[test]
fn every_recorded_outcome_and_no_other() {
    let cases = Vec::from_iter(parse(include_str!("data/buffering.jsonl")));
    assert_eq!(cases.len(), 200);
    for case in cases {
        for (memory, field) in [(Memory::Weak, "outcomes"), (Memory::Rc11, "rc11")] {
            let expected = serde_json::from_value(case.json[field].clone()).unwrap();
            assert_eq!(outcomes(memory, &case.program).1, expected, "{}", case.name);
        }
    }
}

#[test]
fn each_execution_with_one_early_read_is_found_and_replays() {
    let seeds = std::env::var("SEEDS").map_or(1000, |it| it.parse().unwrap());
    let mut buffered = 0;
    for seed in 0..seeds {
        let program = generate::ring(seed);
        let answer = naive::cyclic::enumerate(&program);
        let (executions, found) = outcomes(Memory::Weak, &program);
        assert!(
            found.iter().all(|it| answer.outcomes.contains(it)),
            "seed {seed}"
        );
        let possible = answer
            .outcomes
            .iter()
            .filter(|it| found.contains(*it))
            .count() as u64;
        assert!(
            (found.len() as u64..=possible).contains(&executions),
            "seed {seed}"
        );
        assert!(
            answer.near.iter().all(|it| found.contains(it)),
            "seed {seed}"
        );
        if let Some(outcome) = found.difference(&outcomes(Memory::Rc11, &program).1).last() {
            buffered += 1;
            let report = failure(|| assert!(program.run() != *outcome));
            assert_eq!(report.kind, Some(Kind::Panic), "seed {seed}");
        }
    }
    assert!(buffered > seeds / 4);
}

/// Runs `between` on what the first thread reads, before it tells the second to write. That one
/// depends on being told, so only the first can let its write go ahead.
fn ring(between: impl Fn(u32) + Sync) -> u32 {
    let (slot, done) = (AtomicU32::new(0), AtomicU32::new(0));
    let (item, ()) = fsv::threads! {
        consumer: || {
            let item = slot.load(Relaxed);
            between(item);
            done.store(1, Relaxed);
            item
        },
        producer: || if done.load(Relaxed) == 1 { slot.store(1, Relaxed) },
    };
    item
}

#[test]
fn the_report_explains_the_early_read_and_the_advice_ends_it() {
    let model = || assert_eq!(ring(|_| {}), 0);
    let text = failure(model).to_string();
    assert!(
        text.contains("early: written at") && text.contains("load buffering"),
        "{text}"
    );
    let report = fsv::model::Builder::new().explore(model);
    assert_eq!(report.advice().len(), 2, "{report}");
    let proof = builder(Memory::Rc11).explore(model).to_string();
    assert!(
        proof.contains("verified") && proof.contains("without load buffering"),
        "{proof}"
    );
}

#[test]
fn the_verdict_says_whether_reads_were_tried_early() {
    let says_so = |model: fn()| {
        builder(Memory::Weak)
            .explore(model)
            .to_string()
            .contains("one read at a time")
    };
    assert!(says_so(|| assert!(ring(|_| {}) < 2)));
    assert!(!says_so(|| {
        let (slot, done) = (AtomicU32::new(0), AtomicU32::new(0));
        fsv::threads! {
            || (slot.load(Relaxed), done.store(1, Release)),
            || if done.load(Acquire) == 1 { slot.store(1, Relaxed) },
        };
    }));
}

#[test]
fn bounded_and_random_searches_try_it_too() {
    for (option, value) in [("preemptions", 1), ("random", 200), ("workers", 2)] {
        let report = builder(Memory::Weak)
            .set(option, value)
            .explore(|| assert_eq!(ring(|_| {}), 0));
        assert_eq!(report.kind, Some(Kind::Panic), "{option}");
    }
}

#[test]
fn a_thread_may_do_something_else_before_it_makes_the_same_write() {
    let _ = failure(|| {
        let (log, count) = (Mutex::new(Vec::new()), Arc::new(AtomicU32::new(0)));
        ring(|item| {
            if item == 1 {
                log.lock()
                    .unwrap()
                    .push(count.clone().fetch_add(1, Relaxed));
            }
        });
        assert_eq!(count.load(Relaxed), 0);
    });
}

#[test]
fn nothing_that_an_impossible_run_does_is_a_failure() {
    let mishaps: [fn(); 6] = [
        || panic!("impossible"),
        || fsv::assume(false),
        || drop([Mutex::new(())].each_ref().map(|it| (it.lock(), it.lock()))),
        || loop {
            fsv::hint::spin_loop()
        },
        // SAFETY: no execution gets here.
        || unsafe { std::ptr::without_provenance_mut::<u64>(8).write_volatile(1) },
        || std::process::abort(),
    ];
    for (index, mishap) in mishaps.into_iter().enumerate() {
        let (report, items) = explore(&builder(Memory::Weak), || {
            ring(|item| {
                if item == 1 {
                    mishap()
                }
            })
        });
        assert_eq!(
            (report.verdict, report.executions),
            (Verdict::Verified, 2),
            "{index}: {report}"
        );
        assert!(items.iter().all(|&item| item == 0));
    }
}

#[test]
fn an_assumption_may_hold_only_with_an_early_read() {
    let report = builder(Memory::Weak).explore(|| fsv::assume(ring(|_| {}) == 1));
    assert_eq!(
        (report.verdict, report.executions),
        (Verdict::Verified, 1),
        "{report}"
    );
}

#[test]
fn interchangeable_threads_are_tried_too() {
    let _ = failure(|| {
        let (slot, done, seen) = (AtomicU32::new(0), AtomicU32::new(0), AtomicU32::new(0));
        fsv::threads! {
            consumer[2]: || {
                let item = slot.load(Relaxed);
                done.fetch_add(1, Relaxed);
                seen.fetch_add(item, Relaxed)
            },
            producer: || if done.load(Relaxed) == 2 { slot.store(1, Relaxed) },
        };
        assert_eq!(seen.load(Relaxed), 0);
    });
}

#[test]
fn two_updates_may_change_places() {
    let _ = failure(|| {
        let (count, done) = (AtomicU32::new(0), AtomicU32::new(0));
        let (first, _) = fsv::threads! {
            || (count.fetch_add(1, Relaxed), done.store(1, Relaxed)).0,
            || (done.load(Relaxed) == 1).then(|| count.fetch_update(Relaxed, Relaxed, |it| Some(it + 2))),
        };
        assert_eq!(first, 0);
    });
}

#[test]
fn a_loop_does_not_wait_for_what_its_own_write_leads_to() {
    let report = builder(Memory::Weak).explore(|| {
        let (busy, go) = (AtomicU32::new(0), AtomicU32::new(0));
        let (waited, ()) = fsv::threads! {
            || {
                let waited = busy.load(Relaxed) == 1;
                while busy.load(Relaxed) == 1 {}
                go.store(1, Relaxed);
                waited
            },
            || if go.load(Relaxed) == 1 { (busy.store(1, Relaxed), busy.store(0, Relaxed)).0 },
        };
        assert!(!waited);
    });
    assert_eq!(report.verdict, Verdict::Verified, "{report}");
}

#[test]
fn a_pointer_is_written_early_unless_its_block_is_allocated_after_the_read() {
    static STATIC: u32 = 7;
    let model = |place: usize| {
        let (local, early) = (7, Box::new(7));
        let (slot, shared) = (AtomicU32::new(0), AtomicPtr::<u32>::new(null_mut()));
        let ((item, _), ()) = fsv::threads! {
            || {
                let (item, late) = (slot.load(Relaxed), Box::new(7));
                let target: &u32 = [&STATIC, &local, &*early, &*late][place];
                shared.store(std::ptr::from_ref(target).cast_mut(), Relaxed);
                (item, late)
            },
            || if !shared.load(Relaxed).is_null() { slot.store(1, Relaxed) },
        };
        // Each run leaves a block behind, so that no address is the same in the next.
        std::mem::forget(vec![0u8; 24]);
        assert_eq!(item, 0);
    };
    (0..3).for_each(|place| assert_eq!(failure(|| model(place)).kind, Some(Kind::Panic)));
    assert_eq!(
        builder(Memory::Weak).explore(|| model(3)).verdict,
        Verdict::Verified
    );
}
