//! Cuts an execution into stretches, and finds what each could have seen.

use super::super::fingerprint::Names;
use super::super::job::Halt;
use super::super::order::{self, Aim};
use super::guide::{Look, Move};
use crate::graph::{Clock, Event, Flags, Graph, Kind, Site, Stamp, ThreadId, mix};
use crate::runtime::{Drops, Knowledge, Restart, retries};
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

pub struct Stretch {
    pub thread: ThreadId,
    /// The event before it, and its places in the thread.
    pub after: Stamp,
    pub looks: Range<u32>,
    /// `NONE` if the thread has ended or has stopped instead.
    pub exit: Stamp,
    pub is_stopped: bool,
    /// One of its reads, if failed turns are left out there.
    pub retry: Option<Site>,
}

/// An execution, as the background to the detours of one thread at a time.
pub struct Scenery<'a> {
    pub graph: &'a Graph,
    pub knowledge: &'a Knowledge,
    order: OnceCell<Vec<Stamp>>,
    pasts: OnceCell<Vec<OnceCell<u64>>>,
}

impl<'a> Scenery<'a> {
    pub fn new(graph: &'a Graph, knowledge: &'a Knowledge) -> Self {
        Self { graph, knowledge, order: OnceCell::new(), pasts: OnceCell::new() }
    }

    pub fn stretches(&self, thread: ThreadId) -> Vec<Stretch> {
        let begin = |after, index| Stretch {
            thread,
            after,
            looks: index..index,
            exit: Stamp::NONE,
            is_stopped: false,
            retry: None,
        };
        let (mut stretches, mut last) = (Vec::new(), begin(Stamp::NONE, 0));
        for (stamp, event) in self.graph.walk(self.graph[thread].first, |event| event.next) {
            if event.kind.reads()
                && self.knowledge.drops_at(event.site).is_some_and(|it| it != Drops::Nothing)
            {
                last.retry = Some(event.site);
            }
            if retries::is_look(event) {
                last.looks.end += 1;
            } else if event.kind == Kind::Spin {
                last.is_stopped = true;
            } else if event.kind == Kind::Commit || event.is(Flags::OVERTAKEN) {
                // Neither is a step of the thread's own. What is overtaken comes again.
                if last.looks.is_empty() {
                    last = begin(stamp, event.index + 1);
                }
            } else {
                last.exit = stamp;
                stretches.push(std::mem::replace(&mut last, begin(stamp, event.index + 1)));
            }
        }
        stretches.push(last);
        stretches
    }

    /// Whether a thread has stopped after a failed turn, though it has not read the latest writes.
    pub fn has_stopped_early(&self, thread: ThreadId) -> bool {
        let is_stale =
            |it: &Event| it.kind.reads() && it.source != self.graph.last_write(it.location);
        retries::stopped_at(self.graph, thread).is_some_and(|spin| {
            let history = self.graph.history(spin.previous).map(|(_, event)| event);
            history
                .take_while(|it| retries::is_look(it))
                .any(|it| it.is(Flags::SPURIOUS) || is_stale(it))
        })
    }

    /// Starts the search again if the execution has something that a detour cannot be run beside.
    pub fn admit(&self, stretch: &Stretch) -> Result<(), Halt> {
        let graph = self.graph;
        for event in &graph.events {
            let is_odd = event.kind == Kind::Tick || event.is(Flags::JUMP | Flags::HURRIED);
            if let Some(site) = stretch.retry.filter(|_| is_odd) {
                return Err(Halt::Restart(retries::keep(site)));
            }
            // Symmetry has put the event after the exit, though a detour could have read it.
            let is_tied = event.twin.is_some()
                && graph.get(stretch.exit).is_some()
                && event.twin == graph.write_of(stretch.exit);
            let follows = |source: &Event| graph.covers(source.prefix(), &graph[stretch.exit]);
            if is_tied && !(event.kind.reads() && graph.get(event.source).is_some_and(follows)) {
                return Err(Halt::Restart(Restart::Asymmetric));
            }
        }
        Ok(())
    }

    pub fn looks(&self, stretch: &Stretch) -> impl Iterator<Item = &'a Event> + use<'a> {
        let graph = self.graph;
        let first = graph.get(stretch.after).map_or(graph[stretch.thread].first, |it| it.next);
        graph.walk(first, |event| event.next).take(stretch.looks.len()).map(|(_, event)| event)
    }

    pub fn own_way(&self, stretch: &Stretch) -> impl Iterator<Item = Look> + use<'a> {
        self.looks(stretch).map(|it| Look { source: it.source, spurious: it.is(Flags::SPURIOUS) })
    }

    /// A fingerprint of an event with its prefix.
    pub fn past(&self, stamp: Stamp) -> u64 {
        let graph = self.graph;
        let pasts = self.pasts.get_or_init(|| vec![OnceCell::new(); graph.events.len()]);
        let hash = || {
            let limits =
                Vec::from_iter(graph.clocks.row(graph[stamp].prefix()).iter().map(|&it| it as u32));
            let mut names = Names::default();
            mix(names.of_part(graph, &limits), names.of_event(graph, stamp))
        };
        pasts.get(stamp.index()).map_or(0, |past| *past.get_or_init(hash))
    }

    pub fn past_before(&self, stretch: &Stretch) -> u64 {
        self.past(if stretch.after.is_some() {
            stretch.after
        } else {
            self.graph[stretch.thread].spawn
        })
    }

    pub fn clock_before(&self, stretch: &Stretch) -> Clock {
        self.graph.clock_after(stretch.thread, stretch.after)
    }

    /// For each thread, how many of its events a stretch could depend on: all the writes that need not
    /// wait for its exit, with their prefixes.
    pub fn limits(&self, stretch: &Stretch) -> Vec<u32> {
        let graph = self.graph;
        let (exit, mut limits) = (graph.get(stretch.exit), vec![0; graph.threads.len()]);
        // The end of a thread is an exit too, for whoever joins it.
        let join =
            || graph.events.iter().find(|it| it.kind == Kind::Join && it.peer == stretch.thread);
        let first_after = exit.or_else(join);
        let is_free = |it: &&Event| {
            it.kind.writes() && first_after.is_none_or(|after| !graph.covers(it.prefix(), after))
        };
        let last_write = |thread: ThreadId| {
            graph.history(graph[thread].last).map(|(_, event)| event).find(is_free)
        };
        let others = graph.thread_ids().filter(|&it| it != stretch.thread).filter_map(last_write);
        let last_look = exit.or_else(|| graph.get(graph[stretch.thread].last));
        for prefix in
            others.chain(last_look).map(Event::prefix).chain([self.clock_before(stretch).prefix()])
        {
            let row = graph.clocks.row(prefix);
            limits
                .iter_mut()
                .zip(row)
                .for_each(|(limit, &seen)| *limit = (*limit).max(seen as u32));
        }
        limits[stretch.thread.index()] = stretch.looks.start;
        limits
    }

    pub fn has_seq_cst_fence(&self) -> bool {
        self.graph.events.iter().any(|it| it.kind == Kind::Fence && it.order() == SeqCst)
    }

    fn order(&self) -> impl Iterator<Item = (Stamp, &Event)> {
        let graph = self.graph;
        let lengths = || Vec::from_iter(graph.threads.iter().map(|thread| thread.len));
        let order =
            self.order.get_or_init(|| order::arrange(graph, &lengths(), Aim::Faithful).events);
        order.iter().map(move |&stamp| (stamp, &graph[stamp]))
    }

    /// The events that are within one set of limits and not within an earlier one.
    pub fn moves(&self, from: &[u32], to: &[u32]) -> Vec<Move> {
        let is_new =
            |it: &Event| (from[it.thread.index()]..to[it.thread.index()]).contains(&it.index);
        self.order().filter(|(_, event)| is_new(event)).map(|(stamp, _)| Move::Old(stamp)).collect()
    }

    /// The rest of the execution, from the exit on.
    pub fn moves_after(&self, stretch: &Stretch) -> Vec<Move> {
        let mut from = self.limits(stretch);
        from[stretch.thread.index()] = stretch.looks.end;
        self.moves(&from, &vec![u32::MAX; from.len()])
    }
}
