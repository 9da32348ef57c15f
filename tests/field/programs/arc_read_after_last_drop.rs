//! A reader follows a pointer into an Arc while a writer takes the only handle and drops it.
//! expect: fail use_after_free or data_race

use fsv::sync::Arc;
use fsv::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::{mem::ManuallyDrop, ptr::null_mut};

pub fn main() {
    fsv::model(|| {
        let shared = AtomicPtr::new(Arc::into_raw(Arc::new(1u32)).cast_mut());
        fsv::threads! {
            reader: || {
                let pointer = shared.load(SeqCst);
                if !pointer.is_null() {
                    assert_eq!(**ManuallyDrop::new(unsafe { Arc::from_raw(pointer) }), 1);
                }
            },
            writer: || drop(unsafe { Arc::from_raw(shared.swap(null_mut(), SeqCst)) }),
        };
    });
}
