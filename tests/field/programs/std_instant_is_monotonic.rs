//! A SeqCst load that misses a store came before it, so the clock before the load is no later than
//! the clock after the store.
//! expect: pass

use fsv::sync::atomic::{AtomicBool, Ordering::SeqCst};
use fsv::{
    thread,
    time::{Duration, Instant},
};
pub fn main() {
    fsv::model(|| {
        let closed = AtomicBool::new(false);
        thread::scope(|s| {
            let worker = s.spawn(|| {
                thread::sleep(Duration::from_millis(1));
                let began = Instant::now();
                (!closed.load(SeqCst)).then_some(began)
            });
            closed.store(true, SeqCst);
            let closed_at = Instant::now();
            assert!(
                worker
                    .join()
                    .unwrap()
                    .is_none_or(|began| began <= closed_at)
            );
        });
    });
}
