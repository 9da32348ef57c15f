//! Builds an execution that has run once more, in whichever order a strategy can.

use super::super::scheduler::{Habits, Scheduler, State};
use super::super::strategy::Strategy;
use super::{DryRun, Next, Record, no_request};
use crate::graph::{Event, Flags, Graph, Kind, Location, LocationId, Request, Stamp, ThreadId};

pub struct Retrace<'a> {
    copy: Correspondence<'a>,
    run: DryRun,
}

/// Which events of a graph are which of the original's.
struct Correspondence<'a> {
    original: &'a Graph,
    /// The threads at the end of its run.
    threads: &'a Scheduler,
    /// Its events from here on are those of the main thread's cleaning up, which waits for all threads to end.
    cleanup: Stamp,
    is_cleaning: bool,
    /// By stamp, each way.
    originals: Vec<Stamp>,
    copies: Vec<Stamp>,
}

impl<'a> Retrace<'a> {
    /// `None` if the graph does not tell what its threads would do in another order.
    pub fn of(original: &'a Graph, threads: &'a Scheduler) -> Option<Self> {
        let depends_on_order = |event: &Event| {
            matches!(event.kind, Kind::Tick | Kind::Yield)
                || event.is(Flags::UNEXPLORED | Flags::JUMP)
        };
        let is_cleanup = |event: &Event| {
            event.thread == ThreadId::MAIN && Some(event.index) == threads.cleans_from()
        };
        let cleanup =
            original.events.iter().position(is_cleanup).map_or(original.len(), Stamp::new);
        let (originals, copies) = (Vec::new(), vec![Stamp::NONE; original.events.len()]);
        let copy =
            Correspondence { original, threads, cleanup, is_cleaning: false, originals, copies };
        (!original.events.iter().any(depends_on_order))
            .then(|| Self { copy, run: DryRun::default() })
    }

    pub fn original(&self) -> &'a Graph {
        self.copy.original
    }

    /// The original event that is in the place of this one. The two may differ in what they read.
    pub fn counterpart(&self, graph: &Graph, event: Stamp) -> Option<&'a Event> {
        self.copy.original.get(self.copy.after(graph, graph[event].thread, graph[event].previous))
    }

    /// The graph's copy of an original event, which is `NONE` for the initial write.
    pub fn copy_of(&self, original: Stamp) -> Option<Stamp> {
        self.copy.copy_of(original)
    }

    /// Lets the strategy extend the graph for as long as that agrees with the original. Returns whether it is all there.
    pub fn extend(&mut self, graph: &mut Graph, strategy: &mut impl Strategy) -> bool {
        let unused =
            |it: &Location| Location { last_write: Stamp::NONE, last_access: Stamp::NONE, ..*it };
        graph
            .locations
            .extend(self.copy.original.locations[graph.locations.len()..].iter().map(unused));
        self.copy.originals.truncate(graph.take_foreseen().index());
        self.copy.is_cleaning = graph.len() > self.copy.cleanup;
        if self.run.follow(&mut self.copy, graph, strategy) == Some(false)
            && graph.len() < self.original().len()
        {
            self.copy.is_cleaning = true;
            self.run.follow(&mut self.copy, graph, strategy);
        }
        graph.take_foreseen();
        self.copy.originals.len() == self.original().events.len()
    }
}

impl Correspondence<'_> {
    fn original_of(&self, copy: Stamp) -> Stamp {
        self.originals.get(copy.index()).copied().unwrap_or(Stamp::NONE)
    }

    fn copy_of(&self, original: Stamp) -> Option<Stamp> {
        let copy = self.copies.get(original.index()).copied().unwrap_or(Stamp::NONE);
        (self.original_of(copy) == original).then_some(copy)
    }

    fn thread(&self, graph: &Graph, copy: ThreadId) -> ThreadId {
        self.original.get(self.original_of(graph[copy].spawn)).map_or(ThreadId::MAIN, |it| it.peer)
    }

    /// The original event that follows `last` in its thread, or `NONE`.
    fn after(&self, graph: &Graph, thread: ThreadId, last: Stamp) -> Stamp {
        let first = || self.original[self.thread(graph, thread)].first;
        let next = self.original.get(self.original_of(last)).map_or_else(first, |it| it.next);
        if next < self.cleanup || self.is_cleaning { next } else { Stamp::NONE }
    }

    fn agrees(&self, graph: &Graph, copy: Stamp, original: &Event) -> bool {
        let event = &graph[copy];
        let position = |write| self.original.position(self.original_of(write));
        let outcome = Flags::SPURIOUS | Flags::LAST;
        event.flags.only(outcome) == original.flags.only(outcome)
            && match event.kind {
                Kind::Load | Kind::Update => self.original_of(event.source) == original.source,
                Kind::Store => {
                    let next = graph.writes_after(event.location, copy).last();
                    position(event.overwrites) < original.position
                        && next.is_none_or(|it| original.position < position(it.0))
                }
                Kind::Choose => event.operands[0] == original.operands[0],
                _ => true,
            }
    }
}

/// What a thread had asked for when it got this event.
fn request_for(event: &Event) -> Request {
    let Event {
        operation,
        site,
        mut operands,
        location,
        source,
        peer,
        kind,
        orders,
        period,
        lap,
        ..
    } = *event;
    if matches!(kind, Kind::Choose | Kind::Spurious) {
        operands[0] = 0;
    }
    let flags = event.flags.only(Flags::HURRIED | Flags::FIXED | Flags::UNSYNCHRONIZED);
    Request { operation, site, operands, location, source, peer, kind, orders, flags, period, lap }
}

impl Record for Correspondence<'_> {
    fn note(&mut self, graph: &Graph) -> Option<()> {
        for copy in Stamp::new(self.originals.len()).until(graph.len()) {
            let original = self.after(graph, graph[copy].thread, graph[copy].previous);
            self.original.get(original).filter(|it| self.agrees(graph, copy, it))?;
            self.originals.push(original);
            self.copies[original.index()] = copy;
        }
        Some(())
    }

    fn step(&mut self, graph: &mut Graph, thread: ThreadId) -> Option<(Next, Request, Habits)> {
        let (original, id) = (self.original, self.thread(graph, thread));
        let habits = self.threads.habits_at(id, graph[thread].len);
        let next = self.after(graph, thread, graph[thread].last);
        let spin = original.get(next).filter(|it| it.kind == Kind::Spin);
        let event = original.walk(next, |it| it.next).find(|it| it.1.kind != Kind::Spin);
        let Some(mut request) =
            event.map(|it| request_for(it.1)).or(self.threads.pending(id).copied())
        else {
            return (self.threads.state(id) == State::Finished)
                .then(|| (Next::Ends, no_request(), habits));
        };
        (request.peer, request.source) = match request.kind {
            Kind::Join => {
                (graph.get(self.copy_of(original[request.peer].spawn)?)?.peer, Stamp::NONE)
            }
            Kind::Sync => (ThreadId::NONE, self.copy_of(request.source)?),
            _ => (ThreadId::NONE, Stamp::NONE),
        };
        let next = spin
            .map_or(Next::Asks, |it| Next::Spins { period: it.period, idle: it.is(Flags::IDLE) });
        Some((next, request, habits))
    }

    fn is_last(
        &self,
        graph: &Graph,
        _: &Scheduler,
        _: ThreadId,
        count: LocationId,
    ) -> Option<bool> {
        let all = || self.original.accesses(count);
        Some(
            all().any(|it| it.1.is(Flags::LAST))
                && graph.accesses(count).count() + 1 == all().count(),
        )
    }
}
