//! Chooses which executions to run, and makes a short, confirmed case of a failure.
//!
//! A [`walk::Search`] is a strategy that can also backtrack. `plan` decides which to use and
//! interleaves them; `parallel`, `shard` and `estimate` work on the subtrees of any.

mod bounded;
mod estimate;
mod exhaustive;
mod fingerprint;
mod job;
mod judge;
mod order;
mod parallel;
mod plan;
mod random;
mod script;
mod settings;
mod shard;
mod shrink;
mod symmetry;
mod token;
mod walk;

pub use crate::runtime::Reorder;
pub use settings::{Counterexample, Coverage, Finding, Progress, Settings};
pub use token::Token;

use crate::graph::trace::{Fault, Trace};
use crate::runtime::{self, Condition};
use job::{Halt, Job};

/// Checks a model. `Err` is a misuse, in words for the user. Once two seconds have passed,
/// `progress` is called a few times a second.
pub fn check(
    model: &(dyn Fn() + Sync),
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Finding, String> {
    runtime::check_environment()?;
    let _busy = parallel::Busy::new();
    let mut job = Job::new(model, settings, progress);
    if let Some(token) = &settings.replay {
        let failure = judge::replay(&job, token, true)?;
        job.totals().executions = 1;
        return Ok(job.conclude(Coverage::Replay, failure));
    }
    let remembered = settings.try_first.as_ref().filter(|token| token.suits(settings));
    if let Some(Ok(Some(failure))) = remembered.map(|token| judge::replay(&job, token, false)) {
        return Ok(job.conclude(Coverage::Stopped, Some(failure)));
    }
    loop {
        match plan::search(&job) {
            Ok(coverage) => {
                let failure = unreached(&job, coverage);
                return Ok(job.conclude(coverage, failure));
            }
            Err(Halt::Learned(lesson)) => job.restart_with(lesson),
            Err(Halt::Misuse(message)) => return Err(message),
            Err(Halt::OutOfBudget) => return Ok(job.conclude(Coverage::Stopped, None)),
            Err(Halt::Failed(case)) => {
                let case = if settings.shrink { shrink::shrink(&job, *case) } else { *case };
                return Ok(job.conclude(Coverage::Stopped, Some(case.counterexample)));
            }
        }
    }
}

fn unreached(job: &Job<'_>, coverage: Coverage) -> Option<Counterexample> {
    let mut totals = job.totals();
    let all = &totals.conditions;
    let line = |condition: &Condition| (condition.site.file(), condition.site.line());
    let is_tested = |declared: &Condition| {
        all.iter().any(|other| other.tested && line(other) == line(declared))
    };
    let never = all
        .iter()
        .filter(|condition| if condition.tested { !condition.held } else { !is_tested(condition) });
    let mut conditions: Vec<_> = never.map(|condition| (condition.site, condition.text)).collect();
    conditions.sort();
    if coverage == Coverage::Shard {
        let note = |(site, text)| {
            format!(
                "`sometimes!({text})` at {site} never held in this shard; another must show it."
            )
        };
        totals.notes.extend(conditions.into_iter().map(note));
        return None;
    }
    (totals.executions == 0 || !conditions.is_empty()).then(|| Counterexample {
        fault: Fault::Unreached { conditions },
        trace: Trace::default(),
        token: None,
    })
}
