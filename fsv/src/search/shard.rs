//! Splits a search between machines that never talk. Each grows the same top of the tree, largest
//! subtree first, and then keeps every n-th of the subtrees that are left.

use super::job::Halt;
use super::tree::{Search, Task};
use super::walk::Walker;
use crate::graph::{Graph, Stamp};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

const SUBTREES_FOR_EACH_SHARD: usize = 512;
const MAX_SUBTREES: usize = 1 << 15;
/// A bound on the memory that the subtrees' graphs would take, in events.
const MAX_EVENTS: usize = 1 << 22;

/// One alternative of a search that has been put aside. Siblings share its graph.
pub struct Subtree<S> {
    parent: Rc<(S, Graph)>,
    index: usize,
    /// Whether it may go to a process that shares no counts with the others.
    is_apart: bool,
}

impl<S: Search> Subtree<S> {
    pub fn task(&self) -> Task<S> {
        let mut task = self.parent.0.branch(&self.parent.1, self.index);
        if self.is_apart {
            task.search.confine();
        }
        task
    }
}

/// The subtrees that have not been taken apart.
struct Frontier<S> {
    by_height: BTreeMap<(Stamp, usize), Subtree<S>>,
    /// The keys of all that have ever been here, oldest first.
    by_age: VecDeque<(Stamp, usize)>,
    added: usize,
}

impl<S> Default for Frontier<S> {
    fn default() -> Self {
        Self { by_height: BTreeMap::new(), by_age: VecDeque::new(), added: 0 }
    }
}

impl<S: Search> Frontier<S> {
    fn add(&mut self, subtree: Subtree<S>) {
        let key = (subtree.task().height, self.added);
        self.added += 1;
        self.by_age.push_back(key);
        self.by_height.insert(key, subtree);
    }

    /// The lowest, or else the oldest. One that looks small may hide a revisit of an early read.
    fn take(&mut self, lowest: bool) -> Option<Subtree<S>> {
        match lowest {
            true => self.by_height.pop_first().map(|(_, subtree)| subtree),
            false => std::iter::from_fn(|| self.by_age.pop_front())
                .find_map(|key| self.by_height.remove(&key)),
        }
    }
}

/// The alternatives that the walker has, which leaves it with nothing to do.
fn take_alternatives<S: Search>(walker: &mut Walker<'_, S>, is_apart: bool) -> Vec<Subtree<S>> {
    let Some(last) = walker.search.waiting().checked_sub(1) else {
        return Vec::new();
    };
    let mut idle = walker.branch(last);
    idle.search.abandon_oldest();
    let search = std::mem::replace(&mut walker.search, idle.search);
    let parent = Rc::new((search, std::mem::replace(walker.runner.graph(), idle.graph)));
    (0..=last).map(|index| Subtree { parent: parent.clone(), index, is_apart }).collect()
}

/// What is left of a search as subtrees, unless they are too many and too long to look at.
#[cfg(all(feature = "instrumented", target_os = "linux"))]
pub fn divide<S: Search>(walker: &mut Walker<'_, S>) -> Result<Option<Vec<Subtree<S>>>, Halt> {
    let fits = walker.search.waiting() * walker.runner.graph().events.len() <= MAX_EVENTS;
    fits.then(|| split(walker, 0, 1)).transpose()
}

/// The subtrees of shard `part`, from 0, of `parts`. The runs made on the way are dealt out too.
pub fn split<S: Search>(
    walker: &mut Walker<'_, S>,
    part: u32,
    parts: u32,
) -> Result<Vec<Subtree<S>>, Halt> {
    let (part, parts) = (part as usize, parts as usize);
    let wanted = (SUBTREES_FOR_EACH_SHARD * parts).min(MAX_SUBTREES);
    let (mut runs, mut events, mut open) = (0, 0, Frontier::default());
    let add_branches = |open: &mut Frontier<S>, walker: &mut Walker<'_, S>| {
        take_alternatives(walker, parts > 1).into_iter().for_each(|subtree| open.add(subtree));
    };
    add_branches(&mut open, walker);
    let mut own = Vec::new();
    while open.by_height.len() < wanted
        && runs < wanted
        && let Some(subtree) = open.take(runs % 2 == 0)
    {
        walker.take_on(subtree.task());
        walker.set_counting(runs % parts == part);
        walker.step()?;
        runs += 1;
        events += walker.search.waiting() * walker.runner.graph().events.len();
        if events > MAX_EVENTS {
            // Too large to take apart: the shard that counted this run explores it whole, anew.
            if walker.counts {
                walker.forget_last_run();
                own.push(subtree);
            }
            take_alternatives(walker, false);
            break;
        }
        add_branches(&mut open, walker);
    }
    walker.set_counting(true);
    own.extend(open.by_height.into_values().skip(part).step_by(parts));
    Ok(own)
}
