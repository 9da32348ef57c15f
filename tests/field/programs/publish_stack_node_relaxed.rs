//! A thread builds a request on its own stack and publishes the address with a Relaxed store.
//! The server's accesses race with the construction of the request.
//! expect: fail data_race

use fsv::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};
use fsv::{cell::UnsafeCell, hint, sync::Arc, thread};
use std::ptr;

struct Request {
    number: UnsafeCell<u32>,
    served: AtomicBool,
}

fn ask(slot: &AtomicPtr<Request>, number: u32) {
    let request = Request {
        number: UnsafeCell::new(number),
        served: AtomicBool::new(false),
    };
    slot.store(ptr::from_ref(&request).cast_mut(), Relaxed);
    while !request.served.load(Acquire) {
        hint::spin_loop();
    }
}

fn serve(slot: &AtomicPtr<Request>) -> u32 {
    let request = loop {
        let request = slot.load(Acquire);
        if !request.is_null() {
            break request;
        }
        hint::spin_loop();
    };
    slot.store(ptr::null_mut(), Relaxed);
    unsafe {
        let number = (*request).number.with(|p| *p);
        (*request).served.store(true, Release);
        number
    }
}

pub fn main() {
    fsv::model(|| {
        let slot = Arc::new(AtomicPtr::new(ptr::null_mut()));
        let client = thread::spawn({
            let slot = slot.clone();
            move || (1..=2).for_each(|number| ask(&slot, number))
        });
        assert_eq!([serve(&slot), serve(&slot)], [1, 2]);
        client.join().unwrap();
    });
}
