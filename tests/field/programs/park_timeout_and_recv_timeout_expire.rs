//! park_timeout returns although nobody unparks. A recv_timeout that races with a send is seen
//! both to get the message and to time out, since the sender may be arbitrarily slow.
//! expect: pass

use fsv::{sync::mpsc, thread};
use std::{collections::BTreeSet, time::Duration};

static SEEN: std::sync::Mutex<BTreeSet<Option<u8>>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        thread::park_timeout(Duration::from_millis(5));
        let (tx, rx) = mpsc::channel();
        let sender = thread::spawn(move || tx.send(1).unwrap());
        let outcome = rx.recv_timeout(Duration::from_millis(5)).ok();
        sender.join().unwrap();
        SEEN.lock().unwrap().insert(outcome);
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from([None, Some(1)]),
        "outcome set"
    );
}
