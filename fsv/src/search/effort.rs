//! Checks an ordinary test as far as a fixed effort allows: exhaustively if that looks set to end, or
//! else within ever larger bounds and by sampling. The effort is a count of work, so the result repeats.

use super::job::{Job, Stage};
use super::plan::Stop;
use super::{Coverage, Finding, Settings, conclude, deepen, plan};
use crate::report::words::count;
use crate::runtime::Budget;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// About ten seconds of events on one core.
const WORK: u64 = 40 << 20;
/// A proof is worth more: about a minute on two cores.
const PROOF: u64 = 25 * WORK;
/// How far the estimate of a proof's work may be too low.
const MARGIN: u64 = 32;
/// Some events cost far more than others, so a check ends after this long whatever its work.
const BACKSTOP: Duration = Duration::from_secs(30);
const PROOF_BACKSTOP: Duration = Duration::from_secs(240);
const SEED: u64 = 0;

/// Whether the options leave it to fsv how to search.
pub fn applies(settings: &Settings) -> bool {
    let Settings { preemptions, random, shard, max_runs, .. } = settings;
    settings.ordinary
        && preemptions.is_none()
        && random.is_none()
        && shard.is_none()
        && max_runs.is_none()
}

type Outcome = Result<Coverage, Stop>;

/// Hands out work, or shares of the time that the user has given.
struct Purse {
    asked: Settings,
    deadline: Option<Instant>,
    backstop: Instant,
}

impl Purse {
    /// A stage that ends once the job has done this much work, or else after this share of the time
    /// that is left. One run may take all that is left.
    fn stage(&self, work: u64, share: f64) -> Stage {
        let now = Instant::now();
        let budget = |work, share| match self.deadline {
            Some(end) => Budget { work: u64::MAX, deadline: now + (end - now).mul_f64(share) },
            None => Budget { work, deadline: self.backstop },
        };
        Stage { end: budget(work, share), last: budget(work.max(WORK), 1.0) }
    }

    fn begin(&self, job: &mut Job<'_>, stage: Stage, change: impl FnOnce(&mut Settings)) {
        let mut settings = Settings { max_duration: None, ..self.asked.clone() };
        change(&mut settings);
        job.begin_stage(settings, stage);
    }

    fn search(
        &self,
        job: &mut Job<'_>,
        stage: Stage,
        change: impl FnOnce(&mut Settings),
    ) -> Outcome {
        self.begin(job, stage, change);
        let coverage = plan::search(job)?;
        if coverage == Coverage::All {
            job.stage = Some(self.stage(WORK, 1.0));
        }
        deepen::deepen(job, coverage)
    }

    /// Searches exhaustively again, if an estimate says that this can end.
    fn prove(&mut self, job: &mut Job<'_>) -> Outcome {
        let spent = job.work.load(Relaxed);
        let rate = spent as f64 / job.started.elapsed().as_secs_f64() * self.asked.workers as f64;
        let within = |time: Duration| (rate * time.as_secs_f64()) as u64;
        let reach = match self.deadline {
            Some(end) => within(end - Instant::now()),
            None => within(PROOF_BACKSTOP).min(PROOF),
        };
        self.begin(job, self.stage(spent + WORK * 2 / 5, 0.2), |_| {});
        // Proofs of retry loops share most of their work, so a sample would overrate them.
        let markup = (spent / spent.saturating_sub(job.proving.load(Relaxed)).max(1)).max(1);
        let work =
            plan::estimate(job, (WORK / 20).min(spent / 2), reach / markup)?.saturating_mul(markup);
        if work > reach {
            return Err(Stop::OutOfBudget);
        }
        let spent = job.work.load(Relaxed);
        let allowance = work.saturating_mul(MARGIN).clamp(WORK / 2, PROOF);
        let (began, backstop) = (Instant::now(), self.backstop);
        self.backstop += PROOF_BACKSTOP.mul_f64(allowance as f64 / PROOF as f64);
        let outcome = self.search(job, self.stage(spent + allowance, 0.8), |_| {});
        self.backstop = backstop + began.elapsed();
        // The later stages get the same work however this one was shared out.
        if outcome.is_err() {
            job.work.store(spent, Relaxed);
        }
        outcome
    }
}

pub fn search(mut job: Job<'_>) -> Finding {
    let time = job.settings.max_duration.map(|time| time.min(Duration::from_secs(1 << 32)));
    let (deadline, backstop) = (time.map(|it| job.started + it), job.started + BACKSTOP);
    let mut purse = Purse { asked: job.settings.clone(), deadline, backstop };
    let goes_on = |job: &Job<'_>, outcome: &Outcome| {
        matches!(outcome, Err(Stop::OutOfBudget)) && !job.is_unfollowable()
    };
    let outcome = purse.search(&mut job, purse.stage(WORK / 10, 0.1), |_| {});
    let executions = job.totals().executions;
    if !goes_on(&job, &outcome) || (job.runs() == 1 && job.has_met_obstacle()) {
        return conclude(job, outcome);
    }
    let outcome = purse.prove(&mut job);
    if !goes_on(&job, &outcome) {
        return conclude(job, outcome);
    }
    let (mut best, stage) = (None, purse.stage(WORK * 7 / 10, 0.6));
    for bound in 0.. {
        match purse.search(&mut job, stage, |it| it.preemptions = Some(bound)) {
            Ok(Coverage::Preemptions(bound)) => best = Some((bound, job.totals().executions)),
            outcome if goes_on(&job, &outcome) => break,
            outcome => return conclude(job, outcome),
        }
    }
    let sample = Some((u64::MAX / 2, SEED));
    let outcome = purse.search(&mut job, purse.stage(WORK, 1.0), |it| it.random = sample);
    if !goes_on(&job, &outcome) {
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
        None => {
            totals.executions = executions;
            Coverage::Stopped
        }
    };
    drop(totals);
    job.conclude(coverage, None)
}
