//! The main thread waits in an empty loop with neither spin_loop nor yield_now. The store it
//! waits for always comes, so the program is correct and the search must end.
//! expect: pass

use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv::{sync::Arc, thread};

pub fn main() {
    fsv::model(|| {
        let shared = Arc::new((AtomicU32::new(0), AtomicU32::new(0)));
        let writer = thread::spawn({
            let shared = shared.clone();
            move || {
                shared.1.store(9, Relaxed);
                shared.0.store(1, Release);
            }
        });
        while shared.0.load(Acquire) == 0 {}
        assert_eq!(shared.1.load(Relaxed), 9);
        writer.join().unwrap();
    });
}
