//! A library that is checked by plain `cargo test`. It swaps one import under `cfg(test)`, and its
//! ordinary tests keep working, because outside a model fsv's types behave as std's do.

#[cfg(test)]
use fsv::sync::{Condvar, Mutex};
#[cfg(not(test))]
use std::sync::{Condvar, Mutex};

/// Lets a number of threads through at a time.
pub struct Semaphore {
    permits: Mutex<u32>,
    released: Condvar,
}

impl Semaphore {
    pub const fn new(permits: u32) -> Self {
        Self {
            permits: Mutex::new(permits),
            released: Condvar::new(),
        }
    }

    pub fn acquire(&self) {
        let mut permits = self.permits.lock().unwrap();
        while *permits == 0 {
            permits = self.released.wait(permits).unwrap();
        }
        *permits -= 1;
    }

    pub fn release(&self) {
        *self.permits.lock().unwrap() += 1;
        self.released.notify_one();
    }

    /// Broken: two releases in a row wake only one of two waiters.
    pub fn release_waking_only_when_empty(&self) {
        let mut permits = self.permits.lock().unwrap();
        *permits += 1;
        if *permits == 1 {
            self.released.notify_one();
        }
    }
}

fn main() {
    let semaphore = Semaphore::new(0);
    std::thread::scope(|scope| {
        scope.spawn(|| semaphore.release());
        semaphore.acquire();
    });
    println!("acquired; `cargo test --example small_library` checks every execution");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_waiters(release: fn(&Semaphore)) {
        let semaphore = Semaphore::new(0);
        fsv::threads! {
            waiter[2]: || semaphore.acquire(),
            releaser: || (0..2).for_each(|_| release(&semaphore)),
        };
    }

    #[fsv::model]
    fn every_waiter_wakes() {
        two_waiters(Semaphore::release);
    }

    #[fsv::model(expect = deadlock)]
    fn the_shortcut_loses_a_wake_up() {
        two_waiters(Semaphore::release_waking_only_when_empty);
    }

    #[test]
    fn the_deadlock_replays() {
        let broken = || two_waiters(Semaphore::release_waking_only_when_empty);
        let mut builder = fsv::model::Builder::new();
        builder.replay = builder.explore(broken).replay;
        builder.set("expect", "deadlock").check(broken);
    }

    #[test]
    fn an_ordinary_test_on_real_threads() {
        main();
    }
}
