//! Ordering advice and audits.

use crate::programs::{self, Shared};
use crate::text::patient;
use fsv::model::{Builder, Change, Kind};
use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering, Ordering::*, fence};
use fsv::threads;

fn targets(changes: &[Change]) -> Vec<(&str, Ordering)> {
    changes
        .iter()
        .map(|change| (change.operation, change.to))
        .collect()
}

#[derive(Default)]
pub struct Lock {
    locked: AtomicBool,
    data: Shared,
    ready: AtomicBool,
}

impl Lock {
    fn with(&self, action: impl FnOnce()) {
        while (self
            .locked
            .compare_exchange_weak(false, true, SeqCst, SeqCst))
        .is_err()
        {}
        action();
        self.locked.store(false, SeqCst);
    }

    pub fn exclude(&self) {
        threads! { worker[2]: || self.with(|| self.data.0.set(1)) };
    }

    /// Takes the lock, but does not rely on it.
    pub fn publish(&self) {
        threads! {
            writer: || self.with(|| {
                self.data.0.set(1);
                fence(SeqCst);
                self.ready.store(true, Relaxed);
                fence(SeqCst);
            }),
            reader: || self.ready.load(Acquire).then(|| self.data.0.get()),
        };
    }
}

#[test]
fn store_buffering_needs_seq_cst() {
    let report = patient().explore(programs::store_buffering);
    let pair = [("store", SeqCst), ("load", SeqCst)];
    assert_eq!(targets(report.advice()), [pair, pair].concat());
}

#[test]
fn only_the_weak_half_of_a_pair_is_changed() {
    assert_eq!(
        targets(patient().explore(programs::data_race).advice()),
        [("load", Acquire)]
    );
}

#[test]
fn no_ordering_helps_a_lost_update() {
    let report = patient().explore(programs::lost_update);
    assert!(report.advice().is_empty() && report.to_string().contains("no ordering helps"));
}

#[test]
fn no_ordering_helps_if_a_second_bug_remains() {
    let report = patient().explore(|| {
        let (data, counter) = (&Shared::default(), AtomicU32::new(0));
        threads! {
            writer[2]: || {
                counter.fetch_add(1, Relaxed);
                data.0.set(1);
            },
        };
    });
    assert_eq!(report.kind, Some(Kind::DataRace));
    assert!(
        report
            .to_string()
            .contains("no ordering helps: if every ordering is SeqCst")
    );
}

#[test]
fn each_ordering_of_a_call_is_edited_apart() {
    let report = patient().explore(|| {
        let (data, state) = (&Shared::default(), AtomicU32::new(0));
        _ = threads! {
            writer: || {
                data.0.set(1);
                state.fetch_update(Relaxed, Relaxed, |old| Some(old + 1))
            },
            reader: || {
                let seen = state.compare_exchange(0, 0, Relaxed, Relaxed);
                seen.map_err(|_| data.0.get())
            },
        };
    });
    let text = report.to_string();
    assert!(text.contains("fetch_update(Release, Relaxed,"), "{text}");
    assert!(
        text.contains("compare_exchange(0, 0, Relaxed, Acquire)"),
        "{text}"
    );
    assert_eq!(report.advice().len(), 2);
}

#[test]
fn advice_that_runs_out_of_time_leaves_the_failure() {
    let mut builder = Builder::new();
    builder.advice = std::time::Duration::from_nanos(1);
    let report = builder.explore(programs::stale_read);
    assert_eq!((report.kind, report.advice()), (Some(Kind::Panic), &[][..]));
    assert!(report.to_string().contains("FSV_ADVICE"));
}

#[test]
fn a_spin_lock_needs_acquire_and_release() {
    let audit = Builder::new().audit(|| Lock::default().exclude());
    let exchange = "compare_exchange_weak";
    assert_eq!(
        targets(&audit.unneeded()),
        [(exchange, Acquire), (exchange, Relaxed), ("store", Release)]
    );
    insta::assert_snapshot!(audit);
}

#[test]
fn an_ordering_is_needed_if_any_model_needs_it() {
    let publish = Builder::new().audit(|| Lock::default().publish());
    assert_eq!(targets(&publish.needed()), [("load", Acquire)]);
    assert_eq!(
        targets(&publish.unneeded())[2..],
        [("store", Relaxed), ("fence", Release), ("fence", Relaxed)]
    );
    let both = publish.and(Builder::new().audit(|| Lock::default().exclude()));
    assert_eq!(targets(&both.unneeded())[2], ("store", Release));
    insta::assert_snapshot!(both);
}
