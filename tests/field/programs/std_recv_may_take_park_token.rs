//! std's blocking `recv` parks, so it may consume the thread's token, and the later `park` hangs.
//! expect: fail deadlock

use fsv::sync::mpsc::channel;
use fsv::{thread, time::Duration};
pub fn main() {
    fsv::model(|| {
        let (tx, rx) = channel();
        let t = thread::spawn(move || {
            rx.recv().unwrap();
            thread::park();
        });
        t.thread().unpark();
        thread::sleep(Duration::from_millis(100));
        tx.send(()).unwrap();
        thread::sleep(Duration::from_millis(100));
        t.join().unwrap();
    });
}
