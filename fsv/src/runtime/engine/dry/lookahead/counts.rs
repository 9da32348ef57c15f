//! Reference counts. Raising one is no event, so each thread has a list of those that it has raised.

use super::Scheduler;
use crate::graph::{Graph, LocationId, mix};
use crate::runtime::Table;

/// The most links that are kept, of all lists.
const MAX_LINKS: usize = 1 << 14;
const MAX_LENGTH: u32 = 1 << 8;

/// A list is known by its hash, and 0 is the empty one.
#[derive(Default)]
pub struct Counts(Table<u64, Link>);

struct Link {
    rest: u64,
    address: usize,
    length: u32,
}

impl Counts {
    /// The list with one more increment, unless that is too much to keep.
    pub fn push(&mut self, rest: u64, address: usize) -> Option<u64> {
        let list = mix(rest, address as u64);
        if !self.0.contains_key(&list) {
            let length = self.0.get(&rest).map_or(0, |it| it.length) + 1;
            (length <= MAX_LENGTH && self.0.len() < MAX_LINKS).then_some(())?;
            self.0.insert(list, Link { rest, address, length });
        }
        Some(list)
    }

    /// By how much the threads have changed a count.
    pub fn change(&self, graph: &Graph, threads: &Scheduler, count: LocationId) -> u64 {
        let links = |thread| {
            std::iter::successors(self.0.get(&threads.habits(thread).increments), |it| {
                self.0.get(&it.rest)
            })
        };
        let raised =
            threads.slots().flat_map(links).filter(|it| it.address == graph[count].address);
        (raised.count() as u64).wrapping_sub(graph.accesses(count).count() as u64)
    }
}
