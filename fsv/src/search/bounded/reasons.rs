//! What the runs below an event have shown: whether preempting its thread there can lead anywhere.

use crate::graph::operation::{Effect, Role, Style};
use crate::graph::{Clock, Event, Flags, Graph, Kind, NONE, Request, Stamp};

/// Another thread makes a write that the event could have waited for.
pub const NEW_WRITE: u8 = 1;
/// Another thread would block if the event were held back.
pub const HOLD_BACK: u8 = 2;
/// Another thread would read what the event replaces or publishes, which costs it a preemption.
pub const LET_MISS: u8 = 8;
/// The thread spins there, so it gives way at no cost.
pub const FREE: u8 = 4;

/// The reasons that do no harm if they are given in error.
pub const HARMLESS: [u8; 3] = [NEW_WRITE, HOLD_BACK, LET_MISS];

#[derive(Default)]
pub struct Reasons {
    /// By stamp: the reasons, and the value of `now` when one was last given.
    found: Vec<(u8, u64)>,
    pub now: u64,
}

impl Reasons {
    #[inline]
    pub fn fit(&mut self, events: usize) {
        self.found.resize(events, (0, 0));
    }

    #[inline]
    pub fn at(&self, stamp: Stamp) -> u8 {
        self.found[stamp as usize].0
    }

    #[inline]
    pub fn add(&mut self, stamp: Stamp, reasons: u8) {
        let found = &mut self.found[stamp as usize];
        *found = (found.0 | reasons, self.now);
    }

    /// The first `len` events that were given a reason at `time` or later.
    pub fn since(&self, time: u64, len: Stamp) -> impl Iterator<Item = (Stamp, u8)> {
        let recent = (0..len).zip(&self.found).filter(move |(_, found)| found.1 >= time);
        recent.map(|(stamp, found)| (stamp, found.0))
    }

    /// Finds the reads of other threads that might have waited for this store or update.
    #[inline]
    pub fn note_write(&mut self, graph: &mut Graph, stamp: Stamp) {
        let event = &graph[stamp];
        let before = graph.clock_after(event.thread(), event.previous) + 1;
        let writes = event.kind == Kind::Store || event.is(Flags::WROTE);
        let mut after_all = true;
        for (other, access) in graph.walk(event.previous_access, |access| access.previous_access) {
            if graph.covers(before, access) {
                if access.is(Flags::AFTER_ALL_READS) {
                    break;
                }
            } else if access.kind.reads() && !access.is_await() {
                after_all = false;
                if writes || (access.is(Flags::WROTE) && event.operation.style != Style::Await) {
                    self.add(other, NEW_WRITE);
                }
            }
        }
        graph[stamp].flags.set(Flags::AFTER_ALL_READS, after_all);
    }

    /// Finds the writes of other threads but for which `request` would wait. That is of use only if
    /// its thread has done something for the others since it took over at `since`.
    pub fn note_guard(&mut self, graph: &Graph, before: Clock, request: &Request, since: Stamp) {
        let is_visible =
            |event: &Event| event.kind.writes() || matches!(event.kind, Kind::Spawn | Kind::Leave);
        let writes = graph.writes_after(request.location, NONE);
        let mut unordered = writes.take_while(|(_, write)| !graph.covers(before, write)).peekable();
        if unordered.peek().is_none() || !graph.events[since as usize..].iter().any(is_visible) {
            return;
        }
        for (stamp, write) in unordered.filter(|(_, write)| may_hold_back(write)) {
            if request.effect(graph.value(request.location, write.overwrites)) == Effect::Wait {
                self.add(origin(graph, stamp), HOLD_BACK);
            }
        }
    }

    /// Another thread could miss `write`, or a write before this fence, but only at a cost.
    pub fn note_missed(&mut self, graph: &Graph, write: Stamp) {
        self.add(origin(graph, write), LET_MISS);
    }

    /// Finds the leaves of other threads that might have been the last.
    pub fn note_last_leave(&mut self, graph: &Graph, before: Clock, location: u32) {
        for (stamp, leave) in
            graph.accesses(location).filter(|(_, leave)| !graph.covers(before, leave))
        {
            let mut later = graph.accesses(location).take_while(|&(other, _)| other != stamp);
            if !later.any(|(_, other)| graph.covers(other.prefix(), leave)) {
                self.add(stamp, NEW_WRITE);
            }
        }
    }

    /// A thread that waits in vain might have come before those that took what it waits for.
    pub fn note_waiter(&mut self, graph: &Graph, thread: usize, location: u32) {
        let before = graph.clock_after(thread, graph.threads[thread].last) + 1;
        for (stamp, access) in graph.accesses(location) {
            if access.is(Flags::WROTE) && !graph.covers(before, access) {
                self.add(stamp, NEW_WRITE);
            }
        }
    }
}

/// The event before which a thread can be preempted instead of making a write.
fn origin(graph: &Graph, write: Stamp) -> Stamp {
    if graph[write].kind == Kind::Commit { graph[write].previous } else { write }
}

/// Whether users could see a thread block for lack of this write.
#[inline]
pub fn may_hold_back(write: &Event) -> bool {
    !matches!(write.operation.role, Role::Atomic | Role::Internal)
}

/// Every reason that could ever be found for an event.
pub fn conceivable(event: &Event) -> u8 {
    let writes = matches!(event.kind, Kind::Update | Kind::Store);
    let reasons = [
        (event.kind.reads() || event.kind == Kind::Leave, NEW_WRITE),
        (writes && may_hold_back(event), HOLD_BACK),
        (writes || event.kind == Kind::Fence, LET_MISS),
        (event.period != 0 && event.is(Flags::WATCHED) && event.kind.reads(), FREE),
    ];
    reasons.into_iter().filter(|&(applies, _)| applies).map(|(_, reason)| reason).sum()
}
