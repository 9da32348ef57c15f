//! Splits a search between machines that never talk. Each grows the same top of the tree, largest
//! subtree first, and then keeps every n-th of the subtrees that are left.

use super::job::Halt;
use super::walk::{Search, Task, Walker};
use crate::graph::Stamp;
use std::collections::BTreeMap;

const SUBTREES_FOR_EACH_SHARD: usize = 512;
const MAX_SUBTREES: usize = 1 << 15;
/// A bound on the memory that the subtrees' graphs take, in events.
const MAX_EVENTS: usize = 1 << 22;

/// The subtrees of shard `part`, from 0, of `parts`. The runs made on the way are dealt out too.
pub fn split<S: Search>(
    walker: &mut Walker<'_, S>,
    part: u32,
    parts: u32,
) -> Result<Vec<Task<S>>, Halt> {
    let (part, parts) = (part as usize, parts as usize);
    let wanted = (SUBTREES_FOR_EACH_SHARD * parts).min(MAX_SUBTREES);
    let mut open = BTreeMap::from([((Stamp::FIRST, 0), walker.branch(0))]);
    let (mut runs, mut serial, mut events) = (0, 0, 0);
    let mut own = Vec::new();
    while open.len() < wanted
        && runs < wanted
        && let Some((_, task)) = open.pop_first()
    {
        let spare = task.search.branch(&task.graph, 0);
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
        for index in 0..walker.search.waiting() {
            let task = walker.branch(index);
            serial += 1;
            open.insert((task.height, serial), task);
        }
    }
    walker.set_counting(true);
    own.extend(open.into_values().skip(part).step_by(parts));
    Ok(own)
}
