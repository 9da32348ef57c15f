//! Which orderings are needed? Advice strengthens a failing model, and an audit weakens one that
//! passes.

use fsv::cell::Cell;
use fsv::model::Builder;
use fsv::sync::Mutex;
use fsv::sync::atomic::{AtomicBool, Ordering::*};

#[derive(Default)]
struct Lazy {
    ready: AtomicBool,
    lock: Mutex<()>,
    value: Cell<u32>,
}

// SAFETY: `value` is written once, before `ready` is set. The model shows that this is not enough.
unsafe impl Sync for Lazy {}

impl Lazy {
    fn get(&self) -> u32 {
        if !self.ready.load(Relaxed) {
            let _guard = self.lock.lock().unwrap();
            if !self.ready.load(Relaxed) {
                self.value.set(42);
                self.ready.store(true, Relaxed);
            }
        }
        self.value.get()
    }
}

#[cfg_attr(test, test)]
fn advice_for_double_checked_locking() {
    let report = Builder::new().explore(|| {
        let lazy = Lazy::default();
        fsv::threads! { caller[2]: || assert_eq!(lazy.get(), 42) };
    });
    report.print();
    let advice: Vec<_> = report
        .advice()
        .iter()
        .map(|it| (it.operation, it.to))
        .collect();
    assert_eq!(advice, [("load", Acquire), ("store", Release)]);
}

#[derive(Default)]
struct Counter {
    locked: AtomicBool,
    count: Cell<u32>,
}

// SAFETY: `locked` guards `count`.
unsafe impl Sync for Counter {}

impl Counter {
    fn increment(&self) {
        while self.locked.swap(true, SeqCst) {
            while self.locked.load(SeqCst) {}
        }
        self.count.set(self.count.get() + 1);
        self.locked.store(false, SeqCst);
    }
}

#[cfg_attr(test, test)]
fn audit_of_a_spin_lock() {
    let audit = Builder::new().audit(|| {
        let counter = Counter::default();
        fsv::threads! { worker[2]: || counter.increment() };
        assert_eq!(counter.count.get(), 2);
    });
    eprintln!("{audit}");
    let enough: Vec<_> = audit
        .unneeded()
        .iter()
        .map(|it| (it.operation, it.to))
        .collect();
    assert_eq!(
        enough,
        [("swap", Acquire), ("load", Relaxed), ("store", Release)]
    );
}

fn main() {
    advice_for_double_checked_locking();
    audit_of_a_spin_lock();
}
