//! Which stale values a read may take, and what each costs.

use super::{Bounded, Change};
use crate::graph::operation::{Effect, Style};
use crate::graph::{Candidate, Event, Flags, Graph, Kind, NONE, Stamp};
use crate::runtime::Threads;
use crate::search::exhaustive::only_retries;

pub fn is_failure(event: &Event) -> bool {
    event.kind == Kind::Update && !event.is(Flags::WROTE) && event.operation.style != Style::Await
}

impl Bounded {
    /// Returns whether the source that it has is one of them.
    #[inline]
    pub(super) fn push_sources(&mut self, graph: &Graph, read: Stamp, oldest: Stamp) -> bool {
        let event = &graph[read];
        let is_new = |write: Stamp| oldest == 0 || (write != NONE && write >= oldest);
        let (mut newer, mut horizon, mut reorders) = (NONE, None, false);
        for Candidate { write, taken_by } in graph.choices(read) {
            let missed = std::mem::replace(&mut newer, write);
            let effect = event.effect(graph.value(event.location, write));
            if missed != NONE && self.limits.preemptions != u32::MAX {
                let horizon = *horizon.get_or_insert_with(|| self.fences.horizon(graph, read));
                let publisher = self.fences.publisher(graph, missed, horizon);
                if publisher != NONE {
                    self.reasons.note_missed(graph, publisher);
                }
                reorders |= publisher != NONE;
            }
            let fails = effect == Effect::Read && event.kind == Kind::Update;
            if !is_new(write) || effect == Effect::Wait || (fails && only_retries(graph, event)) {
                continue;
            }
            if fails && missed != NONE {
                self.reasons.note_missed(graph, missed);
            }
            let (writes, stale) = (effect != Effect::Read, missed != NONE);
            if writes
                && event.operation.style == Style::Weak
                && self.may_be_spurious()
                && self.may_spend(1 + u32::from(stale))
            {
                self.deviate(read, Change::Source { write, spurious: true, costs: stale });
            }
            let costs = !writes && (fails || reorders);
            if write != event.source
                && (!writes || taken_by == NONE)
                && self.may_spend(costs.into())
            {
                self.deviate(read, Change::Source { write, spurious: false, costs });
            }
        }
        is_new(event.source)
    }

    /// A thread is back where it was `period` operations ago. If only a stale load made it try again,
    /// that costs what it would in an interleaving. Returns whether the bound allows it.
    pub(super) fn pay_for_retry(
        &mut self,
        graph: &Graph,
        threads: Threads<'_>,
        thread: usize,
        period: u16,
    ) -> bool {
        let turn = || graph.history(graph.threads[thread].last).take(period.into());
        // A loop that repeats one load with no hint is more likely to collect values than to wait.
        let is_retry = threads.has_hinted(thread, graph.threads[thread].len - u32::from(period))
            || turn()
                .zip(turn().skip(1))
                .any(|((_, a), (_, b))| a.kind.reads() && b.kind.reads() && a.site != b.site);
        let polls = is_retry && !turn().any(|(_, event)| event.kind.writes());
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
        let allowed = self.may_spend(1);
        self.schedule.spent.preemptions += u32::from(allowed);
        self.schedule.paid_until = graph.len();
        allowed
    }
}
