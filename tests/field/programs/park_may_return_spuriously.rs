//! A thread parks once and assumes that it was woken by the unpark. park may return for no
//! reason, so the flag can still be down.
//! expect: fail panic

use fsv::sync::atomic::{AtomicBool, Ordering::*};
use fsv::{sync::Arc, thread};

pub fn main() {
    fsv::model(|| {
        let ready = Arc::new(AtomicBool::new(false));
        let sleeper = thread::spawn({
            let ready = ready.clone();
            move || {
                thread::park();
                assert!(ready.load(Acquire), "woke before the signal");
            }
        });
        ready.store(true, Release);
        sleeper.thread().unpark();
        sleeper.join().unwrap();
    });
}
