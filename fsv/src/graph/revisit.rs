//! Backward revisits, after TruSt (Kokologiannakis et al., POPL 2022): an earlier read takes a new
//! write, and what the write does not depend on is deleted. Of all the graphs that would lead to the
//! same result, only the one whose deleted events are *maximal* does it.

use super::{Clock, Event, Flags, Frame, Graph, Kind, Stamp};
use std::mem::swap;

/// An event that the newest one may revisit.
type Revisit = Stamp;

const PASSED: usize = 4;

/// For a few locations, the last write that was found maximal. No write from there on in coherence
/// order can spoil an older event, so a long loop is checked in linear time.
struct Passed([Stamp; PASSED]);

impl Default for Passed {
    fn default() -> Self {
        Self([Stamp::NONE; PASSED])
    }
}

impl Graph {
    /// Calls `found` with each read that `write`, the newest event, may revisit, newest first.
    #[inline]
    pub fn revisits_of_write(&mut self, write: Stamp, mut found: impl FnMut(&Self, Revisit)) {
        let (location, prefix) = (self[write].location, self[write].prefix());
        let mut oldest = Stamp::NONE;
        for (stamp, access) in self.accesses(location).skip(1) {
            if !self.covers(prefix, access) {
                oldest = if access.kind.reads() { stamp } else { oldest };
            } else if access.is(Flags::AFTER_ALL_READS) {
                break;
            }
        }
        self[write].flags.set(Flags::AFTER_ALL_READS, oldest.is_none());
        let mut passed = Passed::default();
        for stamp in oldest.until(write).rev() {
            let event = &self[stamp];
            if self.covers(prefix, event) {
                continue;
            }
            if !self.is_maximal(stamp, prefix, &mut passed) {
                break;
            }
            if event.location == location && event.kind.reads() && !event.is(Flags::OVERTAKEN) {
                found(self, stamp);
            }
        }
    }

    /// Calls `found` with each decrement that could be the last instead of `last`, the newest event.
    pub fn revisits_of_decrement(&self, last: Stamp, mut found: impl FnMut(Revisit)) {
        let Event { location, previous, thread, .. } = self[last];
        let (prefix, own_prefix) =
            (self[last].prefix(), self.clock_after(thread, previous).prefix());
        let (mut checked, mut passed) = (last, Passed::default());
        for (stamp, decrement) in self.accesses(location).skip(1) {
            let precedes = |(other, event): (Stamp, &Event)| {
                other != stamp && other != last && self.covers(event.prefix(), decrement)
            };
            if self.covers(own_prefix, decrement) || self.accesses(location).any(precedes) {
                continue;
            }
            let deletable = |other| {
                self.covers(prefix, &self[other]) || self.is_maximal(other, prefix, &mut passed)
            };
            if !(stamp + 1).until(checked).rev().all(deletable) {
                return;
            }
            checked = stamp;
            found(stamp);
        }
    }

    /// Whether an event is as it would be if it were added again, after `prefix`. Events are
    /// asked about newest first.
    #[inline]
    fn is_maximal(&self, stamp: Stamp, prefix: Clock, passed: &mut Passed) -> bool {
        let event = &self[stamp];
        if event.is(Flags::SPURIOUS | Flags::REVISITS) {
            return false;
        }
        let newest = self.len() - 1;
        let earlier = |(other, event): (Stamp, &Event)| {
            other <= stamp || (other != newest && self.covers(prefix, event))
        };
        let passed = &mut passed.0[event.location.index() % PASSED];
        let is_overwritten = |write: Stamp| {
            let later = self.get(*passed).filter(|later| {
                later.location == event.location && later.position > self.position(write)
            });
            let start = later.map_or(self.last_write(event.location), |later| later.overwrites);
            let writes = self.walk(start, |event| event.overwrites);
            writes.take_while(|&(other, _)| other != write).any(earlier)
        };
        match event.kind {
            Kind::Update if event.is_await() => true,
            Kind::Load | Kind::Update => {
                (event.source.is_none() || earlier((event.source, &self[event.source])))
                    && (event.is(Flags::OVERTAKEN) || !is_overwritten(event.source))
            }
            Kind::Store | Kind::Commit => {
                let maximal = !is_overwritten(stamp);
                *passed = stamp;
                maximal
            }
            Kind::Decrement => !event.is(Flags::LAST) || self.accesses(event.location).all(earlier),
            Kind::Choose => event.operands[0] == 0,
            _ => true,
        }
    }

    /// Whether no revisit, now or later, can delete or redirect this event.
    pub fn is_settled(&self, stamp: Stamp) -> bool {
        let event = &self[stamp];
        event.is(Flags::SPURIOUS)
            || (event.kind == Kind::Choose && event.operands[0] != 0)
            || (event.kind.reads()
                && event.is_access()
                && !event.is_await()
                && self.writes_after(event.location, event.source).any(|(write, _)| write < stamp))
    }

    /// The length of the graph that a revisit by the newest event would decrement.
    pub fn kept_by(&self, revisited: Revisit) -> Stamp {
        let prefix = self[self.len() - 1].prefix();
        revisited
            + self.since(revisited).iter().filter(|event| self.covers(prefix, event)).count() as u32
    }

    /// Sets this graph aside, and goes on with the events up to `revisited` and the prefix of the
    /// newest. Nothing depends on `revisited` then, and it has clocks of its own.
    pub fn restrict(&mut self, revisited: Revisit) {
        if self.depth == self.frames.len() {
            self.frames.push(Frame::default());
        }
        let mut old = std::mem::take(&mut self.frames[self.depth]);
        self.exchange(&mut old);
        old.clock_count = self.clocks.count();
        let prefix = old.events[old.events.len() - 1].prefix();

        let (kept, later) = old.events.split_at(revisited.index() + 1);
        self.events.clear();
        self.events.extend_from_slice(kept);
        (self.unchanged, old.revisited) = (old.unchanged, revisited.index() as u32);
        self.note_change(revisited);
        self.threads.clone_from(&old.threads);
        self.locations.clone_from(&old.locations);
        later.iter().rev().for_each(|event| self.unlink(event));
        self.renumbered.clear();
        for event in later {
            let new = if self.covers(prefix, event) { self.len() } else { Stamp::NONE };
            self.renumbered.push(new);
            if new.is_some() {
                self.events.push(*event);
                self.link(new);
                if event.kind == Kind::Spawn {
                    self[event.peer].spawn = new;
                }
            }
        }

        let renumbered = &self.renumbered[..];
        let moved = |stamp: Stamp| renumbered.get(stamp.offset_from(revisited + 1)).copied();
        // Positions need only to rise along coherence order, so the kept writes keep theirs.
        let next_kept = |mut write: Stamp| loop {
            match moved(write) {
                Some(Stamp::NONE) => write = old.events[write.index()].overwrites,
                new => break new.unwrap_or(write),
            }
        };
        for event in &mut self.events {
            event.overwrites = next_kept(event.overwrites);
            event.twin = moved(event.twin).unwrap_or(event.twin);
            event.source = moved(event.source).unwrap_or(event.source);
        }
        for location in &mut self.locations {
            location.last_write = next_kept(location.last_write);
        }

        self[revisited].clock = self.clocks.allocate_pair();
        self.frames[self.depth] = old;
        self.depth += 1;
    }

    /// Makes `decrement` the last of its reference count, in place of the newest event. Follows `restrict`.
    pub fn hand_over(&mut self, decrement: Revisit) {
        let old = self.len() - 1;
        self[old].flags.set(Flags::LAST, false);
        self[old].clock = self.clocks.allocate_pair();
        self.reset_clocks(old);
        let mut later = old;
        while later != decrement {
            self[later].flags.set(Flags::REVISITS, true);
            later = self[later].previous_access;
        }
        self[decrement].flags.set(Flags::LAST, true);
        self.reset_clocks(decrement);
        self.gather(decrement);
    }

    /// Returns to the graph that was set aside at `depth`.
    #[inline]
    pub fn restore(&mut self, depth: usize) {
        if depth < self.depth {
            let revisited = self.frames[depth..self.depth].iter().map(|it| it.revisited);
            (self.stable, self.has_returned) = (revisited.fold(self.stable, u32::min), true);
            let mut frame = std::mem::take(&mut self.frames[depth]);
            self.exchange(&mut frame);
            self.clocks.truncate(frame.clock_count);
            self.frames[depth] = frame;
            self.depth = depth;
        }
    }

    /// A copy of the graph at `depth`, for another search to go on from.
    pub fn copy_at(&self, depth: usize) -> Self {
        let mut copy = Self::new(self.sequential);
        (copy.clocks, copy.has_seq_cst) = (self.clocks.clone(), self.has_seq_cst);
        (copy.has_ticks, copy.unordered) = (self.has_ticks, self.unordered);
        copy.seed.clone_from(&self.seed);
        if depth == self.depth {
            copy.events.clone_from(&self.events);
            copy.locations.clone_from(&self.locations);
            copy.threads.clone_from(&self.threads);
        } else {
            copy.exchange(&mut self.frames[depth].clone());
        }
        copy
    }

    #[inline]
    fn exchange(&mut self, frame: &mut Frame) {
        swap(&mut self.events, &mut frame.events);
        swap(&mut self.locations, &mut frame.locations);
        swap(&mut self.threads, &mut frame.threads);
        swap(&mut self.unchanged, &mut frame.unchanged);
    }
}
