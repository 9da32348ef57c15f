//! std's Mutex is held across an fsv operation. The test must not hang.
//! expect: pass or fail unmodelled

use fsv::sync::atomic::{AtomicU32, Ordering::SeqCst};
pub fn main() {
    fsv::model(|| {
        let (n, log) = (AtomicU32::new(0), std::sync::Mutex::new(Vec::new()));
        fsv::threads! { t[2]: |_| log.lock().unwrap().push(n.fetch_add(1, SeqCst)) };
    });
}
