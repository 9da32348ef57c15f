//! parking_lot's Condvar panics when it is used with two mutexes at once.
//! expect: fail panic

use fsv::parking_lot::{Condvar, Mutex};
use fsv::{thread, time::Duration};
pub fn main() {
    fsv::model(|| {
        let (locks, changed) = ([Mutex::new(false), Mutex::new(false)], Condvar::new());
        thread::scope(|s| {
            for lock in &locks {
                s.spawn(|| changed.wait_while(&mut lock.lock(), |go| !*go));
            }
            thread::sleep(Duration::from_millis(100));
            locks.iter().for_each(|lock| *lock.lock() = true);
            changed.notify_all();
        });
    });
}
