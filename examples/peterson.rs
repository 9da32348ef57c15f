//! Peterson's lock stores to one flag and then loads another. Release and Acquire do not keep those
//! two in order, so both threads can enter.

mod support;

use fsv::cell::Cell;
use fsv::model::{Builder, Kind};
use fsv::sync::atomic::{AtomicBool, AtomicUsize, Ordering, Ordering::*};

#[derive(Default)]
struct Counter {
    wants: [AtomicBool; 2],
    turn: AtomicUsize,
    count: Cell<u32>,
}

// SAFETY: the lock guards `count`, which is what the model checks.
unsafe impl Sync for Counter {}

impl Counter {
    fn increment(&self, me: usize, store: Ordering, load: Ordering) {
        let other = 1 - me;
        self.wants[me].store(true, store);
        self.turn.store(other, store);
        while self.wants[other].load(load) && self.turn.load(load) == other {
            fsv::hint::spin_loop();
        }
        self.count.set(self.count.get() + 1);
        self.wants[me].store(false, Release);
    }
}

fn both_increment(store: Ordering, load: Ordering) {
    let counter = Counter::default();
    fsv::threads! { worker[2]: |me| counter.increment(me, store, load) };
    assert_eq!(counter.count.get(), 2);
}

#[cfg_attr(test, test)]
fn main() {
    let options = Builder::new();
    let broken = || both_increment(Release, Acquire);
    support::fails("Release and Acquire", &options, Kind::DataRace, broken);
    support::passes("SeqCst", &options, || both_increment(SeqCst, SeqCst));
}
