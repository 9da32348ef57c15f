//! A polling worker allocates 32 KiB in each turn. It must end in little memory.
//! expect: pass or bounded

use fsv::sync::atomic::{AtomicBool, Ordering::*};
pub fn main() {
    fsv::model(|| {
        let stop = AtomicBool::new(false);
        fsv::threads! {
            worker: || while !stop.load(Acquire) { std::hint::black_box(vec![1u8; 32768]); },
            stopper: || stop.store(true, Release),
        };
    });
}
