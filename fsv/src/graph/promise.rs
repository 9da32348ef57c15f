//! Load buffering: reads that take a write before it is made.
//!
//! The reader's thread gets a *promise*, a store that stands for that write in coherence order. The
//! graph is *speculative* until each promise has been fulfilled by a real write, which takes its place.
//! The events up to then are the graph's *seed*, which no search changes.

use super::{Clock, Event, Flags, Graph, Kind, LocationId, Request, Stamp, ThreadId};

/// What an address is counted from, since addresses differ between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The value is no address.
    Zero,
    Statics,
    Stack(ThreadId),
    Heap(ThreadId),
}

impl Origin {
    pub fn renumbered(self, number: impl FnOnce(ThreadId) -> Option<ThreadId>) -> Option<Self> {
        Some(match self {
            Self::Stack(thread) => Self::Stack(number(thread)?),
            Self::Heap(thread) => Self::Heap(number(thread)?),
            _ => self,
        })
    }
}

/// A value that means the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portable {
    pub origin: Origin,
    pub offset: u64,
}

#[derive(Clone, Default)]
pub struct Seed {
    /// 0 until the last promise is fulfilled.
    len: u32,
    promises: Vec<(Stamp, Portable)>,
    open: usize,
}

impl Seed {
    #[inline]
    pub fn end(&self) -> Stamp {
        Stamp::FIRST + self.len
    }

    #[inline]
    pub fn promises(&self) -> impl Iterator<Item = Stamp> {
        self.promises.iter().map(|promise| promise.0)
    }

    pub fn value_of(&self, promise: Stamp) -> Portable {
        self.promises.iter().find(|it| it.0 == promise).expect("it is a promise").1
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.len > 0
    }

    /// Whether the execution may yet turn out to be impossible.
    #[inline]
    pub fn is_speculative(&self) -> bool {
        self.len == 0 && !self.promises.is_empty()
    }
}

impl Graph {
    /// Adds a promise for `read`, last in coherence order. The runtime fills in its value. `message`
    /// has, for each thread, how many of its events the write will release.
    pub fn promise(
        &mut self,
        thread: ThreadId,
        read: &Request,
        value: Portable,
        message: &[(ThreadId, u32)],
    ) -> Stamp {
        let store = Request::new(Kind::Store, read.operation, read.site);
        let promise =
            self.add(thread, &Request { location: read.location, flags: Flags::PROMISE, ..store });
        let released = self.empty_clock();
        message.iter().for_each(|&(thread, count)| self.clocks.set(released, thread, count));
        self[promise].message = released;
        self.seed.promises.push((promise, value));
        self.seed.open += 1;
        promise
    }

    fn empty_clock(&mut self) -> Clock {
        let clock = self.clocks.allocate_pair();
        self.clocks.copy_pair(clock, Clock::ZERO);
        clock
    }

    /// Has `write`, the newest event, take the place of the promise that directly follows it in
    /// coherence order. Returns whether the execution is still possible.
    pub fn fulfil(&mut self, write: Stamp) -> bool {
        let Event { location, operands: [value, _], message, .. } = self[write];
        let fits = |(_, next): &(Stamp, &Event)| {
            next.is(Flags::PROMISE)
                && next.operands[0] == value
                && self.includes(message, next.message)
        };
        let Some((promise, _)) = self.writes_after(location, write).last().filter(fits) else {
            return false;
        };
        self.unplace(promise);
        let before = self[promise].previous_access;
        for event in self.events.iter_mut().filter(|event| event.location == location) {
            if event.previous_access == promise {
                event.previous_access = before;
            }
            if event.kind.reads() && event.source == promise {
                event.source = write;
                event.flags.set(Flags::EARLY, true);
            }
        }
        let event = &mut self[promise];
        (event.kind, event.location, event.source) = (Kind::Promise, LocationId::NONE, write);
        self[write].flags.set(Flags::PROMISED, true);
        self.seed.open -= 1;
        self.complete_release_sequences();
        if self.seed.open > 0 {
            return true;
        }
        let is_possible = self.has_cycle() && self.has_acquired_all() && self.has_sc_order();
        self.seed.len = if is_possible { self.events.len() as u32 } else { 0 };
        is_possible
    }

    fn includes(&self, clock: Clock, other: Clock) -> bool {
        self.clocks
            .row(clock)
            .iter()
            .zip(self.clocks.row(other))
            .all(|(ours, theirs)| ours >= theirs)
    }

    fn message_read_by(&self, read: &Event) -> Clock {
        self.get(read.source).map_or(Clock::ZERO, |write| write.message)
    }

    /// A write may release more than its promise did, and the updates after it pass that on.
    fn complete_release_sequences(&mut self) {
        let mut commits = Vec::from_iter(self.stamps().filter(|&it| self[it].kind == Kind::Commit));
        commits.sort_by_key(|&commit| self[commit].position);
        for commit in commits {
            let inherited = self.message_read_by(&self[self[commit].previous]);
            if !self.includes(self[commit].message, inherited) {
                let both = self.empty_clock();
                self.clocks.join(both, self[commit].message);
                self.clocks.join(both, inherited);
                self[commit].message = both;
            }
        }
    }

    /// If not, the ordinary search gets to the same execution.
    fn has_cycle(&self) -> bool {
        let mut early = self.events.iter().filter(|event| event.is(Flags::EARLY));
        early.any(|read| self.covers(self[read.source].prefix(), read))
    }

    /// Whether happens-before is what it would be had the real writes been there from the start.
    fn has_acquired_all(&self) -> bool {
        self.events.iter().filter(|it| it.kind.reads() && it.is_access()).all(|read| {
            let mut later = self.walk(read.next, |event| event.next).map(|(_, event)| event);
            let acquirer = match read.acquires() {
                true => Some(read),
                false => later.find(|event| event.kind == Kind::Fence && event.acquires()),
            };
            acquirer.is_none_or(|event| self.includes(event.clock, self.message_read_by(read)))
        })
    }
}
