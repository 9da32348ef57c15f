#![cfg(test)]

use loom::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{cell::Cell, panic::catch_unwind, rc::Rc};

loom::lazy_static! {
    static ref CALLS: Cell<u32> = Cell::new(0);
}

#[test]
fn lax_forms_work_only_in_a_model() {
    loom::model(|| {
        let count = Rc::new(AtomicU32::new(0));
        let theirs = count.clone();
        loom::thread::spawn(move || theirs.fetch_add(1, Relaxed))
            .join()
            .unwrap();
        assert_eq!((count.load(Relaxed), CALLS.replace(1)), (1, 0));
    });
    assert!(catch_unwind(|| loom::thread::spawn(|| ())).is_err());
    assert!(catch_unwind(|| CALLS.get()).is_err());
}

#[test]
fn a_static_is_fresh() {
    static COUNT: AtomicU32 = AtomicU32::new(7);
    loom::model(|| {
        let other = loom::thread::spawn(|| COUNT.fetch_add(1, Relaxed));
        assert_eq!(COUNT.fetch_add(1, Relaxed) + other.join().unwrap(), 15);
    });
}
