//! Six spawned threads, seven with the main one, each draw a ticket. All 720 assignments are
//! seen. The counter is shared with std's Arc so that only the draws are explored.
//! expect: pass

use fsv::sync::atomic::{AtomicU8, Ordering::*};
use fsv::thread;
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<[u8; 6]>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        let next = std::sync::Arc::new(AtomicU8::new(0));
        let workers = [(); 6].map(|()| {
            let next = next.clone();
            thread::spawn(move || next.fetch_add(1, Relaxed))
        });
        let tickets = workers.map(|worker| worker.join().unwrap());
        assert_eq!(BTreeSet::from(tickets), BTreeSet::from_iter(0..6));
        SEEN.lock().unwrap().insert(tickets);
    });
    assert_eq!(SEEN.lock().unwrap().len(), 720, "outcome set");
}
