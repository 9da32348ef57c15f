//! Code under test, in a crate that has no `std` and calls fsv by another name.
#![no_std]

#[cfg(test)]
mod macros;

use checker::cell::Cell;
use checker::sync::atomic::{AtomicBool, Ordering::*};

#[derive(Default)]
pub struct Mailbox {
    full: AtomicBool,
    letter: Cell<u32>,
}

// SAFETY: the models that share it check this claim.
unsafe impl Sync for Mailbox {}

impl Mailbox {
    pub fn post(&self) {
        self.letter.set(1);
        self.full.store(true, Release);
    }

    pub fn is_full(&self) -> bool {
        self.full.load(Acquire)
    }

    pub fn read(&self) -> Option<u32> {
        self.is_full().then(|| self.letter.get())
    }
}

checker::design! {
    pub design counter(top: i64) {
        var n: 0..=9;
        action up when n < top { n += 1; }
        action reset when n == top { n = 0; }
        invariant small: n < 3;
    }
}
