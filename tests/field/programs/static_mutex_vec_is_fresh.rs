//! A static Mutex around a Vec is empty at the start of every execution: what one execution
//! pushed must not show up in the next.
//! expect: pass

use fsv::{sync::Mutex, thread};
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<Vec<u8>>> = std::sync::Mutex::new(BTreeSet::new());
static REGISTRY: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub fn main() {
    fsv::model(|| {
        let other = thread::spawn(|| REGISTRY.lock().unwrap().push(2));
        REGISTRY.lock().unwrap().push(1);
        other.join().unwrap();
        let contents = REGISTRY.lock().unwrap().clone();
        SEEN.lock().unwrap().insert(contents);
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from([vec![1, 2], vec![2, 1]]),
        "outcome set"
    );
}
