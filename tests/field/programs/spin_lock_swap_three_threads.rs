//! Three threads take a spin lock built on swap, so every failed attempt is also a write (of
//! the value already there). The search must still end and see all six orders of entry.
//! expect: pass

use fsv::sync::atomic::{AtomicBool, Ordering::*};
use fsv::{cell::UnsafeCell, hint, sync::Arc, thread};
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<Vec<u8>>> = std::sync::Mutex::new(BTreeSet::new());

struct Log {
    held: AtomicBool,
    entries: UnsafeCell<Vec<u8>>,
}
unsafe impl Sync for Log {}

impl Log {
    fn append(&self, id: u8) {
        while self.held.swap(true, Acquire) {
            hint::spin_loop();
        }
        self.entries.with_mut(|p| unsafe { (*p).push(id) });
        self.held.store(false, Release);
    }
}

pub fn main() {
    fsv::model(|| {
        let log = Arc::new(Log {
            held: AtomicBool::new(false),
            entries: UnsafeCell::new(Vec::new()),
        });
        let workers = [1, 2].map(|id| {
            let log = log.clone();
            thread::spawn(move || log.append(id))
        });
        log.append(0);
        for worker in workers {
            worker.join().unwrap();
        }
        let order = log.entries.with(|p| unsafe { (*p).clone() });
        SEEN.lock().unwrap().insert(order);
    });
    let all = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from(all.map(Vec::from)),
        "outcome set"
    );
}
