//! Puts the events of an execution into one order in which they can run.

use crate::graph::operation::Effect;
use crate::graph::{Event, Flags, Graph, Kind, LocationId, Stamp, ThreadId};

/// Beyond this many events, it takes too long to look ahead for the best thread to switch to.
const MAX_LOOKAHEAD: usize = 2000;

/// How hard an execution is to follow. Less is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub preemptions: usize,
    /// Stale reads, writes that land behind others, and spurious events.
    pub oddities: usize,
    pub steps: usize,
}

pub struct Order {
    /// An update stands for its commit too.
    pub events: Vec<Stamp>,
    pub cost: Cost,
    /// Whether some read or write is out of step with the order.
    pub weak: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// An interleaving that explains every value if there is one, with few preemptions.
    Readable,
    /// The order of the stamps, as far as reads-from allows, with nothing left out.
    Faithful,
}

/// The part of a graph to order, and what depends on what.
struct Plan<'a> {
    graph: &'a Graph,
    /// Each thread's events.
    threads: Vec<Vec<Stamp>>,
    /// By stamp, the write before it among those to order.
    overwrites: Vec<Stamp>,
    ticks: Vec<Stamp>,
    limits: &'a [u32],
}

#[derive(Clone)]
struct Cursor {
    next: Vec<usize>,
    done: Vec<bool>,
    /// The reads still to come: of each write, and then of each location's initial value.
    readers: Vec<u32>,
    latest: Vec<Stamp>,
    order: Vec<Stamp>,
    cost: Cost,
    weak: bool,
}

/// How well an event fits next. Less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Clean,
    /// A later read will miss this write.
    Early,
    OutOfStep,
}

impl<'a> Plan<'a> {
    fn new(graph: &'a Graph, limits: &'a [u32], aim: Aim) -> Self {
        let included = |event: &Event| event.index < limits[event.thread.index()];
        let mut threads = vec![Vec::new(); graph.threads.len()];
        let mut overwrites = vec![Stamp::NONE; graph.events.len()];
        for (stamp, event) in graph.stamps().zip(&graph.events).filter(|(_, event)| included(event))
        {
            let shown = match event.kind {
                Kind::Commit => false,
                Kind::Start => aim == Aim::Faithful,
                Kind::Spin => false,
                Kind::Tick => !event.is(Flags::IDLE),
                _ => !event.is(Flags::OVERTAKEN),
            };
            threads[event.thread.index()].extend(shown.then_some(stamp));
            if event.kind.writes() {
                let earlier = graph
                    .walk(event.overwrites, |write| write.overwrites)
                    .find(|(_, write)| included(write));
                overwrites[stamp.index()] = earlier.map_or(Stamp::NONE, |(stamp, _)| stamp);
            }
        }
        let shown = threads.iter().flatten().copied();
        let mut ticks: Vec<_> = shown.filter(|&stamp| graph[stamp].kind == Kind::Tick).collect();
        ticks.sort_unstable();
        Self { graph, threads, overwrites, ticks, limits }
    }

    fn reader_slot(&self, location: LocationId, write: Stamp) -> usize {
        if write.is_none() { self.graph.events.len() + location.index() } else { write.index() }
    }

    fn start(&self) -> Cursor {
        let graph = self.graph;
        let mut readers = vec![0; graph.events.len() + graph.locations.len()];
        for read in self
            .threads
            .iter()
            .flatten()
            .map(|&stamp| &graph[stamp])
            .filter(|event| event.kind.reads() && !event.is_await())
        {
            readers[self.reader_slot(read.location, read.source)] += 1;
        }
        let mut cursor = Cursor {
            next: vec![0; self.threads.len()],
            done: vec![false; graph.events.len()],
            readers,
            latest: vec![Stamp::NONE; graph.locations.len()],
            order: Vec::new(),
            cost: Cost::default(),
            weak: graph.seed.is_complete(),
        };
        // A seed is known to run in the order of its stamps.
        for stamp in Stamp::FIRST.until(graph.seed.end()) {
            if self.upcoming(&cursor, graph[stamp].thread) == Some(stamp) {
                self.take(&mut cursor, graph[stamp].thread);
            }
        }
        cursor
    }

    fn upcoming(&self, cursor: &Cursor, thread: ThreadId) -> Option<Stamp> {
        self.threads[thread.index()].get(cursor.next[thread.index()]).copied()
    }

    /// `None` if the thread's next event cannot come next.
    fn fit(&self, cursor: &Cursor, thread: ThreadId) -> Option<Fit> {
        let (graph, stamp) = (self.graph, self.upcoming(cursor, thread)?);
        let event = &graph[stamp];
        let done = |stamp: Stamp| stamp.is_none() || cursor.done[stamp.index()];
        let last_tick = self.ticks[..self.ticks.partition_point(|&tick| tick < stamp)].last();
        let ready = done(graph[thread].spawn)
            && last_tick.is_none_or(|&tick| done(tick))
            && match event.kind {
                Kind::Load | Kind::Update | Kind::Sync => done(event.source),
                Kind::Tick => (graph.thread_ids())
                    .all(|other| self.upcoming(cursor, other).is_none_or(|it| it >= stamp)),
                Kind::Join => {
                    self.upcoming(cursor, event.peer).is_none() && done(graph[event.peer].spawn)
                }
                _ if event.is(Flags::LAST) => {
                    graph.accesses(event.location).all(|(other, _)| other == stamp || done(other))
                }
                _ => true,
            };
        if !ready || !event.is_access() || event.is_await() {
            return ready.then_some(Fit::Clean);
        }
        let write = graph.write_of(stamp);
        let before =
            if event.kind == Kind::Store { self.overwrites[stamp.index()] } else { event.source };
        let other_readers = cursor.readers[self.reader_slot(event.location, before)]
            - u32::from(event.kind.reads());
        Some(if cursor.latest[event.location.index()] != before {
            Fit::OutOfStep
        } else if write.is_some() && other_readers > 0 {
            Fit::Early
        } else {
            Fit::Clean
        })
    }

    fn take(&self, cursor: &mut Cursor, thread: ThreadId) {
        let (graph, stamp) =
            (self.graph, self.threads[thread.index()][cursor.next[thread.index()]]);
        let (event, write) = (&graph[stamp], graph.write_of(stamp));
        let mut odd = event.is(Flags::SPURIOUS);
        if event.is_access() && !event.is_await() {
            let latest = &mut cursor.latest[event.location.index()];
            let behind = graph.position(*latest) > graph.observed(event);
            (odd, cursor.weak) = (odd | behind, cursor.weak | behind);
            if write.is_some() && !behind {
                *latest = write;
            }
        }
        if event.kind.reads() && !event.is_await() {
            cursor.readers[self.reader_slot(event.location, event.source)] -= 1;
        }
        for stamp in [stamp, write].into_iter().filter(|&stamp| stamp.is_some()) {
            cursor.done[stamp.index()] = true;
        }
        cursor.next[thread.index()] += 1;
        cursor.order.push(stamp);
        cursor.cost.oddities += usize::from(odd);
        cursor.cost.steps += 1;
    }

    /// Whether leaving the thread here is a preemption.
    fn could_go_on(&self, cursor: &Cursor, thread: ThreadId) -> bool {
        self.upcoming(cursor, thread).is_some_and(|stamp| match &self.graph[stamp] {
            event if event.kind == Kind::Update => {
                event
                    .effect(self.graph.value(event.location, cursor.latest[event.location.index()]))
                    != Effect::Wait
            }
            event => !matches!(event.kind, Kind::Join | Kind::Tick),
        })
    }

    fn run_cleanly(&self, cursor: &mut Cursor, thread: ThreadId) {
        while self.fit(cursor, thread) == Some(Fit::Clean) {
            self.take(cursor, thread);
        }
    }

    fn readable(&self) -> Cursor {
        let (mut cursor, mut running) = (self.start(), ThreadId::MAIN);
        loop {
            self.run_cleanly(&mut cursor, running);
            let rank = |thread: ThreadId| {
                let fit = self.fit(&cursor, thread)?;
                let stops_short = fit == Fit::Clean
                    && self.limits.iter().sum::<u32>() as usize <= MAX_LOOKAHEAD
                    && {
                        let mut ahead = cursor.clone();
                        self.run_cleanly(&mut ahead, thread);
                        self.could_go_on(&ahead, thread)
                    };
                Some((fit, stops_short, thread != running, thread))
            };
            let Some((.., next)) = self.graph.thread_ids().filter_map(rank).min() else {
                return cursor;
            };
            cursor.cost.preemptions +=
                usize::from(next != running && self.could_go_on(&cursor, running));
            running = next;
            self.take(&mut cursor, running);
        }
    }

    fn faithful(&self) -> Cursor {
        let (mut cursor, mut running) = (self.start(), ThreadId::MAIN);
        loop {
            let ready =
                self.graph.thread_ids().filter(|&thread| self.fit(&cursor, thread).is_some());
            let Some(next) = ready.min_by_key(|&thread| self.upcoming(&cursor, thread)) else {
                return cursor;
            };
            cursor.cost.preemptions +=
                usize::from(next != running && self.could_go_on(&cursor, running));
            running = next;
            self.take(&mut cursor, running);
        }
    }
}

/// Orders the first `limits[t]` events of each thread `t`, which include all that they depend on.
pub fn arrange(graph: &Graph, limits: &[u32], aim: Aim) -> Order {
    let plan = Plan::new(graph, limits, aim);
    let Cursor { order, cost, weak, .. } =
        if aim == Aim::Readable { plan.readable() } else { plan.faithful() };
    Order { events: order, cost, weak }
}
