//! A reader yields between two Relaxed loads of the same atomic. A yield is not a fence: the
//! second load may still be stale after a Relaxed flag was seen, so the assertion can fail.
//! expect: fail panic

use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use fsv::{sync::Arc, thread};

pub fn main() {
    fsv::model(|| {
        let shared = Arc::new((AtomicU32::new(0), AtomicBool::new(false)));
        let writer = thread::spawn({
            let shared = shared.clone();
            move || {
                shared.0.store(1, Relaxed);
                shared.1.store(true, Relaxed);
            }
        });
        if shared.0.load(Relaxed) == 0 {
            thread::yield_now();
            if shared.1.load(Relaxed) {
                assert_eq!(shared.0.load(Relaxed), 1, "stale value after the flag");
            }
        }
        writer.join().unwrap();
    });
}
