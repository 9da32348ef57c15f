//! A full ring of one atomic slot. The consumer reads the slot and frees it; the producer refills it.
//! The consumer's fence comes after it frees the slot, so its read may see the refill. That is load
//! buffering, which Rust's memory model and ARM's allow.
//! expect: fail panic

use fsv::sync::atomic::{AtomicU32, Ordering::*, fence};

pub fn main() {
    fsv::model(|| {
        let (slot, consumed) = (AtomicU32::new(10), AtomicU32::new(0));
        let (item, ()) = fsv::threads! {
            consumer: || {
                let item = slot.load(Relaxed);
                consumed.store(1, Relaxed);
                fence(SeqCst);
                item
            },
            producer: || if consumed.load(Acquire) == 1 { slot.store(20, Relaxed) },
        };
        assert_eq!(item, 10);
    });
}
