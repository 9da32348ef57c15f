//! What stays the same throughout a search.

use crate::graph::mix;
use crate::graph::operation::{Operation, Site};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

/// Sees each pair of orderings that the user wrote, for success and for failure, and returns the
/// pair to use. A load, store or fence has the same in both; a relaxed fence does nothing.
pub type Reorder =
    Arc<dyn Fn(Site, &'static Operation, [Ordering; 2]) -> [Ordering; 2] + Send + Sync>;

/// The loops that have had their long probe, in any search of one model.
pub type EndlessLoops = Arc<Mutex<Vec<u64>>>;

#[derive(Clone, Default)]
pub struct Options {
    pub sequential: bool,
    pub pure_retries: bool,
    pub max_events: usize,
    pub start_unexplored: bool,
    pub reorder: Option<Reorder>,
    /// Turns after which a loop that nothing can end any more is a livelock.
    pub patience: u64,
    /// Whether to keep names, plain accesses and output for a report.
    pub record: bool,
    /// Whether to print output at once.
    pub echo: bool,
    /// For each thread, the number of events after which it does not go on.
    pub pauses: Vec<u32>,
    pub knowledge: Knowledge,
    pub endless_loops: EndlessLoops,
}

/// The shortcuts that have turned out to be wrong for a model. Learning of one restarts the search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Knowledge {
    /// Reductions that the model can observe, by [`key_of`] their names.
    pub precise: Vec<u16>,
    /// Loops that do end, and after how many turns.
    pub long_loops: Vec<(Site, u64)>,
    /// Pairs of accesses that state hidden from fsv keeps apart.
    pub excused: Vec<[Option<Site>; 2]>,
    pub watch_arcs: bool,
    /// The model depends on the exact interleaving, so each replay must repeat it.
    pub in_order: bool,
    /// Some loop waits for state that is hidden from fsv.
    pub hidden_spins: bool,
    pub asymmetric: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Lesson {
    Precise(u16),
    LongLoop(Site, u64),
    Excuse([Option<Site>; 2]),
    WatchArcs,
    InOrder,
    HiddenSpins,
    Asymmetric,
}

impl Knowledge {
    pub fn add(&mut self, lesson: Lesson) {
        match lesson {
            Lesson::Precise(key) => self.precise.push(key),
            Lesson::LongLoop(site, turns) => self.long_loops.push((site, turns)),
            Lesson::Excuse(sites) => self.excused.push(sites),
            Lesson::WatchArcs => self.watch_arcs = true,
            Lesson::InOrder => self.in_order = true,
            Lesson::HiddenSpins => (self.in_order, self.hidden_spins) = (true, true),
            Lesson::Asymmetric => self.asymmetric = true,
        }
    }
}

/// A short name for a reduction. A collision only turns off one more.
pub fn key_of(name: &str) -> u16 {
    name.bytes().fold(0, |hash, byte| mix(hash, byte.into())) as u16
}
