use crate::{both, twice};
use std::sync::atomic::{Ordering::*, *};
use std::sync::{Arc, Mutex};

#[test]
fn a_weak_exchange_fails_spuriously() {
    assert!(
        AtomicU16::new(0)
            .compare_exchange_weak(0, 1, SeqCst, SeqCst)
            .is_ok()
    );
}

#[test]
fn a_minimum_is_an_event() {
    let least = AtomicI8::new(0);
    both(
        || drop(least.fetch_min(-5, Relaxed)),
        || assert_eq!(least.fetch_min(-3, Relaxed), 0),
    );
}

#[test]
fn a_lock_is_released_between_check_and_act() {
    let stock = Mutex::new(1);
    twice(|| {
        if *stock.lock().unwrap() > 0 {
            *stock.lock().unwrap() -= 1;
        }
    });
    assert_eq!(stock.into_inner().unwrap(), 0);
}

#[test]
fn a_torn_value_is_used() {
    crate::read_under_a_seqlock(false);
}

#[test]
fn a_count_of_references_is_looked_at() {
    let first = Arc::new(());
    let second = first.clone();
    both(
        move || drop(second),
        || assert_eq!(Arc::strong_count(&first), 2),
    );
}

#[test]
fn either_thread_can_drop_an_arc_last() {
    struct Home(std::thread::ThreadId);
    impl Drop for Home {
        fn drop(&mut self) {
            assert_ne!(self.0, std::thread::current().id());
        }
    }
    let first = Arc::new(Home(std::thread::current().id()));
    let second = first.clone();
    both(move || drop(second), move || drop(first));
}

#[test]
#[should_panic]
fn an_expected_panic_does_not_always_come() {
    let flag = AtomicBool::new(false);
    both(|| flag.store(true, SeqCst), || assert!(flag.load(SeqCst)));
}

#[test]
fn an_error_is_returned() -> Result<(), &'static str> {
    let (flag, mut seen) = (AtomicBool::new(false), false);
    both(|| flag.store(true, SeqCst), || seen = flag.load(SeqCst));
    if seen { Err("it was set") } else { Ok(()) }
}

#[test]
fn the_process_aborts() {
    let flag = AtomicBool::new(false);
    both(
        || flag.store(true, SeqCst),
        || flag.load(SeqCst).then(std::process::abort).map_or((), drop),
    );
}

#[test]
fn a_pointer_is_wild() {
    let mut value = 1u32;
    let pointer = AtomicPtr::new(&raw mut value);
    let read = || assert_eq!(unsafe { *pointer.load(SeqCst) }, 1);
    both(|| pointer.store(64 as _, SeqCst), read);
}

#[test]
fn an_index_is_unchecked() {
    let (index, list) = (AtomicUsize::new(0), vec![1]);
    let read = || assert_eq!(unsafe { *list.get_unchecked(index.load(SeqCst)) }, 1);
    both(|| index.store(1, SeqCst), read);
}

#[test]
fn an_update_is_lost_after_a_long_start() {
    let count = AtomicU32::new(0);
    (0..100_000).for_each(|_| drop(count.fetch_add(1, Relaxed)));
    twice(|| count.store(count.load(SeqCst) + 1, SeqCst));
    assert_eq!(count.load(SeqCst), 100_002);
}

#[test]
fn a_stress_test_has_a_shallow_bug() {
    let count = AtomicU32::new(0);
    twice(|| (0..1000).for_each(|_| count.store(count.load(SeqCst) + 1, SeqCst)));
    assert_eq!(count.into_inner(), 2000);
}
