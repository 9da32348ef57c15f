//! What real tests do besides using fsv's types: std's state, long loops, and panics in destructors.

use fsv::cell::UnsafeCell;
use fsv::model::{Builder, Kind, Report, Verdict};
use fsv::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use fsv::sync::{Arc, Mutex};
use fsv::{hint, thread};
use std::collections::{BTreeSet, HashSet};
use std::sync::atomic as real;

pub fn explore(model: impl Fn() + Sync) -> Report {
    Builder::new().explore(model)
}

#[track_caller]
pub fn passes(model: impl Fn() + Sync) -> (Verdict, u64) {
    let report = explore(model);
    assert_eq!(report.kind, None, "{report}");
    (report.verdict, report.executions)
}

#[track_caller]
pub fn fails(kind: Kind, model: impl Fn() + Sync) -> (String, u64) {
    let report = explore(&model);
    assert_eq!(report.kind, Some(kind), "{report}");
    if report.replay.is_some() {
        let mut again = Builder::new();
        again.replay = report.replay.clone();
        assert_eq!(again.explore(&model).kind, Some(kind));
    }
    (report.to_string(), report.runs)
}

#[derive(Default)]
struct Plain(UnsafeCell<usize>);

// SAFETY: fsv fails the model before a racing access is made.
unsafe impl Sync for Plain {}

impl Plain {
    fn get(&self) -> usize {
        // SAFETY: as for `Sync`.
        self.0.with(|value| unsafe { *value })
    }

    fn set(&self, new: usize) {
        // SAFETY: as for `Sync`.
        self.0.with_mut(|value| unsafe { *value = new });
    }
}

#[test]
fn the_last_drop_of_a_std_arc_sees_everything() {
    struct Checked(Box<[Plain; 2]>, AtomicUsize);
    impl Drop for Checked {
        fn drop(&mut self) {
            assert_eq!(
                (self.0[0].get(), self.0[1].get(), self.1.load(Relaxed)),
                (1, 1, 2)
            );
        }
    }
    let (verdict, _) = passes(|| {
        let shared = std::sync::Arc::new(Checked(Box::default(), AtomicUsize::new(0)));
        for index in 0..2 {
            let shared = shared.clone();
            thread::spawn(move || {
                shared.0[index].set(1);
                shared.1.fetch_add(1, Relaxed);
            });
        }
    });
    assert_eq!(verdict, Verdict::Verified);
}

#[test]
fn a_race_behind_a_std_arc_is_still_found() {
    fails(Kind::DataRace, || {
        let shared = std::sync::Arc::new((Plain::default(), AtomicBool::new(false)));
        let theirs = shared.clone();
        thread::spawn(move || {
            theirs.0.set(1);
            theirs.1.store(true, Relaxed);
        });
        thread::spawn(move || shared.1.load(Relaxed).then(|| shared.0.get()));
    });
}

#[test]
fn a_std_atomic_may_decide_who_does_what() {
    passes(|| {
        let (turn, first, second) = (
            real::AtomicUsize::new(0),
            AtomicUsize::new(0),
            AtomicUsize::new(0),
        );
        fsv::threads! { worker[2]: |_| {
            first.fetch_add(1, Relaxed);
            if turn.fetch_add(1, SeqCst) == 0 { second.store(1, Relaxed) } else { _ = first.load(Relaxed) }
        } };
        assert_eq!((first.load(Relaxed), second.load(Relaxed)), (2, 1));
    });
}

#[test]
fn data_that_a_std_atomic_publishes_is_unmodelled() {
    fails(Kind::Unmodelled, || {
        let (ready, cell, word) = (
            real::AtomicBool::new(false),
            Plain::default(),
            AtomicUsize::new(0),
        );
        fsv::threads! {
            || {
                cell.set(1);
                word.store(1, Relaxed);
                ready.store(true, Release);
            },
            || if ready.load(Acquire) {
                assert_eq!((cell.get(), word.load(Relaxed)), (1, 1));
            },
        };
    });
}

#[test]
fn a_loop_may_wait_for_a_std_atomic_but_that_is_no_proof() {
    for also_loads in [false, true] {
        let (verdict, _) = passes(|| {
            let (ready, other) = (real::AtomicBool::new(false), AtomicBool::new(false));
            fsv::threads! {
                || {
                    other.load(Relaxed);
                    while !(ready.load(Acquire) || also_loads && other.load(Relaxed)) {
                        thread::yield_now();
                    }
                },
                || (other.load(Relaxed), ready.store(true, Release)),
            };
        });
        assert_eq!(verdict, Verdict::Bounded);
    }
}

#[test]
fn a_hash_order_is_nondeterminism() {
    fails(Kind::Nondeterminism, || {
        let word = AtomicUsize::new(0);
        fsv::threads! { worker[3]: |_| for key in HashSet::<u8>::from_iter(0..4) {
            if key % 2 == 0 { word.store(1, Relaxed) } else { _ = word.load(Relaxed) }
        } };
    });
}

#[test]
fn every_turn_of_a_short_loop_is_explored() {
    let turns = fsv::outcomes(|| {
        let flag = AtomicBool::new(false);
        fsv::threads! { || flag.store(true, Relaxed), || (0..6).find(|_| { hint::spin_loop(); flag.load(Relaxed) }) }.1
    });
    assert_eq!(turns, (0..6).map(Some).chain([None]).collect());
}

#[test]
fn a_long_bounded_spin_reaches_its_slow_path() {
    for bound in [50, 5_000, 100_000] {
        fails(Kind::Panic, || {
            let flag = AtomicBool::new(false);
            fsv::threads! { || flag.store(true, Relaxed), || assert!((0..bound).any(|_| { hint::spin_loop(); flag.load(Relaxed) })) };
        });
    }
}

#[test]
fn a_very_long_spin_is_no_livelock() {
    passes(|| {
        let flag = AtomicBool::new(false);
        assert!(!(0..500_000).any(|_| flag.load(Relaxed)));
    });
}

#[test]
fn one_call_site_may_be_in_a_spin_and_outside_it() {
    fn is_set(flag: &AtomicBool) -> bool {
        flag.load(Acquire)
    }
    let seen = fsv::outcomes(|| {
        let flag = AtomicBool::new(false);
        let waiter = || while !is_set(&flag) {};
        fsv::threads! { waiter, || [(); 4].map(|()| is_set(&flag)), || flag.store(true, Release) }.1
    });
    assert_eq!(seen.len(), 5);
}

#[test]
fn polling_under_a_mutex_sees_each_value() {
    let seen = fsv::outcomes(|| {
        let value = Mutex::new(0);
        let poll = || {
            let mut seen = BTreeSet::new();
            while seen.last() != Some(&2) {
                seen.insert(*value.lock().unwrap());
            }
            seen
        };
        fsv::threads! { poll, || (1..=2).for_each(|n| *value.lock().unwrap() = n) }.0
    });
    assert_eq!(seen.len(), 4, "{seen:?}");
}

#[test]
fn work_behind_a_pointer_is_not_taken_for_spinning() {
    let taken = fsv::outcomes(|| {
        let (slots, done) = (Mutex::new(vec![false; 5]), AtomicBool::new(false));
        let worker = || {
            while !done.load(Acquire) {
                slots
                    .lock()
                    .unwrap()
                    .iter_mut()
                    .filter(|slot| !**slot)
                    .take(1)
                    .for_each(|slot| *slot = true);
                thread::yield_now();
            }
        };
        let observer = || {
            let taken = slots.lock().unwrap().iter().filter(|slot| **slot).count();
            done.store(true, Release);
            taken
        };
        fsv::threads! { worker, observer }.1
    });
    assert_eq!(taken, (0..=5).collect());
}

#[test]
fn a_loop_that_backs_out_its_write_ends_but_is_no_proof() {
    let (verdict, _) = passes(|| {
        let (users, cell) = (AtomicUsize::new(0), Plain::default());
        fsv::threads! { worker[2]: |_| {
            while users.fetch_add(1, Acquire) != 0 {
                users.fetch_sub(1, Relaxed);
                hint::spin_loop();
            }
            cell.set(cell.get() + 1);
            users.fetch_sub(1, Release);
        } };
    });
    assert_eq!(verdict, Verdict::Bounded);
}

#[test]
fn a_second_panic_in_a_destructor_does_not_abort() {
    struct Bomb(Arc<Mutex<()>>);
    impl Drop for Bomb {
        fn drop(&mut self) {
            drop(self.0.lock().unwrap());
        }
    }
    let (report, _) = fails(Kind::Panic, || {
        let bomb = Bomb(Arc::default());
        let _held = bomb.0.lock().unwrap();
        panic!("the first cause");
    });
    assert!(report.contains("the first cause"), "{report}");
    passes(|| assert!(!std::thread::panicking()));
}

#[test]
fn two_caught_panics_are_no_failure() {
    passes(|| {
        let payloads = [
            std::panic::catch_unwind(|| panic!("one")),
            std::panic::catch_unwind(|| panic!("two")),
        ];
        assert!(payloads.iter().all(Result::<(), _>::is_err));
    });
}

#[test]
fn a_dropped_execution_frees_what_it_holds() {
    let alive = std::sync::Arc::new(());
    let (_, executions) = passes(|| {
        let (word, _mine) = (AtomicUsize::new(0), alive.clone());
        fsv::threads! { worker[3]: |i| {
            let _theirs = alive.clone();
            fsv::assume(word.fetch_add(1, Relaxed) != i);
        } };
    });
    assert_eq!((executions, std::sync::Arc::strong_count(&alive)), (2, 1));
}

/// Long enough for workers and the scout to start.
fn many_increments(threads: usize, bad: impl Fn(&[usize]) -> bool) {
    let counter = AtomicUsize::new(0);
    let (tickets,) = fsv::threads! { worker[threads]: |_| counter.fetch_add(1, Relaxed) };
    assert!(!bad(&tickets));
}

#[test]
fn workers_change_neither_counts_nor_reports() {
    let with_workers = |workers, bad: &(dyn Fn(&[usize]) -> bool + Sync)| {
        let mut builder = Builder::new();
        builder.workers = workers;
        builder.explore(|| many_increments(9, bad))
    };
    assert_eq!(with_workers(3, &|_| false).executions, 362_880);
    let rare = |tickets: &[usize]| tickets[..6] == [8, 3, 6, 1, 7, 2];
    // The token also says which of the test's models it is for.
    let steps = |report: Report| {
        report
            .to_string()
            .split_once("FSV_REPLAY")
            .expect("it fails")
            .0
            .to_owned()
    };
    assert_eq!(steps(with_workers(1, &rare)), steps(with_workers(3, &rare)));
}

#[test]
fn a_shallow_bug_comes_early_in_a_hopeless_search() {
    let (_, runs) = fails(Kind::Panic, || {
        many_increments(16, |tickets| tickets[0] == 1)
    });
    assert!(runs < 500_000, "{runs} runs");
}

#[fsv::model(expect = unreached)]
fn a_condition_that_no_execution_gets_to() {
    if fsv::choose(0..2) == 2 {
        fsv::sometimes!(true);
    }
}

#[fsv::model]
fn a_condition_that_one_execution_gets_to() {
    if fsv::choose(0..2) == 1 {
        fsv::sometimes!(true, "chosen");
    }
}
