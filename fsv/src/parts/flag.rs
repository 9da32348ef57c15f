//! A token that one thread raises and another consumes, as in `park` and `unpark`.

use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word};
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

/// One use of a word as a token, under the names that reports show.
pub struct Flag {
    raise: Operation,
    take: Operation,
    try_take: Operation,
    raise_order: Ordering,
}

impl Flag {
    /// A token whose raising happens before its taking.
    pub const fn new(noun: &'static str, raise: &'static str, take: &'static str) -> Self {
        let taking = Operation::new(noun, take, Role::Primitive);
        Self {
            raise: Operation::new(noun, raise, Role::Primitive)
                .updating(Style::Plain, |_, _, _| Effect::Write(1)),
            take: taking.updating(Style::Guarded, |raised, _, _| {
                if raised == 0 { Effect::Wait } else { Effect::Write(0) }
            }),
            try_take: taking.updating(Style::Plain, |_, _, _| Effect::Write(0)),
            raise_order: Release,
        }
    }

    /// A token that orders nothing, for a primitive that reports its own steps.
    pub const fn internal(mut self) -> Self {
        self.raise.role = Role::Internal;
        self.raise_order = Relaxed;
        self
    }

    pub fn raise(&'static self, word: &Word, site: Site) {
        let _ = word.update(&self.raise, [0; 2], [self.raise_order, Relaxed], site);
    }

    pub fn take(&'static self, word: &Word, site: Site) {
        let _ = word.update(&self.take, [0; 2], [Acquire, Relaxed], site);
    }

    pub fn is_spurious(&'static self, site: Site) -> bool {
        runtime::spurious(&self.take, site)
    }

    pub fn take_or_wake_spuriously(&'static self, word: &Word, site: Site) {
        if !self.is_spurious(site) {
            self.take(word, site);
        }
    }

    pub fn try_take(&'static self, word: &Word, site: Site) -> bool {
        word.update(&self.try_take, [0; 2], [Acquire, Relaxed], site) == Ok(1)
    }
}
