//! A producer sends once into a channel of capacity 1 and then tries a second send. The second
//! finds the channel full or not, depending on whether the consumer has taken the first.
//! expect: pass

use fsv::sync::mpsc::{TrySendError, sync_channel};
use fsv::thread;
use std::collections::BTreeSet;

static SEEN: std::sync::Mutex<BTreeSet<(bool, Vec<u8>)>> = std::sync::Mutex::new(BTreeSet::new());

pub fn main() {
    fsv::model(|| {
        let (tx, rx) = sync_channel(1);
        let producer = thread::spawn(move || {
            tx.send(1).unwrap();
            matches!(tx.try_send(2), Err(TrySendError::Full(2)))
        });
        let received: Vec<u8> = rx.iter().collect();
        let was_full = producer.join().unwrap();
        SEEN.lock().unwrap().insert((was_full, received));
    });
    assert_eq!(
        *SEEN.lock().unwrap(),
        BTreeSet::from([(true, vec![1]), (false, vec![1, 2])]),
        "outcome set"
    );
}
