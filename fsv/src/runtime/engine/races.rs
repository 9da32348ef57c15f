//! Data races: a plain access and another, one of them a write, with neither before the other.

use super::objects::Use;
use super::thread::State;
use super::{Act, Execution, Failure, Point};
use crate::graph::operation::Site;
use crate::graph::{Event, NONE};
use crate::runtime::Op;
use crate::runtime::memory::{Subject, When};
use std::sync::atomic::Ordering::Relaxed;

impl Execution {
    /// Whether `count` events of `thread` happen before the current thread.
    #[inline(always)]
    pub(super) fn has_seen(&self, thread: u32, count: u32) -> bool {
        thread as usize == self.current
            || self.graph.clocks.get(self.thread().clock, thread as usize) >= count
    }

    #[inline]
    fn require_order(&mut self, earlier: Point, now: Point) -> Option<()> {
        if self.has_seen(earlier.when.thread, earlier.when.time + 1) {
            Some(())
        } else {
            self.race(earlier, now)
        }
    }

    #[cold]
    fn race(&mut self, earlier: Point, now: Point) -> Option<()> {
        self.scan_arcs();
        let When { thread, time } = earlier.when;
        // A pointer may outlive its cell, as long as it is not used.
        if now.act == Act::Drop && self.has_seen(thread, earlier.began + 1) {
            return Some(());
        }
        let hidden = self
            .thread()
            .extras
            .hidden
            .get(thread as usize)
            .is_some_and(|&seen| seen as u32 > time);
        let excused = &self.options.knowledge.excused;
        if hidden
            || excused.contains(&[earlier.site, now.site])
            || excused.contains(&[now.site, earlier.site])
        {
            return Some(());
        }
        self.fail(Failure::Race([earlier, now]))
    }

    /// Whether all the events that have run happen before the current thread, as after its joins.
    #[inline]
    fn has_seen_everything(&self) -> bool {
        let seen = self.graph.clocks.row(self.thread().clock);
        self.unfinished == 1
            && self.threads.iter().zip(seen).all(|(thread, &seen)| seen as u32 >= thread.time)
    }

    /// Checks against the last plain write, and with `writes` against the plain reads too.
    #[inline]
    pub(super) fn check_plain_accesses(&mut self, now: Point, writes: bool) -> Option<()> {
        let object = &self.objects[now.object];
        let mut read = if writes { object.reads } else { NONE };
        if !self.has_seen(object.write.when.thread, object.write_ends) {
            self.race(object.write, now)?;
        }
        while let Some(&(earlier, next)) = self.objects.reads.get(read as usize) {
            self.require_order(earlier, now)?;
            read = next;
        }
        Some(())
    }

    /// Checks a plain access against all that conflict with it. Events that have yet to replay
    /// will make the same check from their side.
    #[inline]
    pub(super) fn check_all_accesses(&mut self, now: Point) -> Option<()> {
        let writes = now.act != Act::Read;
        self.check_plain_accesses(now, writes)?;
        let location = self.objects[now.object].location;
        if location == NONE || self.has_seen_everything() {
            return Some(());
        }
        let mut next = self
            .graph
            .locations
            .get(location as usize)
            .map_or(NONE, |location| location.last_access);
        while let Some(event) = self.graph.events.get(next as usize) {
            let stamp = std::mem::replace(&mut next, event.previous_access);
            if !self.has_seen(event.thread.into(), event.index + 1)
                && (writes || event.kind.writes())
                && self.has_run(stamp)
            {
                let when = When { thread: event.thread.into(), time: event.index };
                self.race(
                    Point {
                        when,
                        began: when.time,
                        site: Some(event.site),
                        operation: event.operation,
                        act: Act::Event,
                        ..now
                    },
                    now,
                )?;
            }
        }
        Some(())
    }

    #[inline]
    pub(super) fn access_plainly(&mut self, now: Point) -> Option<()> {
        self.check_all_accesses(now)?;
        self.objects[now.object].cleared = 0;
        let thread = &self.threads[self.current];
        // Skipped turns have no locks of their own; the last real turn speaks for their accesses.
        let turn_start = thread.forward.map(|_| self.graph[thread.extras.turn.steps[0]].index);
        let repeats = |earlier: &Point| {
            earlier.when.thread == now.when.thread
                && turn_start.is_some_and(|start| earlier.when.time >= start)
        };
        let object = &self.objects[now.object];
        if turn_start.is_some() && object.write.act == Act::Write && repeats(&object.write) {
            return Some(());
        }
        if now.act == Act::Read {
            let mut read = object.reads;
            while self
                .objects
                .reads
                .get(read as usize)
                .is_some_and(|(earlier, _)| earlier.when.thread != now.when.thread)
            {
                read = self.objects.reads[read as usize].1;
            }
            match self.objects.reads.get_mut(read as usize) {
                Some((earlier, _)) if repeats(earlier) => return Some(()),
                Some((earlier, _)) => *earlier = now,
                None => {
                    let newest = self.objects.reads.len() as u32;
                    let next = std::mem::replace(&mut self.objects[now.object].reads, newest);
                    self.objects.reads.push((now, next));
                }
            }
        } else {
            let object = &mut self.objects[now.object];
            (object.write, object.write_ends, object.reads) = (now, now.when.time + 1, NONE);
        }
        if self.options.record {
            self.ledger.record(now);
        }
        Some(())
    }

    /// The last value, in coherence order, of the writes to a word that have run.
    pub(super) fn value_so_far(&self, object: u32) -> u64 {
        let object = &self.objects[object];
        if object.location == NONE {
            return object.initial;
        }
        let mut writes = self.graph.writes_after(object.location, NONE);
        writes
            .find(|&(stamp, _)| self.has_run(stamp))
            .map_or(object.initial, |(_, write)| write.operands[0])
    }

    pub(super) fn access_word(&mut self, subject: Subject<'_>, how: Use) -> Option<u32> {
        let object = self.identify(subject.identity, how)?;
        self.read_through(object, subject, how)?;
        if self.objects[object].location == NONE {
            self.note_initial_value(object, subject);
        }
        Some(object)
    }

    pub fn read_plainly(&mut self, subject: Subject<'_>, op: Op, site: Site) -> Option<u64> {
        let how = Use(Act::Read, op, site);
        let object = self.access_word(subject, how)?;
        self.access_plainly(self.point(how, object))?;
        Some(self.value_so_far(object))
    }

    /// Puts the latest value back into the word, which then starts a new location.
    pub fn take_exclusively(&mut self, subject: Subject<'_>, op: Op, site: Site) -> Option<()> {
        let how = Use(Act::Write, op, site);
        let object = self.access_word(subject, how)?;
        self.access_plainly(self.point(how, object))?;
        subject.value.store(self.value_so_far(object), Relaxed);
        self.objects[object].location = NONE;
        self.mirrors.retain(|mirror| mirror.object != object);
        Some(())
    }

    /// Whether the count of a tally is the same in every execution that gets here.
    pub fn is_tally_settled(&self, subject: Subject<'_>) -> bool {
        let graph = &self.graph;
        let known = |slot: usize| {
            self.has_seen(slot as u32, graph.threads[slot].len + 1)
                && self.threads[slot].state == State::Finished
        };
        if (0..graph.threads.len()).all(|slot| {
            slot == self.current || self.threads[slot].state == State::Absent || known(slot)
        }) {
            return true;
        }
        let location = self
            .known_object(subject.identity)
            .map_or(NONE, |object| self.objects[object].location);
        let unseen = |(_, leave): (_, &Event)| !self.has_seen(leave.thread.into(), leave.index + 1);
        subject.value.load(Relaxed) == 1
            && (location == NONE || !graph.accesses(location).any(unseen))
    }
}
