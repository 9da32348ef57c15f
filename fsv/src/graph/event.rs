//! One step of one thread.

use super::clock::Clock;
use super::operation::{Effect, Operation, Site, Style};
use std::sync::atomic::Ordering;

/// An event's place in the order in which events were added.
pub type Stamp = u32;

/// No stamp, location or thread. As the source of a read, the initial write.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    /// The read of a read-modify-write. If it writes, a `Commit` is next in its thread.
    Update,
    Store,
    Commit,
    /// Gives up a share of a tally.
    Leave,
    Fence,
    /// `source` is the new thread.
    Spawn,
    /// `source` is the thread that ended.
    Join,
    /// `source` is an event of another thread, which now happens before this one.
    Sync,
    /// `operands` are the value chosen and the number of values.
    Choose,
    /// A choice whose second value is a spurious event.
    Glitch,
    /// `operands` are how many operations were fast-forwarded, and how many events make a turn.
    Spin,
    /// A thread begins. Only searches that fix the interleaving record this.
    Start,
    /// A thread that waits on something that fsv cannot see lets the others run.
    Yield,
}

impl Kind {
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Load | Self::Update)
    }

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Store | Self::Commit)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u16);

impl Flags {
    pub const EMPTY: Self = Self(0);
    /// An update that writes.
    pub const WROTE: Self = Self(1);
    pub const SPURIOUS: Self = Self(1 << 1);
    /// A guarded update that found its guard false. Its thread tries again in a new event.
    pub const OVERTAKEN: Self = Self(1 << 2);
    /// An event with a smaller stamp depends on this one.
    pub const REVISITS: Self = Self(1 << 3);
    /// A write that has every earlier read of its location in its prefix.
    pub const AFTER_ALL_READS: Self = Self(1 << 4);
    /// The leave that gave up the last share.
    pub const LAST: Self = Self(1 << 5);
    /// A spin that the thread does not get past.
    pub const BLOCKED: Self = Self(1 << 6);
    /// The thread seems to be polling, so its writes to plain data are looked at.
    pub const WATCHED: Self = Self(1 << 7);
    /// Plain data may have changed since the thread's previous event.
    pub const CHANGED: Self = Self(1 << 8);
    /// Only the latest write may be read or followed.
    pub const FIXED: Self = Self(1 << 9);
    /// The model has asked for no alternatives to be explored here.
    pub const UNEXPLORED: Self = Self(1 << 10);

    #[inline]
    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    #[inline]
    pub fn only(self, kept: Self) -> Self {
        Self(self.0 & kept.0)
    }

    #[inline]
    pub fn set(&mut self, flags: Self, on: bool) {
        self.0 = if on { self.0 | flags.0 } else { self.0 & !flags.0 };
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What a thread asks to do next.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub operation: &'static Operation,
    pub site: Site,
    pub operands: [u64; 2],
    pub location: u32,
    /// The `source` of a join or sync; for a spawn, the new thread's twin.
    pub target: u32,
    pub kind: Kind,
    /// For when it writes, and for when it only reads.
    pub orders: [Ordering; 2],
    pub flags: Flags,
    /// How many events ago the thread last did this here, or 0.
    pub period: u16,
}

impl Request {
    #[inline]
    pub fn new(kind: Kind, operation: &'static Operation, site: Site) -> Self {
        Self {
            operation,
            site,
            operands: [0; 2],
            location: NONE,
            target: NONE,
            kind,
            orders: [Ordering::Relaxed; 2],
            flags: Flags::EMPTY,
            period: 0,
        }
    }

    #[inline]
    pub fn effect(&self, old: u64) -> Effect {
        (self.operation.apply)(old, self.operands[0], self.operands[1])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub operation: &'static Operation,
    pub site: Site,
    /// A write's value is the first. Each replay refreshes them, since addresses may change.
    pub operands: [u64; 2],
    pub location: u32,
    /// The write that a read takes; see also [`Kind`].
    pub source: u32,
    pub kind: Kind,
    pub orders: [Ordering; 2],
    pub flags: Flags,
    pub period: u16,
    pub thread: u16,
    /// Its place in its thread.
    pub index: u32,
    pub previous: Stamp,
    pub next: Stamp,
    pub previous_access: Stamp,
    /// For a write, the one before it in coherence order, and its place in that order from 1.
    pub overwrites: Stamp,
    pub position: u32,
    /// The matching event of an interchangeable thread, which this one must not overtake.
    pub twin: Stamp,
    /// Happens-before. The next clock is the prefix: program order and reads-from.
    pub clock: Clock,
    /// For a write, what an acquiring reader gains.
    pub message: Clock,
    /// The clock of the thread's latest release fence.
    pub fenced: Clock,
    /// The run that last replayed it. This is the runtime's to keep.
    pub run: u32,
}

impl Event {
    #[inline]
    pub fn thread(&self) -> usize {
        self.thread as usize
    }

    #[inline]
    pub fn prefix(&self) -> Clock {
        self.clock + 1
    }

    #[inline]
    pub fn is(&self, any: Flags) -> bool {
        self.flags.has(any)
    }

    #[inline]
    pub fn effect(&self, old: u64) -> Effect {
        match self.kind {
            Kind::Update => (self.operation.apply)(old, self.operands[0], self.operands[1]),
            _ => Effect::Read,
        }
    }

    /// The ordering that took effect.
    #[inline]
    pub fn order(&self) -> Ordering {
        self.orders[usize::from(self.kind == Kind::Update && !self.is(Flags::WROTE))]
    }

    #[inline]
    pub fn acquires(&self) -> bool {
        !matches!(self.order(), Ordering::Relaxed | Ordering::Release)
    }

    #[inline]
    pub fn releases(&self) -> bool {
        !matches!(self.order(), Ordering::Relaxed | Ordering::Acquire)
    }

    /// Whether it only waits for its source. That is an edge, as a join is: it says nothing about
    /// when later writes came.
    #[inline]
    pub fn is_await(&self) -> bool {
        self.operation.style == Style::Await && self.kind == Kind::Update
    }

    /// Whether it reads or writes a word to any effect.
    #[inline]
    pub fn is_access(&self) -> bool {
        (self.kind.reads() || self.kind.writes()) && !self.is(Flags::OVERTAKEN)
    }
}
