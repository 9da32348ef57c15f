//! A poll loop that calls std's sleep. It must end within seconds.
//! expect: pass or bounded

use fsv::sync::atomic::{AtomicBool, Ordering::*};
pub fn main() {
    fsv::model(|| {
        let ready = AtomicBool::new(false);
        fsv::threads! {
            waiter: || while !ready.load(Acquire) { std::thread::sleep(std::time::Duration::from_millis(10)) },
            setter: || ready.store(true, Release),
        };
    });
}
