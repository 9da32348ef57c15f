//! A thread copies a node pointer under a lock, lets go, and uses the node after locking again.
//! In between, the node may be freed. Every access is under the lock, so this is not a race.
//! expect: fail use_after_free

use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv::{
    sync::{Arc, Mutex},
    thread,
};

struct Node {
    hits: AtomicU32,
}
struct Head(*mut Node);
unsafe impl Send for Head {}

pub fn main() {
    fsv::model(|| {
        let node = Box::into_raw(Box::new(Node {
            hits: AtomicU32::new(0),
        }));
        let head = Arc::new(Mutex::new(Head(node)));
        let remover = thread::spawn({
            let head = head.clone();
            move || {
                let mut head = head.lock().unwrap();
                drop(unsafe { Box::from_raw(head.0) });
                head.0 = std::ptr::null_mut();
            }
        });
        let remembered = head.lock().unwrap().0;
        if !remembered.is_null() {
            let _locked = head.lock().unwrap();
            unsafe { (*remembered).hits.fetch_add(1, Relaxed) };
        }
        remover.join().unwrap();
    });
}
