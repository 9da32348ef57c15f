//! A dry run extends a graph as a run would, with a record of the threads in place of their code.

mod lookahead;
mod retrace;

pub use lookahead::Lookahead;
pub use retrace::Retrace;

use super::loops::spin;
use super::per_thread::PerThread;
use super::scheduler::{Habits, Scheduler, State};
use super::strategy::{Extension, Strategy};
use crate::graph::operation::{Operation, Role};
use crate::graph::{Flags, Graph, Kind, LocationId, Request, Site, ThreadId};

/// What a thread does after its last event.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Next {
    #[default]
    Ends,
    Asks,
    /// It gives way before its request.
    Spins {
        period: u16,
        idle: bool,
    },
    /// It has a request, and has not been in a position to make it.
    Waits,
}

/// Stands for the request of a thread that ends.
fn no_request() -> Request {
    const END: &Operation = &Operation::new("thread", "end", Role::Internal);
    Request::new(Kind::Yield, END, Site::caller())
}

/// Tells what the threads do. Each method returns `None` where it does not know.
trait Record {
    /// Takes in the graph's new events.
    fn note(&mut self, graph: &Graph) -> Option<()>;

    fn step(&mut self, graph: &mut Graph, thread: ThreadId) -> Option<(Next, Request, Habits)>;

    /// Whether the thread holds the last reference of the count that it is about to lower.
    fn is_last(
        &self,
        graph: &Graph,
        threads: &Scheduler,
        thread: ThreadId,
        count: LocationId,
    ) -> Option<bool>;
}

struct DryRun {
    threads: Scheduler,
    next: PerThread<Next>,
}

impl Default for DryRun {
    fn default() -> Self {
        Self { threads: Scheduler::new(false), next: PerThread::default() }
    }
}

impl DryRun {
    /// Goes through the motions of `step` and `next`. Returns whether the strategy has come to a dead end.
    #[inline]
    fn follow(
        &mut self,
        record: &mut impl Record,
        graph: &mut Graph,
        strategy: &mut impl Strategy,
    ) -> Option<bool> {
        record.note(graph)?;
        self.threads.fit(graph);
        for thread in graph.thread_ids() {
            self.place(record, graph, thread)?;
        }
        let mut thread = graph.events.last().map_or(ThreadId::MAIN, |last| last.thread);
        loop {
            if self.threads.state(thread) == State::Unstarted {
                self.resume(record, graph, thread)?;
            }
            while let Some(request) = self.request(record, graph, thread)? {
                match strategy.extend(graph, &self.threads, thread, &request) {
                    Extension::Added => record.note(graph)?,
                    Extension::Drain => return Some(true),
                    Extension::Refused | Extension::Unfit => break,
                }
                if request.kind == Kind::Spawn {
                    self.place(record, graph, graph.events.last()?.peer)?;
                }
                self.resume(record, graph, thread)?;
                if request.kind == Kind::Spin {
                    break;
                }
            }
            if self.threads.slots().all(|it| self.threads.is_done(it)) {
                return Some(false);
            }
            for other in self.threads.slots() {
                self.settle_decrement(record, graph, other)?;
            }
            match strategy.pick(graph, &self.threads) {
                Some(next) => thread = next,
                // Only a run can tell a deadlock or a livelock.
                None => {
                    return Some(self.threads.slots().any(|it| self.threads.is_enabled(graph, it)));
                }
            }
        }
    }

    /// What the thread asks the strategy for, if it can move.
    #[inline]
    fn request(
        &mut self,
        record: &impl Record,
        graph: &Graph,
        thread: ThreadId,
    ) -> Option<Option<Request>> {
        self.settle_decrement(record, graph, thread)?;
        let threads = &self.threads;
        let Some(request) = threads.pending(thread).filter(|_| !threads.gives_way(graph, thread))
        else {
            return Some(None);
        };
        match *self.next.get(thread)? {
            Next::Asks => Some(threads.allows(graph, request).then_some(*request)),
            Next::Spins { period, idle } => Some(Some(spin(request.site, period, idle))),
            Next::Waits | Next::Ends => None,
        }
    }

    #[inline]
    fn place(
        &mut self,
        record: &mut impl Record,
        graph: &mut Graph,
        thread: ThreadId,
    ) -> Option<()> {
        if graph[thread].len > 0 {
            return self.resume(record, graph, thread);
        }
        let state = if graph.exists(thread) { State::Unstarted } else { State::Absent };
        self.threads.place(graph, thread, state, None, Habits::default());
        Some(())
    }

    /// Takes a thread to its next request, or to its end.
    #[inline]
    fn resume(
        &mut self,
        record: &mut impl Record,
        graph: &mut Graph,
        thread: ThreadId,
    ) -> Option<()> {
        let (next, request, habits) = record.step(graph, thread)?;
        let state = if next == Next::Ends { State::Finished } else { State::Waiting };
        self.threads.place(graph, thread, state, Some(&request), habits);
        *self.next.entry(thread) = next;
        Some(())
    }

    /// Whether a decrement is the last depends on what the other threads have done by now.
    #[inline]
    fn settle_decrement(
        &mut self,
        record: &impl Record,
        graph: &Graph,
        thread: ThreadId,
    ) -> Option<()> {
        if let Some(&(mut request)) =
            self.threads.pending(thread).filter(|it| it.kind == Kind::Decrement)
        {
            request
                .flags
                .set(Flags::LAST, record.is_last(graph, &self.threads, thread, request.location)?);
            self.threads.place(
                graph,
                thread,
                State::Waiting,
                Some(&request),
                self.threads.habits(thread),
            );
        }
        Some(())
    }
}
