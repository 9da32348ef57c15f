//! Two threads wait for a flag with `wait_timeout` in a loop. It must end in little memory.
//! expect: pass or bounded

use fsv::sync::{Condvar, Mutex};
pub fn main() {
    fsv::model(|| {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        fsv::threads! {
            setter: || { *ready.lock().unwrap() = true; changed.notify_all() },
            waiter[2]: |_| {
                let mut guard = ready.lock().unwrap();
                while !*guard {
                    guard = changed.wait_timeout(guard, std::time::Duration::from_millis(5)).unwrap().0;
                }
            },
        };
    });
}
