//! Words whose value is also an integer in memory, for `as_ptr` and `from_ptr`.

use super::super::ending::ObjectId;
use super::Identity;
use crate::runtime::integer::Integer;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Laid out as a word: that of a bare integer, or the storage for the integer of a static word.
#[repr(C)]
pub struct Stand {
    pub identity: Identity,
    pub value: AtomicU64,
}

impl Stand {
    #[cfg(feature = "instrumented")]
    pub fn subject(&self) -> super::Subject<'_> {
        super::Subject { identity: &self.identity, value: &self.value }
    }

    pub fn new(value: u64) -> Box<Self> {
        Box::new(Self { identity: Identity::new(Identity::UNUSED), value: AtomicU64::new(value) })
    }
}

pub struct Mirror {
    pub object: ObjectId,
    /// Where the word was when it was exposed.
    pub word: usize,
    pub integer: Integer,
    /// What fsv last left in the integer.
    value: u64,
    _storage: Option<Box<Stand>>,
}

#[derive(Default)]
pub struct Mirrors(Vec<Mirror>);

impl Mirrors {
    #[inline]
    pub fn reset(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mirror> {
        self.0.iter()
    }

    pub fn of(&self, object: ObjectId) -> Option<&Mirror> {
        self.iter().find(|mirror| mirror.object == object)
    }

    pub fn add(
        &mut self,
        object: ObjectId,
        word: usize,
        integer: Integer,
        storage: Option<Box<Stand>>,
    ) {
        self.remove(object);
        self.0.push(Mirror { object, word, integer, value: 0, _storage: storage });
    }

    pub fn remove(&mut self, object: ObjectId) {
        self.0.retain(|mirror| mirror.object != object);
    }

    pub fn write(&mut self, object: ObjectId, value: u64) {
        for mirror in self.0.iter_mut().filter(|mirror| mirror.object == object) {
            mirror.value = value;
            mirror.integer.set(value, Relaxed);
        }
    }

    /// The integer's value, if it has been changed through its pointer. A word that is no longer
    /// at `word` has left its mirror behind.
    pub fn take_change(&mut self, object: ObjectId, word: usize) -> Option<u64> {
        self.0.retain(|mirror| mirror.object != object || mirror.word == word);
        let mirror = self.0.iter_mut().find(|mirror| mirror.object == object)?;
        let value = mirror.integer.load(Relaxed);
        (std::mem::replace(&mut mirror.value, value) != value).then_some(value)
    }
}
