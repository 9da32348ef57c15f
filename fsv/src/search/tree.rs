//! What all the searches have in common.

use crate::graph::{Graph, Stamp};
use crate::runtime::{Restart, Scheduler, Strategy};

/// A depth-first search. It keeps a stack of alternatives, each the root of a subtree.
pub trait Search: Strategy + Send + Sized {
    /// Whether it never meets an execution twice.
    const OPTIMAL: bool;

    /// Whether so many of its runs would be dead ends that it pays to foresee them.
    fn looks_ahead(&self) -> bool {
        false
    }

    /// Applies the next alternative to the graph.
    fn advance(&mut self, graph: &mut Graph) -> Result<Advance, Restart>;

    /// It has one alternative, and from now on leaves each execution that is in an earlier subtree too to that one.
    fn confine(&mut self) {}

    /// Whether an execution that has just run is in no earlier subtree. `None` if that cannot be told.
    fn is_first(&self, _graph: &Graph, _threads: &Scheduler) -> Option<bool> {
        Some(true)
    }

    /// How many alternatives are waiting.
    fn waiting(&self) -> usize;

    /// A search for the subtree of one alternative, counted from the oldest.
    fn branch(&self, graph: &Graph, index: usize) -> Task<Self>;

    /// Forgets the oldest alternative.
    fn abandon_oldest(&mut self);
}

pub enum Advance {
    Runnable,
    /// The graph is inconsistent, or only leads to others.
    Skipped,
    Over,
}

/// A subtree, which any worker can explore.
pub struct Task<S> {
    pub search: S,
    pub graph: Graph,
    /// The smaller, the larger the subtree is likely to be.
    pub height: Stamp,
}
