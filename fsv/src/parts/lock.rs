//! A lock in one word, which also summarises what it protects.
//!
//! The word has flags and a version, so that a thread can wait for the protected state to change.

use super::{Op, within};
use crate::runtime::{Effect, Operation, Role, Site, Style, Word};
use std::sync::atomic::Ordering::{self, Acquire, Relaxed};
use std::time::Duration;

const HELD: u64 = 1;
/// Bits that the lock's user gives a meaning.
pub const FLAGS: [u64; 2] = [2, 4];
const VERSION: u64 = 1 << 24;
const NO_VERSION: u64 = u64::MAX;

/// Describes [`Lock::acquire`].
pub const fn acquiring(noun: &'static str, name: &'static str, role: Role) -> Operation {
    Operation::new(noun, name, role).updating(Style::Guarded, |old, flags, version| {
        if old & (HELD | flags) != 0 || old / VERSION == version {
            Effect::Wait
        } else {
            Effect::Write(old | HELD)
        }
    })
}

/// Describes [`Lock::try_acquire`].
pub const fn trying(noun: &'static str, name: &'static str) -> Operation {
    Operation::new(noun, name, Role::Lock).updating(Style::Plain, |old, _, _| {
        if old & HELD == 0 { Effect::Write(old | HELD) } else { Effect::Read }
    })
}

/// What must hold, besides the lock being free, for a thread to take it.
#[derive(Clone, Copy)]
pub enum Until {
    Free,
    Clear(u64),
    ChangedSince(Summary),
}

/// The word of a free lock. The holder edits it, and publishes it by releasing.
#[derive(Clone, Copy, Default)]
pub struct Summary(pub u64);

impl Summary {
    pub fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    pub fn set(&mut self, flag: u64, on: bool) {
        self.0 = if on { self.0 | flag } else { self.0 & !flag };
    }

    pub fn version(self) -> u64 {
        self.0 / VERSION
    }

    pub fn note_change(&mut self) {
        self.0 = self.0.wrapping_add(VERSION);
    }
}

#[repr(transparent)]
pub struct Lock(Word);

impl Lock {
    pub const fn new() -> Self {
        Self::with_flags(0)
    }

    pub const fn with_flags(flags: u64) -> Self {
        Self(Word::new(flags))
    }

    pub fn acquire(&self, op: Op, until: Until, order: Ordering, site: Site) -> Summary {
        let operands = match until {
            Until::Free => [0, NO_VERSION],
            Until::Clear(flags) => [flags, NO_VERSION],
            Until::ChangedSince(seen) => [0, seen.version()],
        };
        let (Ok(old) | Err(old)) = self.0.update(op, operands, [order, Relaxed], site);
        Summary(old)
    }

    pub fn try_acquire(&self, op: Op, site: Site) -> Option<Summary> {
        self.0.update(op, [0; 2], [Acquire, Relaxed], site).ok().map(Summary)
    }

    pub fn try_acquire_for(
        &self,
        [lock, attempt]: [Op; 2],
        timeout: Duration,
        site: Site,
    ) -> Option<Summary> {
        let wait = || self.acquire(lock, Until::Free, Acquire, site);
        within(timeout, &self.0, &|word| word & HELD == 0, wait, || self.try_acquire(attempt, site))
    }

    pub fn release(&self, op: Op, summary: Summary, order: Ordering, site: Site) {
        self.0.store(op, summary.0, order, site);
    }

    /// Whether it is free once every thread of a model has ended.
    pub fn ends_free(&self) -> bool {
        self.0.last_value() & HELD == 0
    }

    pub fn is_held(&self, op: Op, site: Site) -> bool {
        self.0.load(op, Relaxed, site) & HELD != 0
    }

    /// Outside a model, sleeps until the protected state changes or the time is up.
    pub fn watch_natively(&self, seen: Summary, timeout: Duration) {
        self.0.wait_natively(&|word| word / VERSION != seen.version(), timeout);
    }

    /// An access through `&mut`, which races with any use that is not ordered before it.
    pub fn exclusive(&mut self, op: Op, site: Site) -> Summary {
        Summary(*self.0.exclusive(op, site))
    }
}
