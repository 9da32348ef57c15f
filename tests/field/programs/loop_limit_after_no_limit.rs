//! One wait function is called with no limit, and then with 100 spins. The second call can give up.
//! expect: fail panic

use fsv::sync::atomic::{AtomicBool, Ordering::*};
fn wait(flag: &AtomicBool, limit: Option<u32>) -> bool {
    let mut spins = 0;
    while !flag.load(Acquire) {
        spins += 1;
        if Some(spins) == limit {
            return false;
        }
        fsv::hint::spin_loop();
    }
    true
}
pub fn main() {
    fsv::model(|| {
        let limit = [None, Some(100)][fsv::choose(0..2usize)];
        let flag = AtomicBool::new(false);
        fsv::threads! {
            waiter: || assert!(wait(&flag, limit), "timed out"),
            setter: || flag.store(true, Release),
        };
    });
}
