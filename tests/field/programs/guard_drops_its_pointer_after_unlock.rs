//! A lock guard holds a cell's pointer. Its destructor unlocks, and only then is the pointer, a
//! field, dropped. Nothing uses the pointer after the unlock, so the lock is correct.
//! expect: pass

use fsv::cell::{MutPtr, UnsafeCell};
use fsv::sync::atomic::{AtomicBool, Ordering::*};

struct Lock(AtomicBool, UnsafeCell<u32>);
unsafe impl Sync for Lock {}

struct Guard<'a>(&'a Lock, MutPtr<u32>);

impl Lock {
    fn lock(&self) -> Guard<'_> {
        while self.0.swap(true, Acquire) {}
        Guard(self, self.1.get_mut())
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.0.store(false, Release);
    }
}

pub fn main() {
    fsv::model(|| {
        let lock = Lock(AtomicBool::new(false), UnsafeCell::new(0));
        fsv::threads! { adder[2]: |_| unsafe { *lock.lock().1.deref() += 1 } };
    });
}
