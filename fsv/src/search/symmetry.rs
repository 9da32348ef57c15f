//! Interchangeable threads. For as long as two have read the same writes, each access of the second
//! comes after the matching one of the first, in the prefix order and in coherence order. Renaming
//! the threads turns any execution into one of that form, unless coherence runs against the prefix
//! order; then the search starts again without this reduction.

use crate::graph::{Event, Flags, Graph, Kind, Request, Stamp, ThreadId};
use crate::runtime::Scheduler;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The twin has yet to make its matching event.
    Wait,
    /// That event, or `NONE` if the two are no longer tied.
    To(Stamp),
}

fn steps(graph: &Graph, thread: ThreadId) -> impl Iterator<Item = (Stamp, &Event)> {
    graph
        .walk(graph[thread].first, |event| event.next)
        .filter(|(_, event)| !event.is(Flags::OVERTAKEN))
}

fn keeps_tie(ours: &Event, theirs: &Event) -> bool {
    let passive = |event: &Event| !event.is(Flags::WROTE | Flags::SPURIOUS);
    ours.kind == theirs.kind
        && (ours.kind == Kind::Fence
            || (ours.kind.reads()
                && passive(ours)
                && passive(theirs)
                && (ours.location, ours.source) == (theirs.location, theirs.source)))
}

pub fn link(graph: &Graph, threads: &Scheduler, thread: ThreadId, request: &Request) -> Link {
    let Some(twin) =
        graph.twin_of(thread).filter(|_| request.kind.reads() || request.kind.writes())
    else {
        return Link::To(Stamp::NONE);
    };
    let mut theirs = steps(graph, twin);
    for (_, ours) in steps(graph, thread) {
        match theirs.next() {
            Some((_, theirs)) if keeps_tie(ours, theirs) => {}
            _ => return Link::To(Stamp::NONE),
        }
    }
    match theirs.next() {
        None if !threads.is_done(twin) => Link::Wait,
        Some((stamp, event))
            if event.kind == request.kind && event.location == request.location =>
        {
            Link::To(if event.is(Flags::WROTE) { event.next } else { stamp })
        }
        _ => Link::To(Stamp::NONE),
    }
}

/// Whether `write` comes, in coherence order, before a write that an interchangeable thread read
/// on the way to it.
pub fn is_defeated_by(graph: &Graph, write: Stamp) -> bool {
    let event = &graph[write];
    let is_twin = |thread| {
        graph.twin_of(thread).is_some()
            || graph.thread_ids().any(|other| graph.twin_of(other) == Some(thread))
    };
    !graph.sequential
        && graph.last_write(event.location) != write
        && graph.accesses(event.location).any(|(_, read)| {
            read.kind.reads()
                && graph.observed(read) > event.position
                && graph.covers(event.prefix(), read)
                && is_twin(read.thread)
        })
}
