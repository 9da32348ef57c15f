//! A worker polls for a job up to 20,000 times, and the other thread may have none to give.
//! The worker never spends its budget, so it polls for ever.
//! expect: fail livelock

use fsv::sync::atomic::{AtomicU32, Ordering::*};

pub fn main() {
    fsv::model(|| {
        let (job, wanted) = (AtomicU32::new(0), AtomicU32::new(0));
        fsv::threads! {
            worker: || {
                wanted.store(1, Release);
                let budget = 20_000;
                while budget > 0 && job.swap(0, Acquire) == 0 {
                    fsv::hint::spin_loop();
                }
            },
            giver: || if wanted.load(Acquire) == 1 { job.store(1, Release) },
        };
    });
}
