//! What a model can reach besides its own memory. A copy of a run stands for the start of that run only if the
//! start has left all this alone, and would find it the same again.

use super::captures::Captures;
use super::engine::memory::{Heap, chunk};
use super::extents::Pins;
use super::os::{bytes::Bytes, image};
use super::thread_words::ThreadWords;

/// Statics, thread-locals and captures, as they were.
pub struct Outside(Vec<Bytes>);

impl Outside {
    pub fn now(captures: &Captures) -> Self {
        let parts = ThreadWords::other_statics().into_iter().chain([image::thread_locals()]);
        // SAFETY: these stay mapped, and captures do while the job holds them.
        Self(parts.chain(captures.ranges()).map(|bytes| unsafe { Bytes::copy(bytes) }).collect())
    }

    #[inline]
    pub fn is_unchanged(&self) -> bool {
        // SAFETY: as in `now`.
        self.0.iter().all(|bytes| unsafe { bytes.is_unchanged() })
    }

    /// Whether a word points into a block of the program's that is neither the run's nor among these.
    pub fn misses_any(&self, heap: &Heap, mut words: impl Iterator<Item = usize>) -> bool {
        let pins = Pins::new();
        let has = |word| self.0.iter().any(|bytes| bytes.contains(word));
        words.any(|word| match chunk::containing(word) {
            Some(_) => heap.around(word).is_none(),
            None => pins.block_around(word).is_some() && !has(word),
        })
    }
}
