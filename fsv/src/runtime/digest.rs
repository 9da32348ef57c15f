//! A hash of memory that is a sum over its words, so that the change which one thread makes can be
//! told from those of others by subtracting.

use super::os::machine::{WORD, copy_words, holds, words};
use crate::graph::mix;
use std::ops::Range;

#[inline(always)]
fn term((address, word): (usize, usize)) -> u64 {
    mix((address as u64).wrapping_mul(0xd6e8_feb8_6659_fd93).wrapping_add(word as u64), 0)
}

/// # Safety
/// The bytes are mapped.
#[inline]
pub unsafe fn digest(bytes: Range<usize>) -> u64 {
    // SAFETY: by the caller's promise.
    unsafe { words(bytes) }.map(term).fold(0, u64::wrapping_add)
}

/// As `digest`, with another name for the address of the bytes and for each word.
///
/// # Safety
/// The bytes are mapped.
pub unsafe fn renamed_digest(bytes: Range<usize>, name: impl Fn(usize) -> usize) -> u64 {
    let shift = name(bytes.start).wrapping_sub(bytes.start);
    let renamed = |(address, word): (usize, usize)| term((address.wrapping_add(shift), name(word)));
    // SAFETY: by the caller's promise.
    unsafe { words(bytes) }.map(renamed).fold(0, u64::wrapping_add)
}

/// The digest of memory that seldom changes. Comparing it with a copy is quicker than summing it.
#[derive(Default)]
pub struct CachedDigest {
    copy: Vec<usize>,
    sum: u64,
}

impl CachedDigest {
    /// # Safety
    /// The words that overlap the bytes are mapped, and are the same in each call.
    pub unsafe fn get(&mut self, bytes: Range<usize>) -> u64 {
        let bytes = bytes.start / WORD * WORD..bytes.end.next_multiple_of(WORD);
        let copy = &mut self.copy;
        // SAFETY: by the caller's promise, and the copy is that long.
        unsafe {
            if copy.len() * WORD != bytes.len() || !holds(bytes.start, copy) {
                copy_words(bytes.clone(), copy);
                let words = bytes.step_by(WORD).zip(copy.iter().copied());
                self.sum = words.map(term).fold(0, u64::wrapping_add);
            }
        }
        self.sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_a_value_or_sharing_it_out_changes_the_sum() {
        let (mut memory, mut seen) = (vec![0usize; 3], std::collections::BTreeSet::new());
        for contents in [[1, 2, 1], [2, 1, 1], [2, 0, 2], [1, 1, 2], [0, 4, 0]] {
            memory.copy_from_slice(&contents);
            let start = memory.as_ptr().expose_provenance();
            // SAFETY: those are the bytes of `memory`.
            assert!(seen.insert(unsafe { digest(start..start + size_of_val(&*memory)) }));
        }
    }
}
