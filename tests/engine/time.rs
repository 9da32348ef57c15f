//! `timeouts = in_order`, under every search.

use crate::interpret::{builder, by_schedule, explore};
use fsv::cell::UnsafeCell;
use fsv::model::{Builder, Kind, Memory, Timeouts, Verdict};
use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use fsv::sync::{Condvar, Mutex, mpsc};
use fsv::time::{Duration, Instant};
use fsv::{thread, threads};
use std::collections::BTreeSet;
use std::fmt::Debug;

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn in_order() -> Builder {
    let mut builder = builder(Memory::Weak);
    builder.timeouts = Timeouts::InOrder;
    builder
}

/// Every search proves the model with these outcomes, and each of them has a token that replays.
#[track_caller]
fn gives<T: Ord + Debug + Copy + Send + Sync + 'static, const N: usize>(
    expected: [T; N],
    model: impl Fn() -> T + Sync,
) {
    let expected = BTreeSet::from(expected);
    let (report, found) = explore(&in_order(), &model);
    assert_eq!(report.verdict, Verdict::Verified, "{report}");
    assert_eq!(BTreeSet::from_iter(found), expected);
    let (report, found) = by_schedule(&in_order(), &model);
    assert_eq!(BTreeSet::from_iter(found), expected, "{report}");
    let mut sampler = in_order();
    sampler.random = Some(50);
    assert!(BTreeSet::from_iter(explore(&sampler, &model).1).is_subset(&expected));
    for outcome in expected {
        fails(Kind::Panic, || assert_ne!(model(), outcome));
    }
}

#[track_caller]
fn fails(kind: Kind, model: impl Fn() + Sync) {
    let report = in_order().explore(&model);
    assert_eq!(report.kind, Some(kind), "{report}");
    let mut again = Builder::new();
    again.replay = report.replay;
    assert_eq!(again.explore(&model).kind, Some(kind));
}

#[test]
fn a_shorter_sleep_ends_first_and_equal_ones_race() {
    let race = |theirs| {
        let flag = AtomicBool::new(false);
        let after = |time| thread::sleep(ms(time));
        threads!(|| (after(20), flag.load(Relaxed)).1, || (
            after(theirs),
            flag.store(true, Relaxed)
        ))
        .0
    };
    gives([true], || race(10));
    gives([false, true], || race(20));
    gives([false], || race(30));
}

#[test]
fn a_sleep_orders_no_plain_access() {
    struct Shared(UnsafeCell<u8>);
    // SAFETY: fsv fails the model before a racing access is made.
    unsafe impl Sync for Shared {}
    fails(Kind::DataRace, || {
        let shared = &Shared(UnsafeCell::new(0));
        let write = move || { shared }.0.with_mut(|_| ());
        threads!(write, || (thread::sleep(ms(1)), write()));
    });
}

#[test]
fn a_timeout_expires_only_if_nothing_comes_before() {
    let receive = |bound: Option<usize>, delay| {
        let after = || thread::sleep(ms(delay));
        let receive = |receiver: mpsc::Receiver<()>| receiver.recv_timeout(ms(20)).is_ok();
        match bound {
            None => {
                let (sender, receiver) = mpsc::channel();
                threads!(move || receive(receiver), move || (
                    after(),
                    sender.send(())
                ))
                .0
            }
            Some(bound) => {
                let (sender, receiver) = mpsc::sync_channel(bound);
                threads!(move || receive(receiver), move || (
                    after(),
                    sender.send(())
                ))
                .0
            }
        }
    };
    for bound in [None, Some(0), Some(1)] {
        gives([true], || receive(bound, 0));
        gives([true], || receive(bound, 10));
        gives([false, true], || receive(bound, 20));
        gives([false], || receive(bound, 30));
    }
}

#[test]
fn condition_variables_parking_and_locks_wait_out_their_time() {
    for (delay, in_time) in [(10, true), (30, false)] {
        gives([in_time], || {
            let (state, changed) = (Mutex::new(false), Condvar::new());
            let wait = || {
                *changed
                    .wait_timeout_while(state.lock().unwrap(), ms(20), |it| !*it)
                    .unwrap()
                    .0
            };
            let notify = || {
                thread::sleep(ms(delay));
                *state.lock().unwrap() = true;
                changed.notify_one();
            };
            threads!(wait, notify).0
        });
        gives([in_time], || {
            let lock = fsv::parking_lot::RwLock::new(());
            let held = lock.read();
            thread::scope(|scope| {
                let writer = scope.spawn(|| lock.try_write_for(ms(20)).is_some());
                thread::sleep(ms(delay));
                drop(held);
                writer.join().unwrap()
            })
        });
    }
    gives([false, true], || {
        let began = Instant::now();
        thread::park_timeout(ms(20));
        began.elapsed() >= ms(20)
    });
}

#[test]
fn either_thread_may_take_a_lock_that_is_held_through_a_sleep() {
    gives([1, 2], || {
        let last = Mutex::new(0);
        threads!(|| (*last.lock().unwrap(), ()) = (1, ()), || {
            let mut last = last.lock().unwrap();
            thread::sleep(ms(5));
            *last = 2;
        });
        last.into_inner().unwrap()
    });
}

#[test]
fn spins_and_polls_let_time_pass() {
    for pause in [0, 3] {
        gives([7], || {
            let value = AtomicU32::new(0);
            let poll = || loop {
                match value.load(Relaxed) {
                    0 => thread::sleep(ms(pause)),
                    found => break found,
                }
            };
            threads!(poll, || (thread::sleep(ms(100)), value.store(7, Relaxed))).0
        });
        fails(Kind::Livelock, || {
            let flag = AtomicBool::new(false);
            while !flag.load(Relaxed) {
                thread::sleep(ms(pause));
            }
        });
    }
}

#[test]
fn a_busy_wait_for_the_clock_ends_and_an_endless_timeout_does_not() {
    gives([true], || {
        let began = Instant::now();
        while began.elapsed() < ms(50) {}
        began.elapsed() < ms(51)
    });
    fails(Kind::Deadlock, || {
        let (_sender, receiver) = mpsc::channel::<()>();
        let _ = receiver.recv_timeout(Duration::MAX);
    });
}
