//! The options of one check.

use super::session::{Purpose, Session};
use super::subject::Subject;
use super::{Audit, Kind, Memory, Report, Retries, Timeouts};
use crate::report::text::refuse;
use crate::{runtime, search::Settings};
use fsv_options::Setting;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex};
use std::{path::PathBuf, time::Duration};

/// Checks a model with options.
///
/// [`Builder::new`] starts from the environment, so what the test then sets wins. `FSV_REPLAY` is
/// the exception: it always does.
///
/// ```
/// use fsv::model::{Builder, Memory, Verdict};
///
/// let mut builder = Builder::new();
/// builder.memory = Memory::Sc;
/// assert_eq!(builder.explore(|| {}).verdict, Verdict::Verified);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Builder {
    /// What reports and JSON call the model. The default is the name of the test.
    pub name: Option<String>,
    /// The memory model. `FSV_MEMORY`.
    pub memory: Memory,
    /// Makes [`check`](Self::check) pass only if it finds this failure.
    pub expect: Option<Kind>,
    /// A token from a report: runs that one execution.
    pub replay: Option<String>,
    /// Spurious weak-CAS failures and wake-ups in one execution. `FSV_SPURIOUS`.
    pub spurious: u32,
    /// Whether failed turns of retry loops may be dropped. `FSV_RETRIES`.
    pub retries: Retries,
    /// When a sleep or a timeout may end. `FSV_TIMEOUTS`.
    pub timeouts: Timeouts,
    /// Runs only executions with at most this many preemptions. `FSV_PREEMPTIONS` or
    /// `LOOM_MAX_PREEMPTIONS`.
    pub preemption_bound: Option<usize>,
    /// Samples this many executions. `FSV_RANDOM`.
    pub random: Option<u64>,
    /// The seed for `random`. Without one, each check draws its own and prints it. `FSV_SEED`.
    pub seed: Option<u64>,
    /// Operating-system threads that share the search. `FSV_WORKERS`.
    pub workers: usize,
    /// Runs part i, from 1, of n disjoint parts. `FSV_SHARD`.
    pub shard: Option<(u32, u32)>,
    /// Stops, as incomplete, after this many runs. `FSV_MAX_RUNS` or `LOOM_MAX_PERMUTATIONS`.
    pub max_permutations: Option<usize>,
    /// Stops, as incomplete, after this long. `FSV_MAX_DURATION` or `LOOM_MAX_DURATION`.
    pub max_duration: Option<Duration>,
    /// An execution with more events than this is a `limit` failure. `FSV_MAX_EVENTS`.
    pub max_events: usize,
    /// How long to look for orderings that fix a failure. Zero turns that off. `FSV_ADVICE`.
    pub advice: Duration,
    /// Makes [`check`](Self::check) print an [`Audit`] of a model that passes. `FSV_AUDIT`.
    pub audit: bool,
    /// Shows a failure's steps without folding any. `FSV_LOG` or `LOOM_LOG`.
    pub log: bool,
    /// A file that gets one line for each model. `FSV_JSON`.
    pub json: Option<PathBuf>,
    /// Where to remember the last failure, in place of the target directory. The next run tries
    /// that execution first. `LOOM_CHECKPOINT_FILE`.
    pub checkpoint_file: Option<PathBuf>,
    /// Explores nothing until the model calls `explore`.
    pub expect_explicit_explore: bool,
    /// From loom. It can raise `max_events`, and never lowers it. `LOOM_MAX_BRANCHES`.
    pub max_branches: usize,
    /// From loom, and unnecessary: fsv makes room for threads as they start.
    pub max_threads: usize,
    /// From loom, and unnecessary: a failure is remembered when it is found.
    pub checkpoint_interval: usize,
    /// From loom, and unnecessary: source locations are always kept.
    pub location: bool,
    /// Set by the attribute, whose tests are written for fsv.
    pub(super) expects_sharing: bool,
    /// Set by `cargo fsv` for a test that was not.
    pub(super) ordinary: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

impl Builder {
    /// The defaults, as changed by the environment.
    ///
    /// # Panics
    ///
    /// If a variable has a value that its option does not accept.
    pub fn new() -> Self {
        Self::with_defaults([])
    }

    pub(super) fn with_defaults(defaults: impl IntoIterator<Item = Setting>) -> Self {
        runtime::host().inspect(|host| host.leave_model());
        let engine = Settings::default();
        let mut builder = Self {
            name: None,
            memory: Memory::Weak,
            expect: None,
            replay: None,
            spurious: engine.spurious,
            retries: Retries::Kept,
            timeouts: Timeouts::Any,
            preemption_bound: None,
            random: None,
            seed: None,
            workers: 1,
            shard: None,
            max_permutations: None,
            max_duration: None,
            max_events: engine.max_events,
            advice: Duration::from_secs(1),
            audit: false,
            log: false,
            json: None,
            checkpoint_file: None,
            expect_explicit_explore: false,
            max_branches: 1_000,
            max_threads: 5,
            checkpoint_interval: 20_000,
            location: true,
            expects_sharing: false,
            ordinary: false,
        };
        let environment = fsv_options::environment().unwrap_or_else(|error| refuse(&error));
        // `FSV_REPLAY` names one model of the process, so each session asks whether it is meant.
        let shared = environment.into_iter().filter(|it| !matches!(it, Setting::Replay(_)));
        for setting in defaults.into_iter().chain(shared) {
            builder.apply(setting);
        }
        builder
    }

    /// Sets an option as the attribute would: `builder.set("memory", "sc")`.
    ///
    /// # Panics
    ///
    /// If there is no such option, or it does not accept the value.
    pub fn set(&mut self, option: &str, value: impl ToString) -> &mut Self {
        let setting = fsv_options::find(option).and_then(|entry| entry.read(&value.to_string()));
        self.apply(setting.unwrap_or_else(|error| refuse(&error)));
        self
    }

    /// Sets the field of the same name.
    pub fn checkpoint_file(&mut self, file: &str) -> &mut Self {
        self.apply(Setting::CheckpointFile(file.into()));
        self
    }

    fn apply(&mut self, setting: Setting) {
        match setting {
            Setting::Memory(memory) => self.memory = memory,
            Setting::Expect(kind) => self.expect = kind,
            Setting::Replay(token) => self.replay = Some(token),
            Setting::Spurious(events) => self.spurious = events,
            Setting::Retries(retries) => self.retries = retries,
            Setting::Timeouts(timeouts) => self.timeouts = timeouts,
            Setting::Preemptions(bound) => self.preemption_bound = bound,
            Setting::Random(executions) => self.random = executions,
            Setting::Seed(seed) => self.seed = Some(seed),
            Setting::Workers(workers) => self.workers = workers.unwrap_or_else(|| *CORES),
            Setting::Shard(shard) => self.shard = shard,
            Setting::MaxRuns(runs) => self.max_permutations = runs,
            Setting::MaxDuration(time) => self.max_duration = time,
            Setting::MaxEvents(events) => self.max_events = events,
            Setting::Advice(budget) => self.advice = budget,
            Setting::Audit(audit) => self.audit = audit,
            Setting::Log(log) => self.log = log,
            Setting::Json(path) => self.json = Some(path),
            Setting::CheckpointFile(path) => self.checkpoint_file = Some(path),
            Setting::CheckpointInterval(runs) => self.checkpoint_interval = runs,
            Setting::MaxBranches(branches) => self.max_branches = branches,
            Setting::Location(location) => self.location = location,
        }
    }

    /// Fields can hold what the table would refuse, so they pass through it here.
    pub(super) fn settings(&self) -> Result<Settings, String> {
        let numbers = [
            ("workers", Some(self.workers as u64)),
            ("random", self.random),
            ("max_events", Some(self.max_events as u64)),
        ];
        for (name, number) in numbers {
            if let Some(number) = number {
                fsv_options::find(name)?.read(&number.to_string())?;
            }
        }
        if let Some((part, parts)) = self.shard {
            let text = format!("{part}/{parts}");
            fsv_options::value::shard(&text)
                .map_err(|accepts| fsv_options::value::refusal("shard", &text, &accepts))?;
        }
        let fresh_seed = || RandomState::new().hash_one(()) >> 32;
        Ok(Settings {
            sequentially_consistent: self.memory == Memory::Sc,
            load_buffering: self.memory == Memory::Weak,
            spurious: self.spurious,
            pure_retries: self.retries == Retries::Pure,
            ordered_timeouts: self.timeouts == Timeouts::InOrder,
            preemptions: (self.preemption_bound).map(|bound| bound.try_into().unwrap_or(u32::MAX)),
            random: (self.random).map(|count| (count, self.seed.unwrap_or_else(fresh_seed))),
            workers: self.workers,
            // An expected failure lies in only some shards, and the others could not pass.
            shard: self.shard.filter(|_| self.expect.is_none()),
            max_runs: self.max_permutations.map(|runs| runs as u64),
            max_duration: self.max_duration,
            max_events: self.max_events.max(self.raised_by_loom()),
            start_unexplored: self.expect_explicit_explore,
            expects_sharing: self.expects_sharing,
            ordinary: self.ordinary,
            ..Settings::default()
        })
    }

    fn raised_by_loom(&self) -> usize {
        let above_default = self.max_branches > Settings::default().max_events;
        if above_default { self.max_branches.min(u32::MAX as usize) } else { 0 }
    }

    /// Runs the executions of `model`.
    ///
    /// # Panics
    ///
    /// If one fails, after printing its report; or, given `expect`, if that failure is not found.
    pub fn check(&self, model: impl Fn() + Sync) {
        self.check_subject(&(&model as &(dyn Fn() + Sync)));
    }

    /// As [`check`](Self::check), but returns what it found, and neither prints it nor writes its
    /// page.
    ///
    /// # Panics
    ///
    /// On a misuse, such as a bad option or a token that does not fit the model.
    pub fn explore(&self, model: impl Fn() + Sync) -> Report {
        self.explore_subject(&(&model as &(dyn Fn() + Sync)))
    }

    /// As [`check`](Self::check), and returns every value that `model` returned.
    pub fn outcomes<T: Ord + Send + 'static>(&self, model: impl Fn() -> T + Sync) -> BTreeSet<T> {
        let own_work = runtime::OwnWork::begin();
        let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
        drop(own_work);
        let collect = || {
            let (outcome, outcomes) = (model(), Arc::clone(&outcomes));
            // Until every thread has ended, an `assume` may still drop this execution.
            runtime::at_execution_end(Box::new(move || {
                let is_known = || runtime::outside(|| outcomes.lock().unwrap().contains(&outcome));
                if !runtime::is_rejected() && !is_known() {
                    runtime::keep(&outcome);
                    runtime::outside(|| outcomes.lock().unwrap().insert(outcome));
                }
            }));
        };
        // An audit would add the outcomes of weaker orderings.
        let unaudited = Self { audit: false, ..self.clone() };
        unaudited.check(collect);
        std::mem::take(&mut outcomes.lock().unwrap())
    }

    /// Checks `model`, then weakens each of its orderings and fences in turn.
    ///
    /// # Panics
    ///
    /// If `model` fails as it is written.
    pub fn audit(&self, model: impl Fn() + Sync) -> Audit {
        self.audit_subject(&(&model as &(dyn Fn() + Sync)))
    }

    /// Checks an ordinary test. Returns false if it does something that fsv cannot follow.
    #[cfg(feature = "instrumented")]
    pub(crate) fn check_ordinary(model: &(dyn Fn() + Sync)) -> bool {
        let defaults = [Setting::Workers(None), Setting::Timeouts(Timeouts::InOrder)];
        let builder = Self { ordinary: true, ..Self::with_defaults(defaults) };
        Session::new(&builder, &model, Purpose::Check).check()
    }

    pub(crate) fn check_subject(&self, subject: &dyn Subject) {
        Session::new(self, subject, Purpose::Check).check();
    }

    pub(crate) fn explore_subject(&self, subject: &dyn Subject) -> Report {
        Session::new(self, subject, Purpose::Explore).explore()
    }

    pub(crate) fn audit_subject(&self, subject: &dyn Subject) -> Audit {
        let must_pass = Self { expect: None, audit: false, ..self.clone() };
        let session = Session::new(&must_pass, subject, Purpose::Check);
        session.check();
        session.audit()
    }
}
