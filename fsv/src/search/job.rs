//! What all the workers on one model share.

use super::judge::Case;
use super::{Counterexample, Coverage, Finding, Progress, Settings};
use crate::runtime::{
    Captures, Condition, Jumping, Knowledge, Options, Remarks, Restart, Runner, Table,
};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// The turns of a long loop that are explored at first, and that a sample may take.
const FIRST_TURNS: u32 = 2;
const SAMPLED_TURNS: u32 = 64;
/// Past this many, an execution that a bounded or sampling search meets again counts again.
const MAX_FINGERPRINTS: usize = 1 << 21;
const FIRST_PROGRESS: Duration = Duration::from_secs(2);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// Why a search ends before it has covered what it set out to.
pub enum Halt {
    Failed(Box<Case>),
    Restart(Restart),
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
    /// An address below all the frames of the check's caller.
    caller: usize,
    captures: Option<Arc<Captures>>,
    pub knowledge: Knowledge,
    /// How many turns of a long loop are explored.
    pub turns: u32,
    /// The work after which this search is given up, if it is only an extra.
    pub work_limit: Option<u64>,
    pub started: Instant,
    pub runs: AtomicU64,
    /// Events run so far.
    pub work: AtomicU64,
    /// Whether this shard has gone past the part of the search that all shards make.
    pub parted: AtomicBool,
    totals: Mutex<Totals>,
}

impl<'a> Job<'a> {
    pub fn new(
        model: &'a (dyn Fn() + Sync),
        settings: &'a Settings,
        progress: &'a (dyn Fn(Progress) + Sync),
        caller: usize,
    ) -> Self {
        Self {
            model,
            settings,
            progress,
            caller,
            captures: None,
            knowledge: Knowledge::default(),
            turns: if settings.random.is_some() { SAMPLED_TURNS } else { FIRST_TURNS },
            work_limit: None,
            started: Instant::now(),
            runs: 0.into(),
            work: 0.into(),
            parted: false.into(),
            totals: Mutex::default(),
        }
    }

    /// A new job for the same model.
    pub fn with(self, settings: &'a Settings) -> Self {
        Self::new(self.model, settings, self.progress, self.caller)
    }

    pub fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap()
    }

    pub fn options(&self) -> Options {
        Options {
            sequential: self.settings.sequentially_consistent,
            pure_retries: self.settings.pure_retries,
            ordered_timeouts: self.settings.ordered_timeouts,
            max_events: self.settings.max_events,
            start_unexplored: self.settings.start_unexplored,
            expects_sharing: self.settings.expects_sharing,
            reorder: self.settings.reorder.clone(),
            turns: self.turns,
            captures: self.captures.clone(),
            knowledge: self.knowledge.clone(),
            ..Options::default()
        }
    }

    pub fn runner(&self, options: Options) -> Runner<'a> {
        Runner::new(self.model, options)
    }

    pub fn restart_with(&mut self, restart: Restart) {
        // What has been seen to fail is found again, whatever it costs.
        self.work_limit.take_if(|_| matches!(restart, Restart::Jumping(Jumping::Instead(_))));
        if let Restart::WatchLoops = restart {
            self.captures = Some(Arc::new(Captures::of(self.model, self.caller)));
        }
        self.knowledge.add(restart);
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
            || (runs > 0 && self.settings.max_duration.is_some_and(|max| elapsed >= max))
            || self.work_limit.is_some_and(|limit| self.work.load(Relaxed) >= limit);
        if spent { Err(Halt::OutOfBudget) } else { Ok(()) }
    }

    /// A search that may be given up has one worker, so that it gets as far on every machine.
    pub fn workers(&self) -> usize {
        if self.work_limit.is_some() { 1 } else { self.settings.workers }
    }

    pub fn wants_estimate(&self) -> bool {
        self.started.elapsed() + PROGRESS_INTERVAL >= FIRST_PROGRESS
    }

    pub fn conclude(self, coverage: Coverage, failure: Option<Counterexample>) -> Finding {
        let Totals { executions, remarks, mut notes, .. } = self.totals.into_inner().unwrap();
        let mut omissions = remarks.omissions(self.turns);
        if let Some(site) = self.knowledge.hidden_spin {
            omissions.push(format!("The loop at {site} waits for something that fsv cannot see, such as std's atomic, and not every order of that was tried. Use fsv's types there, or `cargo fsv test`."));
        } else if self.knowledge.in_order {
            omissions.push("What the threads do depends on something that fsv cannot see, such as std's atomics or locks, and not every order of that was tried. Use fsv's types there, or `cargo fsv test`.".into());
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
