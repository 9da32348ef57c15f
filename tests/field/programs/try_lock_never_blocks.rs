//! The main thread holds a lock while it joins a thread that calls try_lock. That is never a
//! deadlock, and the attempt is seen both to succeed and to fail.
//! expect: pass

use fsv::{
    sync::{Arc, Mutex},
    thread,
};
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<bool>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        let lock = Arc::new(Mutex::new(()));
        let prober = thread::spawn({
            let lock = lock.clone();
            move || lock.try_lock().is_ok()
        });
        let held = lock.lock().unwrap();
        let got_it = prober.join().unwrap();
        drop(held);
        SEEN.lock().unwrap().insert(got_it);
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from([false, true]),
        "outcome set"
    );
}
