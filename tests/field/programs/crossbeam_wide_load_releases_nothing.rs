//! Two loads of a wide AtomicCell do not synchronise.
//! expect: fail data_race

use fsv::cell::UnsafeCell;
use fsv::crossbeam::atomic::AtomicCell;
use fsv::sync::atomic::{AtomicBool, Ordering::Relaxed};
struct Shared(UnsafeCell<u32>);
unsafe impl Sync for Shared {}
pub fn main() {
    fsv::model(|| {
        let (data, flag, wide) = (
            &Shared(UnsafeCell::new(0)),
            AtomicBool::new(false),
            AtomicCell::new((0u32, 0u32)),
        );
        fsv::threads! {
            || { data.0.with_mut(|p| unsafe { *p = 1 }); wide.load(); flag.store(true, Relaxed) },
            || if flag.load(Relaxed) { wide.load(); data.0.with(|p| unsafe { *p }); },
        };
    });
}
