//! A waiter spins 100 times and then falls back to parking. Only the fallback is wrong: its
//! plain store can wipe out the "open" signal. A checker that cuts spins short never gets
//! there.
//! expect: fail deadlock

use fsv::sync::atomic::{AtomicU8, Ordering::*};
use fsv::{hint, sync::Arc, thread};

const IDLE: u8 = 0;
const ASLEEP: u8 = 1;
const OPEN: u8 = 2;

fn wait(gate: &AtomicU8) {
    for _ in 0..100 {
        if gate.load(Acquire) == OPEN {
            return;
        }
        hint::spin_loop();
    }
    gate.store(ASLEEP, Release);
    while gate.load(Acquire) != OPEN {
        thread::park();
    }
}

pub fn main() {
    fsv::model(|| {
        let gate = Arc::new(AtomicU8::new(IDLE));
        let waiter = thread::spawn({
            let gate = gate.clone();
            move || wait(&gate)
        });
        if gate.swap(OPEN, AcqRel) == ASLEEP {
            waiter.thread().unpark();
        }
        waiter.join().unwrap();
    });
}
