//! Ownership that passes between threads: shares, marks and leases.

use super::context::{self, in_model};
use super::memory::{Identity, Subject};
use super::{Op, Site};
use crate::graph::{Kind, NONE, Request};
use std::sync::atomic::{AtomicU64, Ordering::*, fence};

/// A count of shares. Nobody can observe the order in which they come and go, so a model explores
/// only which is the last. It is never a static itself.
#[repr(C)]
pub struct Tally {
    identity: Identity,
    shares: AtomicU64,
}

impl Tally {
    #[inline]
    pub const fn new(shares: usize) -> Self {
        Self { identity: Identity::new(Identity::UNUSED), shares: AtomicU64::new(shares as u64) }
    }

    fn subject(&self) -> Subject<'_> {
        Subject { identity: &self.identity, value: &self.shares }
    }

    /// The caller holds a share already.
    #[inline]
    pub fn enter(&self) {
        self.shares.fetch_add(1, Relaxed);
    }

    /// Whether this was the last share. If so, every other leave happens before it.
    #[inline(never)]
    pub fn leave(&self, op: Op, site: Site) -> bool {
        if in_model() {
            let _ = context::perform(Some(self.subject()), Request::new(Kind::Leave, op, site));
            let shares = self.shares.load(Relaxed);
            self.shares.store(shares.wrapping_sub(1), Relaxed);
            return shares == 1;
        }
        let last = self.shares.fetch_sub(1, Release) == 1;
        if last {
            fence(Acquire);
        }
        last
    }

    /// The count, if no other thread could have made it differ here. The caller holds a share.
    pub fn settled(&self) -> Option<usize> {
        let shares = self.shares.load(Acquire) as usize;
        context::try_with(|execution| execution.is_tally_settled(self.subject()))
            .unwrap_or(true)
            .then_some(shares)
    }
}

/// A happens-before edge that travels with a payload. It does nothing outside a model.
#[derive(Clone, Copy)]
pub struct Mark(u32);

impl Mark {
    /// Covers this thread up to its latest event.
    pub fn here() -> Self {
        Self(context::try_with(|execution| execution.latest_event()).unwrap_or(NONE))
    }

    /// The mark must have reached this thread through words that it read.
    pub fn acquire(self, op: Op, site: Site) {
        if self.0 != NONE && in_model() {
            let _ = context::perform(
                None,
                Request { target: self.0, ..Request::new(Kind::Sync, op, site) },
            );
        }
    }

    /// Whether the marked event precedes this thread in program order and reads-from.
    pub fn is_known(self) -> bool {
        self.0 == NONE
            || context::try_with(|execution| execution.depends_on(self.0)).unwrap_or(true)
    }
}

/// Something that has leaked unless it is released before the execution ends.
#[derive(Clone, Copy)]
pub struct Lease(u64);

impl Lease {
    #[inline(never)]
    pub fn new(noun: &'static str, site: Site) -> Self {
        Self(context::try_with(|execution| execution.lease(noun, site)).unwrap_or(0))
    }

    #[inline(never)]
    pub fn release(self, op: Op) {
        context::checked(|execution| execution.use_lease(self.0, op, None));
    }

    #[inline(never)]
    pub fn check(self, op: Op, site: Site) {
        context::checked(|execution| execution.use_lease(self.0, op, Some(site)));
    }
}
