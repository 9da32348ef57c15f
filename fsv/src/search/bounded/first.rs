//! Several schedules can lead to one execution. Parts of a search that share no memory agree on which of them counts it:
//! each searches for that execution alone, with no user code, and sees whether it comes to it before its own part.

use super::reasons::{self, HOLD_BACK, LET_MISS, NEW_WRITE};
use super::{Bounded, Change, Item, Limits};
use crate::graph::operation::Style;
use crate::graph::{Event, Flags, Graph, Kind, Stamp};
use crate::runtime::Retrace;

/// Whether the search comes to the subtree at `path` before it has come to the execution. `None` if it comes to neither.
pub fn is_first(mut retrace: Retrace<'_>, limits: Limits, path: u64) -> Option<bool> {
    let (mut search, mut graph) = (Bounded::new(limits), Graph::new(retrace.original().sequential));
    loop {
        search.close(&graph);
        let item = search.items.pop()?;
        if item.path() == path {
            return Some(true);
        } else if let Change::Preempt { free } = item.change {
            search.expand_preemption(&graph, item, free, reasons(&retrace, &graph, item.event));
        } else if fits(&retrace, &graph, item)
            && search.apply(&mut graph, item)
            && retrace.extend(&mut graph, &mut search)
        {
            return Some(false);
        }
    }
}

/// Rules out most of the alternatives that lead elsewhere, before they are tried.
fn fits(retrace: &Retrace<'_>, graph: &Graph, item: Item) -> bool {
    let Change::Source { write, spurious, .. } = item.change else { return true };
    retrace.counterpart(graph, item.event).is_some_and(|read| {
        retrace.copy_of(read.source) == Some(write) && read.is(Flags::SPURIOUS) == spurious
    })
}

/// The reasons for a preemption before an event that could lead to the execution.
fn reasons(retrace: &Retrace<'_>, graph: &Graph, stamp: Stamp) -> u8 {
    let Some(event) = retrace.counterpart(graph, stamp) else { return 0 };
    if event.kind == Kind::Fence {
        return LET_MISS;
    }
    let is_to_come =
        |original| retrace.copy_of(original).is_none_or(|copy| copy.is_some() && copy >= stamp);
    let accesses = retrace.original().accesses(event.location);
    let rivals =
        accesses.filter(|&(other, access)| access.thread != event.thread && is_to_come(other));
    let reason = |(other, access): (Stamp, &Event)| {
        let is_awaited = other == event.source || event.is(Flags::LAST);
        let blocks = matches!(access.operation.style, Style::Guarded | Style::Await);
        let misses = access.kind.reads() && !access.is(Flags::WROTE);
        (u8::from(is_awaited) * NEW_WRITE)
            | (u8::from(blocks) * HOLD_BACK)
            | (u8::from(misses) * LET_MISS)
    };
    rivals.map(reason).fold(0, |all, it| all | it) & reasons::conceivable(&graph[stamp])
}
