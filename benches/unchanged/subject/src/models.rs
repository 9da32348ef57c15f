//! Each is checked once on fsv's types, and once on std's.

#[cfg(feature = "ported")]
use fsv as types;
#[cfg(not(feature = "ported"))]
use std as types;

use types::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use types::sync::{Arc, Mutex, mpsc};
use types::thread;

fn threads(count: usize, times: usize, step: impl Fn(usize) + Sync) {
    let step = &step;
    thread::scope(|scope| {
        (0..count).for_each(|id| _ = scope.spawn(move || (0..times).for_each(|_| step(id))));
    });
}

#[test]
fn load_and_store() {
    fsv::model(|| {
        let words = [0; 3].map(AtomicUsize::new);
        threads(3, 4, |id| {
            words[id].store(words[(id + 1) % 3].load(Acquire) + 1, Release)
        });
    });
}

#[test]
fn fetch_add() {
    fsv::model(|| {
        let count = AtomicUsize::new(0);
        threads(4, 3, |_| _ = count.fetch_add(1, AcqRel));
    });
}

#[test]
fn weak_exchange_loop() {
    fsv::model(|| {
        let count = AtomicUsize::new(0);
        threads(2, 4, |_| {
            let mut old = count.load(Relaxed);
            while let Err(new) = count.compare_exchange_weak(old, old + 1, AcqRel, Relaxed) {
                old = new;
            }
        });
    });
}

#[test]
fn spin_lock() {
    fsv::model(|| {
        let held = AtomicBool::new(false);
        threads(3, 2, |_| {
            while held.swap(true, Acquire) {}
            held.store(false, Release);
        });
    });
}

#[test]
fn mutex_with_a_vector() {
    fsv::model(|| {
        let list = Mutex::new(Vec::new());
        threads(4, 3, |id| list.lock().unwrap().push(id));
    });
}

#[test]
fn channel() {
    fsv::model(|| {
        let (sender, receiver) = mpsc::channel();
        threads(3, 4, |id| sender.send(Box::new(id)).unwrap());
        assert_eq!(receiver.try_iter().count(), 12);
    });
}

#[test]
fn arc_and_spawn() {
    fsv::model(|| {
        let count = Arc::new(AtomicUsize::new(0));
        let start = |own: Arc<AtomicUsize>| thread::spawn(move || own.fetch_add(1, Relaxed));
        let threads = [(); 8].map(|()| start(count.clone()));
        threads.into_iter().for_each(|thread| _ = thread.join());
    });
}
