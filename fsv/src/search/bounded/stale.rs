//! Which stale values a read may take, and what each costs.

use super::{Bounded, Change};
use crate::graph::operation::{Effect, Style};
use crate::graph::{Candidate, Event, Flags, Graph, Kind, Request, Stamp, ThreadId};
use crate::runtime::Scheduler;
use crate::search::exhaustive::only_retries;
use std::sync::atomic::Ordering::SeqCst;

pub fn is_failure(event: &Event) -> bool {
    event.kind == Kind::Update && !event.is(Flags::WROTE) && event.operation.style != Style::Await
}

/// Whether the event could not as well, and for free, come after what the other threads do.
#[inline]
pub fn commits(event: &Event) -> bool {
    event.kind.writes()
        || is_failure(event)
        || event.order() == SeqCst
        || matches!(event.kind, Kind::Spawn | Kind::Decrement)
}

/// Whether a thread that is about to spin has gained nothing by its last turn, because it had spun
/// before that turn too, or passed over a newer write in it. Another run makes no such turn.
pub fn is_wasted_turn(graph: &Graph, thread: ThreadId, period: u16) -> bool {
    graph.turn(thread, period).any(|(_, event)| {
        graph.get(event.previous).is_some_and(|before| before.kind == Kind::Spin)
            || (event.kind.reads() && !event.is_await() && graph.staleness(event) > 0)
    })
}

impl Bounded {
    /// Returns whether the source that it has is one of them.
    #[inline]
    pub(super) fn push_sources(&mut self, graph: &Graph, read: Stamp, oldest: Stamp) -> bool {
        let event = &graph[read];
        let is_new = |write: Stamp| oldest == Stamp::FIRST || (write.is_some() && write >= oldest);
        let (mut newer, mut horizon, mut reorders) = (Stamp::NONE, None, false);
        for Candidate { write, taken_by } in graph.choices(read) {
            let missed = std::mem::replace(&mut newer, write);
            let effect = event.effect(graph.value(event.location, write));
            if missed.is_some() && self.limits.preemptions != u32::MAX {
                let horizon = *horizon.get_or_insert_with(|| self.fences.horizon(graph, read));
                let publisher = self.fences.publisher(graph, missed, horizon);
                if publisher.is_some() {
                    self.reasons.note_missed(graph, publisher);
                }
                reorders |= publisher.is_some();
            }
            let fails = effect == Effect::Read && event.kind == Kind::Update;
            if !is_new(write) || effect == Effect::Wait || (fails && only_retries(graph, event)) {
                continue;
            }
            let (writes, stale) = (effect != Effect::Read, missed.is_some());
            let may_fail = writes && event.operation.style == Style::Weak && self.may_be_spurious();
            if (fails || may_fail) && stale {
                self.reasons.note_missed(graph, missed);
            }
            if may_fail && self.may_spend(1 + u32::from(stale)) {
                self.deviate(read, Change::Source { write, spurious: true, costs: stale });
            }
            let costs = !writes && (fails || reorders);
            if write != event.source
                && (!writes || taken_by.is_none())
                && self.may_spend(costs.into())
            {
                self.deviate(read, Change::Source { write, spurious: false, costs });
            }
        }
        is_new(event.source)
    }

    /// A thread makes a read again. If only a stale load made it try again,
    /// that costs what it would in an interleaving. Returns whether the bound allows it.
    pub(super) fn pay_for_retry(
        &mut self,
        graph: &Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> bool {
        let turn = || graph.turn(thread, request.period);
        let began = turn().last().map_or(0, |(_, first)| first.index);
        // A loop that repeats one load with no hint is more likely to collect values than to wait.
        let is_retry = threads.has_hinted(thread, began)
            || turn()
                .zip(turn().skip(1))
                .any(|((_, a), (_, b))| a.kind.reads() && b.kind.reads() && a.site != b.site);
        let polls = is_retry
            && !turn().any(|(_, event)| event.kind == Kind::Store || event.is(Flags::WROTE));
        let polled = turn().take_while(|_| polls);
        // The load that a turn goes by may come before the loop.
        let rereads = turn().filter(|(_, event)| {
            (is_failure(event) && !event.is(Flags::SPURIOUS)) || (polls && event.kind.reads())
        });
        let misleading = rereads.filter_map(|(_, read)| {
            graph
                .walk(read.previous_access, |access| access.previous_access)
                .find(|(_, access)| access.thread == read.thread)
        });
        let first_unpaid = self.schedule.paid_until.max(self.schedule.since);
        let mut wasted = false;
        for (stamp, load) in polled.chain(misleading) {
            if stamp >= first_unpaid && load.kind == Kind::Load && graph.is_settled(stamp) {
                let missed = graph.writes_after(load.location, load.source).last();
                missed.into_iter().for_each(|(missed, _)| self.reasons.note_missed(graph, missed));
                wasted = true;
            }
        }
        if !wasted {
            return true;
        }
        // A preemption in the turn would cost no more than this, and so can lead where the runs from here cannot.
        turn().for_each(|(stamp, _)| self.reasons.note_retry(graph, stamp));
        let allowed = self.may_spend(1);
        self.schedule.spent.preemptions += u32::from(allowed);
        self.schedule.paid_until = graph.len();
        allowed
    }
}
