//! Hashes of graphs that do not depend on the order in which their events were added.

use crate::graph::{Event, Flags, Graph, Kind, Stamp, ThreadId, mix};

/// A name for each event. A thread's slot depends on the order of spawns, but its parent and place
/// of birth do not.
#[derive(Default)]
pub struct Names(Vec<u64>);

/// How many of a thread's first events are its own doing. One execution may come of different promises.
#[inline]
fn place(graph: &Graph, thread: ThreadId, events: u32) -> u64 {
    let is_before = |&it: &Stamp| graph[it].thread == thread && graph[it].index < events;
    u64::from(events) - graph.seed.promises().filter(is_before).count() as u64
}

impl Names {
    pub fn refresh(&mut self, graph: &Graph) {
        self.0.clear();
        for thread in graph.thread_ids() {
            let ancestors = graph.walk(graph[thread].spawn, |spawn| graph[spawn.thread].spawn);
            self.0.push(ancestors.fold(0, |name, (_, spawn)| {
                mix(name, place(graph, spawn.thread, spawn.index)) >> 2
            }));
        }
    }

    #[inline]
    pub fn of_thread(&self, thread: ThreadId) -> u64 {
        self.0[thread.index()]
    }

    #[inline]
    pub fn of_event(&self, graph: &Graph, stamp: Stamp) -> u64 {
        if stamp.is_none() {
            0
        } else {
            self.of_thread(graph[stamp].thread)
                + place(graph, graph[stamp].thread, graph[stamp].index)
                + 1
        }
    }

    pub fn fingerprint(&mut self, graph: &Graph) -> u64 {
        self.hash(graph, |thread| graph[thread].len)
    }

    /// As `fingerprint`, of the first `limits[t]` events of each thread `t`.
    pub fn of_part(&mut self, graph: &Graph, limits: &[u32]) -> u64 {
        self.hash(graph, |thread| limits[thread.index()])
    }

    #[inline]
    fn hash(&mut self, graph: &Graph, limit: impl Fn(ThreadId) -> u32) -> u64 {
        self.refresh(graph);
        let is_included = |event: &Event| event.index < limit(event.thread);
        let lengths = graph.thread_ids().filter(|&thread| limit(thread) > 0);
        let mut sum = lengths
            .map(|thread| mix(self.of_thread(thread), place(graph, thread, limit(thread))))
            .fold(0, u64::wrapping_add);
        for event in graph.events.iter().filter(|event| is_included(event)) {
            let choice = match event.kind {
                Kind::Load | Kind::Update => {
                    self.of_event(graph, event.source) * 2 + u64::from(event.is(Flags::SPURIOUS))
                }
                Kind::Store => {
                    let mut earlier = graph.walk(event.overwrites, |write| write.overwrites);
                    earlier
                        .find(|(_, it)| is_included(it))
                        .map_or(0, |it| self.of_event(graph, it.0))
                }
                Kind::Choose | Kind::Spurious => event.operands[0],
                Kind::Decrement => event.is(Flags::LAST).into(),
                _ => continue,
            };
            let own = self.of_thread(event.thread) + place(graph, event.thread, event.index) + 1;
            sum = sum.wrapping_add(mix(own.rotate_left(29), choice));
        }
        sum
    }
}
