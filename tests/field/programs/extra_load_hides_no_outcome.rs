//! A thread reads an atomic just before it stores to it. That extra read must not stop the
//! search from finding the execution in which the main thread sees the store.
//! expect: pass

use fsv::sync::atomic::{AtomicU8, Ordering::*};
use fsv::{sync::Arc, thread};
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<u8>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        let level = Arc::new(AtomicU8::new(3));
        let raiser = thread::spawn({
            let level = level.clone();
            move || level.store(level.load(SeqCst) + 1, SeqCst)
        });
        let observed = level.load(SeqCst);
        raiser.join().unwrap();
        SEEN.lock().unwrap().insert(observed);
    });
    assert_eq!(*SEEN.lock().unwrap(), BTreeSet::from([3, 4]), "outcome set");
}
