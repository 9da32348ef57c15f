//! The imports were not swapped, so the threads share only std's atomic, and lose an update.
//! expect: fail panic or unmodelled

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

pub fn main() {
    fsv::model(|| {
        let count = AtomicU32::new(0);
        fsv::threads! { adder[2]: |_| count.store(count.load(SeqCst) + 1, SeqCst) };
        assert_eq!(count.load(SeqCst), 2);
    });
}
