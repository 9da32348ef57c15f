//! Executions as graphs, and the memory model. Pure data: no threads and no I/O.
//!
//! The model is RC11 (Lahav et al., PLDI 2017) with C++20's release sequences. Coherence holds
//! because no access goes below its floor, and only the SeqCst axiom needs a test. A read takes a
//! write that depends on it only by way of a promise.

mod clock;
mod coherence;
mod event;
mod extend;
mod index;
pub mod operation;
mod promise;
mod revisit;
mod seq_cst;
mod site;
pub mod trace;
mod turn;

pub use clock::Clocks;
pub use coherence::Candidate;
pub use event::{Event, Flags, Kind, Request};
pub(crate) use index::index_type;
pub use index::{Clock, LocationId, Stamp, ThreadId};
pub use promise::{Origin, Portable};
pub use site::Site;
pub use turn::{MAX_PERIOD, TurnEffect};

/// A word or reference count that some event has touched.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub initial: u64,
    /// Where its object is at its first event. Each replay refreshes both.
    pub address: usize,
    /// The last write in coherence order, or `NONE` for the initial one.
    pub last_write: Stamp,
    /// The access with the greatest stamp.
    pub last_access: Stamp,
}

#[derive(Clone, Copy, Debug)]
pub struct Thread {
    pub first: Stamp,
    pub last: Stamp,
    pub len: u32,
    /// `NONE` for the main thread, and for a slot that no thread occupies.
    pub spawn: Stamp,
    pub last_tick: Stamp,
}

impl Thread {
    const VACANT: Self = Self {
        first: Stamp::NONE,
        last: Stamp::NONE,
        len: 0,
        spawn: Stamp::NONE,
        last_tick: Stamp::NONE,
    };
}

#[derive(Clone, Copy, Default)]
enum Locations {
    #[default]
    None,
    One(LocationId),
    Several,
}

/// The part of a graph that a backward revisit sets aside.
#[derive(Clone, Default)]
struct Frame {
    events: Vec<Event>,
    locations: Vec<Location>,
    threads: Vec<Thread>,
    unchanged: u32,
    revisited: u32,
    clock_count: Clock,
}

/// Events in the order in which they were added, with reads-from and coherence.
#[derive(Default)]
pub struct Graph {
    pub events: Vec<Event>,
    pub locations: Vec<Location>,
    pub threads: Vec<Thread>,
    pub clocks: Clocks,
    /// Whether only interleavings are consistent.
    pub sequential: bool,
    pub seed: promise::Seed,
    /// Where some read has taken another thread's write without synchronising. It forgets none.
    unordered: Locations,
    /// How many of the first events are as they were at the last `take_changes`.
    unchanged: u32,
    /// The same for `take_stable`, and whether a frame has been restored since.
    stable: u32,
    has_returned: bool,
    /// The same for `take_foreseen`.
    foreseen: u32,
    has_seq_cst: bool,
    has_ticks: bool,
    /// The first `depth` are the graphs that revisits left; the rest keep their memory for reuse.
    frames: Vec<Frame>,
    depth: usize,
    scratch: seq_cst::Scratch,
    renumbered: Vec<Stamp>,
}

impl Graph {
    pub fn new(sequential: bool) -> Self {
        Self { sequential, threads: vec![Thread::VACANT], ..Self::default() }
    }

    /// The stamp after the last event.
    #[inline]
    pub fn len(&self) -> Stamp {
        Stamp::new(self.events.len())
    }

    /// The event with this stamp, unless that is `NONE` or yet to come.
    #[inline]
    pub fn get(&self, stamp: Stamp) -> Option<&Event> {
        self.events.get(stamp.index())
    }

    /// The events from `start` on.
    #[inline]
    pub fn since(&self, start: Stamp) -> &[Event] {
        &self.events[start.index()..]
    }

    #[inline]
    pub fn stamps(&self) -> impl DoubleEndedIterator<Item = Stamp> + Clone + use<> {
        Stamp::FIRST.until(self.len())
    }

    /// Every slot, vacant or not.
    #[inline]
    pub fn thread_ids(&self) -> impl DoubleEndedIterator<Item = ThreadId> + Clone + use<> {
        ThreadId::first(self.threads.len())
    }

    #[inline]
    pub fn exists(&self, thread: ThreadId) -> bool {
        thread == ThreadId::MAIN || self[thread].spawn.is_some()
    }

    /// The happens-before clock of whatever follows `previous` in `thread`.
    #[inline]
    pub fn clock_after(&self, thread: ThreadId, previous: Stamp) -> Clock {
        match (previous, self[thread].spawn) {
            (Stamp::NONE, Stamp::NONE) => Clock::ZERO,
            (Stamp::NONE, origin) | (origin, _) => self[origin].clock,
        }
    }

    /// Whether `clock` has seen `event`.
    #[inline]
    pub fn covers(&self, clock: Clock, event: &Event) -> bool {
        self.clocks.get(clock, event.thread) > event.index
    }

    /// Follows `link` from `start`, which may be `NONE`.
    #[inline]
    pub fn walk(
        &self,
        start: Stamp,
        link: impl Fn(&Event) -> Stamp,
    ) -> impl Iterator<Item = (Stamp, &Event)> {
        let mut next = start;
        std::iter::from_fn(move || {
            let (stamp, event) = (next, self.get(next)?);
            next = link(event);
            Some((stamp, event))
        })
    }

    /// The events of a thread, newest first, from `start`.
    #[inline]
    pub fn history(&self, start: Stamp) -> impl Iterator<Item = (Stamp, &Event)> {
        self.walk(start, |event| event.previous)
    }

    /// The accesses to a location, newest first.
    #[inline]
    pub fn accesses(&self, location: LocationId) -> impl Iterator<Item = (Stamp, &Event)> {
        self.walk(self[location].last_access, |event| event.previous_access)
    }

    /// Removes the events from stamp `len` on, between runs.
    pub fn cut(&mut self, len: Stamp) {
        self.remove_events(len);
        while self.locations.last().is_some_and(|location| location.last_access.is_none()) {
            self.locations.pop();
        }
    }

    /// As `cut`, during a run: waiting threads may have locations that no event has touched.
    pub fn remove_events(&mut self, len: Stamp) {
        if let Some(oldest) = self.get(len) {
            self.clocks.truncate(oldest.clock);
        }
        for stamp in len.until(self.len()).rev() {
            let event = self[stamp];
            if event.kind.writes() {
                self.unplace(stamp);
            }
            self.unlink(&event);
        }
        self.events.truncate(len.index());
        self.note_change(len);
    }

    #[inline]
    fn note_change(&mut self, stamp: Stamp) {
        self.unchanged = self.unchanged.min(stamp.index() as u32);
        self.stable = self.stable.min(stamp.index() as u32);
        self.foreseen = self.foreseen.min(stamp.index() as u32);
    }

    /// No event before this has changed since the last call. It is the first stamp in a graph that is new or a copy.
    #[inline]
    pub fn take_foreseen(&mut self) -> Stamp {
        Stamp::FIRST + std::mem::replace(&mut self.foreseen, self.events.len() as u32)
    }

    /// How many of the first events are the same as at the last call, and whether they have been taken from an
    /// earlier graph. Their values are then those of an earlier run.
    #[inline]
    pub fn take_stable(&mut self) -> (Stamp, bool) {
        let stable = std::mem::replace(&mut self.stable, u32::MAX).min(self.events.len() as u32);
        (Stamp::FIRST + stable, std::mem::replace(&mut self.has_returned, false))
    }

    /// The first event that is new or different since the last call.
    #[inline]
    pub fn take_changes(&mut self) -> Stamp {
        Stamp::FIRST + std::mem::replace(&mut self.unchanged, self.events.len() as u32)
    }

    /// Takes an event out of its thread and its location, of which it is the newest.
    #[inline(always)]
    fn unlink(&mut self, event: &Event) {
        if event.kind == Kind::Spawn {
            self[event.peer] = Thread::VACANT;
        } else if event.kind == Kind::Tick {
            self[event.thread].last_tick = event.source;
        }
        if let Some(location) = self.locations.get_mut(event.location.index()) {
            location.last_access = event.previous_access;
        }
        let thread = &mut self.threads[event.thread.index()];
        (thread.last, thread.len) = (event.previous, event.index);
        if event.previous.is_none() {
            thread.first = Stamp::NONE;
        } else if let Some(previous) = self.events.get_mut(event.previous.index()) {
            previous.next = Stamp::NONE;
        }
    }

    /// Whether a read of another location may have taken a write that does not happen before it.
    #[inline]
    pub fn has_unordered_read_besides(&self, location: LocationId) -> bool {
        match self.unordered {
            Locations::None => false,
            Locations::One(only) => only != location,
            Locations::Several => true,
        }
    }

    pub fn spurious_events(&self) -> u32 {
        self.events.iter().filter(|event| event.is(Flags::SPURIOUS)).count() as u32
    }
}

macro_rules! index_by {
    ($id:ty, $field:ident: $output:ty) => {
        impl std::ops::Index<$id> for Graph {
            type Output = $output;

            #[inline]
            fn index(&self, id: $id) -> &$output {
                &self.$field[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Graph {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $output {
                &mut self.$field[id.index()]
            }
        }
    };
}

index_by!(Stamp, events: Event);
index_by!(LocationId, locations: Location);
index_by!(ThreadId, threads: Thread);

/// Folds a word into a hash.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
