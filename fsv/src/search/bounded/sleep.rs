//! Preempted threads, which sleep until what they were preempted for has happened. They are part of
//! the state that the cache knows.

use super::reasons::{HOLD_BACK, LET_MISS};
use super::stale::is_failure;
use super::{Bounded, Sleep};
use crate::graph::{Graph, Kind, LocationId, Stamp, ThreadId, mix};
use crate::runtime::Scheduler;

impl Bounded {
    /// The latest sleep of a thread, if it has not moved since.
    #[inline]
    pub(super) fn sleep_of(&self, graph: &Graph, thread: ThreadId) -> Option<Sleep> {
        let sleep = self.sleeps.iter().rfind(|sleep| sleep.thread == thread);
        sleep.copied().filter(|sleep| self.is_active(graph, sleep))
    }

    #[inline]
    fn is_active(&self, graph: &Graph, sleep: &Sleep) -> bool {
        sleep.time == graph[sleep.thread].len
    }

    /// Whether this state, in which `running` has just taken over or nobody has yet, needs exploring.
    pub(super) fn enter(&mut self, graph: &Graph, running: Option<ThreadId>) -> bool {
        if self.limits.deviations != u32::MAX {
            return true;
        }
        let key = self.visited.names.fingerprint(graph);
        let names = &self.visited.names;
        let sleeps = self.sleeps.iter().filter(|sleep| self.is_active(graph, sleep));
        let key = sleeps.fold(key, |key, sleep| {
            key.wrapping_add(mix(
                names.of_thread(sleep.thread) + u64::from(sleep.reason),
                sleep.declined,
            ))
        });
        let key = mix(key, running.map_or(0, |thread| names.of_thread(thread) + 1));
        self.reasons.fit(graph.events.len());
        let preemptions =
            if self.limits.preemptions == u32::MAX { 0 } else { self.schedule.spent.preemptions };
        self.visited.enter(graph, &mut self.reasons, key, preemptions, self.items.len())
    }

    /// Whether the newest access, which has its source now, needs exploring.
    #[inline]
    pub(super) fn is_new_after(&mut self, graph: &Graph, access: Stamp) -> bool {
        let has_slept = access == self.schedule.since
            && self.sleeps.iter().any(|sleep| {
                (sleep.thread, sleep.time) == (graph[access].thread, graph[access].index)
            });
        !has_slept || self.enter(graph, self.schedule.running)
    }

    /// Makes a thread sleep instead of making the event that would have had this stamp.
    pub(super) fn fall_asleep(
        &mut self,
        graph: &Graph,
        thread: ThreadId,
        event: Stamp,
        reason: u8,
        location: LocationId,
    ) {
        let names = &mut self.visited.names;
        names.refresh(graph);
        let writes = graph
            .locations
            .get(location.index())
            .into_iter()
            .flat_map(|_| graph.writes_after(location, Stamp::NONE));
        let declined = writes
            .fold(0u64, |sum, (write, _)| sum.wrapping_add(mix(names.of_event(graph, write), 0)));
        self.sleeps.push(Sleep { thread, time: graph[thread].len, since: event, reason, declined });
        (self.schedule.running, self.schedule.sleeps) = (None, self.sleeps.len());
    }

    pub(super) fn can_move(&self, graph: &Graph, threads: &Scheduler, thread: ThreadId) -> bool {
        if !threads.is_enabled(graph, thread) {
            return false;
        }
        let (Some(sleep), Some(request)) = (self.sleep_of(graph, thread), threads.pending(thread))
        else {
            return true;
        };
        if sleep.reason == HOLD_BACK {
            let mut waiters = threads.slots().filter_map(|other| threads.pending(other));
            waiters.any(|other| other.location == request.location && !threads.allows(graph, other))
        } else if request.kind == Kind::Fence {
            graph.since(sleep.since).iter().any(|event| event.kind.reads())
        } else if request.kind == Kind::Decrement {
            threads.holds_last_reference(thread)
        } else {
            let mut newer =
                graph.accesses(request.location).take_while(|&(stamp, _)| stamp >= sleep.since);

            newer.any(|(_, access)| {
                if sleep.reason == LET_MISS {
                    access.kind == Kind::Load || is_failure(access)
                } else {
                    access.kind.writes()
                }
            })
        }
    }
}
