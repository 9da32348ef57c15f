//! Timeouts, polling loops, and waits with many threads.

use crate::{MOMENT, assert_outcomes, builder, everywhere, everywhere_bounded, fails, verified};
use fsv::crossbeam::{Backoff, channel};
use fsv::model::{Kind, Verdict};
use fsv::sync::atomic::{AtomicBool, Ordering::*};
use fsv::sync::{Arc, Barrier, Condvar, Mutex, Notify, RwLock, mpsc};
use fsv::time::{Duration, Instant};
use fsv::{parking_lot, thread, threads};

#[test]
fn timeouts_take_their_time() {
    fn lasts(wait: impl FnOnce()) {
        let start = Instant::now();
        wait();
        assert!(start.elapsed() >= MOMENT);
    }
    everywhere(|| {
        let (mutex, condvar) = (Mutex::new(()), Condvar::new());
        let ((_sender, receiver), (_sync_sender, sync_receiver)) =
            (mpsc::channel::<()>(), mpsc::sync_channel::<()>(0));
        lasts(|| thread::sleep(MOMENT));
        lasts(|| assert!(receiver.recv_timeout(MOMENT).is_err()));
        lasts(|| assert!(sync_receiver.recv_timeout(MOMENT).is_err()));
        lasts(|| {
            assert!(
                condvar
                    .wait_timeout_while(mutex.lock().unwrap(), MOMENT, |()| true)
                    .unwrap()
                    .1
                    .timed_out()
            )
        });
    });
    everywhere(|| lasts(|| assert!(channel::after(MOMENT).recv().is_ok())));
}

#[test]
fn a_model_does_not_wait() {
    verified(|| {
        let (start, year) = (Instant::now(), Duration::from_secs(365 * 86_400));
        thread::sleep(year);
        assert!(Instant::now() - year >= start && start - year < start);
        assert!(mpsc::channel::<()>().1.recv_timeout(year).is_err());
    });
}

#[test]
fn sleeping_orders_nothing() {
    assert_outcomes([false, true], || {
        let flag = AtomicBool::new(false);
        threads!(|| flag.store(true, SeqCst), || (
            thread::sleep(MOMENT),
            flag.load(SeqCst)
        )
            .1)
        .1
    });
}

/// A loop on `is_set` ends once another thread calls `set`.
#[track_caller]
fn polls<S: Sync>(new: fn() -> S, set: fn(&S), is_set: fn(&S) -> bool) {
    everywhere(|| {
        let shared = new();
        threads!(|| while !is_set(&shared) {}, || set(&shared));
    });
}

/// As `polls`, where each turn joins a queue that other threads can see.
#[track_caller]
fn queues<S: Sync>(new: fn() -> S, set: fn(&S), is_set: fn(&S) -> bool) {
    everywhere_bounded(|| {
        let shared = new();
        threads!(|| while !is_set(&shared) {}, || set(&shared));
    });
}

#[test]
fn polling_in_vain_is_a_livelock() {
    fails(Kind::Livelock, || {
        let (mutex, lock, (_sender, receiver)) =
            (Mutex::new(false), RwLock::new(false), mpsc::channel::<()>());
        while !*mutex.lock().unwrap() && !*lock.read().unwrap() && receiver.try_recv().is_err() {}
    });
}

#[test]
fn polling_a_mutex() {
    polls(
        || Mutex::new(false),
        |m| *m.lock().unwrap() = true,
        |m| *m.lock().unwrap(),
    );
    polls(
        || Mutex::new(false),
        |m| *m.lock().unwrap() = true,
        |m| m.try_lock().is_ok_and(|set| *set),
    );
    polls(
        || Mutex::new(vec![false]),
        |m| m.lock().unwrap()[0] = true,
        |m| m.lock().unwrap()[0],
    );
    polls(
        || parking_lot::Mutex::new(false),
        |m| *m.lock() = true,
        |m| *m.lock(),
    );
}

#[test]
fn polling_an_rwlock() {
    polls(
        || RwLock::new(false),
        |l| *l.write().unwrap() = true,
        |l| *l.read().unwrap(),
    );
    polls(
        || RwLock::new(false),
        |l| *l.write().unwrap() = true,
        |l| *l.write().unwrap(),
    );
    polls(
        || RwLock::new(false),
        |l| *l.write().unwrap() = true,
        |l| l.try_read().is_ok_and(|set| *set),
    );
    polls(
        || parking_lot::RwLock::new(false),
        |l| *l.write() = true,
        |l| *l.upgradable_read(),
    );
}

#[test]
fn polling_a_condvar() {
    queues(
        || (Mutex::new(false), Condvar::new()),
        |(mutex, _)| *mutex.lock().unwrap() = true,
        |(mutex, condvar)| {
            *condvar
                .wait_timeout(mutex.lock().unwrap(), MOMENT)
                .unwrap()
                .0
        },
    );
}

#[test]
fn polling_a_channel() {
    fn wrap<S, R>((sender, receiver): (S, R)) -> (S, Mutex<R>) {
        (sender, Mutex::new(receiver))
    }
    polls(
        || wrap(mpsc::channel()),
        |c| c.0.send(()).unwrap(),
        |c| c.1.lock().unwrap().try_recv().is_ok(),
    );
    polls(
        || wrap(mpsc::sync_channel(1)),
        |c| c.0.send(()).unwrap(),
        |c| c.1.lock().unwrap().recv_timeout(MOMENT).is_ok(),
    );
    polls(
        || channel::bounded(0),
        |c| c.0.send(()).unwrap(),
        |c| c.1.try_recv().is_ok(),
    );
    queues(
        || channel::bounded(0),
        |c| c.0.send(()).unwrap(),
        |c| c.1.recv_timeout(MOMENT).is_ok(),
    );
    polls(
        || channel::bounded(0),
        |c| c.1.recv().unwrap(),
        |c| c.0.try_send(()).is_ok(),
    );
}

#[test]
fn polling_while_parked() {
    polls(
        AtomicBool::default,
        |flag| flag.store(true, Release),
        |flag| (thread::park_timeout(MOMENT), flag.load(Acquire)).1,
    );
}

#[test]
fn polling_an_arc_count() {
    everywhere(|| {
        let mut mine = Arc::new(());
        let theirs = mine.clone();
        thread::spawn(|| drop(theirs));
        while Arc::get_mut(&mut mine).is_none() {}
    });
}

#[test]
fn a_loop_that_changes_locked_data_is_not_a_spin() {
    assert_outcomes(0..=20, || {
        let count = Mutex::new(Box::new(0));
        threads!(
            || (0..20).for_each(|_| **count.lock().unwrap() += 1),
            || **count.lock().unwrap()
        )
        .1
    });
}

#[test]
fn a_backoff_reaches_its_slow_path() {
    assert_outcomes([false, true], || {
        let flag = AtomicBool::new(false);
        let gives_up = || {
            let backoff = Backoff::new();
            while !flag.load(Acquire) && !backoff.is_completed() {
                backoff.snooze();
            }
            backoff.is_completed()
        };
        threads!(gives_up, || flag.store(true, Release)).0
    });
}

#[test]
fn no_wait_may_rely_on_a_spurious_wake_up() {
    fails(Kind::Deadlock, thread::park);
    fails(Kind::Deadlock, || Notify::new().wait());
    fails(Kind::Deadlock, || {
        drop(Condvar::new().wait(Mutex::new(()).lock().unwrap()))
    });
}

#[test]
fn a_hundred_threads_wait_at_once() {
    const THREADS: usize = 100;
    let model = || {
        let (barrier, lock) = (Barrier::new(THREADS), RwLock::new(0));
        let (arrived, changed) = (Mutex::new(0), Condvar::new());
        let (leaders,) = threads!(worker[THREADS]: |_| {
            let mut count = arrived.lock().unwrap();
            *count += 1;
            if *count == THREADS {
                changed.notify_all();
                *lock.write().unwrap() = 1;
            }
            drop(changed.wait_while(count, |count| *count < THREADS));
            let value = lock.read().unwrap();
            usize::from(barrier.wait().is_leader()) * *value
        });
        assert_eq!(leaders.iter().sum::<usize>(), 1);
    };
    model();
    let report = builder().set("random", 5).set("seed", 1).explore(model);
    assert_eq!(report.verdict, Verdict::Sampled, "{report}");
}

#[test]
fn two_polling_threads_meet_at_a_rendezvous() {
    everywhere_bounded(|| {
        let (sender, receiver) = channel::bounded(0);
        threads! {
            || while sender.try_send(()).is_err() {},
            || while receiver.recv_timeout(MOMENT).is_err() {},
        };
    });
    everywhere_bounded(|| {
        let (sender, receiver) = channel::bounded(0);
        threads! {
            || while sender.send_timeout((), MOMENT).is_err() {},
            || while receiver.recv_timeout(MOMENT).is_err() {},
        };
    });
}

#[test]
fn several_threads_poll_one_lock() {
    verified(|| {
        let lock = RwLock::new(false);
        threads!(reader[2]: |_| while !*lock.read().unwrap() {}, || *lock.write().unwrap() = true);
    });
    verified(|| {
        let turn = Mutex::new(0);
        threads!(player[2]: |me| loop {
            let mut turn = turn.lock().unwrap();
            if *turn == 1 - me {
                break *turn += 1;
            }
        });
    });
}

#[test]
fn a_loop_of_timed_waits_may_keep_its_guard() {
    everywhere_bounded(|| {
        let (ready, condvar) = (Mutex::new(false), Condvar::new());
        let wait = || {
            let mut guard = ready.lock().unwrap();
            while !*guard {
                guard = condvar.wait_timeout(guard, MOMENT).unwrap().0;
            }
        };
        threads!(wait, || (
            *ready.lock().unwrap() = true,
            condvar.notify_one()
        ));
    });
}

#[test]
fn a_loop_with_a_deadline_gives_up() {
    assert_outcomes([false, true], || {
        let flag = AtomicBool::new(false);
        let wait = || {
            let deadline = Instant::now() + Duration::from_secs(1);
            while Instant::now() < deadline {
                if flag.load(Acquire) {
                    return true;
                }
                thread::sleep(MOMENT);
            }
            false
        };
        threads!(wait, || flag.store(true, Release)).0
    });
}

#[test]
fn a_deadlock_names_the_call_that_waits() {
    let reports = [
        (
            "recv",
            fails(Kind::Deadlock, || {
                let (_sender, receiver) = mpsc::channel::<()>();
                receiver.recv().unwrap();
            }),
        ),
        (
            "send",
            fails(Kind::Deadlock, || {
                let (sender, _receiver) = mpsc::sync_channel(0);
                sender.send(()).unwrap();
            }),
        ),
        ("wait", fails(Kind::Deadlock, || _ = Barrier::new(2).wait())),
        (
            "read",
            fails(Kind::Deadlock, || {
                let lock = RwLock::new(());
                threads!(|| drop((lock.read(), lock.read())), || drop(lock.write()));
            }),
        ),
    ];
    for (call, report) in reports {
        assert!(
            report.contains(&format!("{call}(")) && report.contains("waiting.rs"),
            "{report}"
        );
    }
}

#[test]
fn two_threads_that_only_offer_the_same_thing_are_a_livelock() {
    fails(Kind::Livelock, || {
        let (_sender, receiver) = channel::bounded::<()>(0);
        threads!(poller[2]: |_| while receiver.recv_timeout(MOMENT).is_err() {});
    });
}
