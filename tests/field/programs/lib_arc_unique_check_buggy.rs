//! The shape of an old bug in std's Arc::get_mut. The "am I the only owner" check is a Relaxed
//! load, so the write that follows races with the departed owner's read.
//! expect: fail data_race

use fsv::sync::atomic::{AtomicUsize, Ordering::*};
use fsv::{cell::UnsafeCell, sync::Arc, thread};

struct Counted {
    owners: AtomicUsize,
    value: UnsafeCell<u32>,
}
unsafe impl Sync for Counted {}

pub fn main() {
    fsv::model(|| {
        let counted = Arc::new(Counted {
            owners: AtomicUsize::new(2),
            value: UnsafeCell::new(0),
        });
        let other = thread::spawn({
            let counted = counted.clone();
            move || {
                counted.value.with(|p| unsafe { *p });
                counted.owners.fetch_sub(1, Release);
            }
        });
        if counted.owners.load(Relaxed) == 1 {
            counted.value.with_mut(|p| unsafe { *p = 1 });
        }
        other.join().unwrap();
    });
}
