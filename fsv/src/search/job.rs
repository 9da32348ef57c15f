//! What all the workers on one model share.

use super::judge::Case;
use super::{Counterexample, Coverage, Finding, Progress, Settings};
use crate::runtime::{Condition, Knowledge, Lesson, Options, Remarks, Runner, Table};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// Turns that a loop gets before it is called a livelock.
const PATIENCE: u64 = (1 << 20) + 8;
/// Past this many, an execution that a bounded or sampling search meets again counts again.
const MAX_FINGERPRINTS: usize = 1 << 21;
const FIRST_PROGRESS: Duration = Duration::from_secs(2);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// Why a search ends before it has covered what it set out to.
pub enum Halt {
    Failed(Box<Case>),
    Learned(Lesson),
    Misuse(String),
    OutOfBudget,
}

#[derive(Default)]
pub struct Totals {
    pub executions: u64,
    pub fingerprints: Table<u64, ()>,
    pub conditions: Vec<Condition>,
    pub remarks: Remarks,
    pub notes: Vec<String>,
    pub estimate: Option<f64>,
    reported_at: Duration,
}

impl Totals {
    pub fn count_distinct(&mut self, fingerprints: impl Iterator<Item = u64>) {
        for fingerprint in fingerprints {
            let known = match self.fingerprints.len() {
                ..MAX_FINGERPRINTS => self.fingerprints.insert(fingerprint, ()).is_some(),
                _ => self.fingerprints.contains_key(&fingerprint),
            };
            self.executions += u64::from(!known);
        }
    }
}

pub struct Job<'a> {
    model: &'a (dyn Fn() + Sync),
    pub settings: &'a Settings,
    progress: &'a (dyn Fn(Progress) + Sync),
    pub knowledge: Knowledge,
    pub started: Instant,
    pub runs: AtomicU64,
    /// Events run so far.
    pub work: AtomicU64,
    /// Whether a failure was set aside because it rests on state that fsv cannot see.
    pub dismissed: AtomicBool,
    /// Whether this shard has gone past the part of the search that all shards make.
    pub parted: AtomicBool,
    totals: Mutex<Totals>,
}

impl<'a> Job<'a> {
    pub fn new(
        model: &'a (dyn Fn() + Sync),
        settings: &'a Settings,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Self {
        Self {
            model,
            settings,
            progress,
            knowledge: Knowledge::default(),
            started: Instant::now(),
            runs: 0.into(),
            work: 0.into(),
            dismissed: false.into(),
            parted: false.into(),
            totals: Mutex::default(),
        }
    }

    pub fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap()
    }

    pub fn options(&self) -> Options {
        Options {
            sequential: self.settings.sequentially_consistent,
            pure_retries: self.settings.pure_retries,
            max_events: self.settings.max_events,
            start_unexplored: self.settings.start_unexplored,
            reorder: self.settings.reorder.clone(),
            patience: PATIENCE,
            endless_loops: self.settings.endless_loops.clone(),
            knowledge: self.knowledge.clone(),
            ..Options::default()
        }
    }

    pub fn runner(&self, options: Options) -> Runner<'a> {
        Runner::new(self.model, options)
    }

    pub fn restart_with(&mut self, lesson: Lesson) {
        self.knowledge.add(lesson);
        *self.totals() = Totals::default();
    }

    /// Reports progress when that is due, and says whether the user's budget allows another run.
    pub fn tick(&self) -> Result<(), Halt> {
        let elapsed = self.started.elapsed();
        if elapsed >= FIRST_PROGRESS {
            let mut totals = self.totals();
            if elapsed >= totals.reported_at + PROGRESS_INTERVAL {
                totals.reported_at = elapsed;
                let executions = totals.executions;
                // An estimate that the search has overtaken says nothing of what is left.
                let estimated_total =
                    totals.estimate.filter(|&estimate| estimate > executions as f64);
                drop(totals);
                (self.progress)(Progress { executions, elapsed, estimated_total });
            }
        }
        let runs = self.runs.load(Relaxed);
        let spent = self.settings.max_runs.is_some_and(|max| runs >= max)
            || (runs > 0 && self.settings.max_duration.is_some_and(|max| elapsed >= max));
        if spent { Err(Halt::OutOfBudget) } else { Ok(()) }
    }

    pub fn wants_estimate(&self) -> bool {
        self.started.elapsed() + PROGRESS_INTERVAL >= FIRST_PROGRESS
    }

    pub fn conclude(self, coverage: Coverage, failure: Option<Counterexample>) -> Finding {
        let Totals { executions, remarks, mut notes, .. } = self.totals.into_inner().unwrap();
        let mut omissions = Vec::new();

        if let Some(site) = remarks.cut_loop {
            omissions.push(format!("The loop at {site} writes while it waits, and was followed only until it repeated itself."));
        }
        if remarks.unexplored {
            omissions.push("The model turned exploration off for part of its executions.".into());
        }
        if self.dismissed.into_inner() || !self.knowledge.excused.is_empty() {
            omissions.push(
                "The threads communicate through something that fsv cannot see, such as std's atomics or locks, and failures that depend on it were set aside. Use fsv's types there."
                    .into(),
            );
        }
        let coverage = if coverage == Coverage::All && !omissions.is_empty() {
            Coverage::Restricted
        } else {
            coverage
        };
        if failure.is_none() {
            notes.extend(omissions);
        }
        Finding { coverage, executions, runs: self.runs.into_inner(), notes, failure }
    }
}
