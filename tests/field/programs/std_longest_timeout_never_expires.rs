//! A timeout of `Duration::MAX` means for ever.
//! expect: pass

use fsv::{sync::mpsc::channel, thread, time::Duration};
pub fn main() {
    fsv::model(|| {
        let (tx, rx) = channel();
        let t = thread::spawn(move || tx.send(1).unwrap());
        assert_eq!(rx.recv_timeout(Duration::MAX), Ok(1));
        t.join().unwrap();
    });
}
