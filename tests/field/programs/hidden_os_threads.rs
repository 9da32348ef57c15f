//! `std::thread` is left in by mistake, so the model's atomic is used on real threads.
//! expect: fail panic or unmodelled

use fsv::sync::atomic::{AtomicU32, Ordering::SeqCst};
pub fn main() {
    fsv::model(|| {
        let n = AtomicU32::new(0);
        std::thread::scope(|s| {
            for _ in 0..2 {
                s.spawn(|| n.store(n.load(SeqCst) + 1, SeqCst));
            }
        });
        assert_eq!(n.load(SeqCst), 2);
    });
}
