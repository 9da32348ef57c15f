//! Extends a graph with no user code, by what threads have done in earlier runs.
//!
//! What a thread does next follows from the events that it depends on. So a search can go on from a changed graph for
//! as long as each thread that it picks is in a known state, and needs no run at all if it comes to a dead end that way.
//! A run that it does need repeats the new events, and so checks them.

mod counts;
mod keys;
mod names;
mod steps;

use super::super::scheduler::{Habits, Scheduler};
use super::super::strategy::Strategy;
use super::{DryRun, Next, Record, no_request};
use crate::graph::{Graph, Kind, LocationId, Request, Stamp, ThreadId};
use counts::Counts;
use keys::Keys;
use names::Names;
use steps::{Step, Steps};

#[derive(Default)]
pub struct Lookahead {
    past: Past,
    run: DryRun,
    /// Stands for the addresses that the steps were learnt with.
    layout: u64,
}

/// What the runs so far have shown.
#[derive(Default)]
struct Past {
    keys: Keys,
    names: Names,
    steps: Steps,
    counts: Counts,
    /// The locations that waiting threads have named, and that may have no event yet.
    unused: Vec<(u64, LocationId)>,
    /// Whether this run has done something other than an earlier one.
    has_differed: bool,
}

impl Lookahead {
    /// The running thread raises the reference count at `address`. Returns whether that can be followed.
    pub fn note_increment(&mut self, threads: &mut Scheduler, address: usize) -> bool {
        let list = self.past.counts.push(threads.habits(threads.current()).increments, address);
        list.map(|list| threads.set_increments(list)).is_some()
    }

    /// The whole graph has run, and the running thread goes on as `next` says.
    pub fn learn(
        &mut self,
        graph: &mut Graph,
        threads: &Scheduler,
        next: Next,
        mut request: Request,
    ) {
        if threads.cleans_from().is_some() || graph.events.len() as u64 >= names::MAX_GENERATIONS {
            return;
        }
        let past = &mut self.past;
        past.cut(graph);
        past.note(graph);
        let (thread, location) = (threads.current(), request.location);
        let (name, initial) = match request.kind {
            _ if location.is_none() => (0, 0),
            Kind::Decrement => {
                let change = past.counts.change(graph, threads, location);
                let count = threads.pending_count(thread).expect("the thread is about to lower it");
                (past.names.of(graph, location), count.wrapping_sub(change))
            }
            _ => (past.names.of(graph, location), graph[location].initial),
        };
        if let Some(source) = graph.get(request.source) {
            (request.peer, request.source) = (source.thread, Stamp::FIRST + source.index);
        }
        let key = past.keys.after(graph, thread, graph[thread].last);
        past.insert(Step { key, next, request, name, initial, habits: threads.habits(thread) });
    }

    /// The running thread ends, which it may do while others still repeat their events.
    pub fn learn_end(&mut self, graph: &mut Graph, threads: &Scheduler) {
        let past = &mut self.past;
        past.cut(graph);
        if threads.replayed() == graph.len() {
            past.note(graph);
        }
        let (thread, last) = (threads.current(), threads.position().last);
        if last < past.keys.len() && threads.cleans_from().is_none() {
            let (key, habits) = (past.keys.after(graph, thread, last), threads.habits(thread));
            past.insert(Step {
                key,
                next: Next::Ends,
                request: no_request(),
                name: 0,
                initial: 0,
                habits,
            });
        }
    }

    /// Returns whether the run, which had this `layout` of memory, has borne out what earlier ones showed.
    pub fn end_run(&mut self, graph: &mut Graph, layout: u64) -> bool {
        let past = &mut self.past;
        past.cut(graph);
        let has_differed = std::mem::take(&mut past.has_differed);
        if std::mem::replace(&mut self.layout, layout) == layout {
            return !has_differed && past.names.hold_in(graph);
        }
        past.steps.clear();
        past.names.clear();
        true
    }

    /// Lets the strategy extend the graph as far as is known. Returns whether it has no use for the rest.
    pub fn is_dead_end(&mut self, graph: &mut Graph, strategy: &mut impl Strategy) -> bool {
        self.past.cut(graph);
        self.past.unused.clear();
        // A graph from another worker has that one's addresses until it has run.
        self.past.keys.len() != Stamp::FIRST
            && self.run.follow(&mut self.past, graph, strategy) == Some(true)
    }
}

impl Past {
    #[inline]
    fn cut(&mut self, graph: &mut Graph) {
        let len = graph.take_foreseen();
        self.keys.cut(len);
        self.names.cut(len);
    }

    #[inline]
    fn insert(&mut self, step: Step) {
        if let Some(known) = self.steps.get(step.key) {
            self.has_differed |= !known.agrees_with(&step);
            if step.next == known.next || step.next == Next::Waits {
                return;
            }
        }
        self.steps.insert(step);
    }

    #[inline]
    fn known(&self, graph: &Graph, thread: ThreadId) -> Option<&Step> {
        self.steps.get(self.keys.after(graph, thread, graph[thread].last))
    }

    #[inline]
    fn locate(&mut self, graph: &mut Graph, name: u64, initial: u64) -> LocationId {
        if let Some(event) = self.names.find(name) {
            return graph[event].location;
        }
        self.unused.iter().find(|it| it.0 == name).map(|it| it.1).unwrap_or_else(|| {
            let location = graph.add_location(initial, names::address_of(name));
            self.unused.push((name, location));
            location
        })
    }
}

impl Record for Past {
    #[inline]
    fn note(&mut self, graph: &Graph) -> Option<()> {
        self.keys.extend(graph);
        self.names.extend(graph);
        Some(())
    }

    #[inline]
    fn step(&mut self, graph: &mut Graph, thread: ThreadId) -> Option<(Next, Request, Habits)> {
        let Step { next, mut request, name, initial, habits, .. } = *self.known(graph, thread)?;
        if name != 0 {
            request.location = self.locate(graph, name, initial);
        } else if request.source.is_some() {
            let (peer, index) =
                (std::mem::replace(&mut request.peer, ThreadId::NONE), request.source.index());
            request.source =
                graph.history(graph[peer].last).find(|it| it.1.index as usize == index)?.0;
        }
        Some((next, request, habits))
    }

    #[inline]
    fn is_last(
        &self,
        graph: &Graph,
        threads: &Scheduler,
        thread: ThreadId,
        count: LocationId,
    ) -> Option<bool> {
        Some(
            self.known(graph, thread)?
                .initial
                .wrapping_add(self.counts.change(graph, threads, count))
                == 1,
        )
    }
}
