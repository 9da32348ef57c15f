//! Every execution within a bound on preemptions, by choosing which thread moves. It never revisits.
//!
//! A thread that runs on takes nothing from the others, since they may read stale values and put
//! their writes before its own. So a preemption has only two uses:
//! - a read waits for a write that does not exist yet;
//! - a thread holds back an unlock, so that another blocks, and switching away from it is free.
//!
//! Either is tried only once the runs below that point have shown another thread to make such a
//! write, or such an attempt, and the thread then sleeps until it has happened.

use super::exhaustive::only_retries;
use super::walk::{Search, Task, is_endless};
use crate::graph::operation::{Effect, Role, Style};
use crate::graph::{Clock, Event, Flags, Graph, Kind, NONE, Request, Stamp};
use crate::runtime::{Extension, Lesson, OnSpin, Strategy, Threads};

/// The reasons that have been found to preempt a thread before an event.
const NEW_WRITE: u8 = 1;
const HOLD_BACK: u8 = 2;
/// The thread spins there, so it gives way at no cost.
const FREE: u8 = 4;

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
    running: Option<usize>,
    /// Where the running thread took over: the stamp, and its own number of events.
    since: Stamp,
    since_time: u32,
    sleeps: usize,
}

#[derive(Clone, Copy)]
struct Sleep {
    thread: usize,
    /// It applies while the thread has this many events.
    time: u32,
    since: Stamp,
    reason: u8,
}

#[derive(Clone, Copy)]
enum Change {
    /// The thread runs from this stamp on.
    Pick(usize),
    /// The thread is preempted instead of making the event, if there is a reason.
    Preempt {
        free: bool,
    },
    Sleep {
        thread: usize,
        reason: u8,
        free: bool,
    },
    Source {
        write: Stamp,
        spurious: bool,
    },
    Gap {
        after: Stamp,
    },
    Choice(u64),
    Skip(u64),
}

#[derive(Clone, Copy)]
struct Item {
    event: Stamp,
    schedule: Schedule,
    change: Change,
}

pub struct Bounded {
    limits: Limits,
    schedule: Schedule,
    items: Vec<Item>,
    sleeps: Vec<Sleep>,
    /// By stamp.
    reasons: Vec<u8>,
    endless: bool,
    /// Whether the limit on deviations has left anything out.
    pub truncated: bool,
}

impl Bounded {
    pub fn new(limits: Limits) -> Self {
        let spent = Limits {
            preemptions: 0,
            deviations: 0,
            spurious: 0,
        };
        let schedule = Schedule {
            spent,
            running: None,
            since: 0,
            since_time: 0,
            sleeps: 0,
        };
        let items = vec![Item {
            event: 0,
            schedule,
            change: Change::Pick(0),
        }];
        Self {
            limits,
            schedule,
            items,
            sleeps: Vec::new(),
            reasons: Vec::new(),
            endless: false,
            truncated: false,
        }
    }

    #[inline]
    fn deviate(&mut self, event: Stamp, change: Change) {
        let mut schedule = self.schedule;
        schedule.spent.deviations += 1;
        if schedule.spent.deviations <= self.limits.deviations {
            self.items.push(Item {
                event,
                schedule,
                change,
            });
        } else {
            self.truncated = true;
        }
    }

    fn may_preempt(&self) -> bool {
        self.schedule.spent.preemptions < self.limits.preemptions
    }

    fn may_be_spurious(&self) -> bool {
        self.may_preempt() && self.schedule.spent.spurious < self.limits.spurious
    }

    fn spend_spurious(&mut self) {
        self.schedule.spent.preemptions += 1;
        self.schedule.spent.spurious += 1;
    }

    /// The latest sleep of a thread, if it has not moved since.
    #[inline]
    fn sleep_of(&self, graph: &Graph, thread: usize) -> Option<Sleep> {
        let sleep = self.sleeps.iter().rfind(|sleep| sleep.thread == thread);
        sleep
            .copied()
            .filter(|sleep| sleep.time == graph.threads[thread].len)
    }

    fn can_move(&self, graph: &Graph, threads: Threads<'_>, thread: usize) -> bool {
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
        } else if request.kind == Kind::Leave {
            threads.holds_last_share(thread)
        } else {
            let mut newer = graph
                .accesses(request.location)
                .take_while(|&(stamp, _)| stamp >= sleep.since);
            newer.any(|(_, access)| access.kind.writes())
        }
    }

    /// Returns whether the source that it has is one of them.
    #[inline]
    fn push_sources(&mut self, graph: &Graph, read: Stamp, oldest: Stamp) -> bool {
        let event = &graph[read];
        let is_new = |write: Stamp| oldest == 0 || (write != NONE && write >= oldest);
        for candidate in graph
            .choices(read)
            .filter(|candidate| is_new(candidate.write))
        {
            let write = candidate.write;
            let effect = event.effect(graph.value(event.location, write));
            let writes = matches!(effect, Effect::Write(_));
            if writes && event.operation.style == Style::Weak && self.may_be_spurious() {
                self.deviate(
                    read,
                    Change::Source {
                        write,
                        spurious: true,
                    },
                );
            }
            let possible = if writes {
                candidate.taken_by == NONE
            } else {
                effect == Effect::Read && !only_retries(graph, event)
            };
            if possible && write != event.source {
                self.deviate(
                    read,
                    Change::Source {
                        write,
                        spurious: false,
                    },
                );
            }
        }
        is_new(event.source)
    }

    /// Finds the reads of other threads that might have waited for this store or update.
    #[inline]
    fn note_write(&mut self, graph: &mut Graph, stamp: Stamp) {
        let event = &graph[stamp];
        let before = graph.clock_after(event.thread(), event.previous) + 1;
        let writes = event.kind == Kind::Store || event.is(Flags::WROTE);
        let mut after_all = true;
        for (other, access) in graph.walk(event.previous_access, |access| access.previous_access) {
            if graph.covers(before, access) {
                if access.is(Flags::AFTER_ALL_READS) {
                    break;
                }
            } else if access.kind.reads() && !access.is_await() {
                after_all = false;
                if writes || (access.is(Flags::WROTE) && event.operation.style != Style::Await) {
                    self.reasons[other as usize] |= NEW_WRITE;
                }
            }
        }
        graph[stamp].flags.set(Flags::AFTER_ALL_READS, after_all);
    }

    /// Finds the writes of other threads but for which this request would wait.
    fn note_guard(&mut self, graph: &Graph, before: Clock, request: &Request) {
        let has_written = || {
            graph.events[self.schedule.since as usize..]
                .iter()
                .any(is_visible)
        };
        let mut unordered = graph
            .writes_after(request.location, NONE)
            .take_while(|(_, write)| !graph.covers(before, write))
            .peekable();
        if unordered.peek().is_none() || !has_written() {
            return;
        }
        for (stamp, write) in unordered {
            if request.effect(graph.value(request.location, write.overwrites)) == Effect::Wait {
                self.reasons[if write.kind == Kind::Commit {
                    write.previous
                } else {
                    stamp
                } as usize] |= HOLD_BACK;
            }
        }
    }

    /// Finds the leaves of other threads that might have been the last.
    fn note_last_leave(&mut self, graph: &Graph, before: Clock, location: u32) {
        for (stamp, leave) in graph
            .accesses(location)
            .filter(|(_, leave)| !graph.covers(before, leave))
        {
            let mut later = graph
                .accesses(location)
                .take_while(|&(other, _)| other != stamp);
            if !later.any(|(_, other)| graph.covers(other.prefix(), leave)) {
                self.reasons[stamp as usize] |= NEW_WRITE;
            }
        }
    }

    /// A thread that waits in vain might have come before those that took what it waits for.
    fn note_waiters(&mut self, graph: &Graph, threads: Threads<'_>) {
        for thread in threads.slots() {
            let Some(request) = threads
                .pending(thread)
                .filter(|request| request.kind == Kind::Update)
            else {
                continue;
            };
            let before = graph.clock_after(thread, graph.threads[thread].last) + 1;
            for (stamp, access) in graph.accesses(request.location) {
                if access.is(Flags::WROTE) && !graph.covers(before, access) {
                    self.reasons[stamp as usize] |= NEW_WRITE;
                }
            }
        }
    }

    fn complete_update(&mut self, graph: &mut Graph, update: Stamp) -> Option<Stamp> {
        self.note_write(graph, update);
        graph.commit(update)
    }

    fn start(&mut self, graph: &Graph, thread: usize) {
        let schedule = &mut self.schedule;
        (schedule.running, schedule.since, schedule.since_time) =
            (Some(thread), graph.len(), graph.threads[thread].len);
    }

    /// A thread that has only passed from one join to the next has changed nothing for the others,
    /// so there is no need to try them before it.
    fn drop_idle_orders(&mut self, graph: &Graph, threads: Threads<'_>, thread: usize) {
        let since = self.schedule.since;
        let idle = graph.events[since as usize..]
            .iter()
            .all(|event| matches!(event.kind, Kind::Join | Kind::Start));
        if idle
            && threads
                .pending(thread)
                .is_some_and(|request| request.kind == Kind::Join)
        {
            while self
                .items
                .pop_if(|item| item.event == since && matches!(item.change, Change::Pick(_)))
                .is_some()
            {}
        }
    }

    /// Turns the reasons that have been found to preempt before an event into alternatives.
    fn expand_preemption(&mut self, graph: &Graph, item: Item, free: bool, reasons: u8) {
        let free = free || reasons & FREE != 0;
        if free || self.may_preempt() {
            let thread = graph[item.event].thread();
            for reason in [HOLD_BACK, NEW_WRITE]
                .into_iter()
                .filter(|reason| reasons & reason != 0)
            {
                self.items.push(Item {
                    change: Change::Sleep {
                        thread,
                        reason,
                        free,
                    },
                    ..item
                });
            }
        }
    }

    /// Returns whether the graph can run.
    #[inline]
    fn apply(&mut self, graph: &mut Graph, item: Item) -> bool {
        let Item {
            event,
            schedule,
            change,
        } = item;
        self.schedule = schedule;
        if let Change::Preempt { free } = change {
            self.expand_preemption(graph, item, free, self.reasons[event as usize]);
            return false;
        }
        self.sleeps.truncate(schedule.sleeps);
        let replaces = matches!(
            change,
            Change::Pick(_) | Change::Sleep { .. } | Change::Skip(0)
        );
        graph.cut(event + u32::from(!replaces));
        self.reasons.resize(graph.events.len(), 0);
        match change {
            Change::Pick(thread) => self.start(graph, thread),
            Change::Sleep {
                thread,
                reason,
                free,
            } => {
                self.sleeps.push(Sleep {
                    thread,
                    time: graph.threads[thread].len,
                    since: event,
                    reason,
                });
                (self.schedule.running, self.schedule.sleeps) = (None, self.sleeps.len());
                self.schedule.spent.preemptions += u32::from(!free);
            }
            Change::Source { write, spurious } => {
                graph.redirect(event, write, spurious);
                self.endless = is_endless(graph, event);
                if spurious {
                    self.spend_spurious();
                }
                return graph.is_consistent(event)
                    && (graph[event].kind == Kind::Load
                        || self
                            .complete_update(graph, event)
                            .is_none_or(|commit| graph.is_consistent(commit)));
            }
            Change::Gap { after } => {
                graph.move_store(event, after);
                return graph.is_consistent(event);
            }
            Change::Choice(value) => {
                if value + 1 < graph[event].operands[1] {
                    self.items.push(Item {
                        change: Change::Choice(value + 1),
                        ..item
                    });
                }
                graph.choose(event, value);
                if graph[event].kind == Kind::Glitch {
                    self.spend_spurious();
                }
            }
            Change::Skip(operations) if operations > 0 => graph[event].operands[0] = operations,
            Change::Skip(_) | Change::Preempt { .. } => {}
        }
        true
    }
}

/// Whether another thread could depend on an event.
fn is_visible(event: &Event) -> bool {
    event.kind.writes() || matches!(event.kind, Kind::Spawn | Kind::Leave)
}

impl Strategy for Bounded {
    fn in_order(&self) -> bool {
        true
    }

    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: Threads<'_>,
        thread: usize,
        request: &Request,
    ) -> Extension {
        if self.schedule.running != Some(thread) {
            return Extension::Refused;
        }
        if self.endless {
            return Extension::Endless;
        }
        let sleep = self.sleep_of(graph, thread);
        let before = graph.clock_after(thread, graph.threads[thread].last) + 1;
        self.reasons.resize(graph.events.len() + 1, 0);
        if request.kind == Kind::Update
            && matches!(request.operation.style, Style::Guarded | Style::Await)
        {
            self.note_guard(graph, before, request);
        } else if request.flags.has(Flags::LAST) {
            self.note_last_leave(graph, before, request.location);
        }
        let event = graph.add(thread, request);
        if request.flags.has(Flags::UNEXPLORED) {
            graph.commit(event);
            return Extension::Added;
        }
        let preemptible = match request.kind {
            Kind::Load | Kind::Update => !only_retries(graph, &graph[event]),
            Kind::Store => request.operation.role != Role::Atomic,
            kind => kind == Kind::Leave && !request.flags.has(Flags::LAST),
        };
        if preemptible && sleep.is_none() {
            let free = threads.has_yielded(thread, self.schedule.since_time + 1);
            if free || self.may_preempt() || request.period != 0 {
                self.deviate(event, Change::Preempt { free });
            }
        }
        let mut of_use = true;
        match request.kind {
            Kind::Load | Kind::Update => {
                let oldest = sleep
                    .filter(|sleep| sleep.reason == NEW_WRITE)
                    .map_or(0, |sleep| sleep.since);
                of_use = self.push_sources(graph, event, oldest);
                if request.kind == Kind::Update && self.complete_update(graph, event).is_none() {
                    of_use &= !only_retries(graph, &graph[event]);
                }
            }
            Kind::Store => {
                self.note_write(graph, event);
                for gap in graph
                    .choices(event)
                    .skip(1)
                    .filter(|gap| gap.taken_by == NONE)
                {
                    self.deviate(event, Change::Gap { after: gap.write });
                }
            }
            Kind::Choose => self.deviate(event, Change::Choice(1)),
            Kind::Glitch if self.may_be_spurious() => self.deviate(event, Change::Choice(1)),
            _ => {}
        }
        if of_use {
            Extension::Added
        } else {
            Extension::Drain
        }
    }

    fn pick(&mut self, graph: &mut Graph, threads: Threads<'_>) -> Option<usize> {
        self.reasons.resize(graph.events.len(), 0);
        if let Some(thread) = self.schedule.running {
            if self.can_move(graph, threads, thread) {
                return Some(thread);
            }
            self.drop_idle_orders(graph, threads, thread);
        }
        let Some(first) = threads
            .slots()
            .find(|&thread| self.can_move(graph, threads, thread))
        else {
            self.note_waiters(graph, threads);
            return None;
        };
        let unexplored = graph
            .events
            .last()
            .is_some_and(|event| event.is(Flags::UNEXPLORED));
        for other in (first + 1..threads.slots().end).rev() {
            if !unexplored && self.can_move(graph, threads, other) {
                self.deviate(graph.len(), Change::Pick(other));
            }
        }
        self.start(graph, first);
        Some(first)
    }

    fn on_spin(&mut self) -> OnSpin {
        OnSpin::Probe
    }

    fn blocked(&mut self, graph: &Graph, thread: usize, turn: Stamp) -> bool {
        for (stamp, event) in graph
            .history(graph.threads[thread].last)
            .take_while(|&(stamp, _)| stamp >= turn)
        {
            if event.kind.reads() {
                self.reasons[stamp as usize] |= NEW_WRITE | FREE;
            }
        }
        false
    }

    fn rerun(&mut self, spin: Stamp, operations: u64) {
        self.items.push(Item {
            event: spin,
            schedule: self.schedule,
            change: Change::Skip(operations),
        });
    }
}

impl Search for Bounded {
    const OPTIMAL: bool = false;

    #[inline]
    fn advance(&mut self, graph: &mut Graph) -> Result<bool, Lesson> {
        while let Some(item) = self.items.pop() {
            self.endless = false;
            if self.apply(graph, item) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn waiting(&self) -> usize {
        self.items.len()
    }

    /// Reasons do not flow between workers, so a preemption that is handed over has them all.
    fn branch(&self, graph: &Graph, index: usize) -> Task<Self> {
        let item = self.items[index];
        let mut graph = graph.copy_at(0);
        graph.cut((item.event + 1).min(graph.len()));
        let mut reasons = vec![0; graph.events.len()];
        if let Change::Preempt { .. } = item.change {
            let event = &graph[item.event];
            let internal = event.operation.role != Role::Atomic
                && matches!(event.kind, Kind::Update | Kind::Store);
            reasons[item.event as usize] = if event.kind == Kind::Store {
                0
            } else {
                NEW_WRITE
            } | if internal { HOLD_BACK } else { 0 }
                | if event.period != 0 { FREE } else { 0 };
        }
        let sleeps = self.sleeps[..item.schedule.sleeps].to_vec();
        Task {
            search: Self {
                items: vec![item],
                sleeps,
                reasons,
                ..*self
            },
            graph,
            height: item.event,
        }
    }

    fn abandon_oldest(&mut self) {
        self.items.remove(0);
    }
}
