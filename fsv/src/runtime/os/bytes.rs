//! A copy of some memory, whatever that holds.

use super::machine::{WORD, holds, peek, whole_words};
use std::ops::Range;

pub struct Bytes {
    start: usize,
    words: Vec<usize>,
}

impl Bytes {
    /// # Safety
    /// The words that overlap `bytes` are mapped.
    pub unsafe fn copy(bytes: Range<usize>) -> Self {
        let start = bytes.start / WORD * WORD;
        // SAFETY: by the caller's promise.
        let words = unsafe { whole_words(start..bytes.end.next_multiple_of(WORD)) };
        Self { start, words: words.collect() }
    }

    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.words.iter().copied()
    }

    /// # Safety
    /// Those words are still mapped, and are the caller's to change.
    #[inline]
    pub unsafe fn restore(&self) {
        let place = std::ptr::with_exposed_provenance_mut::<usize>(self.start);
        // SAFETY: by the caller's promise.
        unsafe { place.copy_from_nonoverlapping(self.words.as_ptr(), self.words.len()) };
    }

    /// # Safety
    /// Those words are still mapped.
    #[inline]
    pub unsafe fn is_unchanged(&self) -> bool {
        // SAFETY: by the caller's promise.
        unsafe { holds(self.start, &self.words) }
    }

    /// The addresses of the words that are no longer the same.
    ///
    /// # Safety
    /// Those words are still mapped.
    pub unsafe fn changes(&self) -> impl Iterator<Item = usize> {
        // SAFETY: by the caller's promise.
        let old = if unsafe { self.is_unchanged() } { &[][..] } else { &self.words };
        let addresses = (self.start..).step_by(WORD);
        // SAFETY: as above.
        addresses.zip(old).filter(|&(address, &old)| unsafe { peek(address) } != old).map(|it| it.0)
    }

    pub fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < size_of_val(&*self.words)
    }
}
