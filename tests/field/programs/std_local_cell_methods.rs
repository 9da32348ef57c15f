//! A thread-local of fsv's Cell has the methods that one of std's has.
//! expect: pass

use fsv::cell::Cell;
fsv::thread_local!(static N: Cell<u32> = const { Cell::new(0) });
pub fn main() {
    fsv::model(|| {
        N.set(1);
        assert_eq!(N.get(), 1);
    });
}
