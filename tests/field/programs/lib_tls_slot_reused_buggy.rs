//! Each thread leases a slot, and a thread-local destructor returns it. An older thread-local's
//! destructor runs later and counts into the slot.
//! It kept only the slot's number, so it races with the slot's next owner.
//! expect: fail data_race

use fsv::{cell::UnsafeCell, sync::Mutex, thread};
use std::{cell::RefCell, rc::Rc};

struct Slot(UnsafeCell<u32>);
unsafe impl Sync for Slot {}
static SLOTS: [Slot; 2] = [const { Slot(UnsafeCell::new(0)) }; 2];
static TAKEN: Mutex<[bool; 2]> = Mutex::new([false; 2]);

struct Lease(usize);
impl Lease {
    fn new() -> Self {
        let mut taken = TAKEN.lock().unwrap();
        let slot = taken.iter().position(|taken| !taken).unwrap();
        taken[slot] = true;
        Lease(slot)
    }
}
impl Drop for Lease {
    fn drop(&mut self) {
        TAKEN.lock().unwrap()[self.0] = false;
    }
}

fn count(slot: usize) {
    SLOTS[slot].0.with_mut(|count| unsafe { *count += 1 });
}

struct Farewell(usize);
impl Drop for Farewell {
    fn drop(&mut self) {
        count(self.0);
    }
}

fsv::thread_local! {
    static FAREWELL: RefCell<Option<Farewell>> = RefCell::new(None);
    static LEASE: Rc<Lease> = Rc::new(Lease::new());
}

pub fn main() {
    fsv::model(|| {
        let leaver = thread::spawn(|| {
            FAREWELL.with(|last| *last.borrow_mut() = Some(Farewell(LEASE.with(|lease| lease.0))));
        });
        let newcomer = thread::spawn(|| count(LEASE.with(|lease| lease.0)));
        leaver.join().unwrap();
        newcomer.join().unwrap();
    });
}
