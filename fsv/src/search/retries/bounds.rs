//! What the looks of a detour rule out for the rest of its thread.

use super::guide::Look;
use crate::graph::{Clock, Graph, Kind, LocationId, Request, Stamp};
use std::sync::atomic::Ordering::{self, Relaxed, Release, SeqCst};

#[derive(Clone, Default)]
pub struct Bounds {
    /// What happens before the thread, and what would after an acquiring fence.
    seen: Vec<u32>,
    offered: Vec<u32>,
    /// The greatest position that it has read, by location.
    floors: Vec<u32>,
    /// The looks that bear on the order of SeqCst events. For those a stale read rules out as much as a fresh one.
    ordered: Vec<(Stamp, usize, Ordering)>,
    pub spurious: u32,
}

/// The ordering of a request that does not write.
pub fn order_of(request: &Request) -> Ordering {
    request.orders[usize::from(request.kind == Kind::Update)]
}

pub fn acquires(request: &Request) -> bool {
    !matches!(order_of(request), Relaxed | Release)
}

fn raise(bounds: &mut Vec<u32>, others: impl ExactSizeIterator<Item = u32>) {
    bounds.resize(bounds.len().max(others.len()), 0);
    bounds.iter_mut().zip(others).for_each(|(bound, other)| *bound = other.max(*bound));
}

fn row(graph: &Graph, clock: Clock) -> impl ExactSizeIterator<Item = u32> {
    graph.clocks.row(clock).iter().map(|&seen| seen as u32)
}

impl Bounds {
    pub fn follow(&mut self, graph: &Graph, clock: Clock) {
        raise(&mut self.seen, row(graph, clock));
        raise(&mut self.offered, self.seen.iter().copied());
        self.floors.resize(graph.locations.len(), 0);
    }

    /// With `is_fenced`, the execution has a SeqCst fence.
    pub fn add(
        &mut self,
        graph: &Graph,
        (request, address): &(Request, usize),
        look: Look,
        is_fenced: bool,
    ) {
        if let Some(write) = graph.get(look.source) {
            raise(&mut self.offered, row(graph, write.message));
            let floor = &mut self.floors[write.location.index()];
            *floor = write.position.max(*floor);
            if acquires(request) {
                raise(&mut self.seen, row(graph, write.message));
            }
        } else if request.kind == Kind::Fence && acquires(request) {
            self.seen.clone_from(&self.offered);
        }
        // A fence has no address.
        let is_fenced = is_fenced || self.ordered.iter().any(|it| (it.1, it.2) == (0, SeqCst));
        if is_fenced || order_of(request) == SeqCst {
            self.ordered.push((look.source, *address, order_of(request)));
        }
        self.spurious += u32::from(look.spurious);
    }

    pub fn floor(&self, graph: &Graph, location: LocationId) -> u32 {
        let accesses = graph.accesses(location).map(|(_, access)| access);
        let seen = accesses.filter(|it| it.is_access() && it.index < self.seen[it.thread.index()]);
        seen.map(|access| graph.observed(access)).fold(self.floors[location.index()], u32::max)
    }

    /// Whether these allow all that `other` does.
    pub fn are_within(&self, other: &Self) -> bool {
        let below = |ours: &[u32], theirs: &[u32]| ours.iter().zip(theirs).all(|(a, b)| a <= b);
        let mut theirs = other.ordered.iter();
        self.spurious <= other.spurious
            && below(&self.floors, &other.floors)
            && below(&self.seen, &other.seen)
            && below(&self.offered, &other.offered)
            && self.ordered.iter().all(|ours| theirs.any(|it| it == ours))
    }
}
