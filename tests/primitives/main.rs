//! The std-shaped primitives: their contracts, in a model and outside one, and their behaviour
//! against a naive interleaving oracle.

mod atomics;
mod channels;
mod conformance;
mod contracts;
mod futures;
mod memory;
mod oracle;
mod ordering;
mod parking;
mod real_threads;
mod reductions;
mod statics;
mod threads;
mod waiting;

use fsv::model::{Builder, Kind, Verdict};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(2);

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.advice = Duration::ZERO;
    builder
}

/// The report, and the outcome of each run that got to its end.
fn explore_primitive<T: Send>(
    builder: &Builder,
    model: impl Fn() -> T + Sync,
) -> (fsv::model::Report, Vec<T>) {
    let outcomes = std::sync::Mutex::new(Vec::new());
    let report = builder.explore(|| {
        let outcome = model();
        outcomes.lock().unwrap().push(outcome);
    });
    (report, outcomes.into_inner().unwrap())
}

/// Checks that every execution passes, and returns how many there are.
#[track_caller]
fn verified(model: impl Fn() + Sync) -> u64 {
    let report = builder().explore(model);
    assert_eq!(report.verdict, Verdict::Verified, "{report}");
    report.executions
}

#[track_caller]
fn fails(kind: Kind, model: impl Fn() + Sync) -> String {
    let report = builder().explore(model);
    assert_eq!(report.kind, Some(kind), "{report}");
    report.to_string()
}

/// Runs `test` on real threads, and then as a model.
#[track_caller]
fn everywhere(test: impl Fn() + Sync) {
    test();
    verified(test);
}

/// As `everywhere`, for a test with a loop that other threads or the clock can see go round.
#[track_caller]
fn everywhere_bounded(test: impl Fn() + Sync) {
    test();
    let report = builder().explore(test);
    assert_eq!(report.verdict, Verdict::Bounded, "{report}");
    assert!(report.notes[0].starts_with("The loop at"), "{report}");
}

#[track_caller]
fn assert_outcomes<T: Ord + Send + std::fmt::Debug + 'static>(
    expected: impl IntoIterator<Item = T>,
    model: impl Fn() -> T + Sync,
) {
    assert_eq!(builder().outcomes(model), BTreeSet::from_iter(expected));
}

fn panics<T>(f: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(f)).is_err()
}

/// Panics without a message.
fn give_up() -> ! {
    resume_unwind(Box::new(()))
}

/// Plain data that threads may touch, so that a missing ordering shows as a race.
#[derive(Default)]
struct Plain(fsv::cell::Cell<u32>);

// SAFETY: only models share it, and they report a race instead of running into it.
unsafe impl Sync for Plain {}

impl Plain {
    #[track_caller]
    fn bump(&self) {
        self.0.set(self.0.get() + 1);
    }
}
