//! A thread-local's destructor bumps a lazy static. For a spawned thread that is done by the
//! time join returns. For the model's main thread, the lazy static must still be usable then.
//! expect: pass

use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv::thread;

struct Registration;

impl Drop for Registration {
    fn drop(&mut self) {
        RETIRED.fetch_add(1, Relaxed);
    }
}

fsv::lazy_static! {
    static ref RETIRED: AtomicU32 = AtomicU32::new(0);
}
fsv::thread_local! {
    static MINE: Registration = Registration;
}

pub fn main() {
    fsv::model(|| {
        MINE.with(|_| ());
        thread::spawn(|| MINE.with(|_| ())).join().unwrap();
        assert_eq!(
            RETIRED.load(Relaxed),
            1,
            "join returned before the destructor"
        );
    });
}
