//! A lost update on std's atomic, which some run of the model meets. A test that has panicked never
//! passes.
//! expect: fail panic or unmodelled

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
pub fn main() {
    fsv::model(|| {
        let (n, m) = (AtomicU32::new(0), fsv::sync::Mutex::new(()));
        fsv::threads! { t[2]: |_| { let v = n.load(SeqCst); drop(m.lock()); n.store(v + 1, SeqCst) } };
        assert_eq!(n.load(SeqCst), 2);
    });
}
