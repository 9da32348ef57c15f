//! A thread stores 1 to 12 to one atomic and then raises a Relaxed flag. Seeing the flag orders
//! nothing, so the reader can still get any of the 13 values, the oldest included.
//! expect: pass

use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use fsv::{sync::Arc, thread};
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<u32>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        let shared = Arc::new((AtomicU32::new(0), AtomicBool::new(false)));
        let writer = thread::spawn({
            let shared = shared.clone();
            move || {
                (1..=12).for_each(|n| shared.0.store(n, Relaxed));
                shared.1.store(true, Relaxed);
            }
        });
        let late_value = shared.1.load(Relaxed).then(|| shared.0.load(Relaxed));
        writer.join().unwrap();
        SEEN.lock().unwrap().extend(late_value);
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from_iter(0..=12),
        "outcome set"
    );
}
