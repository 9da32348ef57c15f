//! Two threads add to a counter. An update is lost only if it is split into a load and a store.

mod support;

use fsv::model::{Builder, Kind};
use fsv::sync::atomic::{AtomicU32, Ordering::SeqCst};

fn split(counter: &AtomicU32) {
    let seen = counter.load(SeqCst);
    counter.store(seen + 1, SeqCst);
}

fn whole(counter: &AtomicU32) {
    counter.fetch_add(1, SeqCst);
}

fn add_twice(increment: fn(&AtomicU32)) {
    let counter = AtomicU32::new(0);
    fsv::threads! { adder[2]: || increment(&counter) };
    assert_eq!(counter.load(SeqCst), 2);
}

#[cfg_attr(test, test)]
fn main() {
    let options = Builder::new();
    support::fails("A load and a store", &options, Kind::Panic, || {
        add_twice(split)
    });
    support::passes("One `fetch_add`", &options, || add_twice(whole));
}
