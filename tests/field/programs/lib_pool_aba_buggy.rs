//! A pool keeps its free items on a lock-free stack of indices.
//! The top has no version, so a stale successor can be installed and one item gets two owners.
//! expect: fail panic

use fsv::sync::atomic::{AtomicU32, Ordering::*};

const END: u32 = 0xff;

struct Pool {
    top: AtomicU32,
    below: [AtomicU32; 2],
}

fn replacing(_old: u32, index: u32) -> u32 {
    index
}

impl Pool {
    fn take(&self) -> Option<u32> {
        loop {
            let top = self.top.load(Acquire);
            let index = top & END;
            let below = self.below.get(index as usize)?.load(Relaxed);
            if self
                .top
                .compare_exchange(top, replacing(top, below), AcqRel, Relaxed)
                .is_ok()
            {
                return Some(index);
            }
        }
    }

    fn give(&self, index: u32) {
        loop {
            let top = self.top.load(Relaxed);
            self.below[index as usize].store(top & END, Relaxed);
            if self
                .top
                .compare_exchange(top, replacing(top, index), Release, Relaxed)
                .is_ok()
            {
                return;
            }
        }
    }
}

pub fn main() {
    fsv::model(|| {
        let pool = Pool {
            top: AtomicU32::new(0),
            below: [AtomicU32::new(1), AtomicU32::new(END)],
        };
        let (slow, fast) = fsv::threads! {
            slow: || pool.take(),
            fast: || {
                let (first, second) = (pool.take(), pool.take());
                pool.give(first.unwrap());
                second
            },
        };
        let mut owned: Vec<_> = [slow, fast, pool.take(), pool.take()]
            .into_iter()
            .flatten()
            .collect();
        owned.sort();
        assert_eq!(owned, [0, 1]);
    });
}
