//! RC11's SeqCst axiom: the relation *psc* has no cycle.
//!
//! The graph was consistent before one access changed, so a new cycle involves that access. Every
//! psc edge is a path in program order, reads-from, coherence and from-reads; a cheap search for a
//! cycle of those settles nearly every case, and only the rest follow psc itself.

use super::{Clock, Event, Flags, Graph, Kind, Stamp};
use std::sync::atomic::Ordering::SeqCst;

/// Greater than any index or rank.
const UNREACHED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Scratch {
    /// For each thread, the least index reached.
    frontier: Vec<u32>,
    /// For each location, the least rank reached.
    lowest: Vec<u32>,
    /// For each thread, the least index of a fence that psc has reached.
    fenced: Vec<u32>,
    /// For each thread, the least index that can be on a cycle, and the least stamp of those events.
    involved: Vec<u32>,
    first: usize,
    /// How many events have been looked at since `take_effort`.
    effort: usize,
    reached: Vec<bool>,
    pending: Vec<Stamp>,
}

fn fill<T: Clone>(vector: &mut Vec<T>, len: usize, value: T) {
    vector.clear();
    vector.resize(len, value);
}

enum Cycle {
    None,
    AllSeqCst,
    Mixed,
}

impl Graph {
    /// Whether the graph is still consistent now that `changed` reads or follows another write.
    #[inline]
    pub fn is_consistent(&mut self, changed: Stamp) -> bool {
        let event = &self[changed];
        let write = if event.kind.writes() { changed } else { event.source };
        let unconstrained = !self.has_seq_cst && !self.sequential;
        unconstrained
            || !event.is_access()
            || event.is_await()
            || self.last_write(event.location) == write
            || self.seed.is_speculative()
            || self.has_no_cycle(changed)
    }

    /// The axiom for the whole graph, which is not tested while that has promises in place of writes.
    pub(super) fn has_sc_order(&mut self) -> bool {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.first = 0;
        let mut nodes = self.stamps().filter(|&stamp| Self::is_node(&self[stamp]));
        let has_cycle = nodes.any(|node| self.psc_returns_to(node, &mut scratch));
        self.scratch = scratch;
        !has_cycle
    }

    #[inline]
    pub fn take_effort(&mut self) -> u64 {
        std::mem::take(&mut self.scratch.effort) as u64
    }

    fn has_no_cycle(&mut self, changed: Stamp) -> bool {
        let mut scratch = std::mem::take(&mut self.scratch);
        let consistent = match self.communication_cycle(changed, &mut scratch) {
            Cycle::None => true,
            Cycle::AllSeqCst => false,
            Cycle::Mixed => !self.sequential && !self.has_psc_cycle(changed, &mut scratch),
        };
        self.scratch = scratch;
        consistent
    }

    /// One access comes before another of its location in extended coherence order exactly if its
    /// rank is lower.
    #[inline]
    fn rank(&self, access: &Event) -> u32 {
        2 * self.observed(access) + u32::from(access.kind.reads())
    }

    fn sees_any(&self, clock: Clock, frontier: &[u32]) -> bool {
        self.clocks.row(clock).iter().zip(frontier).any(|(&seen, &index)| seen as u32 > index)
    }

    fn communication_cycle(&self, changed: Stamp, scratch: &mut Scratch) -> Cycle {
        let Scratch { involved: frontier, lowest, effort, .. } = scratch;
        fill(frontier, self.threads.len(), UNREACHED);
        fill(lowest, self.locations.len(), UNREACHED);
        let start = &self[changed];
        let start_rank = self.rank(start);
        lowest[start.location.index()] = start_rank;
        let mut all_seq_cst = start.order() == SeqCst;
        let mut is_mixed = false;
        loop {
            let mut grew = false;
            *effort += self.events.len();
            for event in &self.events {
                let thread = event.thread.index();
                let mut reached = frontier[thread] <= event.index;
                if event.is_access() {
                    let (rank, lowest) = (self.rank(event), &mut lowest[event.location.index()]);
                    reached |= *lowest < rank;
                    if reached && event.is_await() {
                        all_seq_cst = false;
                    } else if reached {
                        all_seq_cst &= event.order() == SeqCst;
                        grew |= rank < *lowest;
                        *lowest = rank.min(*lowest);
                    }
                } else if matches!(event.kind, Kind::Join | Kind::Sync) || event.is(Flags::LAST) {
                    reached = reached || self.sees_any(event.clock, frontier);
                } else if reached && event.kind == Kind::Spawn {
                    frontier[event.peer.index()] = 0;
                }
                if reached && event.index < frontier[thread] {
                    frontier[thread] = event.index;
                    grew = true;
                }
            }
            if frontier[start.thread.index()] <= start.index
                || lowest[start.location.index()] < start_rank
            {
                if all_seq_cst {
                    return Cycle::AllSeqCst;
                }
                // Following psc needs to know all that is reached.
                is_mixed = true;
            }
            if !grew || (is_mixed && self.sequential) {
                return if is_mixed { Cycle::Mixed } else { Cycle::None };
            }
        }
    }

    /// Whether psc sees an access here. A read-modify-write is one event to it: the commit.
    fn counts(event: &Event) -> bool {
        event.is_access() && !event.is_await() && !(event.is(Flags::WROTE) && event.next.is_some())
    }

    fn is_node(event: &Event) -> bool {
        event.order() == SeqCst && (event.kind == Kind::Fence || Self::counts(event))
    }

    fn has_psc_cycle(&self, changed: Stamp, scratch: &mut Scratch) -> bool {
        let event = &self[changed];
        // A new edge leaves the access, or a fence that happens before it. A thread's latest such
        // fence has all the edges of its earlier ones.
        let involved = std::mem::take(&mut scratch.involved);
        let is_involved = |event: &Event| involved[event.thread.index()] <= event.index;
        scratch.first = self.events.iter().position(is_involved).unwrap_or(0).min(changed.index());
        let fences = self.threads.iter().filter_map(|thread| {
            self.history(thread.last).take_while(|(_, it)| is_involved(it)).find(|(_, fence)| {
                fence.kind == Kind::Fence
                    && fence.order() == SeqCst
                    && self.covers(event.clock, fence)
            })
        });
        let mut starts =
            fences.map(|(stamp, _)| stamp).chain(Self::is_node(event).then_some(changed));
        let found = starts.any(|start| self.psc_returns_to(start, scratch));
        scratch.involved = involved;
        found
    }

    fn psc_returns_to(&self, start: Stamp, scratch: &mut Scratch) -> bool {
        fill(&mut scratch.reached, self.events.len(), false);
        fill(&mut scratch.fenced, self.threads.len(), UNREACHED);
        fill(&mut scratch.pending, 1, start);
        let goal = &self[start];
        while let Some(node) = scratch.pending.pop() {
            let from = &self[node];
            if scratch.fenced[from.thread.index()] < from.index {
                continue;
            }
            let known = scratch.pending.len();
            scratch.effort += (self.events.len() - scratch.first) * (1 + self.threads.len() / 16);
            if from.kind == Kind::Fence {
                scratch.fenced[from.thread.index()] = from.index;
                self.follow_fence(from, scratch);
            } else {
                self.follow_access(from, scratch);
            }
            let closes =
                |&to: &Stamp| self[to].thread == goal.thread && self[to].index <= goal.index;
            if scratch.pending[known..].iter().any(closes) {
                return true;
            }
        }
        false
    }

    /// Queues the unvisited nodes for which `has_edge` holds, so that the oldest is taken first.
    fn queue(
        &self,
        (first, reached): (usize, &mut [bool]),
        pending: &mut Vec<Stamp>,
        has_edge: impl Fn(&Event) -> bool,
    ) {
        for (stamp, event) in self.events.iter().enumerate().skip(first).rev() {
            if Self::is_node(event) && !reached[stamp] && has_edge(event) {
                reached[stamp] = true;
                pending.push(Stamp::new(stamp));
            }
        }
    }

    fn precedes(&self, first: &Event, second: &Event) -> bool {
        !std::ptr::eq(first, second) && self.covers(second.clock, first)
    }

    fn follow_fence(&self, fence: &Event, scratch: &mut Scratch) {
        let Scratch { frontier, lowest, reached, pending, first, .. } = scratch;
        fill(frontier, self.threads.len(), UNREACHED);
        fill(lowest, self.locations.len(), UNREACHED);
        let accesses = || self.events[*first..].iter().filter(|event| Self::counts(event));
        for access in accesses().filter(|access| self.precedes(fence, access)) {
            let lowest = &mut lowest[access.location.index()];
            *lowest = self.rank(access).min(*lowest);
        }
        let overtakes = |access: &Event| lowest[access.location.index()] < self.rank(access);
        for access in accesses().filter(|access| overtakes(access)) {
            frontier[access.thread.index()] = frontier[access.thread.index()].min(access.index);
        }
        self.queue((*first, reached), pending, |to| {
            if to.kind == Kind::Fence {
                return self.precedes(fence, to) || self.sees_any(to.clock, frontier);
            }
            let first_half = if to.kind == Kind::Commit { &self[to.previous] } else { to };
            let between = |(_, other): (Stamp, &Event)| {
                Self::counts(other) && self.precedes(fence, other) && self.precedes(other, to)
            };
            (to.kind.writes() && overtakes(to))
                || self.covers(self.clock_after(to.thread, first_half.previous), fence)
                || (self.precedes(fence, to) && self.accesses(to.location).any(between))
        });
    }

    fn follow_access(&self, from: &Event, scratch: &mut Scratch) {
        let Scratch { frontier, reached, pending, first, .. } = scratch;
        let thread = from.thread;
        let on_location = |to: &Event| {
            to.location == from.location
                && (self.precedes(from, to)
                    || (to.kind.writes() && self.rank(from) < self.rank(to)))
        };
        fill(frontier, self.threads.len(), UNREACHED);
        frontier[thread.index()] = from.index + 1;
        for (_, to) in
            self.accesses(from.location).filter(|(_, to)| Self::counts(to) && on_location(to))
        {
            frontier[to.thread.index()] = frontier[to.thread.index()].min(to.index);
        }
        let elsewhere = self
            .walk(from.next, |event| event.next)
            .find(|(_, next)| next.location != from.location);
        let departure = elsewhere.map_or(self[thread].len, |(_, next)| next.index);
        self.queue((*first, reached), pending, |to| {
            if to.kind == Kind::Fence {
                return self.sees_any(to.clock, frontier);
            }
            let arrival = || {
                let before =
                    self.history(to.previous).find(|(_, event)| event.location != to.location);
                self.clock_after(to.thread, before.map_or(Stamp::NONE, |(stamp, _)| stamp))
            };
            (to.thread == from.thread && to.index > from.index)
                || on_location(to)
                || (self.precedes(from, to) && self.clocks.get(arrival(), thread) > departure)
        });
    }
}
