//! A thread follows its Release store with a Relaxed store to the same atomic. Since C++20 that
//! ends the release sequence, so a reader that sees the second value races on the cell.
//! expect: fail data_race

use fsv::sync::atomic::{AtomicU8, Ordering::*};
use fsv::{cell::UnsafeCell, sync::Arc, thread};

struct Shared {
    data: UnsafeCell<u32>,
    stage: AtomicU8,
}
unsafe impl Sync for Shared {}

pub fn main() {
    fsv::model(|| {
        let shared = Arc::new(Shared {
            data: UnsafeCell::new(0),
            stage: AtomicU8::new(0),
        });
        let writer = thread::spawn({
            let shared = shared.clone();
            move || {
                shared.data.with_mut(|p| unsafe { *p = 8 });
                shared.stage.store(1, Release);
                shared.stage.store(2, Relaxed);
            }
        });
        if shared.stage.load(Acquire) == 2 {
            assert_eq!(shared.data.with(|p| unsafe { *p }), 8);
        }
        writer.join().unwrap();
    });
}
