//! Hashes of graphs that do not depend on the order in which their events were added.

use crate::graph::{Flags, Graph, Kind, Stamp, ThreadId, mix};

/// A name for each event. A thread's slot depends on the order of spawns, but its parent and place
/// of birth do not.
#[derive(Default)]
pub struct Names(Vec<u64>);

impl Names {
    pub fn refresh(&mut self, graph: &Graph) {
        self.0.clear();
        for thread in graph.thread_ids() {
            let ancestors = graph.walk(graph[thread].spawn, |spawn| graph[spawn.thread].spawn);
            self.0.push(ancestors.fold(0, |name, (_, spawn)| mix(name, spawn.index.into()) >> 2));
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
            self.of_thread(graph[stamp].thread) + u64::from(graph[stamp].index) + 1
        }
    }

    pub fn fingerprint(&mut self, graph: &Graph) -> u64 {
        self.refresh(graph);
        let lengths = graph.threads.iter().zip(&self.0).filter(|(thread, _)| thread.len > 0);
        let mut sum = lengths
            .fold(0u64, |sum, (thread, &name)| sum.wrapping_add(mix(name, thread.len.into())));
        for event in &graph.events {
            let choice = match event.kind {
                Kind::Load | Kind::Update => {
                    self.of_event(graph, event.source) * 2 + u64::from(event.is(Flags::SPURIOUS))
                }
                Kind::Store => self.of_event(graph, event.overwrites),
                Kind::Choose | Kind::Spurious => event.operands[0],
                Kind::Decrement => event.is(Flags::LAST).into(),
                _ => continue,
            };
            let own = self.of_thread(event.thread) + u64::from(event.index) + 1;
            sum = sum.wrapping_add(mix(own.rotate_left(29), choice));
        }
        sum
    }
}
