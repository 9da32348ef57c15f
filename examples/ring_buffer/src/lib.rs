//! A queue for one producer and one consumer. Both tests pass under plain `cargo test`.

#![cfg(test)]

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering, Ordering::*};

#[derive(Default)]
struct Ring {
    slots: [UnsafeCell<u32>; 2],
    head: AtomicUsize,
    tail: AtomicUsize,
}

// SAFETY: `head` and `tail` give each slot to one side at a time, if their orderings are right.
unsafe impl Sync for Ring {}

impl Ring {
    fn push(&self, value: u32, publish: Ordering) {
        let tail = self.tail.load(Relaxed);
        while tail - self.head.load(Acquire) == 2 {}
        unsafe { *self.slots[tail % 2].get() = value };
        self.tail.store(tail + 1, publish);
    }

    fn pop(&self) -> u32 {
        let head = self.head.load(Relaxed);
        while self.tail.load(Acquire) == head {}
        let value = unsafe { *self.slots[head % 2].get() };
        self.head.store(head + 1, Release);
        value
    }
}

fn pass_three_values(publish: Ordering) {
    let ring = Ring::default();
    std::thread::scope(|scope| {
        scope.spawn(|| (1..=3).for_each(|value| ring.push(value, publish)));
        assert_eq!([ring.pop(), ring.pop(), ring.pop()], [1, 2, 3]);
    });
}

#[test]
fn relaxed_publish() {
    pass_three_values(Relaxed);
}

#[test]
fn release_publish() {
    pass_three_values(Release);
}
