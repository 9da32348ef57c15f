//! Adds events, and gives each its clocks.

use super::operation::{Effect, Role};
use super::{
    Clock, Event, Flags, Graph, Kind, Location, LocationId, Locations, Request, Stamp, Thread,
    ThreadId,
};
use std::sync::atomic::Ordering::SeqCst;

impl Graph {
    pub fn add_location(&mut self, initial: u64, address: usize) -> LocationId {
        self.locations.push(Location {
            initial,
            address,
            last_write: Stamp::NONE,
            last_access: Stamp::NONE,
        });
        LocationId::new(self.locations.len() - 1)
    }

    /// Adds an event that reads or follows the latest write, which is always consistent. An
    /// update still lacks its commit.
    #[inline]
    pub fn add(&mut self, thread: ThreadId, request: &Request) -> Stamp {
        self.add_after_twin(thread, request, Stamp::NONE)
    }

    #[inline]
    pub fn add_after_twin(&mut self, thread: ThreadId, request: &Request, twin: Stamp) -> Stamp {
        let stamp = self.append(thread, request, twin);
        match request.kind {
            Kind::Update if self[stamp].is_await() => {
                self.read(stamp, self.end_of_wait(stamp), false)
            }
            Kind::Load | Kind::Update => self.read(stamp, self.last_write(request.location), false),
            Kind::Store => {
                self.place(stamp, self.last_write(request.location));
                let event = &mut self[stamp];
                event.message = if event.releases() { event.clock } else { event.fenced };
            }
            Kind::Fence => self.fence(stamp),
            Kind::Spawn => self.spawn(stamp),
            Kind::Tick => self.tick(stamp),
            Kind::Join => {
                let (ended, clock) = (request.peer, self[stamp].clock);
                let Thread { last, len, .. } = self[ended];
                self.join_both(stamp, self.clock_after(ended, last));
                // One more, for what the thread did after its last event.
                self.clocks.set(clock, ended, len + 1);
            }
            Kind::Sync => self.join_both(stamp, self[request.source].clock),
            Kind::Decrement if request.flags.has(Flags::LAST) => self.gather(stamp),
            _ => {}
        }
        stamp
    }

    #[inline(always)]
    fn append(&mut self, thread: ThreadId, request: &Request, twin: Stamp) -> Stamp {
        let stamp = self.len();
        let (previous, index) = (self[thread].last, self[thread].len);
        let fenced = self.get(previous).map_or(Clock::ZERO, |event| event.fenced);
        self.has_seq_cst |= request.orders.contains(&SeqCst);
        self.events.push(Event {
            operation: request.operation,
            site: request.site,
            operands: request.operands,
            location: request.location,
            source: request.source,
            peer: request.peer,
            kind: request.kind,
            orders: request.orders,
            flags: request.flags,
            period: request.period,
            lap: request.lap,
            thread,
            index,
            previous,
            next: Stamp::NONE,
            previous_access: Stamp::NONE,
            overwrites: Stamp::NONE,
            position: 0,
            twin,
            clock: self.clocks.allocate_pair(),
            message: Clock::ZERO,
            fenced,
            is_new: true,
        });
        self.link(stamp);
        self.reset_clocks(stamp);
        stamp
    }

    /// Makes an event the newest of its thread and of its location.
    #[inline(always)]
    pub(super) fn link(&mut self, stamp: Stamp) {
        let event = &mut self.events[stamp.index()];
        if let Some(location) = self.locations.get_mut(event.location.index()) {
            event.previous_access = std::mem::replace(&mut location.last_access, stamp);
        }
        let thread = &mut self.threads[event.thread.index()];
        let previous = std::mem::replace(&mut thread.last, stamp);
        (event.previous, event.next) = (previous, Stamp::NONE);
        thread.len += 1;
        match self.events.get_mut(previous.index()) {
            Some(previous) => previous.next = stamp,
            None => thread.first = stamp,
        }
    }

    /// Gives an event the clocks that it has before it reads anything.
    #[inline(always)]
    pub(super) fn reset_clocks(&mut self, stamp: Stamp) {
        let Event { clock, previous, index, thread, twin, .. } = self[stamp];
        self.clocks.copy_pair(clock, self.clock_after(thread, previous));
        self.clocks.set(clock, thread, index + 1);
        self.clocks.set(clock.prefix(), thread, index + 1);
        if let Some(twin) = self.get(twin) {
            self.clocks.join(clock.prefix(), twin.prefix());
        }
    }

    fn join_both(&mut self, stamp: Stamp, other: Clock) {
        let clock = self[stamp].clock;
        self.clocks.join(clock, other);
        self.clocks.join(clock.prefix(), other.prefix());
    }

    /// Points a read, which nothing depends on, at another write.
    pub fn redirect(&mut self, read: Stamp, source: Stamp, spurious: bool) {
        self.note_change(read);
        self[read].is_new = true;
        self.reset_clocks(read);
        self.read(read, source, spurious);
    }

    #[inline]
    fn read(&mut self, read: Stamp, source: Stamp, spurious: bool) {
        let old = self.value(self[read].location, source);
        let event = &mut self[read];
        let effect = event.effect(old);
        event.source = source;
        event.flags.set(Flags::WROTE, matches!(effect, Effect::Write(_)) && !spurious);
        event.flags.set(Flags::OVERTAKEN, effect == Effect::Wait);
        event.flags.set(Flags::SPURIOUS, spurious);
        let (clock, acquires) = (event.clock, effect != Effect::Wait && event.acquires());
        let is_reader = event.operation.is_readers;
        if let Some(write) = self.events.get(source.index()) {
            self.clocks.join(clock.prefix(), write.prefix());
            let message = if is_reader { self.message_to_readers(source) } else { write.message };
            if acquires && message != Clock::ZERO {
                self.clocks.join(clock, message);
            }
            if !matches!(self.unordered, Locations::Several)
                && write.operation.role == Role::Atomic
                && !self.covers(clock, write)
            {
                self.unordered = match self.has_unordered_read_besides(write.location) {
                    true => Locations::Several,
                    false => Locations::One(write.location),
                };
            }
        }
    }

    /// What the last writer of a lock released, as of `write`.
    #[cold]
    fn message_to_readers(&self, write: Stamp) -> Clock {
        let mut earlier = self.walk(write, |write| write.overwrites).map(|(_, write)| write);
        earlier
            .find(|it| it.releases() && !it.operation.is_readers)
            .map_or(Clock::ZERO, |it| it.message)
    }

    /// Adds the write of an update, if it has one, right after its source.
    #[inline]
    pub fn commit(&mut self, update: Stamp) -> Option<Stamp> {
        let read = &self[update];
        if !read.is(Flags::WROTE) {
            return None;
        }
        let Effect::Write(value) = read.effect(self.value(read.location, read.source)) else {
            unreachable!("an update's effect is a function of what it reads");
        };
        let request = Request {
            operands: [value, 0],
            location: read.location,
            orders: read.orders,
            flags: read.flags.only(Flags::UNEXPLORED),
            ..Request::new(Kind::Commit, read.operation, read.site)
        };
        let source = read.source;
        let commit = self.append(read.thread, &request, Stamp::NONE);
        self.place(commit, source);

        // The release sequence: an update passes on what its source released.
        let event = &self[commit];
        let own = if event.releases() { event.clock } else { event.fenced };
        let inherited = self.get(source).map_or(Clock::ZERO, |write| write.message);
        self[commit].message = if inherited == Clock::ZERO || (event.releases() && event.acquires())
        {
            own
        } else if own == Clock::ZERO {
            inherited
        } else {
            let both = self.clocks.allocate_pair();
            self.clocks.copy_pair(both, own);
            self.clocks.join(both, inherited);
            both
        };
        Some(commit)
    }

    /// Has the newest event read or follow `write`, commit included. Returns whether that is
    /// consistent.
    pub fn try_earlier(&mut self, access: Stamp, write: Stamp, spurious: bool) -> bool {
        match self[access].kind {
            Kind::Store => self.move_store(access, write),
            _ => self.redirect(access, write, spurious),
        }
        self.is_consistent(access)
            && self.commit(access).is_none_or(|commit| self.is_consistent(commit))
    }

    fn fence(&mut self, fence: Stamp) {
        let clock = self[fence].clock;
        if self[fence].acquires() {
            let mut earlier = self[fence].previous;
            while let Some(event) = self.events.get(earlier.index()) {
                if event.kind == Kind::Fence && event.acquires() {
                    break;
                }
                if event.kind.reads()
                    && event.is_access()
                    && event.source.is_some()
                    && !event.is(Flags::UNSYNCHRONIZED)
                {
                    self.clocks.join(clock, self[event.source].message);
                }
                earlier = event.previous;
            }
        }
        if self[fence].releases() {
            self[fence].fenced = clock;
        }
    }

    fn tick(&mut self, tick: Stamp) {
        let Event { thread, clock, .. } = self[tick];
        self[tick].source = std::mem::replace(&mut self[thread].last_tick, tick);
        self.has_ticks = true;
        for other in self.thread_ids().filter(|&other| other != thread) {
            if let Some(last) = self.get(self[other].last) {
                self.clocks.join(clock.prefix(), last.prefix());
            }
        }
    }

    fn spawn(&mut self, spawn: Stamp) {
        let vacant = self.thread_ids().find(|&thread| !self.exists(thread));
        let child = vacant.unwrap_or_else(|| {
            let child = ThreadId::new(self.threads.len());
            self.threads.push(Thread::VACANT);
            self.clocks.admit(child);
            child
        });
        self[child].spawn = spawn;
        let event = &mut self[spawn];
        event.operands[0] = event.peer.index() as u64;
        event.peer = child;
    }

    /// The thread that is interchangeable with `thread` and was spawned just before it.
    #[inline]
    pub fn twin_of(&self, thread: ThreadId) -> Option<ThreadId> {
        let twin = ThreadId::new(self.get(self[thread].spawn)?.operands[0] as usize);
        twin.is_some().then_some(twin)
    }

    /// Orders the last decrement of a reference count after all the others.
    pub(super) fn gather(&mut self, last: Stamp) {
        let mut other = self[self[last].location].last_access;
        while other.is_some() {
            self.join_both(last, self[other].clock);
            other = self[other].previous_access;
        }
    }

    /// Changes the value of a choice that nothing depends on.
    pub fn choose(&mut self, choice: Stamp, value: u64) {
        self.note_change(choice);
        let event = &mut self[choice];
        event.operands[0] = value;
        event.flags.set(Flags::SPURIOUS, event.kind == Kind::Spurious && value != 0);
    }
}
