//! A store races with a swap on one atomic while the main thread reads it twice. What the swap
//! returned fixes the order of the two writes; both reads and the final value must follow it.
//! expect: pass

use fsv::sync::atomic::{AtomicU8, Ordering::*};
use fsv::{sync::Arc, thread};
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<[u8; 4]>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        let cell = Arc::new(AtomicU8::new(0));
        let (for_store, for_swap) = (cell.clone(), cell.clone());
        let storer = thread::spawn(move || for_store.store(1, Relaxed));
        let swapper = thread::spawn(move || for_swap.swap(2, Relaxed));
        let (early, later) = (cell.load(Relaxed), cell.load(Relaxed));
        storer.join().unwrap();
        let outcome = [swapper.join().unwrap(), early, later, cell.load(Relaxed)];
        SEEN.lock().unwrap().insert(outcome);
    });
    let mut allowed = BTreeSet::new();
    for (swapped_out, order) in [(1, [0, 1, 2]), (0, [0, 2, 1])] {
        for i in 0..3 {
            for j in i..3 {
                allowed.insert([swapped_out, order[i], order[j], order[2]]);
            }
        }
    }
    assert_eq!(*SEEN.lock().unwrap(), allowed, "outcome set");
}
