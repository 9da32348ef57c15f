//! An assertion fails in one thread while it holds a lock guard, and every thread holds a value
//! whose Drop uses an atomic, a lock and an Arc. The result must be a plain failure, not an
//! abort.
//! expect: fail panic

use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv::{
    sync::{Arc, Mutex},
    thread,
};

struct Pool {
    returned: AtomicU32,
    stock: Mutex<u32>,
}
struct Lease(Arc<Pool>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.returned.fetch_add(1, AcqRel);
        if let Ok(mut stock) = self.0.stock.lock() {
            *stock += 1;
        }
    }
}

pub fn main() {
    fsv::model(|| {
        let mine = Lease(Arc::new(Pool {
            returned: AtomicU32::new(0),
            stock: Mutex::new(0),
        }));
        let (first, second) = (Lease(mine.0.clone()), Lease(mine.0.clone()));
        let checker = thread::spawn(move || {
            let lease = first;
            let stock = lease.0.stock.lock().unwrap();
            assert_eq!(*stock, 0, "a lease came back early");
        });
        let bystander = thread::spawn(move || drop(second));
        checker.join().unwrap();
        bystander.join().unwrap();
    });
}
