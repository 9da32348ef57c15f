//! What the events alone say about loops: which operations recur, and what a turn does to others.
//!
//! An *operation* is one call of the user's: an update with its commit, but no overtaken attempt,
//! spin or jump. A *turn* is the operations of a thread from one occurrence of a read to the next.

use super::operation::{Role, Style};
use super::{Event, Flags, Graph, Kind, LocationId, Request, Stamp, ThreadId};

/// The most events in a turn that fsv compares with another.
pub const MAX_PERIOD: u32 = 512;
/// The period of a turn that is longer than that.
const FAR: u16 = u16::MAX;

/// What a turn does to the atomics and locks that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnEffect {
    /// It only reads, or puts back the value that it finds.
    None,
    /// It also takes locks, and gives them back. With `twice`, it takes that one more than once.
    Locks {
        twice: Option<LocationId>,
    },
    /// It begins with a lock held, so it is better looked at from another of its operations.
    Misaligned,
    Writes,
}

impl Event {
    #[inline]
    fn is_operation(&self) -> bool {
        !matches!(self.kind, Kind::Commit | Kind::Spin)
            && !self.is(Flags::OVERTAKEN | Flags::JUMP | Flags::PROMISE)
    }

    /// Whether it takes a lock, or a token that it may have to wait for.
    pub fn is_acquisition(&self) -> bool {
        self.operation.style == Style::Guarded || self.operation.role == Role::Lock
    }
}

impl Graph {
    /// A thread's operations, newest first, from the event `last`.
    #[inline]
    pub fn operations(&self, last: Stamp) -> impl Iterator<Item = (Stamp, &Event)> {
        self.history(last).filter(|(_, event)| event.is_operation())
    }

    /// The last `period` operations of a thread, newest first.
    pub fn turn(&self, thread: ThreadId, period: u16) -> impl Iterator<Item = (Stamp, &Event)> {
        self.operations(self[thread].last).take(period.min(MAX_PERIOD as u16).into())
    }

    /// The value that an access read, and the one that it wrote.
    pub fn values(&self, event: &Event) -> (Option<u64>, Option<u64>) {
        let read = event.kind.reads().then(|| self.value(event.location, event.source));
        match event.kind {
            Kind::Store => (None, Some(event.operands[0])),
            Kind::Update if event.is(Flags::WROTE) => (read, Some(self[event.next].operands[0])),
            _ => (read, None),
        }
    }

    /// What an operation has told its thread, and what it has done.
    pub fn gist(&self, event: &Event) -> (Option<u64>, Option<u64>) {
        let (read, wrote) = self.values(event);
        match event.kind {
            _ if event.operation.counts => (None, None),
            Kind::Choose => (Some(event.operands[0]), Some(event.operands[1])),
            // Who else shares a lock is no news to a thread that takes it or gives it back.
            Kind::Update if matches!(event.operation.role, Role::Lock | Role::Unlock) => {
                (None, wrote.zip(read).map(|(wrote, read)| wrote.wrapping_sub(read)))
            }
            _ => (read, wrote),
        }
    }

    /// The last time that a thread made the same call on the same object. The search starts from its
    /// own event `before`, and for a read from the object's `access` too.
    #[inline]
    fn occurrence(
        &self,
        thread: ThreadId,
        call: Call<'_>,
        before: Stamp,
        access: Stamp,
    ) -> Option<&Event> {
        let found = |event: &&Event| {
            event.thread == thread
                && event.site.is(call.site)
                && event.kind == call.kind
                && event.is_operation()
                && (std::ptr::eq(event.operation, call.operation)
                    || event.operation.name == call.operation.name)
        };
        let mut own = self.history(before).map(|(_, event)| event);
        if !call.kind.reads() {
            return own.take(MAX_PERIOD as usize).find(found);
        }
        let first = self[thread].first;
        let accesses = self.walk(access, |access| access.previous_access);
        let mut accesses = accesses.take_while(|&(stamp, _)| stamp >= first).map(|it| it.1);
        // Either list may be far longer than the other, so they take turns.
        loop {
            for event in (0..8).map(|_| accesses.next()) {
                if found(&event?) {
                    return event;
                }
            }
            for event in (0..8).map(|_| own.next()) {
                if found(&event?) && event?.location == self[access].location {
                    return event;
                }
            }
        }
    }

    /// The same read or choice in the turn before, if this one recurs.
    #[inline]
    pub fn previous_occurrence(&self, event: &Event) -> Option<&Event> {
        let call = Call { kind: event.kind, operation: event.operation, site: event.site };
        let look = || self.occurrence(event.thread, call, event.previous, event.previous_access);
        (event.period != 0).then(look).flatten()
    }

    /// Fills in the `period` and `lap` of a read or a choice that a thread is about to make.
    #[inline]
    pub fn count_laps(&self, thread: ThreadId, request: &mut Request) {
        let access = match request.kind {
            Kind::Load | Kind::Update => self[request.location].last_access,
            Kind::Choose => Stamp::NONE,
            _ => return,
        };
        let call = Call { kind: request.kind, operation: request.operation, site: request.site };
        if let Some(previous) = self.occurrence(thread, call, self[thread].last, access) {
            (request.period, request.lap) = self.next_lap(previous);
        }
    }

    fn next_lap(&self, previous: &Event) -> (u16, u32) {
        let thread = &self[previous.thread];
        if self.has_ticks && self.has_neared_an_alarm(previous) {
            return (0, 0);
        }
        let period = if thread.len - previous.index > MAX_PERIOD {
            FAR
        } else {
            let operations = self.operations(thread.last);
            operations.take_while(|(_, event)| event.index >= previous.index).count() as u16
        };
        // The turns of one loop may differ in length, but then they poll one write, or the lengths recur.
        let polls = || {
            self.previous_occurrence(previous).is_some_and(|first| first.source == previous.source)
        };
        let earlier =
            std::iter::successors(Some(previous), |event| self.previous_occurrence(event));
        // The turns that are looked at have been paid for by as many that needed no look.
        let reach = 8 + (thread.len / 32).min(previous.lap.max(32));
        let goes_on = previous.period == period
            || polls()
            || earlier.take(reach as usize).any(|it| it.period == period);
        (period, if goes_on { previous.lap + 1 } else { 1 })
    }

    /// Whether the thread has waited for time to pass since `event`, while another did too.
    fn has_neared_an_alarm(&self, event: &Event) -> bool {
        let ticks = self.walk(self[event.thread].last_tick, |tick| tick.source);
        ticks
            .take_while(|(_, tick)| tick.index > event.index)
            .any(|(_, it)| it.is(Flags::AMID_ALARMS))
    }

    /// Whether two operations are the same call, with the same results.
    pub fn are_alike(&self, a: &Event, b: &Event) -> bool {
        (a.kind, a.location) == (b.kind, b.location)
            && a.site.is(b.site)
            && !a.is(Flags::SPURIOUS | Flags::LAST)
            && !b.is(Flags::SPURIOUS | Flags::LAST)
            && !matches!(a.kind, Kind::Spawn | Kind::Join | Kind::Start | Kind::Sync)
            && self.gist(a) == self.gist(b)
    }

    /// Whether a read or choice recurs, and has the result that it had before.
    pub fn has_no_news(&self, event: &Event) -> bool {
        self.previous_occurrence(event).is_some_and(|previous| self.are_alike(event, previous))
    }

    /// Whether the last two turns of `period` operations are alike.
    pub fn is_periodic(&self, thread: ThreadId, period: u16) -> bool {
        if period == FAR || self[thread].len < 2 * u32::from(period) {
            return false;
        }
        let earlier = self.operations(self[thread].last).skip(period.into());
        let pairs = self.turn(thread, period).zip(earlier);
        pairs.take_while(|((_, a), (_, b))| self.are_alike(a, b)).count() == usize::from(period)
    }

    /// What the last turn of a thread does to the atomics and locks that it uses.
    pub fn turn_effect(&self, thread: ThreadId, period: u16) -> TurnEffect {
        let changes = |(_, event): &(Stamp, &Event)| {
            let (read, wrote) = self.values(event);
            wrote.is_some() && wrote != read
        };
        let mut writes: Vec<_> = self.turn(thread, period).filter(changes).map(|it| it.1).collect();
        if writes.is_empty() {
            return TurnEffect::None;
        }
        writes.sort_by_key(|write| (write.location, write.index));
        let (mut misaligned, mut twice) = (false, None);
        for writes in writes.chunk_by(|a, b| a.location == b.location) {
            let acquisitions = writes.iter().filter(|write| write.is_acquisition()).count();
            if acquisitions == 0 {
                return TurnEffect::Writes;
            }
            // A token that the thread gives itself is as good as a lock, if nobody else gave one too.
            let own_token = writes[0].operation.role != Role::Unlock
                && writes.get(1).is_some_and(|take| take.source == writes[0].next);
            if !writes[0].is_acquisition() && !own_token {
                misaligned = true;
            } else if !self.cancel_out(writes) {
                return TurnEffect::Writes;
            }
            twice = twice.or((acquisitions > 1).then_some(writes[0].location));
        }
        if misaligned { TurnEffect::Misaligned } else { TurnEffect::Locks { twice } }
    }

    /// Whether a thread's writes to one word add up to no change. A store follows its own update.
    fn cancel_out(&self, writes: &[&Event]) -> bool {
        let (mut held, mut change) = (0, 0u64);
        for write in writes {
            let (read, wrote) = self.values(write);
            let old = read.unwrap_or(held);
            held = wrote.unwrap_or(old);
            change = change.wrapping_add(held.wrapping_sub(old));
        }
        change == 0
    }

    /// The spin that a thread has made last of all, if it has.
    #[inline]
    pub fn spin_of(&self, thread: ThreadId) -> Option<&Event> {
        self.get(self[thread].last).filter(|event| event.kind == Kind::Spin)
    }

    /// Whether another thread has written to what the last turn of `thread` read, other than in a
    /// turn that had no effect.
    pub fn has_news_for(&self, thread: ThreadId, period: u16) -> bool {
        let is_idle = |write: &Event| {
            self.spin_of(write.thread).is_some_and(|theirs| {
                let first = self.turn(write.thread, theirs.period).last();
                theirs.is(Flags::IDLE) && first.is_some_and(|(_, first)| first.index <= write.index)
            })
        };
        self.writes_since_turn(thread, period).any(|write| !is_idle(write))
    }

    /// The writes of other threads that come after what the last turn of `thread` read.
    pub fn writes_since_turn(&self, thread: ThreadId, period: u16) -> impl Iterator<Item = &Event> {
        let reads = self.turn(thread, period).filter(|(_, event)| event.kind.reads());
        let later = reads.flat_map(|(_, read)| self.writes_after(read.location, read.source));
        later.map(|(_, write)| write).filter(move |write| write.thread != thread)
    }

    /// How many writes of other threads a read had passed over when it was made.
    pub fn staleness(&self, read: &Event) -> usize {
        let added = self.get(read.previous).map_or(self[read.thread].first, |event| event.next);
        let later = self.writes_after(read.location, read.source);
        later.filter(|&(stamp, write)| stamp < added && write.thread != read.thread).count()
    }

    /// Makes the newest event, a read with no commit yet, as stale as it was in the turn before, if
    /// the memory model allows.
    pub fn hurry(&mut self, read: Stamp) {
        let event = self[read];
        let Some(&previous) = self.previous_occurrence(&event).filter(|_| event.kind.reads())
        else {
            return;
        };
        let staleness = self.staleness(&previous);
        if staleness == 0 || event.is_await() {
            return;
        }
        let Some(choice) = self.choices(read).nth(staleness) else {
            return;
        };
        self.redirect(read, choice.write, false);
        // A turn that has just been made, with nothing between, can be made again.
        let start = &self[read - (event.index - previous.index)];
        let is_copy = previous.is(Flags::HURRIED)
            && (start.thread, start.index) == (previous.thread, previous.index);
        let fits = !self[read].is(Flags::OVERTAKEN)
            && (choice.taken_by.is_none() || !self[read].is(Flags::WROTE));
        if !fits || !(is_copy || self.try_commit(read)) {
            self.redirect(read, event.source, false);
        }
    }

    /// Whether the newest read, and its commit if it has one, are consistent. It adds nothing.
    fn try_commit(&mut self, read: Stamp) -> bool {
        let consistent = self.try_earlier(read, self[read].source, false);
        self.remove_events(read + 1);
        consistent
    }
}

/// What makes two operations on one object the same call.
#[derive(Clone, Copy)]
struct Call<'a> {
    kind: Kind,
    operation: &'a super::operation::Operation,
    site: super::Site,
}
