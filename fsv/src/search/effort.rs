//! Checks an ordinary test as far as a fixed effort allows: exhaustively, or else within ever larger
//! bounds and by sampling. The effort is a count of work, so the result repeats.

use super::job::{Job, Stage};
use super::plan::Stop;
use super::{Coverage, Finding, Settings, conclude, deepen, plan};
use crate::report::words::count;
use crate::runtime::Budget;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// About ten seconds of events on one core.
const WORK: u64 = 40 << 20;
/// Some events cost far more than others, so a check ends after this long whatever its work.
const BACKSTOP: Duration = Duration::from_secs(60);
const SEED: u64 = 0;

/// The tenths of the effort after which each stage ends.
const EXHAUSTIVE: u32 = 4;
const BOUNDED: u32 = 7;
const SAMPLED: u32 = 10;
/// A proof is worth more: an exhaustive search goes on while it keeps pace to end within this.
const PROOF: u32 = 40;

/// Whether the options leave it to fsv how to search.
pub fn applies(settings: &Settings) -> bool {
    let Settings { preemptions, random, shard, max_runs, .. } = settings;
    settings.ordinary
        && preemptions.is_none()
        && random.is_none()
        && shard.is_none()
        && max_runs.is_none()
}

pub fn search(mut job: Job<'_>) -> Finding {
    let (asked, began) = (job.settings.clone(), Instant::now());
    let until = |tenths: u32| match asked.max_duration {
        Some(time) => Budget {
            work: u64::MAX,
            deadline: began + time.min(Duration::from_secs(1 << 32)) * tenths.min(SAMPLED) / 10,
        },
        None => Budget { work: WORK / 10 * u64::from(tenths), deadline: began + BACKSTOP },
    };
    let search = |job: &mut Job<'_>, settings: Settings, stage| {
        job.begin_stage(Settings { max_duration: None, ..settings }, stage);
        plan::search(job).and_then(|coverage| deepen::deepen(job, coverage))
    };
    let first = Stage { end: until(EXHAUSTIVE), stretched: until(PROOF), last: until(SAMPLED) };
    let mut outcome = search(&mut job, asked.clone(), first);
    let fits = job.totals().remarks.survived || job.runs() > 1;
    // The later stages get the same work however the first was shared out.
    job.work.store(WORK / 10 * u64::from(EXHAUSTIVE), Relaxed);
    let stage = |job: &mut Job<'_>, tenths, settings| {
        let end = until(tenths);
        search(job, settings, Stage { end, stretched: end, last: until(SAMPLED) })
    };
    let mut best = None;
    for bound in 0.. {
        match outcome {
            Ok(Coverage::Preemptions(bound)) => best = Some((bound, job.totals().executions)),
            Err(Stop::OutOfBudget) if bound == 0 && fits && !job.is_unfollowable() => {}
            Err(Stop::OutOfBudget) if !job.is_unfollowable() && fits => break,
            _ => return conclude(job, outcome),
        }
        outcome = stage(&mut job, BOUNDED, Settings { preemptions: Some(bound), ..asked.clone() });
    }
    let outcome =
        stage(&mut job, SAMPLED, Settings { random: Some((u64::MAX / 2, SEED)), ..asked.clone() });
    if !matches!(outcome, Err(Stop::OutOfBudget)) || job.is_unfollowable() {
        return conclude(job, outcome);
    }
    let mut totals = job.totals();
    let coverage = match best {
        Some((bound, executions)) => {
            let samples = count(std::mem::replace(&mut totals.executions, executions), "execution");
            totals.notes.push(format!("A sample of {samples} beyond the bound passed too."));
            Coverage::Preemptions(bound)
        }
        None if totals.remarks.survived => Coverage::Sampled,
        None => Coverage::Stopped,
    };
    drop(totals);
    job.conclude(coverage, None)
}
