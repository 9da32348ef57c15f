//! Every execution within a bound on preemptions, by choosing which thread moves. It never revisits.
//!
//! A thread that runs on takes nothing from the others, since they may read stale values and put
//! their writes before its own, for free. What does cost a preemption is a spurious event, a stale
//! value that only makes a thread try again, and one that goes against the order in which SeqCst
//! events ran. So a real preemption has three uses:
//! - a read waits for a write that does not exist yet;
//! - a thread holds back an unlock, so that another blocks, and switching away from it is free;
//! - a thread holds back a write, so that others read the old value at no further cost.
//!
//! Each is tried only once the runs below that point have shown another thread to make such a write
//! or attempt, and the thread then sleeps until that has happened.

mod first;
mod horizon;
mod reasons;
mod sleep;
mod stale;
mod visited;

use super::exhaustive::only_retries;
use super::tree::{Advance, Search, Task};
use crate::graph::operation::{Role, Style};
use crate::graph::{Flags, Graph, Kind, LocationId, Request, Stamp, ThreadId, mix};
use crate::runtime::{Extension, Restart, Retrace, Scheduler, Strategy};
use horizon::Fences;
use reasons::{HOLD_BACK, LET_MISS, NEW_WRITE, Reasons};
use stale::{commits, is_wasted_turn};
use std::sync::atomic::Ordering::SeqCst;
use visited::Visited;

/// A larger bound hardly bears on the size of a subtree.
const LARGEST_BOUND: u32 = 16;

#[derive(Clone, Copy)]
pub struct Limits {
    pub preemptions: u32,
    /// Choices of any kind other than the first.
    pub deviations: u32,
    pub spurious: u32,
}

#[derive(Clone, Copy)]
struct Schedule {
    spent: Limits,
    running: Option<ThreadId>,
    /// Where the running thread took over: the stamp, and its own number of events.
    since: Stamp,
    since_time: u32,
    /// Whether it has done anything since that it could not as well do after the other threads.
    /// Until then a preemption gains nothing over having picked one of those.
    committed: bool,

    /// Stale loads before this stamp have been paid for.
    paid_until: Stamp,
    sleeps: usize,
    /// A hash of the alternatives that have led here.
    path: u64,
}

#[derive(Clone, Copy)]
struct Sleep {
    thread: ThreadId,
    /// It applies while the thread has this many events.
    time: u32,
    since: Stamp,
    reason: u8,
    /// A hash of the writes that the thread has passed up.
    declined: u64,
}

#[derive(Clone, Copy)]
enum Change {
    /// The thread runs from this stamp on.
    Pick(ThreadId),
    /// The thread is preempted instead of making the event, if there is a reason.
    Preempt {
        free: bool,
    },
    Sleep {
        thread: ThreadId,
        location: LocationId,
        reason: u8,
        free: bool,
    },
    Source {
        write: Stamp,
        spurious: bool,
        costs: bool,
    },
    Gap {
        after: Stamp,
    },
    Choice(u64),
}

#[derive(Clone, Copy)]
struct Item {
    event: Stamp,
    schedule: Schedule,
    change: Change,
}

impl Item {
    /// Names its subtree.
    #[inline]
    fn path(&self) -> u64 {
        let (kind, detail) = match self.change {
            Change::Pick(thread) => (0, thread.index() as u64),
            Change::Preempt { .. } => (1, 0),
            Change::Sleep { reason, .. } => (2, reason.into()),
            Change::Source { write, spurious, .. } => {
                (3 + u64::from(spurious), write.index() as u64)
            }
            Change::Gap { after } => (5, after.index() as u64),
            Change::Choice(value) => (6, value),
        };
        mix(mix(self.schedule.path, (self.event.index() as u64) << 3 | kind), detail)
    }
}

pub struct Bounded {
    limits: Limits,
    schedule: Schedule,
    items: Vec<Item>,
    sleeps: Vec<Sleep>,
    reasons: Reasons,
    visited: Visited,
    fences: Fences,
    /// Whether the state in which this run begins to extend the graph is known to be new.
    entered: bool,
    /// Whether the limit on deviations has left anything out.
    pub truncated: bool,
    /// The path of the subtree that it is confined to, if it leaves out of its count what earlier ones have.
    root: Option<u64>,
}

impl Bounded {
    pub fn new(limits: Limits) -> Self {
        let spent = Limits { preemptions: 0, deviations: 0, spurious: 0 };
        let schedule = Schedule {
            spent,
            running: None,
            since: Stamp::FIRST,
            since_time: 0,
            committed: false,

            paid_until: Stamp::FIRST,
            sleeps: 0,
            path: 0,
        };
        let items =
            vec![Item { event: Stamp::FIRST, schedule, change: Change::Pick(ThreadId::MAIN) }];
        Self {
            limits,
            schedule,
            items,
            sleeps: Vec::new(),
            reasons: Reasons::default(),
            visited: Visited::default(),
            fences: Fences::default(),
            entered: false,
            truncated: false,
            root: None,
        }
    }

    #[inline]
    fn deviate(&mut self, event: Stamp, change: Change) {
        let mut schedule = self.schedule;
        schedule.spent.deviations += 1;
        if schedule.spent.deviations <= self.limits.deviations {
            self.items.push(Item { event, schedule, change });
        } else {
            self.truncated = true;
        }
    }

    fn may_spend(&self, preemptions: u32) -> bool {
        self.limits.preemptions - self.schedule.spent.preemptions >= preemptions
    }

    fn may_be_spurious(&self) -> bool {
        self.may_spend(1) && self.schedule.spent.spurious < self.limits.spurious
    }

    fn spend_spurious(&mut self) {
        self.schedule.spent.preemptions += 1;
        self.schedule.spent.spurious += 1;
    }

    fn complete_update(&mut self, graph: &mut Graph, update: Stamp) -> Option<Stamp> {
        if graph[update].kind == Kind::Update {
            self.reasons.note_write(graph, update);
        }
        graph.commit(update)
    }

    fn start(&mut self, graph: &Graph, thread: ThreadId) {
        let schedule = &mut self.schedule;
        schedule.committed = false;
        (schedule.running, schedule.since, schedule.since_time) =
            (Some(thread), graph.len(), graph[thread].len);
    }

    /// A thread that has only passed from one join to the next has changed nothing for the others,
    /// so there is no need to try them before it.
    fn drop_idle_orders(&mut self, graph: &Graph, threads: &Scheduler, thread: ThreadId) {
        let since = self.schedule.since;
        let idle =
            graph.since(since).iter().all(|event| matches!(event.kind, Kind::Join | Kind::Start));
        if idle && threads.pending(thread).is_some_and(|request| request.kind == Kind::Join) {
            while self
                .items
                .pop_if(|item| item.event == since && matches!(item.change, Change::Pick(_)))
                .is_some()
            {}
        }
    }

    /// Turns the reasons that have been found to preempt before an event into alternatives.
    fn expand_preemption(&mut self, graph: &Graph, item: Item, free: bool, reasons: u8) {
        self.schedule = Schedule { path: item.path(), ..item.schedule };
        if free || self.may_spend(1) {
            let (thread, location) = (graph[item.event].thread, graph[item.event].location);
            for reason in
                [HOLD_BACK, LET_MISS, NEW_WRITE].into_iter().filter(|reason| reasons & reason != 0)
            {
                let change = Change::Sleep { thread, location, reason, free };
                self.items.push(Item { change, schedule: self.schedule, ..item });
            }
        }
    }

    /// Comes before each alternative is taken.
    #[inline]
    fn close(&mut self, graph: &Graph) {
        self.entered = false;
        self.visited.close(graph, &self.reasons, self.items.len());
    }

    /// Returns whether the graph can run.
    #[inline]
    fn apply(&mut self, graph: &mut Graph, item: Item) -> bool {
        let Item { event, schedule, change } = item;
        if let Change::Preempt { free } = change {
            self.expand_preemption(graph, item, free, self.reasons.at(event));
            return false;
        }
        self.schedule = Schedule { path: item.path(), ..schedule };
        self.sleeps.truncate(schedule.sleeps);
        let replaces = matches!(change, Change::Pick(_) | Change::Sleep { .. });
        graph.cut(event + u32::from(!replaces));
        self.fences.cut(graph.len());
        self.reasons.fit(graph.events.len());
        match change {
            Change::Pick(thread) => self.start(graph, thread),
            Change::Sleep { thread, location, reason, free } => {
                self.fall_asleep(graph, thread, event, reason, location);
                self.schedule.spent.preemptions += u32::from(!free);
                self.entered = self.enter(graph, None);
                return self.entered;
            }
            Change::Source { write, spurious, costs } => {
                graph.redirect(event, write, spurious);
                self.schedule.spent.preemptions += u32::from(costs);
                if costs {
                    self.schedule.paid_until = event + 1;
                }
                if spurious {
                    self.spend_spurious();
                }
                return graph.is_consistent(event)
                    && (graph[event].kind == Kind::Load
                        || self
                            .complete_update(graph, event)
                            .is_none_or(|commit| graph.is_consistent(commit)))
                    && self.is_new_after(graph, event);
            }
            Change::Gap { after } => {
                graph.move_store(event, after);
                return graph.is_consistent(event);
            }
            Change::Choice(value) => {
                if value + 1 < graph[event].operands[1] {
                    self.items.push(Item {
                        event,
                        schedule: self.schedule,
                        change: Change::Choice(value + 1),
                    });
                }
                graph.choose(event, value);
                if graph[event].kind == Kind::Spurious {
                    self.spend_spurious();
                }
            }
            Change::Preempt { .. } => {}
        }
        true
    }
}

impl Strategy for Bounded {
    fn in_order(&self) -> bool {
        true
    }

    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Extension {
        if self.schedule.running != Some(thread) {
            return Extension::Refused;
        }
        if request.kind == Kind::Spin {
            let is_wasted = is_wasted_turn(graph, thread, request.period);
            graph.add(thread, request);
            return if is_wasted { Extension::Drain } else { Extension::Added };
        }
        let sleep = self.sleep_of(graph, thread);
        if let Some(last) = graph.events.last().filter(|_| graph.len() > self.schedule.since) {
            self.schedule.committed |= commits(last);
        }
        let before = graph.clock_after(thread, graph[thread].last).prefix();
        self.reasons.fit(graph.events.len() + 1);
        if request.kind == Kind::Update
            && matches!(request.operation.style, Style::Guarded | Style::Await)
        {
            self.reasons.note_guard(graph, before, request, self.schedule.since);
        } else if request.flags.has(Flags::LAST) {
            self.reasons.note_last_decrement(graph, before, request.location);
        }
        let hurries = request.flags.has(Flags::HURRIED);
        if request.period != 0 && !hurries && !self.pay_for_retry(graph, threads, thread, request) {
            return Extension::Drain;
        }
        let event = graph.add(thread, request);
        self.fences.note(graph, event);
        if request.flags.has(Flags::UNEXPLORED) {
            graph.commit(event);
            return Extension::Added;
        }
        if hurries {
            graph.hurry(event);
            self.complete_update(graph, event);
            return Extension::Added;
        }
        let preemptible = match request.kind {
            Kind::Load | Kind::Update => !only_retries(graph, &graph[event]),
            Kind::Store => request.operation.unblocks || request.operation.role == Role::Atomic,
            Kind::Fence => request.orders[0] == SeqCst,
            kind => kind == Kind::Decrement && !request.flags.has(Flags::LAST),
        };
        if preemptible && sleep.is_none() && self.schedule.committed {
            let free = threads.has_yielded(thread, self.schedule.since_time);
            if free || self.may_spend(1) {
                self.deviate(event, Change::Preempt { free });
            }
        }
        let mut of_use = true;
        match request.kind {
            Kind::Load | Kind::Update => {
                let oldest = sleep
                    .filter(|sleep| sleep.reason == NEW_WRITE)
                    .map_or(Stamp::FIRST, |sleep| sleep.since);
                of_use = self.push_sources(graph, event, oldest);
                if request.kind == Kind::Update && self.complete_update(graph, event).is_none() {
                    of_use &= !only_retries(graph, &graph[event]);
                }
            }
            Kind::Store => {
                self.reasons.note_write(graph, event);
                for gap in graph.choices(event).skip(1).filter(|gap| gap.taken_by.is_none()) {
                    self.deviate(event, Change::Gap { after: gap.write });
                }
            }
            Kind::Choose => self.deviate(event, Change::Choice(1)),
            Kind::Spurious if self.may_be_spurious() => self.deviate(event, Change::Choice(1)),
            _ => {}
        }
        if of_use && (sleep.is_none() || self.is_new_after(graph, event)) {
            Extension::Added
        } else {
            Extension::Drain
        }
    }

    fn pick(&mut self, graph: &mut Graph, threads: &Scheduler) -> Option<ThreadId> {
        self.reasons.fit(graph.events.len());
        if let Some(thread) = self.schedule.running {
            if self.can_move(graph, threads, thread) {
                return Some(thread);
            }
            self.drop_idle_orders(graph, threads, thread);
        }
        let Some(first) = threads.slots().find(|&thread| self.can_move(graph, threads, thread))
        else {
            for thread in threads.slots() {
                if let Some(request) =
                    threads.pending(thread).filter(|request| request.kind == Kind::Update)
                {
                    self.reasons.note_waiter(graph, thread, request.location);
                }
            }
            return None;
        };
        if !std::mem::take(&mut self.entered) && !self.enter(graph, None) {
            return None;
        }
        let unexplored = graph.events.last().is_some_and(|event| event.is(Flags::UNEXPLORED));
        for other in threads.slots().rev().take_while(|&other| other > first) {
            if !unexplored && self.can_move(graph, threads, other) {
                self.deviate(graph.len(), Change::Pick(other));
            }
        }
        self.start(graph, first);
        Some(first)
    }
}

impl Search for Bounded {
    const OPTIMAL: bool = false;

    /// A search with a limit on deviations has a budget, which must go as far on every machine.
    fn looks_ahead(&self) -> bool {
        self.limits.deviations == u32::MAX
    }

    #[inline]
    fn advance(&mut self, graph: &mut Graph) -> Result<Advance, Restart> {
        self.close(graph);
        Ok(match self.items.pop() {
            Some(item) if self.apply(graph, item) => Advance::Runnable,
            Some(_) => Advance::Skipped,
            None => Advance::Over,
        })
    }

    fn confine(&mut self) {
        self.root = self.items.first().map(Item::path);
    }

    fn is_first(&self, graph: &Graph, threads: &Scheduler) -> Option<bool> {
        self.root.map_or(Some(true), |root| {
            first::is_first(Retrace::of(graph, threads)?, self.limits, root)
        })
    }

    fn waiting(&self) -> usize {
        self.items.len()
    }

    /// Reasons do not flow between workers, so a preemption that is handed over has them all.
    fn branch(&self, graph: &Graph, index: usize) -> Task<Self> {
        let item = self.items[index];
        let mut graph = graph.copy_at(0);
        graph.cut((item.event + 1).min(graph.len()));
        let mut reasons = Reasons::default();
        reasons.fit(graph.events.len());
        if let Change::Preempt { .. } = item.change {
            reasons.add(item.event, reasons::conceivable(&graph[item.event]));
        }
        // What is left to spend says more about its size than where it begins.
        let costs = matches!(
            item.change,
            Change::Preempt { free: false }
                | Change::Source { costs: true, .. }
                | Change::Source { spurious: true, .. }
        );
        let spent = (item.schedule.spent.preemptions + u32::from(costs))
            .min(self.limits.preemptions.min(LARGEST_BOUND));
        let height =
            item.event + if self.limits.preemptions <= LARGEST_BOUND { spent << 24 } else { 0 };
        let sleeps = self.sleeps[..item.schedule.sleeps].to_vec();
        Task {
            search: Self {
                items: vec![item],
                sleeps,
                reasons,
                visited: Visited::default(),
                fences: self.fences.clone(),
                ..*self
            },
            graph,
            height,
        }
    }

    fn abandon_oldest(&mut self) {
        self.items.remove(0);
        self.visited.lose_oldest();
    }
}
