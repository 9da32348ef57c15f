//! The identity of a modelled object. It is kept in the object, so it moves with it.

use std::sync::atomic::{AtomicU64, Ordering::*};

/// A run's serial number and an index into its objects, or one of the constants below.
#[repr(transparent)]
pub struct Identity(AtomicU64);

impl Identity {
    pub const INDEX_BITS: u32 = 24;
    /// Not used yet. A static keeps this in every model, since several may run at once.
    pub const UNUSED: u64 = 0;
    pub const USED_OUTSIDE: u64 = u64::MAX;
    pub const DROPPED: u64 = u64::MAX - 1;
    /// A word that stands for an integer elsewhere, outside a model.
    pub const ALIAS: u64 = u64::MAX - 2;

    pub const fn new(id: u64) -> Self {
        Self(AtomicU64::new(id))
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline]
    pub fn set(&self, id: u64) {
        self.0.store(id, Release);
    }

    /// As `set`, for memory about to be freed, where the compiler would drop an ordinary store.
    #[inline]
    pub fn bury(&mut self) {
        // SAFETY: the pointer comes from a unique reference.
        unsafe { self.0.as_ptr().write_volatile(Self::DROPPED) };
    }

    #[inline]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }
}

/// The object that an event is about: an identity that is followed by a 64-bit value.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub identity: &'a Identity,
    pub value: &'a AtomicU64,
}
