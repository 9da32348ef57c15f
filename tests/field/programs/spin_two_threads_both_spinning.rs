//! Two threads spin at the same time on a flag that the main thread sets. The search must end
//! even though the spinners could hand the processor to each other for ever.
//! expect: pass

use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use fsv::{hint, sync::Arc, thread};

pub fn main() {
    fsv::model(|| {
        let shared = Arc::new((AtomicBool::new(false), AtomicU32::new(0)));
        let spinners = [(); 2].map(|()| {
            let shared = shared.clone();
            thread::spawn(move || {
                while !shared.0.load(Acquire) {
                    hint::spin_loop();
                }
                assert_eq!(shared.1.load(Relaxed), 5);
            })
        });
        shared.1.store(5, Relaxed);
        shared.0.store(true, Release);
        for spinner in spinners {
            spinner.join().unwrap();
        }
    });
}
