//! Lazy initialisation that skips the lock once a flag is set. With `Relaxed` it works if threads
//! merely interleave, and is broken on real hardware.

mod support;

use fsv::model::{Builder, Kind};
use fsv::sync::Mutex;
use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};

#[derive(Default)]
struct Lazy {
    ready: AtomicBool,
    lock: Mutex<()>,
    value: AtomicU32,
}

impl Lazy {
    fn get_broken(&self) -> u32 {
        if !self.ready.load(Relaxed) {
            let _guard = self.lock.lock().unwrap();
            if !self.ready.load(Relaxed) {
                self.value.store(42, Relaxed);
                self.ready.store(true, Relaxed);
            }
        }
        self.value.load(Relaxed)
    }

    fn get_fixed(&self) -> u32 {
        if !self.ready.load(Acquire) {
            let _guard = self.lock.lock().unwrap();
            if !self.ready.load(Relaxed) {
                self.value.store(42, Relaxed);
                self.ready.store(true, Release);
            }
        }
        self.value.load(Relaxed)
    }
}

fn two_callers(get: fn(&Lazy) -> u32) {
    let lazy = Lazy::default();
    fsv::threads! {
        first: || assert_eq!(get(&lazy), 42),
        second: || assert_eq!(get(&lazy), 42),
    };
}

#[cfg_attr(test, test)]
fn main() {
    let (weak, mut sc) = (Builder::new(), Builder::new());
    sc.set("memory", "sc");
    let broken = || two_callers(Lazy::get_broken);
    let fixed = || two_callers(Lazy::get_fixed);
    support::passes("Relaxed, if threads only interleave", &sc, broken);
    support::fails("Relaxed, under weak memory", &weak, Kind::Panic, broken);
    support::passes("Release and Acquire, under weak memory", &weak, fixed);
}
