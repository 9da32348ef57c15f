//! A writer and a reader both use SeqCst fences, but the signal passes through a third thread
//! that copies one Relaxed flag to another. The fences do not synchronize, so the cell races.
//! expect: fail data_race

use fsv::sync::atomic::{AtomicBool, Ordering::*, fence};
use fsv::{cell::UnsafeCell, sync::Arc, thread};

struct Shared {
    data: UnsafeCell<u32>,
    first: AtomicBool,
    second: AtomicBool,
}
unsafe impl Sync for Shared {}

pub fn main() {
    fsv::model(|| {
        let shared = Arc::new(Shared {
            data: UnsafeCell::new(0),
            first: AtomicBool::new(false),
            second: AtomicBool::new(false),
        });
        let (for_relay, for_reader) = (shared.clone(), shared.clone());
        let relay = thread::spawn(move || {
            if for_relay.first.load(Relaxed) {
                for_relay.second.store(true, Relaxed);
            }
        });
        let reader = thread::spawn(move || {
            if for_reader.second.load(Relaxed) {
                fence(SeqCst);
                for_reader.data.with(|p| unsafe { *p });
            }
        });
        shared.data.with_mut(|p| unsafe { *p = 1 });
        fence(SeqCst);
        shared.first.store(true, Relaxed);
        relay.join().unwrap();
        reader.join().unwrap();
    });
}
