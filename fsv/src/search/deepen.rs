//! Spends some more work on loops that the search has cut short. A pass that cuts nothing is a proof.
//! The budget is a count of events, so the result is the same on every machine.

use super::job::Job;
use super::plan::{self, Stop};
use super::{Coverage, judge};
use crate::runtime::Jumping;
use std::sync::atomic::Ordering::Relaxed;

/// The events for all passes of a kind: if some loop has no end, if all have, and with jumps.
const FOR_BUGS: u64 = 1 << 18;
const FOR_A_PROOF: u64 = 1 << 22;
const FOR_JUMPS: u64 = 1 << 24;

pub fn deepen(job: &mut Job<'_>, mut coverage: Coverage) -> Result<Coverage, Stop> {
    let loops = &job.knowledge.long_loops;
    // Shards must agree on the tree that they split, and a sample takes its own chances.
    if matches!(coverage, Coverage::Shard | Coverage::Sampled) || loops.iter().any(|it| it.slow) {
        return Ok(coverage);
    }
    let all_end = loops.iter().all(|it| it.length.is_some());
    let is_cut = |job: &Job<'_>| !job.totals().remarks.long_loops.is_empty();
    if is_cut(job) && all_end && coverage == Coverage::All {
        (job.work_limit, job.knowledge.jumping) =
            (Some(job.work.load(Relaxed) + FOR_JUMPS), Jumping::Always);
        pass(job)?;
        if let Jumping::Instead(_) = std::mem::take(&mut job.knowledge.jumping) {
            let message = "one run failed after many turns of a loop, but not when they were repeated. It depends on state that fsv cannot see";
            let sites = job.totals().remarks.long_loops.clone();
            return Err(Stop::Failed(Box::new(judge::unmodelled(message.into(), sites))));
        }
    }
    job.work_limit = Some(job.work.load(Relaxed) + if all_end { FOR_A_PROOF } else { FOR_BUGS });
    // The turns of the next pass must fit in a run, with their commits and with room to spare.
    let periods: usize = job.knowledge.long_loops.iter().map(|it| usize::from(it.period)).sum();
    let most_turns = (job.settings.max_events / (16 * periods.max(1))).min(1 << 28);
    while is_cut(job) && job.turns as usize <= most_turns {
        job.turns *= 4;
        let Some(deeper) = pass(job)? else {
            job.turns /= 4;
            break;
        };
        coverage = deeper;
    }
    Ok(coverage)
}

/// Searches again. If the budget runs out, the totals stay those of the pass before.
fn pass(job: &mut Job<'_>) -> Result<Option<Coverage>, Stop> {
    let before = std::mem::take(&mut *job.totals());
    match plan::search(job) {
        Err(Stop::OutOfBudget) => {
            let conditions = std::mem::replace(&mut *job.totals(), before).conditions;
            conditions.iter().for_each(|it| it.merge_into(&mut job.totals().conditions));
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
