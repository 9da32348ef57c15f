//! Names for locations that hold from run to run, as long as addresses do.
//!
//! A name is the object's address at the location's first event, and the number of earlier locations that began there.
//! Those have all been used before the object came to that address, so the number is the same in every schedule.

use crate::graph::{Event, Graph, Kind, LocationId, Stamp};
use crate::runtime::Table;

const GENERATION: u64 = 1 << 48;

pub fn address_of(name: u64) -> usize {
    (name % GENERATION) as usize
}

#[derive(Default)]
pub struct Names {
    /// By stamp: the name of the event's location or 0, and a sum over all values and addresses so far.
    events: Vec<(u64, u64)>,
    /// For each name, its first event in some graph.
    firsts: Table<u64, Stamp>,
}

/// What a run that repeats an event puts into it anew.
#[inline]
fn values(graph: &Graph, event: &Event) -> u64 {
    let operands = event.operands[0].wrapping_add(event.operands[1] << 1);
    if event.location.is_none() || event.previous_access.is_some() {
        return operands;
    }
    let location = &graph[event.location];
    let initial = if event.kind == Kind::Decrement { 0 } else { location.initial };
    operands.wrapping_add(initial).wrapping_add(location.address as u64)
}

impl Names {
    pub fn clear(&mut self) {
        self.events.clear();
        self.firsts.clear();
    }

    #[inline]
    pub fn cut(&mut self, len: Stamp) {
        self.events.truncate(len.index());
    }

    #[inline]
    pub fn extend(&mut self, graph: &Graph) {
        for event in &graph.events[self.events.len()..] {
            let name = match self.events.get(event.previous_access.index()) {
                Some(&(name, _)) => name,
                None if event.location.is_none() => 0,
                None => {
                    let name = self.unused(graph[event.location].address);
                    self.firsts.insert(name, Stamp::new(self.events.len()));
                    name
                }
            };
            self.events.push((name, self.sum().wrapping_add(values(graph, event))));
        }
    }

    #[inline]
    fn sum(&self) -> u64 {
        self.events.last().map_or(0, |it| it.1)
    }

    /// Whether the events still have the values and addresses with which they were named.
    #[inline]
    pub fn hold_in(&self, graph: &Graph) -> bool {
        let named = graph.events[..self.events.len()].iter();
        named.map(|event| values(graph, event)).fold(0, u64::wrapping_add) == self.sum()
    }

    #[inline]
    pub fn of(&self, graph: &Graph, location: LocationId) -> u64 {
        let location = &graph[location];
        let last = self.events.get(location.last_access.index());
        last.map_or_else(|| self.unused(location.address), |it| it.0)
    }

    /// An event at the location with this name.
    #[inline]
    pub fn find(&self, name: u64) -> Option<Stamp> {
        let is_current =
            |first: &Stamp| self.events.get(first.index()).is_some_and(|it| it.0 == name);
        self.firsts.get(&name).copied().filter(is_current)
    }

    /// Generations are used in order, so the first free one can be found by doubling and halving.
    fn unused(&self, address: usize) -> u64 {
        let name = |generation: u64| generation.wrapping_mul(GENERATION) + address as u64;
        let is_used = |generation| self.find(name(generation)).is_some();
        let (mut low, mut high) = (0, 0);
        while high < MAX_GENERATIONS && is_used(high) {
            (low, high) = (high + 1, 2 * high + 1);
        }
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if is_used(middle) { (middle + 1, high) } else { (low, middle) };
        }
        name(low)
    }
}

/// A graph with fewer events than this cannot run out of them.
pub const MAX_GENERATIONS: u64 = u64::MAX / GENERATION;
