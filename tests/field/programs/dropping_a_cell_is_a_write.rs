//! Two owners read a cell and then give up their share with a Relaxed decrement. The last one
//! frees it, and nothing orders that drop after the other owner's read.
//! expect: fail data_race

use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv::{cell::UnsafeCell, thread};

struct Counted {
    owners: AtomicU32,
    text: UnsafeCell<String>,
}
struct Share(*mut Counted);
unsafe impl Send for Share {}

impl Share {
    fn read_and_release(self) {
        unsafe {
            assert_eq!((*self.0).text.with(|p| (&*p).len()), 2);
            if (*self.0).owners.fetch_sub(1, Relaxed) == 1 {
                drop(Box::from_raw(self.0));
            }
        }
    }
}

pub fn main() {
    fsv::model(|| {
        let counted = Box::into_raw(Box::new(Counted {
            owners: AtomicU32::new(2),
            text: UnsafeCell::new("hi".to_owned()),
        }));
        let theirs = Share(counted);
        let other = thread::spawn(move || theirs.read_and_release());
        Share(counted).read_and_release();
        other.join().unwrap();
    });
}
