//! The shape of an old bug in std's scoped threads. The last worker lowers a count on the
//! owner's stack and then reads the owner's handle from that frame, which the owner may already
//! have left.
//! expect: fail use_after_free or data_race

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
            if (*self.0).running.fetch_sub(1, Release) == 1 {
                let owner = (*self.0).owner.with(|p| (*p).clone());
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
