//! A failure that needs one preemption, just before a `fetch_update`, under a bound of two.
//! expect: fail panic

use fsv::sync::atomic::{AtomicU32, Ordering::SeqCst};
pub fn main() {
    let mut builder = fsv::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(|| {
        let (log, next) = (fsv::sync::Mutex::new(Vec::new()), AtomicU32::new(0));
        let ticket = |name| {
            log.lock().unwrap().push(name);
            next.fetch_update(SeqCst, SeqCst, |n| Some(n + 1)).unwrap()
        };
        let (a, _) = fsv::threads! { a: || ticket('a'), b: || ticket('b') };
        assert_eq!(log.lock().unwrap()[0] == 'a', a == 0);
    });
}
