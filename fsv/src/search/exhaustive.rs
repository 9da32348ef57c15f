//! Visits each execution graph once, and remembers none: TruSt (Kokologiannakis et al., POPL 2022).
//!
//! A new access takes the latest write, and its other choices go on a stack. A new write also
//! offers itself to earlier reads. A thread does not move while the latest write would make it wait,
//! nor after a spin: a revisit of its last turn is what gets it out.

use super::symmetry::{self, Link};
use super::tree::{Advance, Search, Task};
use crate::graph::operation::{Effect, Style};
use crate::graph::{Event, Flags, Graph, Kind, Request, Stamp, ThreadId};
use crate::runtime::{Extension, Restart, Scheduler, Strategy};

#[derive(Clone, Copy)]
enum Change {
    /// Nothing: the first run.
    Begin,
    Source {
        write: Stamp,
        spurious: bool,
    },
    /// The store follows another write. `read`, unless it is `NONE`, is being revisited by it.
    Gap {
        after: Stamp,
        read: Stamp,
        spurious: bool,
    },
    Revisit {
        read: Stamp,
        spurious: bool,
    },
    /// An earlier decrement is the last instead.
    HandOver {
        decrement: Stamp,
    },
    Choice(u64),
}

/// An alternative: the graph at `depth`, cut after `event`, with a change.
#[derive(Clone, Copy)]
struct Item {
    depth: u32,
    event: Stamp,
    change: Change,
}

pub struct Exhaustive {
    items: Vec<Item>,
    max_spurious: u32,
    symmetric: bool,
    drops_retries: bool,
    /// The graph's depth in this run, and its spurious events once they have been counted.
    depth: u32,
    spurious: Option<u32>,
    /// The thread whose event has changed. It moves first, so that a dead end shows early.
    focus: Option<ThreadId>,
    /// Whether any run has had interchangeable threads.
    has_twins: bool,
    restart: Option<Restart>,
}

impl Exhaustive {
    pub fn new(max_spurious: u32, symmetric: bool) -> Self {
        Self {
            items: vec![Item { depth: 0, event: Stamp::NONE, change: Change::Begin }],
            max_spurious,
            symmetric,
            drops_retries: true,
            depth: 0,
            spurious: None,
            focus: None,
            has_twins: false,
            restart: None,
        }
    }

    /// Visits the executions that go on from a seed.
    pub fn after(seed: &Graph, max_spurious: u32) -> Self {
        let items = vec![Item { depth: 0, event: seed.len() - 1, change: Change::Begin }];
        Self { items, drops_retries: false, ..Self::new(max_spurious, false) }
    }

    #[inline]
    fn push(&mut self, event: Stamp, change: Change) {
        self.items.push(Item { depth: self.depth, event, change });
    }

    /// Spurious events are never deleted, so a graph at the limit has no use for more.
    #[inline]
    fn may_be_spurious(&mut self, graph: &Graph) -> bool {
        self.max_spurious > 0
            && *self.spurious.get_or_insert_with(|| graph.spurious_events()) < self.max_spurious
    }

    #[inline]
    fn push_sources(&mut self, graph: &Graph, read: Stamp) {
        let event = &graph[read];
        let style = event.operation.style;
        for candidate in graph.choices(read) {
            let write = candidate.write;
            let effect = event.effect(graph.value(event.location, write));
            let writes = matches!(effect, Effect::Write(_));
            if writes && style == Style::Weak && self.may_be_spurious(graph) {
                self.push(read, Change::Source { write, spurious: true });
            }
            let useless = effect == Effect::Wait || (!writes && only_retries(graph, event));
            let before = graph.clock_after(event.thread, event.previous).prefix();
            let hopeless = writes
                && candidate.taken_by.is_some()
                && graph.covers(before, &graph[candidate.taken_by]);
            if write != event.source && !useless && !hopeless {
                self.push(read, Change::Source { write, spurious: false });
            }
        }
    }

    /// With a `rival`, only revisits that delete it lead anywhere.
    #[inline]
    fn push_revisits(&mut self, graph: &mut Graph, write: Stamp, rival: Stamp) {
        if graph[write].is(Flags::UNEXPLORED)
            || (rival.is_some() && graph.covers(graph[write].prefix(), &graph[rival]))
        {
            return;
        }
        graph.revisits_of_write(write, |graph, read| {
            let event = &graph[read];
            let effect = event.effect(graph[write].operands[0]);
            let writes = matches!(effect, Effect::Write(_));
            let style = event.operation.style;
            if read > rival
                || read < graph.seed.end()
                || event.is(Flags::UNEXPLORED | Flags::HURRIED)
                || style == Style::Await
                || (!writes && only_retries(graph, event))
            {
                return;
            }
            self.push(write, Change::Revisit { read, spurious: false });
            if writes && style == Style::Weak && self.may_be_spurious(graph) {
                self.push(write, Change::Revisit { read, spurious: true });
            }
        });
    }

    /// Completes a read that has a new source. Returns whether the graph can run.
    #[inline]
    fn settle(&mut self, graph: &mut Graph, read: Stamp) -> bool {
        self.focus = Some(graph[read].thread);
        if !graph.is_consistent(read) {
            return false;
        }
        let Some(commit) = graph.commit(read) else {
            return true;
        };
        let rival = graph.rival(commit);
        self.push_revisits(graph, commit, rival);
        rival.is_none() && self.accepts(graph, commit)
    }

    /// Whether a write may stay where it has been put.
    #[inline]
    fn accepts(&mut self, graph: &mut Graph, write: Stamp) -> bool {
        let consistent = graph.is_consistent(write);
        if consistent && self.has_twins && symmetry::is_defeated_by(graph, write) {
            self.restart = Some(Restart::Asymmetric);
        }
        consistent
    }

    fn revisit(&mut self, graph: &mut Graph, read: Stamp, spurious: bool) -> bool {
        graph.restrict(read);
        self.depth += 1;
        let write = graph.len() - 1;
        graph[write].flags.set(Flags::REVISITS, true);
        let location = graph[write].location;
        if graph[write].kind == Kind::Commit {
            graph.redirect(read, write, spurious);
            let visible = graph.floor(read) <= graph[write].position;
            return visible && self.accepts(graph, write) && self.settle(graph, read);
        }
        if graph.last_write(location) != write {
            graph.move_store(write, graph.last_write(location));
        }
        let floor = graph.floor(read);
        for gap in graph.choices(write).take_while(|gap| graph.position(gap.write) >= floor) {
            if gap.taken_by.is_none() {
                self.push(write, Change::Gap { after: gap.write, read, spurious });
            }
        }
        false
    }

    /// Returns whether the graph can run.
    #[inline]
    fn apply(&mut self, graph: &mut Graph, Item { depth, event, change }: Item) -> bool {
        (self.depth, self.spurious, self.focus) = (depth, None, None);
        graph.restore(depth as usize);
        graph.cut(event.wrapping_next());
        match change {
            Change::Begin => true,
            Change::Source { write, spurious } => {
                graph.redirect(event, write, spurious);
                self.settle(graph, event)
            }
            Change::Gap { after, read, spurious } => {
                graph.move_store(event, after);
                if read.is_none() {
                    self.focus = Some(graph[event].thread);
                    return self.accepts(graph, event);
                }
                graph.redirect(read, event, spurious);
                self.accepts(graph, event) && self.settle(graph, read)
            }
            Change::Revisit { read, spurious } => self.revisit(graph, read, spurious),
            Change::HandOver { decrement } => {
                graph.restrict(decrement);
                graph.hand_over(decrement);
                self.depth += 1;
                true
            }
            Change::Choice(value) => {
                if value + 1 < graph[event].operands[1] {
                    self.push(event, Change::Choice(value + 1));
                }
                graph.choose(event, value);
                self.focus = Some(graph[event].thread);
                true
            }
        }
    }

    #[inline]
    fn link(
        &self,
        graph: &Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Link {
        if self.has_twins {
            symmetry::link(graph, threads, thread, request)
        } else {
            Link::To(Stamp::NONE)
        }
    }

    /// A thread that spins or is rejected may hold a lock for good, so the threads that wait for it get
    /// their chance to have come first.
    fn let_waiters_overtake(&mut self, graph: &mut Graph, threads: &Scheduler) {
        for thread in threads.slots() {
            if let Some(request) = threads.pending(thread)
                && request.kind == Kind::Update
                && request.operation.style == Style::Guarded
                && !threads.allows(graph, request)
                && graph.spin_of(thread).is_none()
                && let Link::To(twin) = self.link(graph, threads, thread, request)
            {
                let mut request = *request;
                graph.count_laps(thread, &mut request);
                let read = graph.add_after_twin(thread, &request, twin);
                self.push_sources(graph, read);
            }
        }
    }
}

/// Whether this is the compare-exchange of a `fetch_update`. Where it would fail, the execution in
/// which its load reads the other write stands for this one.
#[inline]
pub fn only_retries(graph: &Graph, update: &Event) -> bool {
    update.kind == Kind::Update
        && update.operation.style == Style::Confirming
        && graph
            .get(update.previous)
            .is_some_and(|load| load.kind == Kind::Load && load.location == update.location)
}

/// Whether no revisit can ever change the events that end with `last`.
fn is_final(graph: &Graph, last: Stamp) -> bool {
    let passive =
        |event: &Event| matches!(event.kind, Kind::Spin | Kind::Fence | Kind::Sync | Kind::Join);
    graph
        .history(last)
        .find(|(_, event)| !passive(event))
        .is_some_and(|(stamp, _)| graph.is_settled(stamp))
}

impl Strategy for Exhaustive {
    fn in_order(&self) -> bool {
        false
    }

    fn drops_retries(&self) -> bool {
        self.drops_retries
    }

    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Extension {
        if self.focus.is_some_and(|focus| focus != thread) {
            return Extension::Refused;
        }
        self.focus = None;
        if graph.spin_of(thread).is_some() {
            return Extension::Refused;
        }
        let Link::To(twin) = self.link(graph, threads, thread, request) else {
            return Extension::Refused;
        };
        let event = graph.add_after_twin(thread, request, twin);
        let explored = !request.flags.has(Flags::UNEXPLORED);
        match request.kind {
            Kind::Load | Kind::Update if request.flags.has(Flags::HURRIED) => {
                graph.hurry(event);
                if let Some(commit) = graph.commit(event) {
                    self.push_revisits(graph, commit, Stamp::NONE);
                }
            }
            Kind::Spin if is_final(graph, event) => return Extension::Drain,
            Kind::Load => self.push_sources(graph, event),
            Kind::Update => {
                if explored {
                    self.push_sources(graph, event);
                }
                if let Some(commit) = graph.commit(event) {
                    self.push_revisits(graph, commit, Stamp::NONE);
                } else if only_retries(graph, &graph[event])
                    && graph.is_settled(graph[event].previous)
                {
                    return Extension::Drain;
                }
            }
            Kind::Store => {
                self.push_revisits(graph, event, Stamp::NONE);
                for gap in graph.choices(event).skip(1).filter(|gap| gap.taken_by.is_none()) {
                    self.push(
                        event,
                        Change::Gap { after: gap.write, read: Stamp::NONE, spurious: false },
                    );
                }
            }
            Kind::Decrement if explored && request.flags.has(Flags::LAST) => {
                graph.revisits_of_decrement(event, |decrement| {
                    if decrement >= graph.seed.end() {
                        self.push(event, Change::HandOver { decrement })
                    }
                });
            }
            Kind::Choose if explored => self.push(event, Change::Choice(1)),
            Kind::Spurious if explored && self.may_be_spurious(graph) => {
                self.push(event, Change::Choice(1))
            }
            Kind::Spawn => self.has_twins |= self.symmetric && request.peer.is_some(),
            _ => {}
        }
        Extension::Added
    }

    fn pick(&mut self, graph: &mut Graph, threads: &Scheduler) -> Option<ThreadId> {
        let focus = self.focus.take();
        if focus.is_some_and(|thread| {
            threads.is_rejected(thread) && is_final(graph, graph[thread].last)
        }) {
            return None;
        }
        let can_move = |&thread: &ThreadId| {
            threads.can_move(graph, thread)
                && graph.spin_of(thread).is_none()
                && (!self.has_twins
                    || threads.pending(thread).is_none_or(|request| {
                        self.link(graph, threads, thread, request) != Link::Wait
                    }))
        };
        let next = focus.filter(can_move).or_else(|| threads.slots().find(can_move));
        if next.is_none() {
            self.let_waiters_overtake(graph, threads);
        }
        next
    }
}

impl Search for Exhaustive {
    const OPTIMAL: bool = true;

    #[inline]
    fn advance(&mut self, graph: &mut Graph) -> Result<Advance, Restart> {
        let Some(item) = self.items.pop() else {
            return Ok(Advance::Over);
        };
        let advance = if self.apply(graph, item) { Advance::Runnable } else { Advance::Skipped };
        self.restart.take().map_or(Ok(advance), Err)
    }

    fn waiting(&self) -> usize {
        self.items.len()
    }

    fn branch(&self, graph: &Graph, index: usize) -> Task<Self> {
        let item = self.items[index];
        let mut graph = graph.copy_at(item.depth as usize);
        graph.cut(item.event.wrapping_next());
        let height = match item.change {
            Change::Revisit { read, .. } | Change::HandOver { decrement: read } => {
                graph.kept_by(read)
            }
            // An update that takes the source of another leads only to revisits that delete that one.
            Change::Source { write, spurious: false } if graph[item.event].kind == Kind::Update => {
                let next = graph.writes_after(graph[item.event].location, write).last();
                next.filter(|(_, it)| it.kind == Kind::Commit)
                    .map_or(graph.len(), |(rival, _)| rival)
            }
            _ => graph.len(),
        };
        let search = Self { items: vec![Item { depth: 0, ..item }], restart: None, ..*self };
        Task { search, graph, height }
    }

    fn abandon_oldest(&mut self) {
        self.items.remove(0);
    }
}
