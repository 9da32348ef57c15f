//! A `no_std` dependency of the first edition.
//!
//! ```
//! let lock = old_lock::Lock::new(1, std::sync::atomic::Ordering::Release);
//! assert_eq!(lock.with(|value| *value), 1);
//! ```

#![no_std]
#![deny(warnings)]

#[cfg(test)]
extern crate std;

use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicBool, Ordering};

pub struct Lock<T> {
    held: AtomicBool,
    unlock: Ordering,
    value: UnsafeCell<T>,
}

unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T, unlock: Ordering) -> Self {
        Lock {
            held: AtomicBool::new(false),
            unlock,
            value: UnsafeCell::new(value),
        }
    }

    pub fn with<R, F: FnOnce(&mut T) -> R>(&self, f: F) -> R {
        while self.held.swap(true, Ordering::Acquire) {
            core::hint::spin_loop();
        }
        let result = f(unsafe { &mut *self.value.get() });
        self.held.store(false, self.unlock);
        result
    }
}

#[test]
fn main() {
    static LOCK: Lock<u32> = Lock::new(0, Ordering::Release);
    let thread = std::thread::spawn(|| LOCK.with(|count| *count += 1));
    LOCK.with(|count| *count += 1);
    thread.join().unwrap();
    assert_eq!(LOCK.with(|count| *count), 2);
}
