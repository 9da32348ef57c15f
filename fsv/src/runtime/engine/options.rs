//! What stays the same throughout a search, and the reasons to start one again.

use crate::graph::operation::Operation;
use crate::graph::{Site, mix};
use crate::runtime::Captures;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Sees each pair of orderings that the user wrote, for success and for failure, and returns the
/// pair to use. A load, store or fence has the same in both; a relaxed fence does nothing.
pub type Reorder =
    Arc<dyn Fn(Site, &'static Operation, [Ordering; 2]) -> [Ordering; 2] + Send + Sync>;

#[derive(Clone, Default)]
pub struct Options {
    pub sequential: bool,
    pub pure_retries: bool,
    /// Whether a search that asks for it may leave out failed turns. See `retries::may_drop`.
    pub drops_retries: bool,
    /// How much of a thread's stack is cleared before it starts.
    pub cleared_stack: usize,
    pub ordered_timeouts: bool,
    /// Whether the model is an ordinary test, whose threads may panic or be left behind.
    pub ordinary: bool,
    pub budget: Option<Budget>,
    pub max_events: usize,
    pub start_unexplored: bool,
    /// Whether every thread that the model starts is expected to share an object.
    pub expects_sharing: bool,
    pub reorder: Option<Reorder>,
    /// How many turns of a long loop are explored.
    pub turns: u32,
    /// Whether to keep plain accesses and output for a report.
    pub record: bool,
    /// Whether to keep a backtrace of each drop as well, which is slow.
    pub locate_drops: bool,
    /// Whether a person is replaying this run: output shows at once, and a debugger may stop it.
    pub echo: bool,
    /// For each thread, the number of events after which it does not go on.
    pub pauses: Vec<u32>,
    /// It is looked for once loops are watched.
    pub captures: Option<Arc<Captures>>,
    pub knowledge: Knowledge,
}

/// What one run may take.
#[derive(Clone, Copy)]
pub struct Budget {
    pub work: u64,
    pub deadline: std::time::Instant,
}

/// What searches have found out about a model.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    /// Reductions that the model can observe, by [`key_of`] their names.
    pub precise: Vec<u16>,
    /// Some loop repeats itself, so threads' states are compared.
    pub watch_loops: bool,
    pub long_loops: Vec<LongLoop>,
    /// Reads that have been proved to spin. Only `retries = pure` has a use for them.
    pub spins: Vec<Site>,
    /// A turn that `retries = pure` took to have failed had not, so no more are dropped.
    pub impure: bool,
    /// The reads that begin the turns of retry loops.
    pub retries: Vec<(Site, Drops)>,
    pub watch_arcs: bool,
    /// The model depends on the exact interleaving, so each replay must repeat it.
    pub in_order: bool,
    /// A loop that waits for state that is hidden from fsv.
    pub hidden_spin: Option<Site>,
    pub asymmetric: bool,
    /// A run that began from a copy has done what a whole one does not.
    pub needs_whole_runs: bool,
    /// A thread has done two things from what seemed to be one state, so the search does not look ahead.
    pub is_unforeseeable: bool,
    pub jumping: Jumping,
}

/// Which turns of a loop are left out, of those that only read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drops {
    /// Those with a compare-exchange or a hint.
    Failures,
    All,
    Nothing,
}

impl Drops {
    pub fn applies(self, has_failed: bool) -> bool {
        self == Self::All || (self == Self::Failures && has_failed)
    }
}

/// Whether threads jump over the turns of long polls.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Jumping {
    #[default]
    Never,
    Always,
    /// A run with jumps has failed. To show that without them, these laps are explored too.
    Instead(Vec<u32>),
}

/// A loop that no comparison of states has cut short.
#[derive(Clone, Debug)]
pub struct LongLoop {
    /// The read at which its turns begin.
    pub head: (Site, &'static str),
    /// All the reads of a turn.
    pub sites: Vec<Site>,
    pub period: u16,
    /// After how many turns it ends if nothing changes, unless it was not seen to.
    pub length: Option<u32>,
    /// Whether its turns are all alike.
    pub polls: bool,
    /// Whether its state is known to repeat, though others can see its turns.
    pub is_cyclic: bool,
    /// Whether its turns take so much real time that few can be afforded.
    pub slow: bool,
}

/// Why a search starts again.
#[derive(Clone, Debug)]
pub enum Restart {
    Precise(u16),
    WatchLoops,
    LongLoop(Box<LongLoop>),
    Spin(Site),
    Impure,
    Retry {
        sites: Vec<Site>,
        drops: Drops,
    },
    WatchArcs,
    InOrder,
    HiddenSpin(Site),
    Asymmetric,
    WholeRuns,
    Unforeseeable,
    /// The host has learnt something that bears on earlier runs.
    #[cfg(feature = "instrumented")]
    Again,
    Jumping(Jumping),
}

impl Restart {
    /// Whether it comes of an operation that the model has, and not of the values in a run.
    pub(super) fn is_about_the_code(&self) -> bool {
        match self {
            Self::Precise(_) => true,
            #[cfg(feature = "instrumented")]
            Self::Again => true,
            _ => false,
        }
    }
}

impl Knowledge {
    /// `None` if no turn has failed there.
    #[inline]
    pub fn drops_at(&self, site: Site) -> Option<Drops> {
        self.retries.iter().find(|(known, _)| known.is(site)).map(|&(_, drops)| drops)
    }

    #[inline]
    pub fn drops_retries(&self) -> bool {
        self.retries.iter().any(|&(_, drops)| drops != Drops::Nothing)
    }

    pub fn add(&mut self, reason: Restart) {
        match reason {
            Restart::Precise(key) => self.precise.push(key),
            Restart::WatchLoops => self.watch_loops = true,
            Restart::LongLoop(new) => {
                self.long_loops.retain(|old| (old.head, old.period) != (new.head, new.period));
                self.long_loops.push(*new);
            }
            Restart::Spin(site) => self.spins.push(site),
            Restart::Impure => self.impure = true,
            Restart::Retry { sites, drops } => {
                self.retries.retain(|(known, _)| sites.iter().all(|site| !known.is(*site)));
                self.retries.extend(sites.into_iter().map(|site| (site, drops)));
            }
            Restart::WatchArcs => self.watch_arcs = true,
            Restart::InOrder => self.in_order = true,
            Restart::HiddenSpin(site) => (self.in_order, self.hidden_spin) = (true, Some(site)),
            Restart::WholeRuns => self.needs_whole_runs = true,
            Restart::Unforeseeable => self.is_unforeseeable = true,
            Restart::Asymmetric => self.asymmetric = true,
            #[cfg(feature = "instrumented")]
            Restart::Again => {}
            Restart::Jumping(jumping) => self.jumping = jumping,
        }
    }
}

/// A short name for a reduction. A collision only turns off one more.
pub fn key_of(name: &str) -> u16 {
    name.bytes().fold(0, |hash, byte| mix(hash, byte.into())) as u16
}
