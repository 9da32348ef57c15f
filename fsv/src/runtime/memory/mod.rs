//! Where things live: the heap of a run, the identity of objects, and statics.

pub mod chunk;
mod heap;
mod object;
pub mod statics;

pub use heap::{Block, Heap, When, is_small};
pub use object::{Identity, Subject};

use std::hash::{BuildHasherDefault, Hasher};

/// A table keyed by addresses or by hashes, which need little mixing.
pub type Table<K, V> = std::collections::HashMap<K, V, BuildHasherDefault<WordHasher>>;

#[derive(Default)]
pub struct WordHasher(u64);

impl Hasher for WordHasher {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = crate::graph::mix(self.0, word);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }
}
