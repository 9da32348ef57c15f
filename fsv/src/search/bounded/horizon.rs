//! SeqCst events take effect in the order of the schedule. A read that is stale only because that
//! order could have been another is no weak-memory effect, and so it is not free.

use crate::graph::{Graph, Kind, Stamp};
use std::sync::atomic::Ordering::SeqCst;

/// The SeqCst fences of the graph, oldest first.
#[derive(Clone, Default)]
pub struct Fences(Vec<Stamp>);

impl Fences {
    #[inline]
    pub fn note(&mut self, graph: &Graph, stamp: Stamp) {
        if graph[stamp].kind == Kind::Fence && graph[stamp].order() == SeqCst {
            self.0.push(stamp);
        }
    }

    #[inline]
    pub fn cut(&mut self, len: Stamp) {
        while self.0.pop_if(|fence| *fence >= len).is_some() {}
    }

    /// The stamp of the read's own latest SeqCst event, or the first stamp.
    #[inline]
    pub fn horizon(&self, graph: &Graph, read: Stamp) -> Stamp {
        let own =
            || self.0.iter().copied().rfind(|&fence| graph[fence].thread == graph[read].thread);
        if graph[read].orders[1] == SeqCst { read } else { own().unwrap_or(Stamp::FIRST) }
    }

    /// The first SeqCst event before `horizon` that is `write` or comes after it, or `NONE`.
    #[inline]
    pub fn publisher(&self, graph: &Graph, write: Stamp, horizon: Stamp) -> Stamp {
        if write >= horizon {
            return Stamp::NONE;
        }
        let later = &self.0[self.0.partition_point(|&fence| fence < write)..];
        let mut fences = later.iter().copied().take_while(|&fence| fence < horizon);
        if graph[write].order() == SeqCst {
            write
        } else {
            fences
                .find(|&fence| graph.covers(graph[fence].clock, &graph[write]))
                .unwrap_or(Stamp::NONE)
        }
    }
}
