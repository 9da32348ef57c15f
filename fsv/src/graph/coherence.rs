//! The order of the writes to each location, and which of them an access may use.

use super::operation::Effect;
use super::{Clock, Event, Flags, Graph, Kind, LocationId, Stamp};

/// The turns after which a shortcut for loops pays for itself.
const LONG_LOOP: u32 = 8;

/// A write that an access may read or follow.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub write: Stamp,
    /// The update that has read it and follows it, or `NONE`. No write fits between the two.
    pub taken_by: Stamp,
}

impl Graph {
    #[inline]
    pub fn value(&self, location: LocationId, write: Stamp) -> u64 {
        match self.get(write) {
            Some(write) => write.operands[0],
            None => self[location].initial,
        }
    }

    /// The write that an event makes, or `NONE`. An update makes its commit.
    pub fn write_of(&self, stamp: Stamp) -> Stamp {
        match &self[stamp] {
            event if event.is(Flags::WROTE) => event.next,
            event if event.kind == Kind::Store => stamp,
            _ => Stamp::NONE,
        }
    }

    #[inline]
    pub fn last_write(&self, location: LocationId) -> Stamp {
        self[location].last_write
    }

    #[inline]
    pub fn latest_value(&self, location: LocationId) -> u64 {
        self.value(location, self.last_write(location))
    }

    #[inline]
    pub fn position(&self, write: Stamp) -> u32 {
        self.get(write).map_or(0, |write| write.position)
    }

    /// The position of the write that an access made or read.
    #[inline]
    pub fn observed(&self, access: &Event) -> u32 {
        if access.kind.writes() { access.position } else { self.position(access.source) }
    }

    /// The writes to a location that follow `write`, last first.
    #[inline]
    pub fn writes_after(
        &self,
        location: LocationId,
        write: Stamp,
    ) -> impl Iterator<Item = (Stamp, &Event)> {
        self.walk(self.last_write(location), |event| event.overwrites)
            .take_while(move |&(stamp, _)| stamp != write)
    }

    /// The greatest position on a location that `clock` has observed, leaving out `except`.
    #[inline]
    pub fn observed_by(&self, clock: Clock, location: LocationId, except: Stamp) -> u32 {
        let top = match self.last_write(location) {
            last if last == except && last.is_some() => self[last].position - 1,
            last => self.position(last),
        };
        let mut floor = 0;
        for (stamp, access) in self.accesses(location) {
            if floor >= top {
                break;
            }
            if stamp != except && self.covers(clock, access) {
                floor = floor.max(self.observed(access));
                // Each turn of a long loop would otherwise look at all those before it.
                if access.lap > LONG_LOOP && self.knows_as_much(access, clock) {
                    break;
                }
            }
        }
        floor
    }

    /// Whether `clock` has seen no more of the other threads than `event` had.
    fn knows_as_much(&self, event: &Event, clock: Clock) -> bool {
        let seen = |clock, thread| self.clocks.get(clock, thread);
        self.thread_ids().all(|thread| {
            thread == event.thread || seen(clock, thread) <= seen(event.clock, thread)
        })
    }

    /// The least position that an access may read or follow.
    #[inline]
    pub fn floor(&self, access: Stamp) -> u32 {
        let event = &self[access];
        let before = self.clock_after(event.thread, event.previous);
        let mut floor = self.observed_by(before, event.location, access);
        if self.has_ticks {
            floor = floor.max(self.position_at_last_tick(event.location));
        }
        self.get(event.twin).map_or(floor, |twin| floor.max(self.observed(twin)))
    }

    fn position_at_last_tick(&self, location: LocationId) -> u32 {
        let ticks = self.threads.iter().map(|thread| thread.last_tick).filter(|it| it.is_some());
        let tick = ticks.max().unwrap_or(Stamp::FIRST);
        let mut writes =
            self.writes_after(location, Stamp::NONE).take_while(|_| tick != Stamp::FIRST);
        writes.find(|&(stamp, _)| stamp < tick).map_or(0, |(_, write)| write.position)
    }

    /// The writes from `start` down to position `floor`. `follower` is the write after `start`.
    #[inline]
    pub fn candidates(
        &self,
        start: Stamp,
        follower: Stamp,
        floor: u32,
    ) -> impl Iterator<Item = Candidate> {
        let mut next = Some((start, follower));
        std::iter::from_fn(move || {
            let (write, follower) = next.filter(|&(write, _)| self.position(write) >= floor)?;
            next = self.get(write).map(|event| (event.overwrites, write));
            let taken = self.get(follower).is_some_and(|next| next.kind == Kind::Commit);
            Some(Candidate { write, taken_by: if taken { follower } else { Stamp::NONE } })
        })
    }

    /// The first write that ends an await, among those that it could read.
    pub(super) fn end_of_wait(&self, stamp: Stamp) -> Stamp {
        let event = &self[stamp];
        let last = self.last_write(event.location);
        let floor = if last.is_none() || event.is(Flags::FIXED) {
            self.position(last)
        } else {
            self.floor(stamp)
        };
        let writes = self.candidates(last, Stamp::NONE, floor).map(|candidate| candidate.write);
        writes
            .take_while(|&write| event.effect(self.value(event.location, write)) != Effect::Wait)
            .last()
            .unwrap_or(last)
    }

    /// What a new access could read or follow, latest first. It must be the last event, and a
    /// store must still be last in coherence order.
    #[inline]
    pub fn choices(&self, access: Stamp) -> impl Iterator<Item = Candidate> {
        let event = &self[access];
        let start = if event.kind.writes() {
            event.overwrites
        } else if event.is_await() {
            event.source
        } else {
            self.last_write(event.location)
        };
        let floor = if event.is(Flags::FIXED) || event.is_await() || start.is_none() {
            self.position(start)
        } else {
            self.floor(access)
        };
        self.candidates(start, Stamp::NONE, floor)
    }

    /// Puts `write` right after `after` in coherence order.
    #[inline]
    pub(super) fn place(&mut self, write: Stamp, after: Stamp) {
        self[write].position = self.position(after) + 1;
        self[write].overwrites = after;
        self.relink(self[write].location, after, write, 1);
    }

    #[inline]
    pub(super) fn unplace(&mut self, write: Stamp) {
        let Event { location, overwrites, .. } = self[write];
        self.relink(location, write, overwrites, -1);
    }

    /// Points whatever follows `old` at `new`, and shifts the positions from there on.
    #[inline]
    fn relink(&mut self, location: LocationId, old: Stamp, new: Stamp, shift: i32) {
        let last = &mut self[location].last_write;
        if *last == old {
            *last = new;
            return;
        }
        let mut later = *last;
        loop {
            let event = &mut self[later];
            event.position = event.position.wrapping_add_signed(shift);
            if event.overwrites == old {
                event.overwrites = new;
                return;
            }
            later = event.overwrites;
        }
    }

    /// Moves a store to right after `after`.
    pub fn move_store(&mut self, store: Stamp, after: Stamp) {
        if self[store].overwrites != after {
            self.note_change(store);
            self.unplace(store);
            self.place(store, after);
        }
    }

    /// The update that read the same write as `commit` did and was there first, or `NONE`.
    #[inline]
    pub fn rival(&self, commit: Stamp) -> Stamp {
        match self.writes_after(self[commit].location, commit).last() {
            Some((stamp, next)) if next.kind == Kind::Commit => stamp,
            _ => Stamp::NONE,
        }
    }
}
