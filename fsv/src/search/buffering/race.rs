//! Finds the races for load buffering in an execution, and the order in which to run each again.

use super::super::fingerprint::Names;
use super::super::job::MAX_FINGERPRINTS;
use super::super::order::{self, Aim};
use crate::graph::operation::Role;
use crate::graph::{Event, Flags, Graph, Kind, Portable, Stamp, ThreadId, mix};
use crate::runtime::Table;
use std::cell::{Cell, LazyCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub struct Race {
    pub read: Stamp,
    /// A store, or an update. That may write only once it comes before the read.
    pub write: Stamp,
    /// All that the write depends on. What does not wait for the read comes first, up to the read
    /// itself, so that part does just as it has done before. An update stands for its commit too.
    pub order: Vec<Stamp>,
    /// The writes to other locations that wait for the read, and are read before it.
    pub promised: Vec<(Stamp, Portable)>,
}

#[derive(Default)]
pub struct Races {
    known: Table<u64, ()>,
    names: Names,
    /// How many events have been looked at for them.
    pub work: u64,
}

fn is_atomic(event: &Event) -> bool {
    event.operation.role == Role::Atomic && event.is_access()
}

impl Races {
    /// The races whose writes are new since the last call, or in a new place.
    #[inline]
    pub fn find(&mut self, graph: &mut Graph, portable: impl Fn(u64) -> Portable) -> Vec<Race> {
        let mut races = Vec::new();
        for stamp in graph.take_changes().until(graph.len()) {
            let event = &graph[stamp];
            // A cycle through one location alone would break coherence.
            if matches!(event.kind, Kind::Store | Kind::Update)
                && graph.has_unordered_read_besides(event.location)
            {
                self.add_races_of(graph, stamp, &portable, &mut races);
            }
        }
        races
    }

    /// Whether a race or a seed has not come up before. Forgetting one costs only time.
    pub fn is_new(&mut self, fingerprint: u64) -> bool {
        if self.known.len() >= MAX_FINGERPRINTS {
            self.forget();
        }
        self.known.insert(fingerprint, ()).is_none()
    }

    pub fn forget(&mut self) {
        self.known.clear();
    }

    fn add_races_of(
        &mut self,
        graph: &Graph,
        write: Stamp,
        portable: &dyn Fn(u64) -> Portable,
        races: &mut Vec<Race>,
    ) {
        let event = &graph[write];
        // An update may get another source, so what it acquires orders nothing.
        let before = graph.clock_after(event.thread, event.previous);
        if !is_atomic(event) {
            return;
        }
        let is_unordered = |(_, read): &(Stamp, &Event)| {
            read.kind.reads()
                && graph.covers(event.prefix(), read)
                && read.thread != event.thread
                && !graph.covers(before, read)
                && is_atomic(read)
                && !read.is(Flags::UNEXPLORED | Flags::FIXED)
        };
        let scanned = Cell::new(0);
        // Only a few writes get as far as needing these.
        let exits = LazyCell::new(|| exits(graph, event));
        let leads_out = |(_, read): &(Stamp, &Event)| {
            let leaves = |exit: &&Event| {
                graph.covers(graph[exit.source].prefix(), read) && !graph.covers(exit.clock, read)
            };
            exits.iter().any(leaves)
        };
        let mut reads = graph
            .accesses(event.location)
            .inspect(|_| scanned.update(|it| it + 1))
            .filter(is_unordered)
            .filter(leads_out)
            .peekable();
        let is_empty = reads.peek().is_none();
        self.work += scanned.get() / 4;
        if is_empty {
            return;
        }
        let limits = needed_by(graph, write);
        self.work += u64::from(limits.iter().sum::<u32>());
        let past = self.names.of_part(graph, &limits);
        let mut order = None;
        for (read, _) in reads.filter(|(_, it)| it.index < limits[it.thread.index()]) {
            if self.is_new(mix(past, self.names.of_event(graph, read))) {
                let order = order
                    .get_or_insert_with(|| order::arrange(graph, &limits, Aim::Faithful).events);
                races.extend(Race::new(graph, [read, write], order, portable));
            }
        }
    }
}

/// The reads of other locations that `write` depends on, and that do not synchronise.
fn exits<'a>(graph: &'a Graph, write: &Event) -> Vec<&'a Event> {
    let is_exit = |read: &&Event| {
        read.kind.reads()
            && read.location != write.location
            && graph.covers(write.prefix(), read)
            && graph.get(read.source).is_some_and(|source| !graph.covers(read.clock, source))
            && is_atomic(read)
    };
    graph.events.iter().filter(is_exit).collect()
}

/// For each thread, how many of its events `last` depends on. Its prefix would have those of twins too.
fn needed_by(graph: &Graph, last: Stamp) -> Vec<u32> {
    let (mut limits, mut pending) = (vec![0; graph.threads.len()], vec![last]);
    while let Some(stamp) = pending.pop() {
        let Some(&Event { thread, index, .. }) = graph.get(stamp) else {
            continue;
        };
        let known = limits[thread.index()];
        limits[thread.index()] = known.max(index + 1);
        pending.extend((known == 0).then_some(graph[thread].spawn));
        for (stamp, event) in graph.history(stamp).take_while(|(_, it)| it.index >= known) {
            match event.kind {
                Kind::Update if event.is(Flags::WROTE) => {
                    pending.extend([event.source, event.next])
                }
                Kind::Load | Kind::Update | Kind::Sync => pending.push(event.source),
                Kind::Join => pending.extend([graph[event.peer].spawn, graph[event.peer].last]),
                Kind::Tick => pending.extend(Stamp::FIRST.until(stamp)),
                Kind::Decrement if event.is(Flags::LAST) => {
                    pending.extend(graph.accesses(event.location).map(|(other, _)| other));
                }
                _ => {}
            }
        }
    }
    limits
}

impl Race {
    /// `None` if the read cannot take the write in any case.
    fn new(
        graph: &Graph,
        [read, write]: [Stamp; 2],
        order: &[Stamp],
        portable: &dyn Fn(u64) -> Portable,
    ) -> Option<Self> {
        // For each thread, the index of its first event that must wait for the read.
        let mut waiting = vec![u32::MAX; graph.threads.len()];
        let waits = |waiting: &[u32], it: &Event| waiting[it.thread.index()] <= it.index;
        let (mut first, mut then, mut early) = (Vec::new(), Vec::new(), Vec::new());
        let (location, last) =
            (graph[write].location, graph.clock_after(graph[write].thread, graph[write].previous));
        for &stamp in order.iter().filter(|&&stamp| graph[stamp].kind != Kind::Start) {
            let event = &graph[stamp];
            let source = graph.get(event.source).filter(|_| event.kind.reads());
            let reads_late = source.is_some_and(|source| waits(&waiting, source));
            let clock = if stamp == write { last } else { event.clock };
            let sees = |thread: ThreadId| graph.clocks.get(clock, thread) > waiting[thread.index()];
            // No read is put off until after a tick, and a primitive guards more than its word.
            if event.is(Flags::JUMP) || (event.kind == Kind::Tick && !then.is_empty()) {
                return None;
            } else if stamp == read
                || graph.thread_ids().any(sees)
                || (reads_late && !is_atomic(event))
            {
                let since = &mut waiting[event.thread.index()];
                *since = event.index.min(*since);
                then.push(stamp);
            } else {
                first.push(stamp);
                early.extend((reads_late && event.location != location).then_some(event));
            }
        }
        let event = &graph[write];
        let may_write = event.kind == Kind::Store
            || event.is(Flags::WROTE)
            || graph.get(event.source).is_some_and(|source| waits(&waiting, source));
        // If the two synchronised, an early read would happen before its own source.
        let synchronizes = !matches!(event.orders[0], Relaxed | Acquire)
            && graph[read].orders.iter().all(|order| !matches!(order, Relaxed | Release));
        let is_possible = may_write
            && !waits(&waiting, event)
            && !early.is_empty()
            && !(synchronizes && early.iter().any(|read| graph.covers(last, read)));
        let mut promised = Vec::from_iter(early.iter().map(|read| read.source));
        promised.sort_unstable();
        promised.dedup();
        let with_value = |it: Stamp| (it, portable(graph[it].operands[0]));
        is_possible.then(|| Self {
            read,
            write,
            order: [first, then].concat(),
            promised: promised.into_iter().map(with_value).collect(),
        })
    }
}
