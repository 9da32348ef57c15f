//! A seqlock's reader checks the version again after reading the data. Without fences, that check
//! can see an old version beside new data.

mod support;

use fsv::model::{Builder, Kind};
use fsv::sync::atomic::{AtomicU32, Ordering::*, fence};

#[derive(Default)]
struct SeqLock {
    fenced: bool,
    /// Odd while a write is under way.
    version: AtomicU32,
    low: AtomicU32,
    high: AtomicU32,
}

impl SeqLock {
    /// Only one thread writes.
    fn write(&self, value: u32) {
        let version = self.version.load(Relaxed);
        self.version.store(version + 1, Relaxed);
        if self.fenced {
            fence(Release);
        }
        self.low.store(value, Relaxed);
        self.high.store(value, Relaxed);
        self.version.store(version + 2, Release);
    }

    fn read(&self) -> (u32, u32) {
        loop {
            let before = self.version.load(Acquire);
            let pair = (self.low.load(Relaxed), self.high.load(Relaxed));
            if self.fenced {
                fence(Acquire);
            }
            if before.is_multiple_of(2) && self.version.load(Relaxed) == before {
                return pair;
            }
        }
    }
}

fn read_during_write(fenced: bool) {
    let lock = SeqLock {
        fenced,
        ..SeqLock::default()
    };
    fsv::threads! {
        writer: || lock.write(1),
        reader: || {
            let (low, high) = lock.read();
            assert!(low == high, "torn read");
        },
    };
}

#[cfg_attr(test, test)]
fn main() {
    let options = Builder::new();
    support::fails("No fences", &options, Kind::Panic, || {
        read_during_write(false)
    });
    support::passes("A fence on each side", &options, || read_during_write(true));
}
