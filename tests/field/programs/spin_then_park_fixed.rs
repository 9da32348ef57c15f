//! A waiter spins 100 times and then falls back to parking. It announces its sleep with a
//! compare-exchange, so the "open" signal is never lost.
//! expect: pass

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
    let _ = gate.compare_exchange(IDLE, ASLEEP, AcqRel, Acquire);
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
