//! A counter lives in a box that each update replaces. An updater takes an unchanged pointer for an
//! unchanged value. Old boxes are freed at once, so a new one can get the same address, and an update is lost.
//! expect: fail panic

use fsv::sync::Mutex;
use fsv::sync::atomic::{AtomicPtr, Ordering::SeqCst};

fn add_one(current: &AtomicPtr<u64>, retired: &Mutex<Vec<Box<u64>>>) {
    loop {
        let (old, value) = {
            let _nothing_is_freed = retired.lock().unwrap();
            let old = current.load(SeqCst);
            (old, unsafe { *old })
        };
        let new = Box::into_raw(Box::new(value + 1));
        if current.compare_exchange(old, new, SeqCst, SeqCst).is_ok() {
            let _no_reader = retired.lock().unwrap();
            return drop(unsafe { Box::from_raw(old) });
        }
        drop(unsafe { Box::from_raw(new) });
    }
}

pub fn main() {
    fsv::model(|| {
        let (current, retired) = (
            AtomicPtr::new(Box::into_raw(Box::new(0))),
            Mutex::new(Vec::new()),
        );
        fsv::threads! {
            slow: || add_one(&current, &retired),
            fast: || (0..2).for_each(|_| add_one(&current, &retired)),
        };
        assert_eq!(*unsafe { Box::from_raw(current.load(SeqCst)) }, 3);
    });
}
