//! What the running thread has seen, for those that check its accesses.

use super::ending::{Failure, Point, Step, When};
use super::scheduler::{Scheduler, State};
use crate::graph::{Graph, Stamp, ThreadId};

#[derive(Clone, Copy)]
pub struct Present<'a> {
    pub graph: &'a Graph,
    pub scheduler: &'a Scheduler,
}

impl Present<'_> {
    #[inline(always)]
    pub fn thread(self) -> ThreadId {
        self.scheduler.current()
    }

    #[inline(always)]
    pub fn when(self) -> When {
        self.scheduler.now()
    }

    #[inline]
    pub fn has_run(self, stamp: Stamp) -> bool {
        self.scheduler.has_run(self.graph, stamp)
    }

    /// Whether `count` events of `thread` happen before the running thread.
    #[inline(always)]
    pub fn has_seen(self, thread: ThreadId, count: u32) -> bool {
        thread == self.thread()
            || self.graph.clocks.get(self.scheduler.position().clock, thread) >= count
    }

    /// Whether what a thread did between two of its events happens before the running thread.
    #[inline(always)]
    pub fn follows(self, earlier: When) -> bool {
        self.has_seen(earlier.thread, earlier.time + 1)
    }

    /// Whether one point that has run happens before another.
    pub fn orders(self, earlier: When, later: When) -> bool {
        if earlier.thread == later.thread {
            return earlier.time <= later.time;
        }
        let mut history = self.graph.history(self.scheduler.position_of(later.thread).last);
        let last = history.find(|(_, it)| it.index < later.time).map_or(Stamp::NONE, |it| it.0);
        self.graph.clocks.get(self.graph.clock_after(later.thread, last), earlier.thread)
            > earlier.time
    }

    /// Whether all the events that have run happen before the running thread, as after its joins.
    #[inline]
    pub fn has_seen_everything(self) -> bool {
        self.scheduler.unfinished() == 1
            && (self.graph.thread_ids())
                .all(|thread| self.has_seen(thread, self.scheduler.position_of(thread).time))
    }

    /// Whether every other thread has ended, and its end happens before the running one.
    pub fn has_joined_all(self) -> bool {
        self.graph.thread_ids().all(|thread| match self.scheduler.state(thread) {
            State::Absent => true,
            State::Finished => self.has_seen(thread, self.graph[thread].len + 1),
            _ => thread == self.thread(),
        })
    }
}

/// Two accesses conflict, and the graph does not order them. `inherited` counts, for each thread,
/// the events that the running one has seen in a way that makes none.
#[cold]
pub fn race(inherited: &[u32], earlier: Point, now: Point) -> Step {
    let seen = inherited.get(earlier.when.thread.index());
    if seen.is_some_and(|&seen| seen > earlier.when.time) {
        return Ok(());
    }
    Err(Failure::Race([earlier, now]).into())
}
