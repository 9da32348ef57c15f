//! One thread takes a spin lock 5,000 times.
//! expect: pass

use fsv::sync::atomic::{AtomicBool, Ordering::*};
pub fn main() {
    fsv::model(|| {
        let (locked, mut items) = (AtomicBool::new(false), Vec::new());
        for i in 0..5000 {
            while locked.swap(true, Acquire) {}
            items.push(i);
            locked.store(false, Release);
        }
    });
}
