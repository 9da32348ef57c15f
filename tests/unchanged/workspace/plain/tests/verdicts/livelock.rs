use std::sync::atomic::{AtomicU32, Ordering::*};

#[test]
fn a_spin_waits_for_a_lost_update() {
    let count = AtomicU32::new(0);
    crate::twice(|| count.store(count.load(SeqCst) + 1, SeqCst));
    while count.load(SeqCst) != 2 {}
}

#[test]
fn a_loop_that_writes_waits_in_vain() {
    let (knocks, open) = (AtomicU32::new(0), AtomicU32::new(0));
    crate::twice(|| {
        while open.load(SeqCst) == 0 {
            knocks.fetch_add(1, SeqCst);
            knocks.fetch_sub(1, SeqCst);
        }
    });
}

#[test]
fn a_spin_after_a_long_start() {
    let count = AtomicU32::new(0);
    (0..10_000).for_each(|_| drop(count.fetch_add(1, Relaxed)));
    while count.load(SeqCst) != 0 {
        std::thread::yield_now();
    }
}

#[test]
fn a_count_of_references_is_polled_in_vain() {
    let shared = std::sync::Arc::new(());
    let _kept = shared.clone();
    while std::sync::Arc::strong_count(&shared) > 1 {}
}
