//! A seqlock with correct fences, and 128 writes during one read.
//! The version has 8 bits, so it comes back to its old value and a torn pair is accepted.
//! expect: fail panic

use fsv::sync::atomic::AtomicU8 as Version;
use fsv::sync::atomic::{AtomicU32, Ordering::*, fence};

pub fn main() {
    fsv::model(|| {
        let (version, low, high) = (Version::new(0), AtomicU32::new(0), AtomicU32::new(0));
        fsv::threads! {
            writer: || for frame in 1..=128 {
                version.fetch_add(1, Relaxed);
                fence(Release);
                low.store(frame, Relaxed);
                high.store(frame, Relaxed);
                version.fetch_add(1, Release);
            },
            reader: || {
                let before = version.load(Acquire);
                if before % 2 == 0 {
                    let pair = (low.load(Relaxed), high.load(Relaxed));
                    fence(Acquire);
                    if version.load(Relaxed) == before {
                        assert_eq!(pair.0, pair.1);
                    }
                }
            },
        };
    });
}
