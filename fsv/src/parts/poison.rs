//! Poisoning, for `Mutex` and `RwLock`.

use super::lock::{FLAGS, Summary};
use crate::runtime::{self, Format, Operation, Role, Site, Word};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LockResult, PoisonError};

/// Set in a lock's word for good by the first panic. Until then, locking skips the poison word.
const EVER_POISONED: u64 = FLAGS[0];

const fn operation(name: &'static str) -> Operation {
    Operation::new("poison flag", name, Role::Primitive).formatted(Format::Bool)
}

pub struct Poison(Word);

impl Poison {
    pub const fn new() -> Self {
        Self(Word::new(0))
    }

    pub fn is_set(&self, site: Site) -> bool {
        self.0.load(&const { operation("is_poisoned") }, Relaxed, site) != 0
    }

    pub fn clear(&self, site: Site) {
        self.0.store(&const { operation("clear_poison") }, 0, Relaxed, site);
    }

    /// Whether a lock whose word is `summary` is poisoned.
    pub fn applies(&self, summary: Summary, site: Site) -> bool {
        summary.has(EVER_POISONED) && self.is_set(site)
    }

    /// Poisons the lock if its holder has begun to panic since taking it.
    pub fn on_unlock(&self, was_panicking: bool, summary: &mut Summary, site: Site) {
        if !was_panicking && runtime::panicking() {
            self.0.store(&const { operation("poison") }, 1, Relaxed, site);
            summary.set(EVER_POISONED, true);
        }
    }
}

#[inline]
pub fn lock_result<T>(poisoned: bool, value: T) -> LockResult<T> {
    if poisoned { Err(PoisonError::new(value)) } else { Ok(value) }
}
