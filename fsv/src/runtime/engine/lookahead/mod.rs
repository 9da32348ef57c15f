//! Extends a graph with no user code, by what threads have done in earlier runs.
//!
//! What a thread does next follows from the events that it depends on. So a search can go on from a changed graph for
//! as long as each thread that it picks is in a known state, and needs no run at all if it comes to a dead end that way.
//! A run that it does need repeats the new events, and so checks them.

mod counts;
mod keys;
mod names;
mod steps;

pub use steps::Next;

use super::loops::spin;
use super::scheduler::{Scheduler, State};
use super::strategy::{Extension, Strategy};
use crate::graph::operation::{Operation, Role};
use crate::graph::{Flags, Graph, Kind, LocationId, Request, Site, Stamp, ThreadId};
use counts::Counts;
use keys::Keys;
use names::Names;
use steps::{Step, Steps};

/// The request of a thread that has ended.
const NOTHING: &Operation = &Operation::new("thread", "end", Role::Internal);

pub struct Lookahead {
    keys: Keys,
    names: Names,
    steps: Steps,
    counts: Counts,
    /// The threads, as a run would have them.
    threads: Scheduler,
    /// The locations that waiting threads have named, and that may have no event yet.
    unused: Vec<(u64, LocationId)>,
    /// Stands for the addresses that the steps were learnt with.
    layout: u64,
    /// Whether this run has done something other than an earlier one.
    has_differed: bool,
}

impl Lookahead {
    pub fn new() -> Self {
        let (keys, names, steps, counts, unused) = Default::default();
        let threads = Scheduler::new(false);
        Self { keys, names, steps, counts, threads, unused, layout: 0, has_differed: false }
    }

    #[inline]
    fn cut(&mut self, graph: &mut Graph) {
        let len = graph.take_foreseen();
        self.keys.cut(len);
        self.names.cut(len);
    }

    #[inline]
    fn extend(&mut self, graph: &Graph) {
        self.keys.extend(graph);
        self.names.extend(graph);
    }

    /// The running thread raises the reference count at `address`. Returns whether that can be followed.
    pub fn note_increment(&mut self, threads: &mut Scheduler, address: usize) -> bool {
        let list = self.counts.push(threads.habits(threads.current()).increments, address);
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
        if threads.is_cleaning() || graph.events.len() as u64 >= names::MAX_GENERATIONS {
            return;
        }
        self.cut(graph);
        self.extend(graph);
        let (thread, location) = (threads.current(), request.location);
        let (name, initial) = match request.kind {
            _ if location.is_none() => (0, 0),
            Kind::Decrement => {
                let change = self.counts.change(graph, threads, location);
                let count = threads.pending_count(thread).expect("the thread is about to lower it");
                (self.names.of(graph, location), count.wrapping_sub(change))
            }
            _ => (self.names.of(graph, location), graph[location].initial),
        };
        if let Some(source) = graph.get(request.source) {
            (request.peer, request.source) = (source.thread, Stamp::FIRST + source.index);
        }
        let key = self.keys.after(graph, thread, graph[thread].last);
        self.insert(Step { key, next, request, name, initial, habits: threads.habits(thread) });
    }

    /// The running thread ends, which it may do while others still repeat their events.
    pub fn learn_end(&mut self, graph: &mut Graph, threads: &Scheduler) {
        self.cut(graph);
        if threads.replayed() == graph.len() {
            self.extend(graph);
        }
        let (thread, last) = (threads.current(), threads.position().last);
        if last < self.keys.len() && !threads.is_cleaning() {
            let (key, habits) = (self.keys.after(graph, thread, last), threads.habits(thread));
            let request = Request::new(Kind::Yield, NOTHING, Site::caller());
            self.insert(Step { key, next: Next::Ends, request, name: 0, initial: 0, habits });
        }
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

    /// Returns whether the run, which had this `layout` of memory, has borne out what earlier ones showed.
    pub fn end_run(&mut self, graph: &mut Graph, layout: u64) -> bool {
        self.cut(graph);
        let has_differed = std::mem::take(&mut self.has_differed);
        if std::mem::replace(&mut self.layout, layout) == layout {
            return !has_differed && self.names.hold_in(graph);
        }
        self.steps.clear();
        self.names.clear();
        true
    }

    /// Lets the strategy extend the graph as far as is known. Returns whether it has no use for the rest.
    pub fn is_dead_end(&mut self, graph: &mut Graph, strategy: &mut impl Strategy) -> bool {
        self.cut(graph);
        // A graph from another worker has that one's addresses until it has run.
        if self.keys.len() == Stamp::FIRST {
            return false;
        }
        self.extend(graph);
        self.unused.clear();
        self.threads.fit(graph);
        self.follow(graph, strategy).is_some()
    }

    /// Goes through the motions of `step` and `next`. `None` if only a run can go on.
    #[inline]
    fn follow(&mut self, graph: &mut Graph, strategy: &mut impl Strategy) -> Option<()> {
        for thread in graph.thread_ids() {
            self.place(graph, thread)?;
        }
        let mut thread = graph.events.last()?.thread;
        loop {
            while let Some(request) = self.request(graph, thread)? {
                match strategy.extend(graph, &self.threads, thread, &request) {
                    Extension::Added => self.extend(graph),
                    Extension::Drain => return Some(()),
                    Extension::Refused | Extension::Unfit => break,
                }
                if request.kind == Kind::Spawn {
                    self.place(graph, graph.events.last()?.peer)?;
                }
                self.place(graph, thread)?;
                if request.kind == Kind::Spin {
                    break;
                }
            }
            self.threads.slots().find(|&it| !self.threads.is_done(it))?;
            self.threads.slots().for_each(|it| self.settle_decrement(graph, it));
            let Some(next) = strategy.pick(graph, &self.threads) else {
                // Only a run can tell a deadlock or a livelock.
                return self
                    .threads
                    .slots()
                    .find(|&it| self.threads.is_enabled(graph, it))
                    .map(drop);
            };
            thread = next;
            if self.threads.state(thread) == State::Unstarted {
                self.resume(graph, thread)?;
            }
        }
    }

    #[inline]
    fn step(&self, graph: &Graph, thread: ThreadId) -> Option<&Step> {
        self.steps.get(self.keys.after(graph, thread, graph[thread].last))
    }

    /// What the thread asks the strategy for, if it can move.
    #[inline]
    fn request(&mut self, graph: &Graph, thread: ThreadId) -> Option<Option<Request>> {
        self.settle_decrement(graph, thread);
        let threads = &self.threads;
        let Some(request) = threads.pending(thread).filter(|_| !threads.gives_way(graph, thread))
        else {
            return Some(None);
        };
        match self.step(graph, thread)?.next {
            Next::Asks => Some(threads.allows(graph, request).then_some(*request)),
            Next::Spins { period, idle } => Some(Some(spin(request.site, period, idle))),
            Next::Waits | Next::Ends => None,
        }
    }

    #[inline]
    fn place(&mut self, graph: &mut Graph, thread: ThreadId) -> Option<()> {
        if graph[thread].len > 0 {
            return self.resume(graph, thread);
        }
        let state = if graph.exists(thread) { State::Unstarted } else { State::Absent };
        self.threads.place(graph, thread, state, None, Default::default());
        Some(())
    }

    /// Takes a thread to its next request, or to its end.
    #[inline]
    fn resume(&mut self, graph: &mut Graph, thread: ThreadId) -> Option<()> {
        let Step { next, mut request, name, initial, habits, .. } = *self.step(graph, thread)?;
        if name != 0 {
            request.location = self.locate(graph, name, initial);
        } else if request.source.is_some() {
            let (peer, index) =
                (std::mem::replace(&mut request.peer, ThreadId::NONE), request.source.index());
            request.source =
                graph.history(graph[peer].last).find(|it| it.1.index as usize == index)?.0;
        }
        let state = if next == Next::Ends { State::Finished } else { State::Waiting };
        self.threads.place(graph, thread, state, Some(&request), habits);
        Some(())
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

    /// Whether a decrement is the last depends on what the other threads have done by now.
    #[inline]
    fn settle_decrement(&mut self, graph: &Graph, thread: ThreadId) {
        if let Some(request) = self.threads.pending(thread).filter(|it| it.kind == Kind::Decrement)
            && let Some(step) = self.step(graph, thread)
        {
            let count = step.initial.wrapping_add(self.counts.change(
                graph,
                &self.threads,
                request.location,
            ));
            let mut request = *request;
            request.flags.set(Flags::LAST, count == 1);
            self.threads.place(graph, thread, State::Waiting, Some(&request), step.habits);
        }
    }
}
