//! Chooses which executions to run, and makes a short, confirmed case of a failure.
//!
//! A [`tree::Search`] is a strategy that can also backtrack. `plan` decides which to use and
//! interleaves them; `parallel`, `shard` and `estimate` work on the subtrees of any.

mod bounded;
mod buffering;
mod deepen;
mod effort;
mod estimate;
mod exhaustive;
mod fingerprint;
#[cfg(all(feature = "instrumented", target_os = "linux"))]
mod forked;
mod job;
mod judge;
#[cfg(all(feature = "instrumented", target_os = "linux"))]
mod ledger;
mod order;
mod parallel;
mod plan;
mod random;
mod retries;
mod script;
mod settings;
mod shard;
mod shrink;
mod symmetry;
mod token;
mod tree;
mod walk;

pub use crate::runtime::Reorder;
pub use settings::{Counterexample, Coverage, Finding, Progress, Settings};
pub use token::Token;

use crate::graph::trace::{Fault, Trace};
use crate::runtime::{self, Condition};
use job::Job;
use judge::Unfit;
use plan::Stop;

/// Checks a model. `Err` is a misuse, in words for the user. Once two seconds have passed,
/// `progress` is called a few times a second.
#[inline(never)]
pub fn check(
    model: &(dyn Fn() + Sync),
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Finding, String> {
    runtime::check_environment()?;
    let (_own_work, _hooked) = (runtime::OwnWork::begin(), runtime::Hooked::new());
    // The search's own state must lie below this frame, and the caller's above.
    let caller = 0u8;
    let caller = (&raw const caller).addr();
    let Some(host) = runtime::host() else {
        return check_below(model, settings, progress, caller);
    };
    let mut result = Err(String::new());
    host.admit(model, caller, &mut || {
        result = check_below(model, settings, progress, caller);
        settings.shrink && result.as_ref().is_ok_and(|finding| finding.failure.is_none())
    })?;
    result
}

#[inline(never)]
fn check_below(
    model: &(dyn Fn() + Sync),
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
    caller: usize,
) -> Result<Finding, String> {
    let _busy = parallel::Busy::new();
    let job = Job::new(model, settings.clone(), progress, caller);
    if let Some(token) = &settings.replay {
        return match judge::replay(&job, token, true) {
            Ok(None) | Err(Unfit) if token.is_outdated() => Ok(migrate(job, token)),
            Ok(failure) => {
                job.totals().executions = 1;
                Ok(job.conclude(Coverage::Replay, failure))
            }
            Err(Unfit) => Err("the replay token does not fit this model: the model has changed since the token was made. Run the test without it for a new one".into()),
        };
    }
    let remembered = settings.try_first.as_ref().filter(|token| token.suits(settings));
    if let Some(Ok(Some(failure))) = remembered.map(|token| judge::replay(&job, token, false)) {
        return Ok(job.conclude(Coverage::Stopped, Some(failure)));
    }
    Ok(search(job))
}

fn search(mut job: Job<'_>) -> Finding {
    if effort::applies(&job.settings) {
        return effort::search(job);
    }
    let outcome = plan::search(&mut job).and_then(|coverage| deepen::deepen(&mut job, coverage));
    conclude(job, outcome)
}

fn conclude(mut job: Job<'_>, outcome: Result<Coverage, Stop>) -> Finding {
    match outcome {
        Ok(coverage) => {
            let failure = unshared(&job).or_else(|| unreached(&job, coverage));
            job.conclude(coverage, failure)
        }
        Err(Stop::OutOfBudget) if job.is_unfollowable() => job.conclude(Coverage::Unchecked, None),
        Err(Stop::OutOfBudget) => job.conclude(Coverage::Stopped, None),
        Err(Stop::Failed(case)) if job.settings.shrink => {
            job.lift_limits();
            let case = judge::locate_drops(&job, shrink::shrink(&job, *case).counterexample);
            job.conclude(Coverage::Stopped, Some(case))
        }
        Err(Stop::Failed(case)) => job.conclude(Coverage::Stopped, Some(case.counterexample)),
    }
}

/// A token of an earlier release names events that this one may not make, so its failure is looked
/// for again.
fn migrate(job: Job<'_>, token: &Token) -> Finding {
    let settings = Settings {
        replay: None,
        shard: None,
        sequentially_consistent: token.is_sequential(),
        load_buffering: false,
        ..job.settings.clone()
    };
    let mut finding = search(job.with(settings));
    let outcome = match &finding.failure {
        Some(_) => "The token below takes its place.",
        None => "No failure was found.",
    };
    finding.notes.push(format!(
        "The replay token is from an earlier release of fsv and shows no failure now, so the model was searched again. {outcome}"
    ));
    finding
}

/// Threads that share none of fsv's objects have one execution, which proves nothing about them.
fn unshared(job: &Job<'_>) -> Option<Counterexample> {
    let remarks = &job.totals().remarks;
    let message = "the threads of this model share none of fsv's objects, so there is nothing for fsv to reorder. Whatever they do share, such as std's atomics or locks, it cannot see";
    (runtime::host().is_none() && !remarks.shared && !remarks.groups.is_empty())
        .then(|| judge::unmodelled(message.into(), remarks.groups.clone()).counterexample)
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
    (!totals.remarks.survived || !conditions.is_empty()).then(|| Counterexample {
        fault: Fault::Unreached { conditions },
        trace: Trace::default(),
        token: None,
    })
}
