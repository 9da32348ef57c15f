//! One thread sets a bit in the upper half of a 64-bit word, and another reads that half.
//! The reader loads the whole word. A 32-bit view is used only after the join, which is allowed.
//! expect: pass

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
            reader: || assert!(word.load(Relaxed) >> 32 <= 1),
        };
        assert_eq!(upper(&word).load(Relaxed), 1);
    });
}
