//! What all the workers on one model share.

use super::judge::Case;
use super::{Counterexample, Coverage, Finding, Progress, Settings};
use crate::runtime::{
    Budget, Captures, Condition, Failure, Jumping, Knowledge, Options, Remarks, Restart, Runner,
    Table, retries,
};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// The turns of a long loop that are explored at first, and that a sample may take.
const FIRST_TURNS: u32 = 2;
const SAMPLED_TURNS: u32 = 64;
/// Past this many, an execution that a bounded or sampling search meets again counts again.
pub const MAX_FINGERPRINTS: usize = 1 << 21;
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

/// What one of the searches of an ordinary test may take.
#[derive(Clone, Copy)]
pub struct Stage {
    pub end: Budget,
    /// No run goes on past this.
    pub last: Budget,
}

pub struct Job<'a> {
    model: &'a (dyn Fn() + Sync),
    pub settings: Settings,
    progress: &'a (dyn Fn(Progress) + Sync),
    /// An address below all the frames of the check's caller.
    caller: usize,
    thread: ThreadId,
    captures: OnceLock<Arc<Captures>>,
    pub knowledge: Knowledge,
    /// How many turns of a long loop are explored.
    pub turns: u32,
    /// The work after which this search is given up, if it is only an extra.
    pub work_limit: Option<u64>,
    pub stage: Option<Stage>,
    /// Whether a ledger has the work of a search that has been divided, and whether this process only helps with it.
    pub is_divided: AtomicBool,
    pub is_helping: AtomicBool,
    /// What has last kept a run of an ordinary test from ending.
    obstacle: Mutex<Option<Failure>>,
    pub started: Instant,
    pub runs: AtomicU64,
    /// Events run so far.
    pub work: AtomicU64,
    /// The part of that which has gone into proofs of retry loops.
    pub proving: AtomicU64,
    /// Whether this shard has gone past the part of the search that all shards make.
    pub parted: AtomicBool,
    totals: Mutex<Totals>,
}

impl<'a> Job<'a> {
    pub fn new(
        model: &'a (dyn Fn() + Sync),
        settings: Settings,
        progress: &'a (dyn Fn(Progress) + Sync),
        caller: usize,
    ) -> Self {
        Self {
            model,
            progress,
            caller,
            thread: std::thread::current().id(),
            captures: OnceLock::new(),
            knowledge: Knowledge::default(),
            turns: if settings.random.is_some() { SAMPLED_TURNS } else { FIRST_TURNS },
            settings,
            work_limit: None,
            stage: None,
            is_divided: false.into(),
            is_helping: false.into(),
            obstacle: Mutex::default(),
            started: Instant::now(),
            runs: 0.into(),
            work: 0.into(),
            proving: 0.into(),
            parted: false.into(),
            totals: Mutex::default(),
        }
    }

    /// A new job for the same model.
    pub fn with(self, settings: Settings) -> Self {
        Self::new(self.model, settings, self.progress, self.caller)
    }

    /// Starts another search of the same model, with what has been learnt of it.
    pub fn begin_stage(&mut self, settings: Settings, stage: Stage) {
        self.turns = if settings.random.is_some() { SAMPLED_TURNS } else { FIRST_TURNS };
        (self.settings, self.stage, self.work_limit) = (settings, Some(stage), None);
        self.knowledge.jumping = Jumping::Never;
        *self.totals() = Totals::default();
    }

    /// A failure has been found, and is to be shown whatever that takes.
    pub fn lift_limits(&mut self) {
        (self.work_limit, self.stage) = (None, None);
    }

    /// Whether a failure only says that an ordinary test cannot be searched in this way.
    pub fn is_obstacle(&self, failure: &Failure, in_order: bool) -> bool {
        let is_obstacle = match failure {
            Failure::Limit { .. } | Failure::Unmodelled { .. } => self.settings.ordinary,
            Failure::Diverged { .. } => in_order && self.stage.is_some(),
            _ => false,
        };
        if is_obstacle {
            *self.obstacle.lock().unwrap() = Some(failure.clone());
        }
        is_obstacle
    }

    pub fn has_met_obstacle(&self) -> bool {
        self.obstacle.lock().unwrap().is_some()
    }

    pub fn is_unfollowable(&self) -> bool {
        matches!(*self.obstacle.lock().unwrap(), Some(Failure::Unmodelled { .. }))
    }

    /// A run with an early read is put together anew, which a model with hidden state does not allow.
    #[inline]
    pub fn tries_load_buffering(&self) -> bool {
        self.settings.load_buffering && !self.knowledge.in_order
    }

    pub fn runs(&self) -> u64 {
        self.runs.load(Relaxed)
    }

    pub fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap()
    }

    pub fn options(&self) -> Options {
        let options = Options {
            sequential: self.settings.sequentially_consistent,
            pure_retries: self.settings.pure_retries,
            ordered_timeouts: self.settings.ordered_timeouts,
            ordinary: self.settings.ordinary,
            budget: self.stage.map(|Stage { last, .. }| Budget {
                work: last.work.saturating_sub(self.work.load(Relaxed)),
                ..last
            }),
            max_events: self.settings.max_events,
            start_unexplored: self.settings.start_unexplored,
            expects_sharing: self.settings.expects_sharing,
            reorder: self.settings.reorder.clone(),
            turns: self.turns,
            captures: self.captures.get().cloned(),
            knowledge: self.knowledge.clone(),
            ..Options::default()
        };
        // Beside a bounded search, the proofs would use up the small share that the exhaustive one gets.
        let drops_retries = self.settings.preemptions.is_none() && retries::may_drop(&options);
        Options { drops_retries, ..options }
    }

    pub fn runner(&self, options: Options) -> Runner<'a> {
        Runner::new(self.model, options)
    }

    pub fn restart_with(&mut self, restart: Restart) {
        // What has been seen to fail is found again, whatever it costs.
        self.work_limit.take_if(|_| matches!(restart, Restart::Jumping(Jumping::Instead(_))));
        if let Restart::WatchLoops | Restart::Retry { .. } = restart {
            self.captures();
        }
        self.knowledge.add(restart);
        *self.totals() = Totals::default();
    }

    /// They are found on the OS thread that asked for the check.
    pub fn captures(&self) -> Option<Arc<Captures>> {
        let find = || Arc::new(Captures::of(self.model, self.caller));
        let is_caller = std::thread::current().id() == self.thread;
        (if is_caller { Some(self.captures.get_or_init(find)) } else { self.captures.get() })
            .cloned()
    }

    /// Reports progress when that is due, and says whether the user's budget allows another run.
    pub fn tick(&self) -> Result<(), Halt> {
        let elapsed = self.started.elapsed();
        if elapsed >= FIRST_PROGRESS && self.stage.is_none() && !self.is_helping.load(Relaxed) {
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
            || (!self.is_divided.load(Relaxed) && self.is_over_after(self.work.load(Relaxed)))
            || self.work_limit.is_some_and(|limit| self.work.load(Relaxed) >= limit);
        if spent { Err(Halt::OutOfBudget) } else { Ok(()) }
    }

    /// Whether the stage is over, if the search has taken this much work.
    pub fn is_over_after(&self, work: u64) -> bool {
        self.stage
            .is_some_and(|Stage { end, .. }| work >= end.work || Instant::now() >= end.deadline)
    }

    /// Other processes cannot keep to a count of runs, or of work for an extra.
    #[cfg(all(feature = "instrumented", target_os = "linux"))]
    pub fn may_fork(&self) -> bool {
        crate::runtime::host().is_some_and(|host| host.can_be_copied())
            && self.work_limit.is_none()
            && self.settings.max_runs.is_none()
    }

    /// A search that may be given up has one worker, so that it gets as far on every machine.
    pub fn workers(&self) -> usize {
        if self.work_limit.is_some() || crate::runtime::host().is_some() {
            1
        } else {
            self.settings.workers
        }
    }

    pub fn wants_estimate(&self) -> bool {
        self.stage.is_none() && self.started.elapsed() + PROGRESS_INTERVAL >= FIRST_PROGRESS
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
        let is_cut_short = matches!(coverage, Coverage::Stopped | Coverage::Unchecked);
        match self.obstacle.into_inner().unwrap().filter(|_| is_cut_short && failure.is_none()) {
            Some(Failure::Limit { message, sites } | Failure::Unmodelled { message, sites }) => {
                let cause = message.split(". ").next().unwrap_or_default();
                let place = sites.first().map(|site| format!(", at {site}")).unwrap_or_default();
                notes.push(format!("It stopped because {cause}{place}."));
            }
            Some(_) => notes.push("It stopped because the test does not do the same when it is given the same values.".into()),
            None => {}
        }
        if failure.is_none() && remarks.leaked > 0 {
            notes.push(format!(
                "It leaks {} in every execution.",
                crate::report::words::count(remarks.leaked as u64, "block")
            ));
        }
        if failure.is_none() {
            notes.extend(remarks.torn.first().map(|site| format!(
                "The write at {site} races with a volatile read. Both were checked as relaxed atomics that can tear, which is right only if a racing read is discarded."
            )));
            notes.extend(remarks.lost_panics.iter().map(|site| format!(
                "A task can panic at {site}. Nothing awaits its handle, so tokio lets the test go on."
            )));
            notes.extend(
                remarks
                    .may_overlap
                    .then(|| "Other shards may count some of these executions too.".into()),
            );
            notes.extend(omissions);
        }
        let (runs, may_buffer) = (self.runs.into_inner(), remarks.may_buffer);
        Finding { coverage, executions, runs, may_buffer, notes, failure }
    }
}
