//! Two threads bump a counter with a separate load and store, and the main thread spins until
//! it reads 2. When one bump overwrites the other, the spin can never end.
//! expect: fail livelock

use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv::{hint, sync::Arc, thread};

pub fn main() {
    fsv::model(|| {
        let arrived = Arc::new(AtomicU32::new(0));
        let workers = [(); 2].map(|()| {
            let arrived = arrived.clone();
            thread::spawn(move || arrived.store(arrived.load(Acquire) + 1, Release))
        });
        while arrived.load(Acquire) != 2 {
            hint::spin_loop();
        }
        for worker in workers {
            worker.join().unwrap();
        }
    });
}
