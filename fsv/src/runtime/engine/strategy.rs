//! What a search decides while a run extends its graph.

use super::scheduler::Scheduler;
use crate::graph::{Graph, Request, ThreadId};

pub enum Extension {
    /// The graph has new events for the thread.
    Added,
    /// The thread is not to move now.
    Refused,
    /// The search has no more use for this run, whether or not it added events.
    Drain,
    /// The request is not what a script expects.
    Unfit,
}

pub trait Strategy {
    /// Whether events replay in stamp order, which repeats the interleaving exactly.
    fn in_order(&self) -> bool;

    /// Whether the strategy alone says who may move, so that no loop is cut short.
    fn is_scripted(&self) -> bool {
        false
    }

    /// Whether it has no use for the failed turns of retry loops.
    fn drops_retries(&self) -> bool {
        false
    }

    /// An enabled thread asks to move. If it asks for a spin, it is not enabled afterwards until
    /// another thread has written to what it reads.
    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Extension;

    /// The thread that ran cannot go on. `None` leaves the rest of the run to the runtime.
    fn pick(&mut self, graph: &mut Graph, threads: &Scheduler) -> Option<ThreadId>;
}
