//! The objects of a run: which is which, where each lives, and whether it still does.

use super::thread::State;
use super::{Act, Ending, Execution, Failure, Point};
use crate::graph::operation::Site;
use crate::graph::{Kind, NONE, Request, Stamp};
use crate::runtime::memory::{Identity, Subject, Table, When, statics};
use crate::runtime::{Op, Operation, Role};
use std::sync::atomic::Ordering::Relaxed;

pub struct Object {
    /// Where it was last seen alive, or 0 if its next use needs a closer look.
    pub address: usize,
    pub location: u32,
    /// A mask of threads that may access it atomically with no further check.
    pub cleared: u32,
    /// The newest of its plain reads since `write`, or `NONE`.
    pub reads: u32,
    /// Its last plain write, which every access must come after. At first that is its creation.
    pub write: Point,
    /// How many events of the writer that takes, or 0 for a static.
    pub write_ends: u32,
    made: Option<When>,
    dropped: bool,
    pub is_static: bool,
    pub initial: u64,
    /// For the data of a static, its copy.
    copy: *mut u8,
}

#[derive(Default)]
struct Static {
    /// Its identity in the last run that used it.
    id: u64,
    pristine: Option<statics::Bytes>,
}

#[derive(Default)]
pub struct Objects {
    all: Vec<Object>,
    /// For each location, its object.
    pub owners: Vec<u32>,
    /// Lists of plain reads: each with the next.
    pub reads: Vec<(Point, u32)>,
    /// Lists of the objects in a block: each with the next, plus one.
    pub residents: Vec<(u32, u32)>,
    statics: Table<usize, Static>,
}

impl Objects {
    #[inline]
    pub fn reset(&mut self, locations: usize) {
        self.all.clear();
        self.owners.clear();
        self.owners.resize(locations, NONE);
        self.reads.clear();
        self.residents.clear();
    }
}

impl std::ops::Index<u32> for Objects {
    type Output = Object;

    #[inline]
    fn index(&self, object: u32) -> &Object {
        &self.all[object as usize]
    }
}

impl std::ops::IndexMut<u32> for Objects {
    #[inline]
    fn index_mut(&mut self, object: u32) -> &mut Object {
        &mut self.all[object as usize]
    }
}

/// An access that lasts.
#[derive(Clone, Copy)]
pub struct Span {
    id: u64,
    began: When,
}

impl Span {
    /// Of an access outside a model.
    pub const NONE: Self = Self { id: 0, began: When { thread: 0, time: 0 } };
}

/// What the current thread is about to do to an object.
#[derive(Clone, Copy)]
pub struct Use(pub Act, pub Op, pub Site);

impl Execution {
    pub(super) fn point(&self, Use(act, operation, site): Use, object: u32) -> Point {
        Point {
            when: self.now(),
            began: self.thread().time,
            site: Some(site),
            operation,
            act,
            object,
        }
    }

    #[inline(always)]
    pub(super) fn known_object(&self, identity: &Identity) -> Option<u32> {
        self.object_of(identity.get())
    }

    #[inline(always)]
    fn object_of(&self, id: u64) -> Option<u32> {
        let index = id.wrapping_sub(self.first_id);
        (index < self.objects.all.len() as u64).then_some(index as u32)
    }

    #[inline(always)]
    pub(super) fn identify(&mut self, identity: &Identity, how: Use) -> Option<u32> {
        match self.known_object(identity) {
            Some(object) if self.objects[object].address == identity.address() => Some(object),
            known => self.identify_slowly(identity, known, how),
        }
    }

    #[inline(never)]
    fn identify_slowly(
        &mut self,
        identity: &Identity,
        known: Option<u32>,
        how: Use,
    ) -> Option<u32> {
        let address = identity.address();
        let next_resident = self.objects.residents.len() as u32 + 1;
        let (made, gone) = if let Some(block) = self.heap.find(address) {
            let object = known.unwrap_or(self.objects.all.len() as u32);
            self.objects
                .residents
                .push((object, std::mem::replace(&mut block.objects, next_resident)));
            (Some(block.made), block.freed.map(Some))
        } else if let Some(owner) = self.stack_owner(address) {
            let stray = known.is_none()
                && !matches!(identity.get(), Identity::UNUSED | Identity::USED_OUTSIDE);
            let gone =
                self.threads[owner].state == State::Finished || (stray && owner != self.current);
            (Some(When { thread: owner as u32, time: 0 }), gone.then_some(None))
        } else if known.is_none() {
            return self.identify_foreign(address, how);
        } else {
            (None, None)
        };
        let dropped = known
            .map_or(identity.get() == Identity::DROPPED, |object| self.objects[object].dropped);
        if dropped || gone.is_some() {
            let object = known.unwrap_or_else(|| self.add_object(address, made));
            return self.use_after_free(self.point(how, object), gone.flatten());
        }
        let object = known.unwrap_or_else(|| self.add_object(address, made));
        if known.is_none() {
            self.check_object_count()?;
            identity.set(self.first_id + u64::from(object));
        }
        self.objects[object].address = address;
        Some(object)
    }

    #[inline]
    fn stack_owner(&self, address: usize) -> Option<usize> {
        self.threads
            .iter()
            .position(|thread| thread.stack.contains(&address) && thread.state != State::Absent)
    }

    #[inline]
    fn check_object_count(&mut self) -> Option<()> {
        const LIMIT: usize = 1 << Identity::INDEX_BITS;
        if self.objects.all.len() < LIMIT {
            return Some(());
        }
        self.exceed(format!(
            "one execution uses {LIMIT} atomics, cells and locks. Test with smaller data"
        ))
    }

    #[inline]
    pub(super) fn add_object(&mut self, address: usize, made: Option<When>) -> u32 {
        let object = self.objects.all.len() as u32;
        self.objects.all.push(Object {
            address,
            location: NONE,
            cleared: 0,
            reads: NONE,
            write: Point::unplaced(
                made.unwrap_or(When { thread: 0, time: 0 }),
                Act::Create,
                object,
            ),
            write_ends: made.map_or(0, |made| made.time + 1),
            made,
            dropped: false,
            is_static: false,
            initial: 0,
            copy: std::ptr::null_mut(),
        });
        object
    }

    fn identify_foreign(&mut self, address: usize, Use(_, operation, site): Use) -> Option<u32> {
        if !statics::is_static(address) {
            return self.end(Ending::Misuse(format!(
                "the {} used at {site} was made outside this execution, so fsv cannot start it afresh. Make it inside the model's closure, or as a `static`; use std's type for what executions share",
                operation.noun
            )));
        }
        let fresh = self.first_id + self.objects.all.len() as u64;
        let id = &mut self.objects.statics.entry(address).or_default().id;
        if (self.first_id..fresh).contains(id) {
            return Some((*id - self.first_id) as u32);
        }
        *id = fresh;
        let object = self.add_object(address, None);
        self.objects[object].is_static = true;
        Some(object)
    }

    /// # Safety
    /// `data` is the `size` bytes that go with the static identity at `address`.
    unsafe fn pristine(&mut self, address: usize, data: *const u8, size: usize) -> statics::Bytes {
        let known = &mut self.objects.statics.entry(address).or_default().pristine;
        // SAFETY: by the caller's promise.
        known.get_or_insert_with(|| unsafe { statics::pristine(address, data, size) })
    }

    /// # Safety
    /// `data` is the `size` bytes that go with `identity`, and `copy` has room for them.
    pub unsafe fn copy_static(
        &mut self,
        identity: &Identity,
        data: *const u8,
        copy: *mut u8,
        size: usize,
    ) {
        let object = (self.objects.statics[&identity.address()].id - self.first_id) as u32;
        self.objects[object].copy = copy;
        // SAFETY: by the caller's promise.
        unsafe {
            copy.copy_from_nonoverlapping(
                self.pristine(identity.address(), data, size).as_ptr().cast(),
                size,
            )
        };
        // A constant is older than every thread, and so is what is in it.
        if let Some(block) = self.heap.find(copy.addr()) {
            block.made = When { thread: 0, time: 0 };
        }
    }

    #[cold]
    pub(super) fn use_after_free<T>(&mut self, used: Point, freed: Option<When>) -> Option<T> {
        let object = &self.objects[used.object];
        let freed = if object.dropped {
            Some(object.write)
        } else {
            freed.map(|when| Point::unplaced(when, Act::Drop, used.object))
        };
        let created = object.made.map(|when| Point::unplaced(when, Act::Create, used.object));
        self.fail(Failure::UseAfterFree { used, freed, created });
        None
    }

    /// Finds the object of an event, and checks the event against its plain accesses.
    #[inline(always)]
    pub(super) fn touch(&mut self, subject: Subject<'_>, request: &mut Request) -> Option<u32> {
        let cleared = |&index: &u32| {
            let object = &self.objects[index];
            object.address == subject.identity.address()
                && object.cleared.unbounded_shr(self.current as u32) & 1 == 1
        };
        let index = match self.known_object(subject.identity).filter(cleared) {
            Some(index) => index,
            None => self.touch_slowly(
                subject,
                request.kind != Kind::Load,
                request.operation,
                request.site,
            )?,
        };
        request.location = self.objects[index].location;
        Some(index)
    }

    #[inline(never)]
    fn touch_slowly(
        &mut self,
        subject: Subject<'_>,
        writes: bool,
        operation: Op,
        site: Site,
    ) -> Option<u32> {
        let how = Use(Act::Attempt, operation, site);
        let index = self.identify(subject.identity, how)?;
        if self.unusual {
            self.read_through(index, subject, how)?;
        }
        let object = &self.objects[index];
        if !self.has_seen(object.write.when.thread, object.write_ends) || object.reads != NONE {
            self.check_plain_accesses(self.point(how, index), writes)?;
        } else if !self.unusual {
            self.objects[index].cleared |= 1u32.unbounded_shl(self.current as u32);
        }
        if self.objects[index].location == NONE {
            self.note_initial_value(index, subject);
        }
        Some(index)
    }

    #[inline]
    pub(super) fn note_initial_value(&mut self, object: u32, subject: Subject<'_>) {
        if self.unusual && self.mirrors.iter().any(|mirror| mirror.object == object) {
            return;
        }
        self.objects[object].initial = if self.objects[object].is_static {
            // SAFETY: a subject's value goes with its identity, and all its bytes are initialised.
            unsafe {
                self.pristine(subject.identity.address(), subject.value.as_ptr().cast(), 8)
                    .as_ptr()
                    .cast::<u64>()
                    .read_unaligned()
            }
        } else {
            subject.value.load(Relaxed)
        };
    }

    /// Makes `object` the one that the event at `stamp` is about, if neither is taken.
    #[inline]
    pub(super) fn bind(&mut self, object: u32, stamp: Stamp) -> bool {
        let location = self.graph[stamp].location;
        let Some(owner) = self.objects.owners.get_mut(location as usize) else {
            return false;
        };
        let Some(found) = self.objects.all.get_mut(object as usize) else {
            return false;
        };
        let free = *owner == NONE && found.location == NONE;
        if free {
            (*owner, found.location) = (object, location);
            self.graph.locations[location as usize].initial = found.initial;
        }
        free
    }

    /// The location of an object, once the whole graph has run.
    #[inline]
    pub(super) fn locate(&mut self, object: u32) -> u32 {
        if self.objects[object].location == NONE {
            self.objects[object].location = self.graph.add_location(self.objects[object].initial);
            self.objects.owners.push(object);
        }
        self.objects[object].location
    }

    /// `Some` with the copy of a static's data, which is null until there is one.
    #[inline]
    pub fn access_data(
        &mut self,
        identity: &Identity,
        how: Option<(Op, bool)>,
        site: Site,
    ) -> Option<(Option<*mut u8>, Span)> {
        const BORROW: Op = &Operation::new("object", "use", Role::Primitive);
        let (operation, writes) = how.unwrap_or((BORROW, false));
        let access = Use(if writes { Act::Write } else { Act::Read }, operation, site);
        let index = self.identify(identity, access)?;
        if how.is_some() {
            self.access_plainly(self.point(access, index))?;
        }
        let object = &self.objects[index];
        Some((
            object.is_static.then_some(object.copy),
            Span { id: self.first_id + u64::from(index), began: self.now() },
        ))
    }

    /// Checks an access again where it ends, unless its object is gone.
    #[inline]
    pub fn end_span(&mut self, span: Span, operation: Op, writes: bool, site: Site) -> Option<()> {
        let now = self.now();
        match self.object_of(span.id) {
            Some(object) if span.began != now && self.objects[object].address != 0 => {
                let point = self.point(
                    Use(if writes { Act::Write } else { Act::Read }, operation, site),
                    object,
                );
                self.access_plainly(Point {
                    began: if span.began.thread == now.thread { span.began.time } else { now.time },
                    ..point
                })
            }
            _ => Some(()),
        }
    }

    #[inline]
    pub fn drop_object(&mut self, identity: &mut Identity) -> Option<()> {
        let Some(object) = self.known_object(identity) else {
            identity.bury();
            return Some(());
        };
        let point = Point::unplaced(self.now(), Act::Drop, object);
        if self.objects[point.object].dropped {
            return self.use_after_free(point, None);
        }
        self.access_plainly(point)?;
        let object = &mut self.objects[point.object];
        (object.dropped, object.address, object.write) = (true, 0, point);
        Some(())
    }
}
