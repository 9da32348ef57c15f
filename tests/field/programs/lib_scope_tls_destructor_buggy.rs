//! A scoped thread's thread-local destructor flushes a count into a shared total.
//! The end of std's scope does not wait for such destructors, so reading the total is a race.
//! expect: fail data_race

use fsv::{cell::UnsafeCell, thread};

struct Total(UnsafeCell<u32>);
unsafe impl Sync for Total {}
static TOTAL: Total = Total(UnsafeCell::new(0));

struct Flush;
impl Drop for Flush {
    fn drop(&mut self) {
        TOTAL.0.with_mut(|total| unsafe { *total += 1 });
    }
}
fsv::thread_local!(static FLUSH: Flush = Flush);

pub fn main() {
    fsv::model(|| {
        thread::scope(|scope| {
            scope.spawn(|| FLUSH.with(|_| ()));
        });
        TOTAL.0.with(|total| unsafe { *total });
    });
}
