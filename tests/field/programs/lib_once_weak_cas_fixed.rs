//! A lazy cell retries when its weak compare-exchange fails spuriously. The search must end
//! even though spurious failures could repeat without limit.
//! expect: pass

use fsv::sync::atomic::{AtomicU8, Ordering::*};
use fsv::{cell::UnsafeCell, hint, sync::Arc, thread};

const BLANK: u8 = 0;
const BUSY: u8 = 1;
const SET: u8 = 2;

struct Lazy {
    state: AtomicU8,
    value: UnsafeCell<u32>,
}
unsafe impl Sync for Lazy {}

impl Lazy {
    fn get_or(&self, value: u32) -> u32 {
        loop {
            match self
                .state
                .compare_exchange_weak(BLANK, BUSY, Acquire, Acquire)
            {
                Ok(_) => {
                    self.value.with_mut(|p| unsafe { *p = value });
                    self.state.store(SET, Release);
                    return value;
                }
                Err(SET) => return self.value.with(|p| unsafe { *p }),
                Err(BUSY) => hint::spin_loop(),
                Err(BLANK) => continue,
                Err(other) => panic!("unexpected state {other}"),
            }
        }
    }
}

pub fn main() {
    fsv::model(|| {
        let lazy = Arc::new(Lazy {
            state: AtomicU8::new(BLANK),
            value: UnsafeCell::new(0),
        });
        let other = thread::spawn({
            let lazy = lazy.clone();
            move || lazy.get_or(2)
        });
        assert_eq!(lazy.get_or(1), other.join().unwrap());
    });
}
