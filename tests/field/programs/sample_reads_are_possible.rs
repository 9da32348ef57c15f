//! A reader that sees an RwLock's new value also sees the store made in the same critical section.
//! expect: sampled

use fsv::sync::atomic::{AtomicU32, Ordering::SeqCst};
pub fn main() {
    fsv::model::Builder::new().set("random", 2000).set("seed", 1).check(|| {
        let (lock, version) = (fsv::sync::RwLock::new(0), AtomicU32::new(0));
        fsv::threads! {
            writer: || { let mut value = lock.write().unwrap(); *value = 1; version.store(1, SeqCst) },
            reader: || for _ in 0..6 {
                let value = *lock.read().unwrap();
                assert!(version.load(SeqCst) >= value);
            },
        };
    });
}
