//! While `call_once_force` repairs a poisoned Once, `call_once` waits and then succeeds.
//! expect: pass

use fsv::sync::{Once, mpsc::channel};
use fsv::{thread, time::Duration};
pub fn main() {
    fsv::model(|| {
        let once = Once::new();
        assert!(std::panic::catch_unwind(|| once.call_once(|| panic!("first"))).is_err());
        let (tx, rx) = channel();
        thread::scope(|s| {
            s.spawn(|| {
                once.call_once_force(|_| {
                    tx.send(()).unwrap();
                    thread::sleep(Duration::from_millis(100));
                })
            });
            rx.recv().unwrap();
            once.call_once(|| unreachable!());
        });
    });
}
