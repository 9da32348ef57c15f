//! What a search decides while a run extends its graph.

use super::thread::{State, Thread};
use crate::graph::operation::{Effect, Style};
use crate::graph::{Graph, Kind, NONE, Request, Stamp};

pub enum Extension {
    /// The graph has new events for the thread.
    Added,
    /// The thread is not to move now.
    Refused,
    /// The search has no more use for this run, whether or not it added events.
    Drain,
    /// The request is not what a script expects.
    Unfit,
    /// The thread is in a loop that will go on making new executions.
    Endless,
}

/// What to do with a thread that has made the same turn of a loop twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnSpin {
    /// Find out whether the loop ends by itself. If not, the thread is blocked.
    Probe,
    /// Hold it until something that it reads has changed.
    Hold,
    /// Let it spin for a while first.
    Roam,
}

pub trait Strategy {
    /// Whether events replay in stamp order, which repeats the interleaving exactly.
    fn in_order(&self) -> bool;

    /// Whether the strategy alone says who may move, and where loops are skipped.
    fn is_scripted(&self) -> bool {
        false
    }

    /// An enabled thread asks to move.
    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: Threads<'_>,
        thread: usize,
        request: &Request,
    ) -> Extension;

    /// The thread that ran cannot go on. `None` leaves the rest of the run to the runtime.
    fn pick(&mut self, graph: &mut Graph, threads: Threads<'_>) -> Option<usize>;

    fn on_spin(&mut self) -> OnSpin {
        OnSpin::Hold
    }

    /// A probe has blocked a thread, whose last turn begins at `turn`. Returns whether the run is
    /// still of use.
    fn blocked(&mut self, _graph: &Graph, _thread: usize, _turn: Stamp) -> bool {
        true
    }

    /// A probe has spoilt the run. The graph up to the event `spin` needs another, in which that
    /// event skips `operations`, or is left out if they are 0.
    fn rerun(&mut self, _spin: Stamp, _operations: u64) {}
}

/// What the threads that are not running wait to do.
#[derive(Clone, Copy)]
pub struct Threads<'a>(pub(super) &'a [Thread]);

impl<'a> Threads<'a> {
    #[inline]
    pub fn slots(self) -> std::ops::Range<usize> {
        0..self.0.len()
    }

    #[inline]
    pub fn pending(self, thread: usize) -> Option<&'a Request> {
        let thread = &self.0[thread];
        thread.pending.as_ref().filter(|_| thread.state == State::Waiting)
    }

    /// Whether the thread can be resumed to make a request, enabled or not.
    pub fn is_at_event(self, thread: usize) -> bool {
        matches!(self.0[thread].state, State::Unstarted | State::Running | State::Waiting)
    }

    /// Whether an assumption of the thread has failed.
    #[inline]
    pub fn is_rejected(self, thread: usize) -> bool {
        self.0[thread].state == State::Rejected
    }

    /// Whether the thread will not move again while the search directs the run.
    #[inline]
    pub fn is_done(self, thread: usize) -> bool {
        matches!(
            self.0[thread].state,
            State::Absent | State::Finished | State::Blocked | State::Rejected
        )
    }

    /// Whether the thread has given a hint of any kind after more than `events` events.
    #[inline]
    pub fn has_hinted(self, thread: usize, events: u32) -> bool {
        self.0[thread].hinted_at > events + 1
    }

    /// Whether the thread has yielded after more than `events` events.
    #[inline]
    pub fn has_yielded(self, thread: usize, events: u32) -> bool {
        self.0[thread].yielded_at > events + 1
    }

    #[inline]
    pub fn is_enabled(self, graph: &Graph, slot: usize) -> bool {
        let thread = &self.0[slot];
        match (thread.state, &thread.pending) {
            (State::Unstarted | State::Running, _) => true,
            (State::Waiting, Some(request)) => self.allows(graph, request),
            (State::Held, _) => thread.extras.turn.is_superseded(graph),
            _ => false,
        }
    }

    #[inline]
    pub fn allows(self, graph: &Graph, request: &Request) -> bool {
        match request.kind {
            Kind::Join => self.0[request.target as usize].state == State::Finished,
            Kind::Update if matches!(request.operation.style, Style::Guarded | Style::Await) => {
                request.location == NONE
                    || request.effect(graph.latest_value(request.location)) != Effect::Wait
            }
            _ => true,
        }
    }

    /// Whether a waiting thread holds the only share of the tally that it is about to leave.
    pub fn holds_last_share(self, thread: usize) -> bool {
        self.0[thread].holds_last_share()
    }
}
