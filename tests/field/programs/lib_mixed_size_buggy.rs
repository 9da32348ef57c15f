//! One thread sets a bit in the upper half of a 64-bit word, and another reads that half.
//! The reader uses a 32-bit atomic. Rust forbids unordered atomic accesses of different sizes.
//! expect: fail data_race

use fsv::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

fn upper(word: &AtomicU64) -> &AtomicU32 {
    let index = usize::from(cfg!(target_endian = "little"));
    unsafe { AtomicU32::from_ptr(word.as_ptr().cast::<u32>().add(index)) }
}

pub fn main() {
    fsv::model(|| {
        let word = AtomicU64::new(0);
        fsv::threads! {
            setter: || word.fetch_or(1 << 32, Relaxed),
            reader: || assert!(upper(&word).load(Relaxed) <= 1),
        };
        assert_eq!(word.load(Relaxed), 1 << 32);
    });
}
