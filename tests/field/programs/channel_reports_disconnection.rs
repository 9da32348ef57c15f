//! Dropping the last sender ends a blocked recv after the queued messages. Sending after the
//! receiver is gone hands the message back and is not a leak.
//! expect: pass

use fsv::{sync::mpsc, thread};

pub fn main() {
    fsv::model(|| {
        let (tx, rx) = mpsc::channel();
        let producer = thread::spawn(move || [4, 5].into_iter().for_each(|n| tx.send(n).unwrap()));
        let received: Vec<u8> = std::iter::from_fn(|| rx.recv().ok()).collect();
        assert_eq!(received, [4, 5]);
        producer.join().unwrap();

        let (tx, _) = mpsc::channel();
        assert_eq!(tx.send(6).unwrap_err().0, 6);
    });
}
