//! A latch borrows its waiter's handle to a pool. The pool outlives the waiter; the handle does not.
//! The setter goes through the handle after opening the latch, when the waiter may have freed it.
//! expect: fail use_after_free or data_race

use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use fsv::{hint, sync::Arc, thread};

struct Pool {
    wakes: AtomicU32,
}

pub fn main() {
    fsv::model(|| {
        let pool = Arc::new(Pool {
            wakes: AtomicU32::new(0),
        });
        let open = Arc::new(AtomicBool::new(false));
        let handle = Box::into_raw(Box::new(pool.clone()));
        let setter = thread::spawn({
            let (open, address) = (open.clone(), handle as usize);
            move || {
                open.store(true, Release);
                let pool: &Pool = unsafe { &**(address as *const Arc<Pool>) };
                pool.wakes.fetch_add(1, SeqCst);
            }
        });
        while !open.load(Acquire) {
            hint::spin_loop();
        }
        drop(unsafe { Box::from_raw(handle) });
        setter.join().unwrap();
        assert_eq!(pool.wakes.load(Relaxed), 1);
    });
}
