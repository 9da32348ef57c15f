//! Two readers of an RwLock race on a cell. An unrelated `try_read` does not order them.
//! expect: fail data_race

use fsv::cell::UnsafeCell;
use fsv::sync::RwLock;
use fsv::sync::atomic::{AtomicBool, Ordering::Relaxed};
struct Shared(UnsafeCell<u32>);
unsafe impl Sync for Shared {}
pub fn main() {
    fsv::model(|| {
        drop(RwLock::new(()).try_read());
        let (data, flag, lock) = (
            &Shared(UnsafeCell::new(0)),
            AtomicBool::new(false),
            RwLock::new(()),
        );
        fsv::threads! {
            || { data.0.with_mut(|p| unsafe { *p = 1 }); drop(lock.read()); flag.store(true, Relaxed) },
            || if flag.load(Relaxed) { drop(lock.read()); data.0.with(|p| unsafe { *p }); },
        };
    });
}
