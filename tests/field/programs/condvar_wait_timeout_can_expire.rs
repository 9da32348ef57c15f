//! A thread waits on a condition variable that nobody notifies, with a timeout, until the wait
//! reports that it timed out. This is not a deadlock.
//! expect: pass

use fsv::sync::{Condvar, Mutex};
use std::time::Duration;

pub fn main() {
    fsv::model(|| {
        let (lock, changed) = (Mutex::new(()), Condvar::new());
        let mut guard = lock.lock().unwrap();
        loop {
            let (again, result) = changed
                .wait_timeout(guard, Duration::from_millis(5))
                .unwrap();
            if result.timed_out() {
                break;
            }
            guard = again;
        }
    });
}
