//! Each rule of `docs/loops.md`, on a loop that would give a wrong verdict without it.

use crate::realistic::{explore, fails, passes};
use fsv::model::{Builder, Kind, Verdict};
use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use fsv::sync::{Condvar, Mutex};
use fsv::{hint, thread, threads};
use std::cell::Cell;
use std::time::Duration;

/// `wait` gets a test of a flag that another thread sets.
fn beside_a_setter<T: Send>(wait: impl Fn(&dyn Fn() -> bool) -> T + Sync) -> T {
    let flag = AtomicBool::new(false);
    threads!(|| wait(&|| flag.load(Acquire)), || flag
        .store(true, Release))
    .0
}

#[track_caller]
fn is_bounded_by_its_loop(model: impl Fn() + Sync) {
    let report = explore(model);
    assert_eq!(report.verdict, Verdict::Bounded, "{report}");
    assert!(report.notes[0].contains("loops.rs"), "{report}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_count_of_turns_is_seen_in_what_the_model_has_captured() {
    use std::sync::{Arc, atomic::AtomicU32};
    fn counting(count: &AtomicU32) {
        count.store(0, SeqCst);
        beside_a_setter(|is_set| {
            while !is_set() {
                count.fetch_add(1, SeqCst);
            }
        });
        assert!(count.load(SeqCst) < 20);
    }
    let (local, owned, shared) = (
        AtomicU32::new(0),
        AtomicU32::new(0),
        Arc::new(AtomicU32::new(0)),
    );
    let nested = Box::new((0, Box::new([const { AtomicU32::new(0) }; 500])));
    let inner = &nested.1[400];
    fails(Kind::Panic, || counting(&local));
    fails(Kind::Panic, move || counting(&owned));
    fails(Kind::Panic, move || counting(&shared));
    fails(Kind::Panic, || counting(&nested.1[499]));
    fails(Kind::Panic, move || counting(inner));
}

#[test]
fn a_count_of_turns_is_seen_wherever_it_is_kept() {
    fn counting(count: impl Fn() -> u32, is_set: &dyn Fn() -> bool) {
        while !is_set() {
            assert_ne!(count(), 20);
        }
    }
    fn bump(cell: &Cell<u32>) -> u32 {
        cell.replace(cell.get() + 1)
    }
    fails(Kind::Panic, || {
        beside_a_setter(|is_set| {
            let count = Box::new(Cell::new(0));
            counting(|| bump(&count), is_set);
        })
    });
    fails(Kind::Panic, || {
        fsv::thread_local!(static COUNT: Cell<u32> = Cell::new(0));
        beside_a_setter(|is_set| counting(|| COUNT.with(bump), is_set))
    });
    fails(Kind::Panic, || {
        static COUNT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        COUNT.store(0, Relaxed);
        beside_a_setter(|is_set| counting(|| COUNT.fetch_add(1, Relaxed), is_set))
    });
}

#[test]
fn a_state_that_comes_back_after_several_turns_is_proved() {
    let remainders = fsv::outcomes(|| {
        beside_a_setter(|is_set| {
            let mut turns = 0;
            while !is_set() {
                turns = (turns + 1) % 7;
            }
            turns
        })
    });
    assert_eq!(remainders, (0..7).collect());
}

#[test]
fn a_backoff_is_proved_once_it_reaches_its_cap() {
    let (verdict, _) = passes(|| {
        beside_a_setter(|is_set| {
            let mut pause = 1;
            while !is_set() {
                (0..pause).for_each(|_| hint::spin_loop());
                pause = (2 * pause).min(64);
            }
        })
    });
    assert_eq!(verdict, Verdict::Verified);
}

#[test]
fn jumps_reach_every_turn_of_a_long_poll() {
    let poll = || beside_a_setter(|is_set| (0..3000).position(|_| is_set()));
    assert_eq!(
        fsv::outcomes(poll),
        (0..3000).map(Some).chain([None]).collect()
    );
    assert_eq!(passes(|| _ = poll()), (Verdict::Verified, 3001));
    fails(Kind::Panic, || assert_ne!(poll(), Some(2345)));
}

#[test]
fn a_long_poll_that_counts_on_the_heap_makes_no_jumps() {
    is_bounded_by_its_loop(|| {
        beside_a_setter(|is_set| {
            let mut left = Box::new(20_000);
            while *left > 0 && !is_set() {
                *left -= 1;
            }
        })
    });
}

#[test]
fn a_poll_that_outlasts_the_events_of_a_run_is_no_livelock() {
    let report = Builder::new().set("max_events", 200_000).explore(|| {
        let flag = AtomicBool::new(false);
        threads!(|| (0..1_000_000).any(|_| flag.load(Acquire)), || flag
            .load(Acquire));
    });
    assert_eq!(report.kind, None, "{report}");
}

#[test]
fn turns_of_different_lengths_are_one_loop() {
    is_bounded_by_its_loop(|| {
        let (done, beat) = (Mutex::new(false), AtomicU32::new(0));
        let work = || {
            for turn in (1u64..).take_while(|_| !*done.lock().unwrap()) {
                if turn % 5 == 0 {
                    beat.store(1, Relaxed);
                }
            }
        };
        threads!(work, || *done.lock().unwrap() = true);
    });
}

#[test]
fn threads_that_back_off_from_each_others_locks_are_scheduled_fairly() {
    is_bounded_by_its_loop(|| {
        let locks = [Mutex::new(()), Mutex::new(())];
        threads!(worker[2]: |me| loop {
            let own = locks[me].lock().unwrap();
            if locks[1 - me].try_lock().is_ok() {
                break;
            }
            drop(own);
            thread::yield_now();
        });
    });
}

#[test]
fn timed_waits_for_what_never_comes_are_a_livelock() {
    fails(Kind::Livelock, || {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        let mut guard = ready.lock().unwrap();
        while !*guard {
            guard = changed
                .wait_timeout(guard, Duration::from_millis(1))
                .unwrap()
                .0;
        }
    });
}

#[test]
fn pure_retries_keep_a_turn_that_succeeded() {
    let totals = Builder::new().set("retries", "pure").outcomes(|| {
        let value = AtomicU32::new(0);
        let read = || loop {
            match value.load(Acquire) {
                0 => hint::spin_loop(),
                value => break value,
            }
        };
        threads!(|| (0..3).map(|_| read()).sum::<u32>(), || (1..=2)
            .for_each(|it| value.store(it, Release)))
        .0
    });
    assert_eq!(totals, (3..=6).collect());
}

#[test]
fn pure_retries_leave_one_execution_for_each_order_of_winners() {
    let report = Builder::new().set("retries", "pure").explore(|| {
        let count = AtomicU32::new(0);
        threads!(adder[3]: |_| {
            for _ in 0..2 {
                let mut old = count.load(Relaxed);
                while let Err(new) = count.compare_exchange_weak(old, old + 1, Relaxed, Relaxed) {
                    old = new;
                }
            }
        });
    });
    assert_eq!((report.verdict, report.executions), (Verdict::Verified, 90));
}
