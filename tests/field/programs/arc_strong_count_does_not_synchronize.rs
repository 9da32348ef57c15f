//! A thread takes a strong count of 1 as proof that the other owner is done with the cell. std
//! reads the count with Relaxed and promises no ordering, so the two writes race.
//! expect: fail data_race

use fsv::{cell::UnsafeCell, sync::Arc, thread};

struct Slot(UnsafeCell<u32>);
unsafe impl Sync for Slot {}

pub fn main() {
    fsv::model(|| {
        let slot = Arc::new(Slot(UnsafeCell::new(0)));
        let other = thread::spawn({
            let slot = slot.clone();
            move || slot.0.with_mut(|p| unsafe { *p = 1 })
        });
        if Arc::strong_count(&slot) == 1 {
            slot.0.with_mut(|p| unsafe { *p = 2 });
        }
        other.join().unwrap();
    });
}
