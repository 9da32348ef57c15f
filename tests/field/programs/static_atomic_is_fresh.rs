//! A static atomic made with a const constructor holds its declared value again at the start of
//! every execution, however the previous execution left it.
//! expect: pass

use fsv::sync::atomic::{AtomicU64, Ordering::*};
use fsv::thread;
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<(u64, u64, u64)>> = std::sync::Mutex::new(BTreeSet::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(10);

pub fn main() {
    fsv::model(|| {
        let other = thread::spawn(|| NEXT_ID.fetch_add(1, Relaxed));
        let mine = NEXT_ID
            .fetch_update(Relaxed, Relaxed, |n| Some(n * 2))
            .unwrap();
        let outcome = (mine, other.join().unwrap(), NEXT_ID.load(Relaxed));
        SEEN.lock().unwrap().insert(outcome);
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from([(10, 20, 21), (11, 10, 22)]),
        "outcome set"
    );
}
