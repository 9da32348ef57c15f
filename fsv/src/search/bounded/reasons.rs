//! What the runs below an event have shown: whether preempting its thread there can lead anywhere.

use super::stale::commits;
use crate::graph::operation::{Effect, Style};
use crate::graph::{Clock, Event, Flags, Graph, Kind, LocationId, Request, Stamp, ThreadId};
use crate::search::exhaustive::only_retries;

/// Another thread makes a write that the event could have waited for.
pub const NEW_WRITE: u8 = 1;
/// Another thread would block if the event were held back.
pub const HOLD_BACK: u8 = 2;
/// Another thread would read what the event replaces or publishes, which costs it a preemption.
pub const LET_MISS: u8 = 4;

pub const ALL: [u8; 3] = [NEW_WRITE, HOLD_BACK, LET_MISS];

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
        self.found[stamp.index()].0
    }

    #[inline]
    pub fn add(&mut self, stamp: Stamp, reasons: u8) {
        let found = &mut self.found[stamp.index()];
        *found = (found.0 | reasons, self.now);
    }

    /// The first `len` events that were given a reason at `time` or later.
    pub fn since(&self, time: u64, len: Stamp) -> impl Iterator<Item = (Stamp, u8)> {
        let recent =
            Stamp::FIRST.until(len).zip(&self.found).filter(move |(_, found)| found.1 >= time);
        recent.map(|(stamp, found)| (stamp, found.0))
    }

    /// Finds the reads of other threads that might have waited for this store or update.
    #[inline]
    pub fn note_write(&mut self, graph: &mut Graph, stamp: Stamp) {
        let event = &graph[stamp];
        // A `fetch_update` is one step: it can wait, or be waited for, only before its load.
        let first = if only_retries(graph, event) { &graph[event.previous] } else { event };
        let before = graph.clock_after(event.thread, first.previous).prefix();
        let writes = event.kind == Kind::Store || event.is(Flags::WROTE);
        let mut after_all = true;
        for (other, access) in graph.walk(event.previous_access, |access| access.previous_access) {
            if access.thread == event.thread && !graph.covers(before, access) {
                continue;
            } else if graph.covers(before, access) {
                if access.is(Flags::AFTER_ALL_READS) {
                    break;
                }
            } else if access.kind.reads() && !access.is_await() {
                after_all = false;
                if writes || (access.is(Flags::WROTE) && event.operation.style != Style::Await) {
                    self.add(origin(graph, other), NEW_WRITE);
                }
            }
        }
        graph[stamp].flags.set(Flags::AFTER_ALL_READS, after_all);
    }

    /// Finds the writes of other threads but for which `request` would wait. That is of use only if
    /// its thread has made an event that `commits` it since it took over at `since`.
    pub fn note_guard(&mut self, graph: &Graph, before: Clock, request: &Request, since: Stamp) {
        let writes = graph.writes_after(request.location, Stamp::NONE);
        let mut unordered = writes.take_while(|(_, write)| !graph.covers(before, write)).peekable();
        if unordered.peek().is_none() || !graph.since(since).iter().any(commits) {
            return;
        }
        for (stamp, write) in unordered.filter(|(_, write)| write.operation.unblocks) {
            if request.effect(graph.value(request.location, write.overwrites)) == Effect::Wait {
                self.add(origin(graph, stamp), HOLD_BACK);
            }
        }
    }

    /// Another thread could miss `write`, or a write before this fence, but only at a cost.
    pub fn note_missed(&mut self, graph: &Graph, write: Stamp) {
        self.add(origin(graph, write), LET_MISS);
    }

    /// The event is part of a turn that its thread has to pay for.
    pub fn note_retry(&mut self, graph: &Graph, event: Stamp) {
        let first = origin(graph, event);
        self.add(first, conceivable(&graph[first]));
    }

    /// Finds the decrements of other threads that might have been the last.
    pub fn note_last_decrement(&mut self, graph: &Graph, before: Clock, location: LocationId) {
        for (stamp, decrement) in
            graph.accesses(location).filter(|(_, decrement)| !graph.covers(before, decrement))
        {
            let mut later = graph.accesses(location).take_while(|&(other, _)| other != stamp);
            if !later.any(|(_, other)| graph.covers(other.prefix(), decrement)) {
                self.add(stamp, NEW_WRITE);
            }
        }
    }

    /// A thread that waits in vain might have come before those that took what it waits for.
    pub fn note_waiter(&mut self, graph: &Graph, thread: ThreadId, location: LocationId) {
        let before = graph.clock_after(thread, graph[thread].last).prefix();
        for (stamp, access) in graph.accesses(location) {
            if access.is(Flags::WROTE) && !graph.covers(before, access) {
                self.add(stamp, NEW_WRITE);
            }
        }
    }
}

/// The event before which a thread can be preempted instead of making an access.
fn origin(graph: &Graph, access: Stamp) -> Stamp {
    let event = &graph[access];
    let is_second = event.kind == Kind::Commit || only_retries(graph, event);
    if is_second { origin(graph, event.previous) } else { access }
}

/// Every reason that could ever be found for an event.
pub fn conceivable(event: &Event) -> u8 {
    let writes = matches!(event.kind, Kind::Update | Kind::Store)
        || event.operation.style == Style::Confirming;
    let reasons = [
        (event.kind.reads() || event.kind == Kind::Decrement, NEW_WRITE),
        (writes && event.operation.unblocks, HOLD_BACK),
        (writes || event.kind == Kind::Fence, LET_MISS),
    ];
    reasons.into_iter().filter(|&(applies, _)| applies).map(|(_, reason)| reason).sum()
}
