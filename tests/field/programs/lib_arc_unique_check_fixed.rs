//! The "am I the only owner" check of a reference count is an Acquire load, which orders the
//! write that follows after the departed owner's read.
//! expect: pass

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
        if counted.owners.load(Acquire) == 1 {
            counted.value.with_mut(|p| unsafe { *p = 1 });
        }
        other.join().unwrap();
    });
}
