//! A new heap cell is published with a Relaxed store. Its only write is its construction, and
//! that write races with the reader's access.
//! expect: fail data_race

use fsv::sync::atomic::{AtomicPtr, Ordering::*};
use fsv::{cell::UnsafeCell, sync::Arc, thread};

pub fn main() {
    fsv::model(|| {
        let slot = Arc::new(AtomicPtr::<UnsafeCell<u32>>::new(std::ptr::null_mut()));
        let maker = thread::spawn({
            let slot = slot.clone();
            move || slot.store(Box::into_raw(Box::new(UnsafeCell::new(3))), Relaxed)
        });
        if let Some(fresh) = unsafe { slot.load(Acquire).as_ref() } {
            assert_eq!(fresh.with(|p| unsafe { *p }), 3);
        }
        maker.join().unwrap();
        drop(unsafe { Box::from_raw(slot.load(Relaxed)) });
    });
}
