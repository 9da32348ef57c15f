//! The reference counts of an `Arc`.
//!
//! While nothing observes them, only which handle goes last is explored. The first observation
//! that other threads could sway restarts the search with exact counts for that type of `Arc`.

use crate::parts::Op;
use crate::runtime::{self, Effect, Lease, Operation, RefCount, Role, Site, Style, Word};
use std::num::NonZero;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

const STRONG: u64 = 1;
/// All strong handles together hold one weak count.
const WEAK: u64 = 1 << 32;
const UNIQUE: u64 = STRONG + WEAK;
const MOST_HANDLES: u64 = 1 << 31;

const fn operation(name: &'static str) -> Operation {
    Operation::new("Arc", name, Role::Internal)
}

const fn adding(name: &'static str) -> Operation {
    operation(name)
        .updating(Style::Plain, |counts, change, _| Effect::Write(counts.wrapping_add(change)))
}

const CLONE: Op = &adding("clone");
const DROP: Op = &adding("drop");
pub const DEREF: Op = &operation("deref");
const COUNT: Op = &Operation::new("Arc", "strong_count", Role::Primitive);
const GET_MUT: Op = &Operation::new("Arc", "get_mut", Role::Primitive);
const UPGRADE: Op =
    &Operation::new("Weak", "upgrade", Role::Primitive).updating(Style::Plain, |counts, _, _| {
        if counts % WEAK == 0 { Effect::Read } else { Effect::Write(counts + STRONG) }
    });
const UNWRAP: Op =
    &Operation::new("Arc", "try_unwrap", Role::Primitive).updating(Style::Plain, |counts, _, _| {
        if counts % WEAK == 1 { Effect::Write(counts - STRONG) } else { Effect::Read }
    });

enum Handles {
    Unobserved { strong: RefCount, key: &'static str },
    Exact(Word),
}

pub struct Counts {
    handles: Handles,
    lease: Lease,
    /// Stands in for the place of a drop, which Rust does not tell.
    created: Site,
}

impl Counts {
    /// One strong handle. `key` names the type of the value.
    pub fn new(key: &'static str, site: Site) -> Self {
        let handles = if runtime::is_precise(key) {
            Handles::Exact(Word::new(UNIQUE))
        } else {
            Handles::Unobserved { strong: RefCount::new(1), key }
        };
        Self { handles, lease: Lease::new("Arc", site), created: site }
    }

    /// One weak handle, until `revive`.
    pub fn new_cyclic(key: &'static str, site: Site) -> Self {
        if !runtime::is_precise(key) {
            runtime::need_precise(key);
        }
        Self {
            handles: Handles::Exact(Word::new(WEAK)),
            lease: Lease::new("Arc", site),
            created: site,
        }
    }

    pub fn revive(&self, site: Site) {
        self.add(CLONE, STRONG, Release, site);
    }

    /// Ends a `new_cyclic` whose closure panicked.
    pub fn abandon(&self) {
        self.lease.release(DROP);
    }

    fn exact(&self) -> &Word {
        match &self.handles {
            Handles::Exact(word) => word,
            Handles::Unobserved { key, .. } => runtime::need_precise(key),
        }
    }

    fn settled(&self) -> Option<usize> {
        match &self.handles {
            Handles::Unobserved { strong, .. } => strong.settled(),
            Handles::Exact(_) => None,
        }
    }

    fn add(&self, op: Op, change: u64, order: Ordering, site: Site) -> u64 {
        let (Ok(old) | Err(old)) = self.exact().update(op, [change, 0], [order, Relaxed], site);
        check_overflow(old)
    }

    /// Gives up one count, and returns the old ones. The last to do so sees all that the others did.
    fn subtract(&self, unit: u64) -> u64 {
        let old = self.add(DROP, unit.wrapping_neg(), Release, self.created);
        if old / unit % WEAK == 1 {
            self.exact().load(DROP, Acquire, self.created);
        }
        old
    }

    /// Notes a use of the value through the strong handle at `address`.
    pub fn note_use(&self, address: usize, site: Site) {
        self.lease.check(address, DEREF, site);
    }

    /// Comes before the strong handle at `address` is dropped. See `Lease::drop_handle`.
    pub fn note_drop(&self, address: usize) -> Option<NonZero<usize>> {
        self.lease.drop_handle(address, DROP, self.created)
    }

    pub fn add_strong(&self, site: Site) {
        match &self.handles {
            Handles::Unobserved { strong, .. } => strong.increment(),
            Handles::Exact(_) => _ = self.add(CLONE, STRONG, Relaxed, site),
        }
    }

    /// Returns whether it was the last. Then the caller owns the value and one weak count.
    pub fn drop_strong(&self) -> bool {
        let last = match &self.handles {
            Handles::Unobserved { strong, .. } => strong.decrement(DROP, self.created),
            Handles::Exact(_) => self.subtract(STRONG) % WEAK == 1,
        };
        if last {
            self.lease.release(DROP);
        }
        last
    }

    /// As `drop_strong`, but only if it is the last.
    pub fn drop_only_strong(&self, site: Site) -> bool {
        if let Some(count) = self.settled() {
            return count == 1 && self.drop_strong();
        }
        let only = self.exact().update(UNWRAP, [0; 2], [Acquire, Relaxed], site).is_ok();
        if only {
            self.lease.release(DROP);
        }
        only
    }

    pub fn add_weak(&self, site: Site) {
        self.add(CLONE, WEAK, Relaxed, site);
    }

    /// Returns whether it was the last. Then the caller frees the memory.
    pub fn drop_weak(&self) -> bool {
        matches!(self.handles, Handles::Unobserved { .. }) || self.subtract(WEAK) / WEAK == 1
    }

    pub fn upgrade(&self, site: Site) -> bool {
        self.exact().update(UPGRADE, [0; 2], [Acquire, Relaxed], site).map(check_overflow).is_ok()
    }

    /// The numbers of strong and weak handles, as std reports them.
    pub fn read(&self, site: Site) -> (usize, usize) {
        if let Some(strong) = self.settled() {
            return (strong, 0);
        }
        let counts = self.exact().load(COUNT, Relaxed, site);
        let strong = (counts % WEAK) as usize;
        (strong, if strong == 0 { 0 } else { (counts / WEAK - 1) as usize })
    }

    pub fn is_unique(&self, site: Site) -> bool {
        match self.settled() {
            Some(count) => count == 1,
            None => self.exact().load(GET_MUT, Acquire, site) == UNIQUE,
        }
    }
}

/// Aborts as std does, because a count that wraps would free a value in use.
fn check_overflow(counts: u64) -> u64 {
    if counts % WEAK > MOST_HANDLES || counts / WEAK > MOST_HANDLES {
        std::process::abort();
    }
    counts
}
