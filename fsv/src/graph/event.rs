//! One step of one thread.

use super::operation::{Effect, Operation, Style};
use super::{Clock, LocationId, Site, Stamp, ThreadId};
use std::sync::atomic::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    /// The read of a read-modify-write. If it writes, a `Commit` is next in its thread.
    Update,
    Store,
    Commit,
    /// Lowers a reference count.
    Decrement,
    Fence,
    /// `peer` is the new thread.
    Spawn,
    /// `peer` is the thread that ended.
    Join,
    /// `source` is an event of another thread, which now happens before this one.
    Sync,
    /// `operands` are the value chosen and the number of values.
    Choose,
    /// A choice whose second value is a spurious step.
    Spurious,
    /// The thread gives way, because more turns of its loop are of no use until another writes.
    Spin,
    /// A thread begins. Only searches that fix the interleaving record this.
    Start,
    /// A thread that waits on something that fsv cannot see lets the others run.
    Yield,
    /// The clock moves to the first operand, in nanoseconds, since no thread could. `source` is the
    /// thread's tick before.
    Tick,
    /// What is left of a promise that has been fulfilled. `source` is the write that did that.
    Promise,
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
    /// The decrement that took a reference count to zero.
    pub const LAST: Self = Self(1 << 5);
    /// A spin whose last turn is proved to have had no effect, or a tick that only ends a spin.
    pub const IDLE: Self = Self(1 << 6);
    /// A read in the middle of a long loop. It does as in the turn before, with no alternatives.
    pub const HURRIED: Self = Self(1 << 7);
    /// Only the latest write may be read or followed.
    pub const FIXED: Self = Self(1 << 8);
    /// The model has asked for no alternatives to be explored here.
    pub const UNEXPLORED: Self = Self(1 << 9);
    /// A choice of how many turns of a poll its thread jumps over.
    pub const JUMP: Self = Self(1 << 10);
    /// A tick on the way to another thread's alarm, so that no loop around it can be idle.
    pub const AMID_ALARMS: Self = Self(1 << 11);
    /// It stands for a write of another thread that is yet to be made.
    pub const PROMISE: Self = Self(1 << 12);
    /// A write that has fulfilled a promise, and a read that took it from there.
    pub const PROMISED: Self = Self(1 << 13);
    pub const EARLY: Self = Self(1 << 14);
    /// A SeqCst access that acquires nothing, as a reading of the clock.
    pub const UNSYNCHRONIZED: Self = Self(1 << 15);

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
    pub location: LocationId,
    /// The event that a sync follows.
    pub source: Stamp,
    /// The thread to join; for a spawn, the new thread's twin.
    pub peer: ThreadId,
    pub kind: Kind,
    /// For when it writes, and for when it only reads.
    pub orders: [Ordering; 2],
    pub flags: Flags,
    /// See [`Event::period`] and [`Event::lap`].
    pub period: u16,
    pub lap: u32,
}

impl Request {
    #[inline]
    pub fn new(kind: Kind, operation: &'static Operation, site: Site) -> Self {
        Self {
            operation,
            site,
            operands: [0; 2],
            location: LocationId::NONE,
            source: Stamp::NONE,
            peer: ThreadId::NONE,
            kind,
            orders: [Ordering::Relaxed; 2],
            flags: Flags::EMPTY,
            period: 0,
            lap: 0,
        }
    }

    /// What becomes of this request if the thread's alarm rings at `time`.
    pub fn tick(&self, time: u64) -> Self {
        Self { operands: [time, 0], ..Self::new(Kind::Tick, self.operation, self.site) }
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
    pub location: LocationId,
    /// The write that a read takes, or the event that a sync follows.
    pub source: Stamp,
    /// The new thread of a spawn, or the ended thread of a join.
    pub peer: ThreadId,
    pub kind: Kind,
    pub orders: [Ordering; 2],
    pub flags: Flags,
    /// For a read or a choice, how many operations ago its thread last made it, or 0. For a spin,
    /// the operations in a turn.
    pub period: u16,
    /// How many turns of one loop have come before it.
    pub lap: u32,
    pub thread: ThreadId,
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
    /// Whether no run has replayed it since it got its source.
    pub is_new: bool,
}

const _: () = assert!(size_of::<Event>() <= 104);

impl Event {
    #[inline]
    pub fn prefix(&self) -> Clock {
        self.clock.prefix()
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
            && !self.is(Flags::UNSYNCHRONIZED)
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
