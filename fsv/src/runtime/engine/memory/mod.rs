//! The memory of a run: which object is which, where each lives, and whether it still does.
//!
//! An object is found by its [`Identity`], which moves with it. One that has none yet, and every
//! static, is found by its address.

pub mod chunk;
mod heap;
mod identity;
mod loans;
mod mirrors;
mod objects;
mod places;
mod portable;
mod set_up;
pub mod statics;
mod std_arcs;

pub use heap::{Block, Heap, is_small};
pub use identity::{Identity, Subject};

use super::ending::{Act, BacktraceId, Failure, ObjectId, Point, Step, When};
use super::output::Output;
use super::step::MAX_THREADS;
use super::uses::Use;
use super::view::Present;
use crate::graph::operation::{Operation, Role};
use crate::graph::{Graph, Kind, LocationId, Portable, Request, Site, Stamp, ThreadId};
use crate::runtime::integer::Integer;
use crate::runtime::os::machine;
use crate::runtime::{Op, Table, host};
use loans::Loans;
use mirrors::Mirrors;
pub use mirrors::Stand;
use objects::Objects;
use places::{Places, PlacesCopy};
use set_up::SetUp;
use statics::Statics;
use std::alloc::Layout;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std_arcs::StdArcs;

const RAW: Op = &Operation::new("atomic", "as_ptr", Role::Primitive);

/// A host needs more memory again for what it knows of each byte.
pub fn max_heap_bytes() -> u64 {
    if host().is_some() { 1 << 30 } else { 4 << 30 }
}

/// What the running thread is about to do to an object.
#[derive(Clone, Copy)]
pub struct Access(pub Act, pub Op, pub Site);

impl Access {
    #[inline]
    fn point(self, present: Present<'_>, object: ObjectId) -> Point {
        Point::new(present.when(), self.0, self.1, Some(self.2), object)
    }
}

pub struct Memory {
    /// The identity of this run's first object.
    first_id: u64,
    objects: Objects,
    places: Places,
    statics: Statics,
    mirrors: Mirrors,
    loans: Loans,
    set_up: SetUp,
    std_arcs: StdArcs,
    watches_std_arcs: bool,
}

pub struct MemoryCopy {
    objects: Objects,
    places: PlacesCopy,
    statics: Statics,
    set_up: SetUp,
}

impl MemoryCopy {
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.places.heap.bytes.iter().flat_map(|bytes| bytes.words())
    }
}

/// Borrows only the fields that it needs, so that the others can be changed meanwhile.
macro_rules! seen {
    ($memory:ident, $present:ident) => {
        ($present, $memory.std_arcs.inherited($present.thread()))
    };
}

impl Memory {
    pub fn new(watches_std_arcs: bool) -> Self {
        Self {
            first_id: 0,
            objects: Objects::default(),
            places: Places::new(),
            statics: Statics::default(),
            mirrors: Mirrors::default(),
            loans: Loans::default(),
            set_up: SetUp::default(),
            std_arcs: StdArcs::default(),
            watches_std_arcs,
        }
    }

    #[inline]
    pub(super) fn begin_run(&mut self, first_id: u64, locations: usize) {
        self.first_id = first_id;
        if host().is_some() {
            self.places.heap.claim_slots();
        }
        self.objects.reset(locations);
        self.statics.reset(first_id);
        self.mirrors.reset();
        self.loans.reset();
        self.set_up = SetUp::default();
        self.std_arcs.reset();
    }

    #[inline]
    pub(super) fn end_run(&mut self) {
        self.places.reset();
    }

    /// A name for a word that is the same in every run, even if it is the identity of an object or points into a
    /// small block.
    #[inline]
    pub fn name_of(&self, word: usize) -> usize {
        match (word as u64).wrapping_sub(self.first_id) <= self.objects.len() as u64 {
            true => 0,
            false => self.heap().name_of(word).unwrap_or(word),
        }
    }

    /// As `name_of`, for the address of an object. `None` if that is in a large block.
    pub fn place_of(&self, address: usize) -> Option<usize> {
        if let Some(thread) = self.places.stack_owner(address) {
            return Some((self.stack(thread).end - address) * MAX_THREADS + thread.index());
        }
        self.heap().name_of(address).or(self.heap().around(address).is_none().then_some(address))
    }

    /// Where the object with this identity was last seen, or 0.
    #[inline]
    pub fn address_of(&self, id: u64) -> usize {
        self.object_of(id).map_or(0, |object| self.objects[object].address)
    }

    /// `None` if it has something that a copy would lack.
    pub(super) fn copy(&mut self) -> Option<MemoryCopy> {
        (self.mirrors.is_empty() && !self.needs_scans() && !self.heap().has_lasting_blocks()).then(
            || MemoryCopy {
                objects: self.objects.clone(),
                places: self.places.copy(),
                statics: self.statics.clone(),
                set_up: self.set_up.clone(),
            },
        )
    }

    /// # Safety
    /// As for `Heap::restore`.
    #[inline]
    pub(super) unsafe fn restore(&mut self, copy: &MemoryCopy, locations: usize) {
        // SAFETY: by the caller's promise.
        unsafe { self.places.restore(&copy.places) };
        self.objects.restore(&copy.objects, locations);
        self.statics.clone_from(&copy.statics);
        self.set_up.clone_from(&copy.set_up);
    }

    /// Stands for where this run's stacks and blocks are. While it stays the same, threads that do the same get the same
    /// addresses.
    #[inline]
    pub(super) fn layout(&self) -> u64 {
        self.places.layout()
    }

    #[inline]
    pub(super) fn has_mirrors(&self) -> bool {
        !self.mirrors.is_empty()
    }

    pub fn forget_copy(&mut self) {
        self.places.heap.forget_copy();
    }

    /// Trades heaps between runs.
    pub fn exchange(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.places, &mut other.places);
    }

    #[inline]
    pub fn heap(&self) -> &Heap {
        &self.places.heap
    }

    #[inline]
    pub fn set_stack(&mut self, thread: ThreadId, stack: Range<usize>) {
        self.places.set_stack(thread, stack);
    }

    pub fn stack(&self, thread: ThreadId) -> Range<usize> {
        self.places.stack(thread)
    }

    /// `value` is from the run that has just ended.
    pub fn portable(&self, value: u64) -> Portable {
        portable::of(&self.places, value)
    }

    pub(super) fn resolve(&self, value: Portable) -> Option<u64> {
        portable::resolve(&self.places, value)
    }

    pub fn set_lasting(&mut self, thread: ThreadId, lasting: bool) -> bool {
        self.places.heap.set_lasting(thread, lasting)
    }

    pub(super) fn is_shared(&self) -> bool {
        self.objects.is_shared()
    }

    pub(super) fn std_arcs(&self) -> &StdArcs {
        &self.std_arcs
    }

    #[inline]
    pub fn inherited(&self, thread: ThreadId) -> &[u32] {
        self.std_arcs.inherited(thread)
    }

    pub fn owner(&self, location: LocationId) -> Option<ObjectId> {
        self.objects.owner(location)
    }

    #[inline(always)]
    pub(super) fn location(&self, object: ObjectId) -> LocationId {
        self.objects[object].location
    }

    pub(super) fn is_on_stack(&self, location: LocationId, thread: ThreadId) -> bool {
        self.owner(location)
            .is_some_and(|it| self.stack(thread).contains(&self.objects[it].address))
    }

    #[inline]
    pub(super) fn bind(&mut self, graph: &mut Graph, object: ObjectId, stamp: Stamp) -> bool {
        self.objects.bind(graph, object, stamp)
    }

    #[inline]
    pub(super) fn locate(&mut self, graph: &mut Graph, object: ObjectId) -> LocationId {
        self.objects.locate(graph, object)
    }

    /// Whether memory that makes no events must be looked at each time that a thread enters fsv.
    #[inline(always)]
    pub(super) fn needs_scans(&self) -> bool {
        self.watches_std_arcs | !self.loans.is_empty()
    }

    /// Credits the running thread with what it has changed there since `skip_changes`.
    pub fn scan(&mut self, present: Present<'_>, output: &mut Output) -> Step {
        if self.watches_std_arcs {
            self.std_arcs.scan(present);
        }
        for write in self.loans.take_changes(present.thread()) {
            self.access(present, output, Point { when: present.when(), ..write })?;
        }
        Ok(())
    }

    /// What has changed while the thread was in fsv was not its doing.
    pub fn skip_changes(&mut self, thread: ThreadId) {
        self.loans.take_changes(thread);
    }

    #[inline(always)]
    fn object_of(&self, id: u64) -> Option<ObjectId> {
        let index = id.wrapping_sub(self.first_id);
        (index < self.objects.len() as u64).then_some(ObjectId::new(index as u32 as usize))
    }

    #[inline(always)]
    fn identify(
        &mut self,
        present: Present<'_>,
        identity: &Identity,
        how: Access,
    ) -> Step<ObjectId> {
        match self.object_of(identity.get()) {
            Some(object) if self.objects[object].address == identity.address() => Ok(object),
            known => {
                self.identify_by_address(present, identity, known, Access(how.0, how.1, how.2))
            }
        }
    }

    #[inline(never)]
    fn identify_by_address(
        &mut self,
        present: Present<'_>,
        identity: &Identity,
        known: Option<ObjectId>,
        how: Access,
    ) -> Step<ObjectId> {
        let (address, thread) = (identity.address(), present.thread());
        let object = known.unwrap_or(ObjectId::new(self.objects.len()));
        let home = self.places.settle(seen!(self, present), address, object);
        let mut is_gone = home.as_ref().is_some_and(|home| home.is_gone);
        if known.is_some() {
            is_gone |= self.objects[object].is_dropped();
        } else {
            let Some(home) = &home else {
                return self.identify_static(thread, address, how);
            };
            // On another thread's stack, an identity that means nothing is what a later frame left.
            is_gone |= match identity.get() {
                Identity::UNUSED | Identity::USED_OUTSIDE => false,
                Identity::DROPPED => true,
                _ => home.is_stack && home.made.thread != thread,
            };
            self.objects.add(address, Some(home.made), thread);
        }
        if is_gone {
            let freed = home.and_then(|home| home.freed);
            return Err(self.objects.use_after_free(how.point(present, object), freed).into());
        }
        if object.index() >> Identity::INDEX_BITS != 0 {
            let limit = object.index();
            let message = format!(
                "one execution uses {limit} atomics, cells and locks. Test with smaller data"
            );
            return Err(Failure::limit(message).into());
        }
        if known.is_none() {
            identity.set(self.first_id + object.index() as u64);
        }
        self.objects[object].address = address;
        Ok(object)
    }

    fn identify_static(&mut self, thread: ThreadId, address: usize, how: Access) -> Step<ObjectId> {
        if !statics::is_static(address) {
            return Err(made_outside(how).into());
        }
        let object = self.statics.object(address, || self.objects.add(address, None, thread));
        self.objects[object].is_static = true;
        Ok(object)
    }

    /// For an atomic that has had no event, before the first spawn.
    #[inline]
    pub fn skips_event(&mut self, address: usize) -> bool {
        self.mirrors.is_empty() && self.set_up.skips_event(&mut self.places, address)
    }

    /// Finds the object of an event, and checks the event against its plain accesses.
    #[inline(always)]
    pub(super) fn touch(
        &mut self,
        present: Present<'_>,
        subject: Subject<'_>,
        request: &Request,
    ) -> Step<ObjectId> {
        let (identity, thread) = (subject.identity, present.thread());
        match self.object_of(identity.get()) {
            Some(object) if self.objects.is_cleared(object, identity.address(), thread) => {
                Ok(object)
            }
            _ => {
                let (operation, writes) = (request.operation, request.kind != Kind::Load);
                self.touch_slowly(present, subject, (operation, request.site), writes)
            }
        }
    }

    #[inline(never)]
    fn touch_slowly(
        &mut self,
        present: Present<'_>,
        subject: Subject<'_>,
        (operation, site): (Op, Site),
        writes: bool,
    ) -> Step<ObjectId> {
        let how = Access(Act::Attempt, operation, site);
        if !self.mirrors.is_empty()
            && let Some(object) = self.object_of(subject.identity.get())
        {
            self.check_overlaps(present, object, how, writes)?;
        }
        let object = self.find_word(present, subject, how)?;
        self.objects.check_event(seen!(self, present), how.point(present, object), writes)?;
        if !self.mirrors.is_empty() && self.mirrors.of(object).is_some() {
            self.objects.revoke_clearance(object);
        }
        Ok(object)
    }

    /// To an atomic that has some of its bytes and is of another size, an access is as good as plain.
    #[cold]
    fn check_overlaps(
        &self,
        present: Present<'_>,
        object: ObjectId,
        how: Access,
        writes: bool,
    ) -> Step {
        let Some(own) = self.mirrors.of(object) else {
            return Ok(());
        };
        let overlapping = self
            .mirrors
            .iter()
            .filter(|it| it.integer != own.integer && it.integer.overlaps(own.integer));
        overlapping.filter(|it| self.objects[it.object].address == it.word).try_for_each(|other| {
            self.objects.check_as_plain(
                seen!(self, present),
                how.point(present, other.object),
                writes,
            )
        })
    }

    /// As `identify`, and brings the word's initial value up to date.
    #[inline(always)]
    fn find_word(
        &mut self,
        present: Present<'_>,
        subject: Subject<'_>,
        how: Access,
    ) -> Step<ObjectId> {
        let object = self.identify(present, subject.identity, how)?;
        if !self.mirrors.is_empty() && self.read_through(present, subject, object, how.2)? {
            return Ok(object);
        }
        if self.objects[object].location.is_none() {
            self.objects[object].initial = if self.objects[object].is_static {
                self.declared_value(subject, how)?
            } else {
                subject.value.load(Relaxed)
            };
        }
        Ok(object)
    }

    fn declared_value(
        &mut self,
        Subject { identity, value }: Subject<'_>,
        how: Access,
    ) -> Step<u64> {
        // SAFETY: a subject's value goes with its identity, and all its bytes are initialised.
        unsafe {
            let bytes = self.statics.declared(identity.address(), value.as_ptr().cast(), 8);
            Ok(bytes.ok_or_else(|| made_outside(how))?.as_ptr().cast::<u64>().read_unaligned())
        }
    }

    /// Takes a change to a word's integer as a plain write. Returns whether it has an integer.
    #[cold]
    fn read_through(
        &mut self,
        present: Present<'_>,
        subject: Subject<'_>,
        object: ObjectId,
        site: Site,
    ) -> Step<bool> {
        if let Some(value) = self.mirrors.take_change(object, subject.identity.address()) {
            let write = Access(Act::Write, RAW, site).point(present, object);
            self.objects.check_all_accesses(seen!(self, present), write)?;
            (self.objects[object].location, self.objects[object].initial) =
                (LocationId::NONE, value);
        }
        Ok(self.mirrors.of(object).is_some())
    }

    /// Lets a word's integer, if it has one, follow an event.
    #[inline(always)]
    pub(super) fn write_through(&mut self, present: Present<'_>, object: ObjectId) {
        if !self.mirrors.is_empty() && self.mirrors.of(object).is_some() {
            self.mirrors.write(object, self.objects.value_so_far(present, object));
        }
    }

    /// The word as an integer of `size` bytes, which follows it from now on.
    pub fn expose(
        &mut self,
        present: Present<'_>,
        subject: Subject<'_>,
        size: usize,
        site: Site,
    ) -> Step<Integer> {
        let object = self.find_word(present, subject, Access(Act::Attempt, RAW, site))?;
        if let Some(mirror) = self.mirrors.of(object) {
            return Ok(mirror.integer);
        }
        let storage = self.objects[object].is_static.then(|| Stand::new(0));
        let value = storage.as_ref().map_or(subject.value, |stand| &stand.value);
        // SAFETY: the mirror is used only while the word is used at this address.
        let integer = unsafe { Integer::new(Integer::low_bytes(value, size), size) };
        self.mirrors.add(object, subject.identity.address(), integer, storage);
        self.objects.revoke_clearance(object);
        self.write_through(present, object);
        Ok(integer)
    }

    /// Makes an object of a word that is outside the run's memory, and so is older than every thread.
    #[inline]
    pub fn admit(&mut self, stand: &Stand, thread: ThreadId) -> ObjectId {
        let object = self.objects.add(stand.identity.address(), None, thread);
        stand.identity.set(self.first_id + object.index() as u64);
        self.objects[object].initial = stand.value.load(Relaxed);
        object
    }

    #[cfg(feature = "instrumented")]
    pub fn use_of_dead_memory(&self, used: Point, address: usize) -> Failure {
        self.places.use_of_dead_memory(used, address)
    }

    /// The address of the word that stands for `integer`.
    pub fn word_for(&mut self, present: Present<'_>, integer: Integer) -> usize {
        let mut alive = self.mirrors.iter().filter(|it| self.objects[it.object].address == it.word);
        if let Some(mirror) = alive.find(|mirror| mirror.integer == integer) {
            return mirror.word;
        }
        drop(alive);
        let stand = Stand::new(integer.load(Relaxed));
        let (word, object) = (stand.identity.address(), self.admit(&stand, present.thread()));
        self.mirrors.add(object, word, integer, Some(stand));
        self.write_through(present, object);
        word
    }

    #[inline(always)]
    fn access(&mut self, present: Present<'_>, output: &mut Output, point: Point) -> Step {
        self.objects.access(seen!(self, present), point)?;
        output.note_access(point);
        Ok(())
    }

    /// A plain read or write of a word, which gives its latest value. After a write the value is
    /// back in the word, which then starts a new location.
    pub fn access_word(
        &mut self,
        present: Present<'_>,
        output: &mut Output,
        subject: Subject<'_>,
        how: Access,
    ) -> Step<u64> {
        let object = self.find_word(present, subject, how)?;
        if how.0 != Act::Attempt {
            self.access(present, output, how.point(present, object))?;
        }
        let value = self.objects.value_so_far(present, object);
        if how.0 == Act::Write {
            subject.value.store(value, Relaxed);
            self.objects[object].location = LocationId::NONE;
            self.mirrors.remove(object);
        }
        Ok(value)
    }

    /// Finds an object's data, and checks a read or write of it. An `Attempt` only needs it to be
    /// alive. Gives the object's identity, and whether it is a static.
    #[inline(always)]
    pub fn access_data(
        &mut self,
        present: Present<'_>,
        output: &mut Output,
        identity: &Identity,
        how: Access,
    ) -> Step<(u64, bool)> {
        let reading = Access(if how.0 == Act::Attempt { Act::Read } else { how.0 }, how.1, how.2);
        let object = self.identify(present, identity, reading)?;
        if how.0 != Act::Attempt {
            self.access(present, output, how.point(present, object))?;
        }
        Ok((self.first_id + object.index() as u64, self.objects[object].is_static))
    }

    /// Checks another use of data that `access_data` has found. With `lent`, the model keeps a
    /// reference to those bytes.
    ///
    /// # Safety
    /// Those are the bytes of the object.
    #[inline]
    pub unsafe fn access_again(
        &mut self,
        present: Present<'_>,
        output: &mut Output,
        id: u64,
        how: Access,
        lent: Option<Range<usize>>,
    ) -> Step {
        let Some(object) = self.object_of(id) else {
            return Ok(());
        };
        let point = how.point(present, object);
        if self.objects[object].address == 0 {
            return Err(self.objects.use_after_free(point, None).into());
        }
        if let Some(bytes) = lent {
            // SAFETY: by the caller's promise, and the loan ends with the object.
            unsafe { self.loans.begin(point, bytes) };
        }
        self.access(present, output, point)
    }

    /// Whether an access must be checked again where it ends.
    #[inline]
    pub fn needs_check_at_end(&self, id: u64, now: When, writes: bool) -> bool {
        self.object_of(id).is_some_and(|object| {
            self.objects[object].address != 0
                && !self.objects.was_just_accessed(object, now, writes)
        })
    }

    #[inline]
    pub fn end_loan(&mut self, id: u64, thread: ThreadId) {
        if let Some(object) = self.object_of(id) {
            self.loans.end(object, Some(thread));
        }
    }

    /// This run's copy of a static's data, if it has one.
    pub fn static_copy(&mut self, identity: &Identity) -> &mut Option<*mut u8> {
        self.statics.copy(identity.address())
    }

    /// # Safety
    /// `data` is the `size` bytes that go with `identity`, and `copy` is a new block for them.
    pub unsafe fn copy_static(
        &mut self,
        identity: &Identity,
        (data, size): (*const u8, usize),
        copy: *mut u8,
        how: Access,
    ) -> Step {
        // SAFETY: by the caller's promise.
        unsafe {
            let bytes = self.statics.declared(identity.address(), data, size);
            copy.copy_from_nonoverlapping(
                bytes.ok_or_else(|| made_outside(how))?.as_ptr().cast(),
                size,
            );
        }
        *self.static_copy(identity) = Some(copy);
        // A constant is older than every thread, and so is what is in it.
        if let Some(block) = self.places.heap.find(copy.addr()) {
            block.made = When::START;
        }
        Ok(())
    }

    #[inline]
    pub fn drop_object(
        &mut self,
        present: Present<'_>,
        output: &mut Output,
        identity: &mut Identity,
    ) -> Step {
        let Some(object) = self.object_of(identity.get()) else {
            identity.bury();
            return Ok(());
        };
        let point = Point::drop(present.when(), object, output.backtrace());
        if self.objects[object].is_dropped() {
            return Err(self.objects.use_after_free(point, None).into());
        }
        self.objects.access(seen!(self, present), point)?;
        self.end_object(object);
        Ok(())
    }

    #[inline]
    fn end_object(&mut self, object: ObjectId) {
        self.objects[object].address = 0;
        if !self.loans.is_empty() {
            self.loans.end(object, None);
        }
    }

    /// Whether a reference count is the same in every execution that gets here.
    pub fn is_count_settled(&self, present: Present<'_>, subject: Subject<'_>) -> bool {
        let location = self.object_of(subject.identity.get()).map(|it| self.location(it));
        let mut decrements = location
            .filter(|it| it.is_some())
            .into_iter()
            .flat_map(|it| present.graph.accesses(it));
        present.has_joined_all()
            || (subject.value.load(Relaxed) == 1
                && decrements.all(|(_, event)| present.has_seen(event.thread, event.index + 1)))
    }

    #[inline(always)]
    pub fn use_handle(&mut self, present: Present<'_>, new: Use) -> Step {
        self.places.use_handle((present, &[]), new)
    }

    #[inline]
    pub fn drop_handle(&mut self, present: Present<'_>, address: usize, at: BacktraceId) -> Step {
        self.places.drop_handle(seen!(self, present), address, at)
    }

    pub fn use_of_dropped_handle(&self, used: Use, dropped: When) -> Failure {
        self.places.use_of_dropped_handle(used, dropped)
    }

    /// `None` if more is needed than a bump of the thread's pointer.
    #[inline(always)]
    pub fn allocate_quickly(&mut self, layout: Layout, now: When) -> Option<*mut u8> {
        self.places.heap.allocate(layout, now)
    }

    /// `None` if the run has used up its memory.
    pub(super) fn allocate(&mut self, layout: Layout, now: When) -> Option<*mut u8> {
        loop {
            if let Some(block) = self.places.heap.allocate(layout, now) {
                if self.watches_std_arcs {
                    // SAFETY: it is new, and chunks stay until the run ends.
                    unsafe { self.std_arcs.note_block(block, layout) };
                }
                return Some(block);
            }
            if (self.places.heap.bytes() + layout.size()) as u64 >= max_heap_bytes() {
                return None;
            }
            self.places.heap.grow(now.thread);
        }
    }

    pub(super) fn revive(&mut self, address: usize, now: When) {
        self.places.revive(address, now);
    }

    pub(super) fn note_birth(&mut self, address: usize, backtrace: BacktraceId) {
        if backtrace.is_some()
            && let Some(block) = self.places.heap.find(address)
        {
            block.born = backtrace;
        }
    }

    /// Takes a large block, which the wrapped allocator has made, into the run.
    pub fn adopt(&mut self, block: *mut u8, layout: Layout, now: When) {
        self.places.heap.adopt(block.expose_provenance(), layout, now);
    }

    pub fn owns_large(&mut self, address: usize) -> bool {
        chunk::containing(address).is_none() && self.places.heap.find(address).is_some()
    }

    /// Returns whether nothing more needs doing.
    #[inline(always)]
    pub fn free_quickly(&mut self, chunk: chunk::Chunk, address: usize, now: When) -> bool {
        self.set_up.note_free();
        self.places.heap.free_plain(chunk, address, now)
    }

    /// Frees a block, and ends the objects that are still in it. Returns whether it is this run's.
    #[inline(always)]
    pub(super) fn free(
        &mut self,
        present: Present<'_>,
        output: &mut Output,
        address: usize,
    ) -> Step<bool> {
        self.set_up.note_free();
        let drop = Point::drop(present.when(), ObjectId::NONE, output.backtrace());
        let Some(block) = self.places.free(seen!(self, present), address, drop)? else {
            return Ok(false);
        };
        for object in self.places.residents(&block) {
            if block.bytes().contains(&self.objects[object].address) {
                self.objects[object].address = 0;
                self.loans.end(object, None);
                self.objects.check_all_accesses(seen!(self, present), Point { object, ..drop })?;
            }
        }
        Ok(true)
    }

    /// Calls `visit` with each word that the statics which are never dropped can reach, and with the
    /// address of each block on the way.
    pub fn visit_lasting_words(&self, present: Present<'_>, visit: impl FnMut(usize)) {
        let restored = host().into_iter().flat_map(|host| host.statics());
        // SAFETY: statics stay mapped.
        let words = restored.flat_map(|bytes| unsafe { machine::words(bytes.clone()) });
        let roots =
            words.map(|(_, word)| word).filter(|&word| word != 0).chain(self.statics.copies());
        self.visit_words_from(present, roots.collect(), visit);
    }

    /// As `visit_lasting_words`, for those that these words can reach.
    pub fn visit_words_from(
        &self,
        present: Present<'_>,
        mut pending: Vec<usize>,
        mut visit: impl FnMut(usize),
    ) {
        let mut reached = Table::default();
        while let Some(word) = pending.pop() {
            visit(word);
            // An atomic's value is in the graph.
            if let Some(object) = self.object_of(word as u64)
                && reached.insert(word, ()).is_none()
            {
                pending.push(self.objects.value_so_far(present, object) as usize);
            }
            if let Some(block) = self.heap().around(word).filter(|block| block.freed.is_none())
                && reached.insert(block.start, ()).is_none()
            {
                visit(block.start);
                // SAFETY: the block is live.
                pending.extend(unsafe { machine::words(block.bytes()) }.map(|(_, word)| word));
            }
        }
    }
}

#[cold]
fn made_outside(Access(_, operation, site): Access) -> Failure {
    let message = format!(
        "this {} was made outside this execution, or is kept in std's `LazyLock` or `OnceLock`, so fsv cannot start it afresh. Make it inside the model's closure, as a `static`, or in fsv's `LazyLock`; use std's type for what executions share",
        operation.noun
    );
    Failure::Unmodelled { message, sites: vec![site] }
}
