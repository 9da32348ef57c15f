//! Spin, then yield, then block, in 16 turns. The middle phase forgets Acquire.
//! expect: fail data_race

use fsv::cell::UnsafeCell;
use fsv::sync::atomic::{AtomicBool, Ordering::*, fence};
struct Slot(UnsafeCell<u32>);
unsafe impl Sync for Slot {}
pub fn main() {
    fsv::model(|| {
        let (ready, slot) = (AtomicBool::new(false), Slot(UnsafeCell::new(0)));
        let slot = &slot;
        fsv::threads! {
            producer: || { slot.0.with_mut(|p| unsafe { *p = 1 }); ready.store(true, Release) },
            consumer: || {
                for step in 0..16 {
                    if ready.load(Relaxed) {
                        if step < 4 || step >= 10 { fence(Acquire) }
                        slot.0.with(|p| unsafe { *p });
                        return;
                    }
                    fsv::hint::spin_loop();
                }
            },
        };
    });
}
