//! The last worker copies the owner's handle before it lowers the count on the owner's stack,
//! and does not touch that frame again.
//! expect: pass

use fsv::cell::UnsafeCell;
use fsv::sync::atomic::{AtomicUsize, Ordering::*};
use fsv::thread::{self, Thread};

struct Group {
    running: AtomicUsize,
    owner: UnsafeCell<Thread>,
}
struct Member(*const Group);
unsafe impl Send for Member {}

impl Member {
    fn finish(self) {
        unsafe {
            let owner = (*self.0).owner.with(|p| (*p).clone());
            if (*self.0).running.fetch_sub(1, Release) == 1 {
                owner.unpark();
            }
        }
    }
}

pub fn main() {
    fsv::model(|| {
        let worker = {
            let group = Group {
                running: AtomicUsize::new(1),
                owner: UnsafeCell::new(thread::current()),
            };
            let member = Member(&group);
            let worker = thread::spawn(move || member.finish());
            while group.running.load(Acquire) != 0 {
                thread::park();
            }
            worker
        };
        worker.join().unwrap();
    });
}
