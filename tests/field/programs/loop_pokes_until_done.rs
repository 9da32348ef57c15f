//! The main thread bumps a counter and yields until a worker, which waits for any bump, is done.
//! Under a fair scheduler it ends, so it is correct, though its executions have no bound.
//! expect: pass or bounded

use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use fsv::thread;

pub fn main() {
    fsv::model(|| {
        let (pokes, done) = (AtomicU32::new(0), AtomicBool::new(false));
        thread::scope(|s| {
            s.spawn(|| {
                let before = pokes.load(SeqCst);
                while pokes.load(SeqCst) == before {
                    thread::yield_now();
                }
                done.store(true, SeqCst);
            });
            while !done.load(SeqCst) {
                pokes.fetch_add(1, SeqCst);
                thread::yield_now();
            }
        });
    });
}
