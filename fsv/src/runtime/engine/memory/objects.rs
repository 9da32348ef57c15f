//! The objects of a run, and their plain accesses. A data race is a plain access and another, one of
//! them a write, with neither before the other.

use super::super::ending::{Act, Failure, ObjectId, Point, Step, When};
use super::super::view::{Present, race};
use crate::graph::{Graph, LocationId, Stamp, ThreadId};

const NO_READ: u32 = u32::MAX;

/// What the running thread has seen: through the graph, and through std's `Arc`.
pub type Seen<'a> = (Present<'a>, &'a [u32]);

#[derive(Clone)]
pub struct Object {
    /// Where it was last seen alive, or 0 if its next use needs a closer look.
    pub address: usize,
    pub location: LocationId,
    /// A mask of threads that may access it atomically with no further check.
    cleared: u32,
    /// The newest of its plain reads since `write`.
    reads: u32,
    /// How many events of the writer come before the end of `write`, or 0 for a static.
    write_ends: u32,
    /// Its last plain write, which every access must come after. At first that is its creation.
    write: Point,
    made: Option<When>,
    /// The thread that made it, or that first used a static.
    user: ThreadId,
    pub is_static: bool,
    /// Its value before any event.
    pub initial: u64,
}

impl Object {
    pub fn is_dropped(&self) -> bool {
        self.write.act == Act::Drop
    }
}

#[derive(Clone, Default)]
pub struct Objects {
    all: Vec<Object>,
    /// For each location, its object.
    owners: Vec<ObjectId>,
    /// Lists of plain reads: each with the next.
    reads: Vec<(Point, u32)>,
    /// Whether, in any run, two threads have had to do with one object.
    shared: bool,
}

impl std::ops::Index<ObjectId> for Objects {
    type Output = Object;

    #[inline(always)]
    fn index(&self, object: ObjectId) -> &Object {
        &self.all[object.index()]
    }
}

impl std::ops::IndexMut<ObjectId> for Objects {
    #[inline(always)]
    fn index_mut(&mut self, object: ObjectId) -> &mut Object {
        &mut self.all[object.index()]
    }
}

impl Objects {
    #[inline]
    pub fn reset(&mut self, locations: usize) {
        self.all.clear();
        self.owners.clear();
        self.owners.resize(locations, ObjectId::NONE);
        self.reads.clear();
    }

    /// Goes back to a copy, in a graph that now has this many locations.
    #[inline]
    pub fn restore(&mut self, copy: &Self, locations: usize) {
        self.all.clone_from(&copy.all);
        self.reads.clone_from(&copy.reads);
        self.owners.clone_from(&copy.owners);
        self.owners.resize(locations, ObjectId::NONE);
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_shared(&self) -> bool {
        self.shared
    }

    pub fn owner(&self, location: LocationId) -> Option<ObjectId> {
        self.owners.get(location.index()).copied()
    }

    /// `made` is unknown for a static, which is older than every thread.
    #[inline]
    pub fn add(&mut self, address: usize, made: Option<When>, user: ThreadId) -> ObjectId {
        let object = ObjectId::new(self.all.len());
        self.all.push(Object {
            address,
            location: LocationId::NONE,
            cleared: 0,
            reads: NO_READ,
            write_ends: made.map_or(0, |made| made.time + 1),
            write: Point::creation(made.unwrap_or(When::START), object),
            made,
            user: made.map_or(user, |made| made.thread),
            is_static: false,
            initial: 0,
        });
        object
    }

    /// Whether the thread has made an event on the object at this address since any plain access.
    #[inline(always)]
    pub fn is_cleared(&self, object: ObjectId, address: usize, thread: ThreadId) -> bool {
        let object = &self[object];
        object.address == address && object.cleared.unbounded_shr(thread.index() as u32) & 1 == 1
    }

    pub fn revoke_clearance(&mut self, object: ObjectId) {
        self[object].cleared = 0;
    }

    /// Checks an event against the object's plain accesses.
    #[inline]
    pub fn check_event(&mut self, seen: Seen<'_>, now: Point, writes: bool) -> Step {
        let object = &mut self.all[now.object.index()];
        self.shared |= object.user != now.when.thread;
        if object.reads == NO_READ && seen.0.has_seen(object.write.when.thread, object.write_ends) {
            object.cleared |= 1u32.unbounded_shl(now.when.thread.index() as u32);
            return Ok(());
        }
        self.check_plain_accesses(seen, now, writes)
    }

    /// Checks against the last plain write, and with `writes` against the plain reads too.
    #[inline(always)]
    fn check_plain_accesses(
        &self,
        (present, inherited): Seen<'_>,
        now: Point,
        writes: bool,
    ) -> Step {
        let object = &self[now.object];
        if !present.has_seen(object.write.when.thread, object.write_ends) {
            race(inherited, object.write, now)?;
        }
        let mut read = if writes { object.reads } else { NO_READ };
        while let Some(&(earlier, next)) = self.reads.get(read as usize) {
            if !present.follows(earlier.when) {
                race(inherited, earlier, now)?;
            }
            read = next;
        }
        Ok(())
    }

    /// Checks a plain access against all that conflict with it. Events that have yet to replay
    /// will make the same check from their side.
    #[inline(always)]
    pub fn check_all_accesses(&self, seen: Seen<'_>, now: Point) -> Step {
        self.check_as_plain(seen, now, now.act != Act::Read)
    }

    #[inline(always)]
    pub fn check_as_plain(&self, seen: Seen<'_>, now: Point, writes: bool) -> Step {
        let (present, inherited) = seen;
        self.check_plain_accesses(seen, now, writes)?;
        let location = self[now.object].location;
        if location.is_none() || present.has_seen_everything() {
            return Ok(());
        }
        for (stamp, event) in present.graph.accesses(location) {
            let when = When { thread: event.thread, time: event.index };
            if !present.follows(when) && (writes || event.kind.writes()) && present.has_run(stamp) {
                let earlier =
                    Point::new(when, Act::Event, event.operation, Some(event.site), now.object);
                race(inherited, earlier, now)?;
            }
        }
        Ok(())
    }

    /// Whether the last access to the object was this one, with no event of its thread since.
    #[inline]
    pub fn was_just_accessed(&self, object: ObjectId, now: When, writes: bool) -> bool {
        let object = &self[object];
        match self.reads.get(object.reads as usize) {
            Some((read, _)) => !writes && read.when == now,
            None => object.write.act == Act::Write && object.write.when == now,
        }
    }

    /// Checks a plain access or a drop, and remembers it.
    #[inline(always)]
    pub fn access(&mut self, seen: Seen<'_>, now: Point) -> Step {
        self.check_all_accesses(seen, now)?;
        let object = &mut self.all[now.object.index()];
        self.shared |= object.user != now.when.thread;
        object.cleared = 0;
        if now.act != Act::Read {
            (object.write, object.write_ends, object.reads) = (now, now.when.time + 1, NO_READ);
            return Ok(());
        }
        let mut read = object.reads;
        while let Some((earlier, next)) = self.reads.get_mut(read as usize) {
            if earlier.when.thread == now.when.thread {
                *earlier = now;
                return Ok(());
            }
            read = *next;
        }
        self.reads.push((now, std::mem::replace(&mut object.reads, self.reads.len() as u32)));
        Ok(())
    }

    /// `freed` is the end of its memory, where that is known.
    #[cold]
    pub fn use_after_free(&self, used: Point, freed: Option<Point>) -> Failure {
        let object = &self[used.object];
        let freed = freed.map(|freed| Point { object: used.object, ..freed });
        Failure::UseAfterFree {
            used,
            freed: if object.is_dropped() { Some(object.write) } else { freed },
            created: object.made.map(|when| Point::creation(when, used.object)),
        }
    }

    /// Makes `object` the one that the event at `stamp` is about, if neither is taken.
    #[inline]
    pub fn bind(&mut self, graph: &mut Graph, object: ObjectId, stamp: Stamp) -> bool {
        let location = graph[stamp].location;
        let (Some(owner), Some(found)) =
            (self.owners.get_mut(location.index()), self.all.get_mut(object.index()))
        else {
            return false;
        };
        let free = owner.is_none() && found.location.is_none();
        if free {
            (*owner, found.location) = (object, location);
            (graph[location].initial, graph[location].address) = (found.initial, found.address);
        }
        free
    }

    /// The location of an object, once the whole graph has run.
    #[inline]
    pub fn locate(&mut self, graph: &mut Graph, object: ObjectId) -> LocationId {
        if self[object].location.is_none() {
            self[object].location = graph.add_location(self[object].initial, self[object].address);
            self.owners.push(object);
        }
        self[object].location
    }

    /// The last value, in coherence order, of the writes to a word that have run.
    pub fn value_so_far(&self, present: Present<'_>, object: ObjectId) -> u64 {
        let object = &self[object];
        if object.location.is_none() {
            return object.initial;
        }
        let mut writes = present.graph.writes_after(object.location, Stamp::NONE);
        let last = writes.find(|&(stamp, _)| present.has_run(stamp));
        last.map_or(object.initial, |(_, write)| write.operands[0])
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::scheduler::{Body, Scheduler};
    use super::*;

    #[test]
    fn only_a_write_conflicts_with_an_unordered_read() {
        let (graph, mut scheduler) = (Graph::new(false), Scheduler::new(false));
        scheduler.begin_run(&graph, false, Body::Cleanup);
        let present = Present { graph: &graph, scheduler: &scheduler };
        let mut objects = Objects::default();
        let object = objects.add(8, None, ThreadId::MAIN);
        let point =
            |thread, act| Point { act, ..Point::creation(When { thread, time: 0 }, object) };
        let mut access = |inherited, point| objects.access((present, inherited), point).is_ok();
        assert!(access(&[], point(ThreadId::new(1), Act::Read)));
        assert!(access(&[], point(ThreadId::MAIN, Act::Read)));
        assert!(!access(&[], point(ThreadId::MAIN, Act::Write)));
        assert!(access(&[0, 1], point(ThreadId::MAIN, Act::Write)));
    }
}
