//! Ordinary tests. Each module has the name of the verdict or the failure that its tests must give.

#![allow(dropping_copy_types, reason = "`drop` makes a closure return nothing")]

mod bounded;
mod data_race;
mod deadlock;
mod incomplete;
mod leak;
mod livelock;
mod panic;
mod use_after_free;
mod verified;

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, Ordering::*, fence};

struct Slot<T>(UnsafeCell<T>);

unsafe impl<T> Sync for Slot<T> {}

impl<T> Slot<T> {
    const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    fn get(&self) -> *mut T {
        self.0.get()
    }
}

fn both(first: impl FnOnce() + Send, second: impl FnOnce()) {
    std::thread::scope(|scope| {
        scope.spawn(first);
        second();
    });
}

fn twice(work: impl Fn() + Sync) {
    both(&work, &work);
}

fn read_under_a_seqlock(checks_again: bool) {
    let (version, pair) = (AtomicU32::new(0), Slot::new([0u64; 2]));
    let write = || {
        version.store(1, Relaxed);
        fence(Release);
        unsafe { pair.get().write([1, 1]) };
        version.store(2, Release);
    };
    both(write, || {
        let before = version.load(Acquire);
        let seen = unsafe { pair.get().read_volatile() };
        fence(Acquire);
        if before != 1 && (!checks_again || version.load(Relaxed) == before) {
            assert_eq!(seen[0], seen[1]);
        }
    });
}
