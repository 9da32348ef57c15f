//! Another thread's Relaxed increment follows a Release store. An Acquire load of the
//! incremented value still synchronizes with the store, so there is no race.
//! expect: pass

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
            }
        });
        let bumper = thread::spawn({
            let shared = shared.clone();
            move || shared.stage.fetch_add(1, Relaxed)
        });
        if shared.stage.load(Acquire) == 2 {
            assert_eq!(shared.data.with(|p| unsafe { *p }), 8);
        }
        writer.join().unwrap();
        bumper.join().unwrap();
    });
}
