//! A hash of all that an event depends on. Two threads that have come to the same key are in the same state.

use crate::graph::{Flags, Graph, Kind, Stamp, ThreadId, mix};

/// By stamp.
#[derive(Default)]
pub struct Keys(Vec<u64>);

impl Keys {
    #[inline]
    pub fn len(&self) -> Stamp {
        Stamp::new(self.0.len())
    }

    #[inline]
    pub fn cut(&mut self, len: Stamp) {
        self.0.truncate(len.index());
    }

    #[inline]
    pub fn extend(&mut self, graph: &Graph) {
        for stamp in self.len().until(graph.len()) {
            self.0.push(self.compute(graph, stamp));
        }
    }

    /// The key of a thread whose last event is `last`.
    #[inline]
    pub fn after(&self, graph: &Graph, thread: ThreadId, last: Stamp) -> u64 {
        if last.is_some() { self.of(last) } else { !self.of(graph[thread].spawn) }
    }

    #[inline]
    fn of(&self, stamp: Stamp) -> u64 {
        self.0.get(stamp.index()).copied().unwrap_or(0)
    }

    #[inline]
    fn compute(&self, graph: &Graph, stamp: Stamp) -> u64 {
        let event = &graph[stamp];
        let result = match event.kind {
            Kind::Load | Kind::Update | Kind::Sync => {
                self.of(event.source) + u64::from(event.is(Flags::SPURIOUS))
            }
            Kind::Store => self.of_gap(graph, stamp),
            Kind::Join => self.after(graph, event.peer, graph[event.peer].last),
            Kind::Spawn => event.peer.index() as u64,
            Kind::Choose | Kind::Spurious => event.operands[0],
            Kind::Decrement if event.is(Flags::LAST) => {
                let others = graph.walk(event.previous_access, |it| it.previous_access);
                others.fold(1, |sum: u64, (other, _)| sum.wrapping_add(self.of(other)))
            }
            _ => 0,
        };
        let before = self.after(graph, event.thread, event.previous);
        mix(mix(before, event.kind as u64), result) >> 1
    }

    /// A later plain read sees the last write, so a store's place among the older writes counts too.
    fn of_gap(&self, graph: &Graph, store: Stamp) -> u64 {
        let is_older = |&write: &Stamp| write < store;
        let later = graph.writes_after(graph[store].location, store).map(|it| it.0);
        let earlier = graph.walk(graph[store].overwrites, |it| it.overwrites).map(|it| it.0);
        let [next, previous] = [later.filter(is_older).last(), { earlier }.find(is_older)];
        mix(next.map_or(0, |it| self.of(it)), previous.map_or(0, |it| self.of(it) << 1))
    }
}
