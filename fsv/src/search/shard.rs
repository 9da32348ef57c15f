//! Splits a search between machines that never talk. Each grows the same top of the tree, largest
//! subtree first, and then keeps every n-th of the subtrees that are left.

use super::job::Halt;
use super::walk::{Search, Task, Walker};
use std::collections::BTreeMap;

const SUBTREES_FOR_EACH_SHARD: usize = 512;
const MAX_SUBTREES: usize = 1 << 15;
/// A bound on the memory that the subtrees' graphs take, in events.
const MAX_EVENTS: usize = 1 << 22;

/// What is left of a search as subtrees, unless those would take too much memory.
#[cfg(all(feature = "instrumented", target_os = "linux"))]
pub fn divide<S: Search>(walker: &mut Walker<'_, S>) -> Result<Option<Vec<Task<S>>>, Halt> {
    let fits = walker.search.waiting() * walker.runner.graph().events.len() <= MAX_EVENTS;
    fits.then(|| split(walker, 0, 1)).transpose()
}

/// The subtrees of shard `part`, from 0, of `parts`. The runs made on the way are dealt out too.
pub fn split<S: Search>(
    walker: &mut Walker<'_, S>,
    part: u32,
    parts: u32,
) -> Result<Vec<Task<S>>, Halt> {
    let (part, parts) = (part as usize, parts as usize);
    let wanted = (SUBTREES_FOR_EACH_SHARD * parts).min(MAX_SUBTREES);
    let (mut runs, mut serial, mut events) = (0, 0, 0);
    let mut open = BTreeMap::new();
    let mut add_branches = |open: &mut BTreeMap<_, _>, walker: &mut Walker<'_, S>| {
        for index in 0..walker.search.waiting() {
            let task = walker.branch(index);
            serial += 1;
            open.insert((task.height, serial), task);
        }
    };
    add_branches(&mut open, walker);
    let mut own = Vec::new();
    while open.len() < wanted
        && runs < wanted
        && let Some((_, task)) = open.pop_first()
    {
        let spare = task.search.copy(&task.graph);
        walker.take_on(task);
        walker.set_counting(runs % parts == part);
        walker.step()?;
        runs += 1;
        events += walker.search.waiting() * walker.runner.graph().events.len();
        if events > MAX_EVENTS {
            // Too large to take apart: the shard that counted this run explores it whole, anew.
            if walker.counts {
                walker.forget_last_run();
                own.push(spare);
            }
            break;
        }
        add_branches(&mut open, walker);
    }
    walker.set_counting(true);
    own.extend(open.into_values().skip(part).step_by(parts));
    Ok(own)
}
