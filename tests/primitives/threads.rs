//! Threads, their local values, and `threads!`.

use crate::{assert_outcomes, everywhere, fails, give_up, panics, verified};
use fsv::model::Kind;
use fsv::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use fsv::sync::{Arc, Mutex, mpsc};
use fsv::thread;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

#[test]
fn a_thread_knows_its_name_and_id() {
    everywhere(|| {
        let handle = thread::Builder::new()
            .name("worker".into())
            .spawn(thread::current)
            .unwrap();
        let id = handle.thread().id();
        let worker = handle.join().unwrap();
        assert_eq!((worker.id(), worker.name()), (id, Some("worker")));
        assert_ne!(id, thread::current().id());
    });
}

#[test]
fn a_scope_joins_threads_that_its_threads_spawn() {
    everywhere(|| {
        let count = &AtomicUsize::new(0);
        thread::scope(|outer| {
            for _ in 0..2 {
                outer.spawn(|| drop(outer.spawn(|| count.fetch_add(1, Relaxed))));
            }
            thread::scope(|inner| {
                drop(inner.spawn(|| drop(outer.spawn(|| count.fetch_add(1, Relaxed)))))
            });
        });
        assert_eq!(count.load(Relaxed), 3);
    });
}

#[test]
fn a_scope_joins_when_its_closure_panics() {
    everywhere(|| {
        let mut done = false;
        assert!(panics(|| thread::scope(|scope| {
            scope.spawn(|| done = true);
            give_up()
        })));
        assert!(done);
    });
}

#[test]
fn the_result_of_a_detached_thread_is_dropped() {
    everywhere(|| {
        let (sender, receiver) = mpsc::channel::<()>();
        thread::spawn(move || sender);
        assert!(receiver.recv().is_err());
    });
}

#[test]
fn is_finished_may_say_either() {
    assert_outcomes([false, true], || thread::spawn(|| ()).is_finished());
    everywhere(|| {
        let handle = thread::spawn(|| 1);
        while !handle.is_finished() {
            thread::yield_now();
        }
        assert_eq!(handle.join().unwrap(), 1);
    });
}

#[test]
fn a_panic_reaches_join_only_outside_a_model() {
    assert!(thread::spawn(give_up).join().is_err());
    fails(Kind::Panic, || drop(thread::spawn(give_up).join()));
}

struct Farewell(Arc<Mutex<Vec<(bool, u8)>>>);

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0
            .lock()
            .unwrap()
            .push((FAREWELL.try_with(|_| ()).is_ok(), NUMBER.get()));
    }
}

fsv::thread_local! {
    static FAREWELL: RefCell<Option<Farewell>> = unreachable!("`set` skips the initialiser");
    static NUMBER: Cell<u8> = const { Cell::new(1) }
}

#[test]
fn locals_are_per_thread_and_dropped_before_join_returns() {
    everywhere(|| {
        let log = Arc::new(Mutex::default());
        let farewell = Farewell(log.clone());
        let handle = thread::spawn(|| {
            FAREWELL.set(Some(farewell));
            assert_eq!(NUMBER.replace(2), 1);
        });
        handle.join().unwrap();
        assert_eq!(
            (NUMBER.get(), &log.lock().unwrap()[..]),
            (1, &[(false, 2)][..])
        );
    });
}

#[test]
fn the_macro_takes_every_form_of_entry() {
    macro_rules! forwarded {
        ($closure:expr) => {
            fsv::threads!(worker[2]: $closure).0
        };
    }
    everywhere(|| {
        let (mut total, count, owned, jobs) = (0, AtomicUsize::new(0), String::from("a"), 2);
        let named = || 1 < 2;
        let results = fsv::threads! {
            || total += 1,
            generic: || HashMap::<u8, u8>::new().len() < 2,
            typed: move || -> Result<String, ()> { Ok(owned) },
            indexed[jobs + 1]: |i: usize| i | 4,
            twins[2]: || count.fetch_add(1, Relaxed),
            none[0]: |i| i,
            prepared: { let five = 5; move || five },
            r#fn: named
        };
        assert_eq!(
            results,
            ((), true, Ok("a".into()), vec![4, 5, 6], (), vec![], 5, true)
        );
        assert_eq!(
            (total, count.into_inner(), forwarded!(|i| i)),
            (1, 2, vec![0, 1])
        );
    });
}

#[test]
fn the_macro_names_threads_in_reports() {
    let report = fails(Kind::Panic, || {
        _ = fsv::threads!(diner[2]: |i| assert_eq!(i, 0))
    });
    assert!(report.contains("diner[1]"), "{report}");
}

#[test]
fn choices_are_all_tried() {
    assert_outcomes(-1..=1, || fsv::choose(-1..=1));
    assert_outcomes(["a", "b"], || fsv::choose(["a", "b"]));
    assert_outcomes([0, 2], || fsv::choose((0..4).filter(|n| n % 2 == 0)));
    assert_outcomes([2], || {
        let value = fsv::choose(0..3);
        fsv::assume(value > 1);
        value
    });
    fails(Kind::Panic, || _ = fsv::choose(0..0));
    fails(Kind::Panic, || _ = fsv::choose(0..));
    assert_eq!(fsv::choose(4..9), 4);
}

#[test]
fn a_condition_must_hold_sometimes() {
    verified(|| fsv::sometimes!(fsv::choose(0..3) == 2));
    fails(Kind::Unreached, || fsv::sometimes!(fsv::choose(0..3) == 3));
    fails(Kind::Unreached, || fsv::assume(false));
}

#[test]
fn a_panic_in_a_scope_is_reported_although_its_threads_are_stuck() {
    fails(Kind::Panic, || {
        let (_sender, receiver) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || receiver.recv());
            panic!("before the send");
        })
    });
}
