//! Each of two threads sets its own flag and reads the other's, all SeqCst. At least one of
//! them sees the other's flag, and all three such outcomes occur.
//! expect: pass

use fsv::sync::atomic::{AtomicU8, Ordering::*};
use fsv::{sync::Arc, thread};
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<(u8, u8)>> = std::sync::Mutex::new(BTreeSet::new());

fn raise_and_look(flags: &[AtomicU8; 2], me: usize) -> u8 {
    flags[me].store(1, SeqCst);
    flags[1 - me].load(SeqCst)
}

pub fn main() {
    fsv::model(|| {
        let flags = Arc::new([AtomicU8::new(0), AtomicU8::new(0)]);
        let other = thread::spawn({
            let flags = flags.clone();
            move || raise_and_look(&flags, 1)
        });
        let outcome = (raise_and_look(&flags, 0), other.join().unwrap());
        SEEN.lock().unwrap().insert(outcome);
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from([(0, 1), (1, 0), (1, 1)]),
        "outcome set"
    );
}
