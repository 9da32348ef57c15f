//! Large models work, and past a limit the failure says what to do.

use fsv::model::{Builder, Kind, Report, Verdict};
use fsv::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use fsv::thread;

fn explore(model: impl Fn() + Sync) -> Report {
    Builder::new().explore(model)
}

#[track_caller]
fn assert_limit(report: Report, advice: &str) {
    assert_eq!(report.kind, Some(Kind::Limit), "{report}");
    assert!(
        report
            .to_string()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains(advice),
        "{report}"
    );
}

#[test]
fn sixty_four_threads() {
    let report = explore(|| {
        let flags: Vec<_> = (0..64).map(|_| AtomicUsize::new(0)).collect();
        let (seen,) = fsv::threads! { worker[64]: |i| {
            flags[i].store(i + 1, Release);
            if i < 3 { flags[i + 61].load(Acquire) } else { 0 }
        } };
        assert!(
            seen.iter()
                .enumerate()
                .all(|(i, &value)| value == 0 || value == i + 62)
        );
    });
    assert_eq!((report.verdict, report.executions), (Verdict::Verified, 8));
}

#[test]
fn a_hundred_thousand_events() {
    let report = explore(|| {
        let (counters, flag) = (
            [AtomicUsize::new(0), AtomicUsize::new(0)],
            AtomicBool::new(false),
        );
        fsv::threads! { worker[2]: |i| {
            for _ in 0..25_000 {
                counters[i].fetch_add(1, SeqCst);
            }
            flag.swap(true, SeqCst)
        } };
        assert!(
            counters
                .iter()
                .all(|counter| counter.load(Relaxed) == 25_000)
        );
    });
    assert_eq!((report.verdict, report.executions), (Verdict::Verified, 2));
}

#[test]
fn too_many_events() {
    let report = explore(|| {
        let counter = AtomicUsize::new(0);
        loop {
            counter.fetch_add(1, Relaxed);
        }
    });
    assert_limit(report, "raise `max_events`");
}

#[test]
fn too_many_threads() {
    assert_limit(
        explore(|| (0..2000).for_each(|_| thread::spawn(|| ()).join().unwrap())),
        "test with fewer",
    );
}

#[test]
fn a_loop_that_counts_while_it_waits_is_no_limit() {
    let report = explore(|| {
        let (stop, turns) = (AtomicBool::new(false), AtomicUsize::new(0));
        fsv::threads! {
            || stop.store(true, Relaxed),
            || while !stop.load(Relaxed) {
                turns.fetch_add(1, Relaxed);
            },
        };
    });
    assert_eq!(report.verdict, Verdict::Bounded, "{report}");
    assert!(report.notes[0].contains("limits.rs"), "{report}");
}
