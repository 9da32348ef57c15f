//! Closing a queue takes the lazily made first block with a swap on every path. The block is
//! freed exactly once, by the closer or by the destructor.
//! expect: pass

use fsv::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*};
use fsv::{alloc::Track, hint, sync::Arc, thread};
use std::ptr::null_mut;

const CLOSED: usize = 1;
const MESSAGE: usize = 2;

type Block = Track<AtomicUsize>;

struct Queue {
    tail: AtomicUsize,
    claimed: AtomicBool,
    block: AtomicPtr<Block>,
}

fn free(block: *mut Block) {
    if !block.is_null() {
        unsafe {
            (*block).get_ref().load(Relaxed);
            drop(Box::from_raw(block));
        }
    }
}

impl Queue {
    fn send(&self) {
        if !self.claimed.swap(true, AcqRel) {
            let block = Box::new(Track::new(AtomicUsize::new(0)));
            self.block.store(Box::into_raw(block), Release);
        }
        let _ = self.tail.fetch_update(AcqRel, Acquire, |t| {
            (t & CLOSED == 0).then_some(t + MESSAGE)
        });
    }

    fn close(&self) {
        let has_messages = self.tail.fetch_or(CLOSED, AcqRel) >= MESSAGE;
        let mut block = self.block.swap(null_mut(), AcqRel);
        while has_messages && block.is_null() {
            hint::spin_loop();
            block = self.block.swap(null_mut(), AcqRel);
        }
        free(block);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        free(self.block.load(Relaxed));
    }
}

pub fn main() {
    fsv::model(|| {
        let queue = Arc::new(Queue {
            tail: AtomicUsize::new(0),
            claimed: AtomicBool::new(false),
            block: AtomicPtr::new(null_mut()),
        });
        let senders = [(); 2].map(|()| {
            let queue = queue.clone();
            thread::spawn(move || queue.send())
        });
        queue.close();
        for sender in senders {
            sender.join().unwrap();
        }
    });
}
