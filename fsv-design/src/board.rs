//! Where engines read the open questions and post their answers, from any thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::lang::expr::{Expr, MAX_MAGNITUDE};
use super::lang::model::Model;
use super::lang::path::Path;
use super::lang::semantics::Semantics;
use super::lang::tail::Times;
use super::logic::{ctl, meaning};
use super::options::{Engine, Settings};
use super::query::{Purpose, Query, Question};

#[derive(Clone, Debug)]
pub enum Finding {
    /// Yes, and here is the path. For a hint the path may be left out.
    Found { path: Option<Path>, shortest: bool },
    /// No, for certain. A CTL formula that holds may have a witness.
    Absent { witness: Option<Path> },
    /// Not within this many steps.
    Bounded(usize),
    /// Not in an estimated share of the states.
    Sampled(f64),
    /// Unknown, for this reason.
    Open(String),
}

impl Finding {
    pub const ABSENT: Finding = Finding::Absent { witness: None };

    pub fn found(path: Path, shortest: bool) -> Finding {
        Finding::Found { shortest: shortest || path.actions.is_empty(), path: Some(path) }
    }

    /// Orders findings by how much they tell.
    fn worth(&self) -> (u8, std::cmp::Reverse<usize>, bool) {
        let (rank, steps, shortest) = match self {
            Finding::Open(_) => (0, 0, false),
            Finding::Sampled(_) => (1, 0, false),
            Finding::Bounded(depth) => (2, usize::MAX - depth, false),
            Finding::Absent { .. } => (3, 0, false),
            Finding::Found { path, shortest } => {
                (4, path.as_ref().map_or(0, |path| path.actions.len()), *shortest)
            }
        };
        (rank, std::cmp::Reverse(steps), shortest)
    }
}

/// An engine, and how it went about it.
pub type Method = (Engine, &'static str);

#[derive(Clone)]
pub struct Answer {
    pub finding: Finding,
    pub method: Method,
    pub remarks: Remarks,
}

/// What only some engines have to say about a finding.
#[derive(Clone, Default)]
pub struct Remarks {
    /// For a CTL formula, in how many reachable states it holds.
    pub satisfying: Option<String>,
    pub invariant: Option<Invariant>,
    /// The number of processes that the path starts with, if no smaller one has such a path.
    pub least: Option<i64>,
    /// A larger number of processes with which a path is shorter, and its length.
    pub shortcut: Option<(i64, u64)>,
}

/// Why a property of a design with unbounded integers holds: a condition that is true initially,
/// that every step keeps true, and that rules out a failure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Invariant {
    /// It is that all of these hold. They are written in the design's own terms.
    pub conditions: Vec<String>,
    /// A script for any SMT solver, which proves the property if every answer is `unsat`.
    pub smt_lib: String,
}

/// The size of a state space, as far as an engine went through it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Size {
    /// In decimal, since it may have hundreds of digits.
    pub states: String,
    /// Distinct triples of a state, an action and a successor. Only the explicit engine counts them.
    pub edges: Option<u64>,
    /// The greatest distance from an initial state. Only breadth-first search measures it.
    pub depth: Option<usize>,
    /// Whether this is the whole space, with no reduction.
    pub exact: bool,
    /// Whether it counts orbits: classes of states that differ only in their symmetric values.
    /// That is exact only if the option `symmetry` has asked for it.
    pub orbits: bool,
}

pub struct Board<'a> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    pub queries: Vec<Query>,
    /// Whether the check is after the number of states, and not after any answer.
    pub counting: bool,
    /// States stored so far, for the progress display.
    pub progress: AtomicU64,
    answers: Mutex<Vec<Option<Answer>>>,
    size: Mutex<Option<Size>>,
    /// Under `auto`, what each engine has given up on, and why.
    setbacks: Mutex<Vec<String>>,
    settled: Vec<AtomicBool>,
    failed: AtomicBool,
    vast: AtomicBool,
    /// Shared, because the SAT solver wants to own what tells it to stop.
    pub stop: std::sync::Arc<AtomicBool>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Board<'a> {
    pub fn new(model: &'a Model, settings: &'a Settings, queries: Vec<Query>) -> Self {
        Board {
            model,
            settings,
            counting: queries.is_empty(),
            progress: AtomicU64::new(0),
            answers: Mutex::new(vec![None; queries.len()]),
            size: Mutex::default(),
            setbacks: Mutex::default(),
            settled: queries.iter().map(|_| AtomicBool::new(false)).collect(),
            failed: AtomicBool::new(false),
            vast: AtomicBool::new(false),
            stop: Default::default(),
            queries,
        }
    }

    pub fn is_open(&self, query: usize) -> bool {
        !self.settled[query].load(Relaxed)
    }

    /// Whether the answer is certain, and no.
    #[cfg(feature = "symbolic")]
    pub fn is_absent(&self, query: usize) -> bool {
        matches!(lock(&self.answers)[query], Some(Answer { finding: Finding::Absent { .. }, .. }))
    }

    /// The questions without a certain answer. Each is tested as the iterator comes to it.
    pub fn open(&self) -> impl Iterator<Item = (usize, Question)> + '_ {
        self.queries
            .iter()
            .map(|query| query.question)
            .enumerate()
            .filter(|&(index, _)| self.is_open(index))
    }

    pub fn open_goals(&self) -> impl Iterator<Item = (usize, Expr)> + '_ {
        self.open().filter_map(|(index, question)| {
            if let Question::Reach(goal) = question { Some((index, goal)) } else { None }
        })
    }

    /// Whether a search of the reachable states still has something to find that is no mere hint.
    pub fn needs_states(&self) -> bool {
        !self.is_stopped()
            && (self.counting || self.open_goals().any(|(index, _)| !self.queries[index].is_hint()))
    }

    /// Counts work for the progress display, if this engine is the one that it shows.
    #[cfg(feature = "symbolic")]
    pub fn advance(&self, engine: Engine, work: u64) {
        self.progress.fetch_add(if self.settings.engine == engine { work } else { 0 }, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Relaxed)
    }

    /// Whether a failure is known that makes further long searches pointless.
    pub fn has_enough(&self) -> bool {
        self.failed.load(Relaxed) && !self.settings.keep_going
    }

    /// Whether nothing but hints is left to answer.
    pub fn is_done(&self) -> bool {
        if self.counting {
            lock(&self.size).as_ref().is_some_and(|size| size.exact)
        } else {
            self.open().all(|(index, _)| self.queries[index].is_hint())
        }
    }

    /// Whether another engine has counted more states than can be numbered.
    pub fn is_too_large_to_list(&self) -> bool {
        self.vast.load(Relaxed)
    }

    pub fn measured(&self, size: Size) {
        self.vast.fetch_or(size.exact && size.states.parse::<u32>().is_err(), Relaxed);
        let mut known = lock(&self.size);
        if known.as_ref().is_none_or(|known| !known.exact) {
            *known = Some(size);
        }
    }

    /// Records a finding if it tells more than the one before. Every path is replayed first.
    pub fn post(&self, mut index: usize, mut finding: Finding, method: Method) {
        if let Finding::Found { path: Some(path), .. } | Finding::Absent { witness: Some(path) } =
            &finding
        {
            let mut semantics = Semantics::new(self.model);
            // What follows a fault means nothing, so the fault is the finding.
            let fault =
                path.states.iter().position(|state| semantics.holds(self.model.faulty, state));
            if let (Some(at), true) = (fault, self.queries[index].purpose != Purpose::InRange) {
                let mut prefix = path.clone();
                prefix.truncate(at);
                (index, finding) = (0, Finding::found(prefix, false));
            }
        }
        if let Finding::Found { path: Some(path), .. } | Finding::Absent { witness: Some(path) } =
            &finding
        {
            let name = &self.queries[index].name;
            assert!(
                self.confirms(index, path),
                "fsv bug: the path that {} found for `{name}` does not replay: {path:?}",
                method.1
            );
        }
        let (query, certain) = (
            &self.queries[index],
            matches!(finding, Finding::Found { .. } | Finding::Absent { .. }),
        );
        let found = matches!(finding, Finding::Found { .. });
        let known = &mut lock(&self.answers)[index];
        if known.as_ref().is_none_or(|known| finding.worth() > known.finding.worth()) {
            *known = Some(Answer { finding, method, remarks: Remarks::default() });
        }
        self.settled[index].fetch_or(certain, Relaxed);
        self.failed.fetch_or(certain && query.is_claim() && found != query.is_wanted(), Relaxed);
        if found && query.purpose == Purpose::InRange {
            self.settled.iter().for_each(|settled| settled.store(true, Relaxed));
        }
    }

    pub fn post_labels(&self, index: usize, labels: ctl::Answer, method: Method) {
        let finding = match labels.holds {
            true => Finding::Absent { witness: labels.path },
            false => Finding::Found { path: labels.path, shortest: false },
        };
        self.post(index, finding, method);
        self.annotate(index, |remarks| remarks.satisfying = Some(labels.satisfying));
    }

    pub fn annotate(&self, index: usize, change: impl FnOnce(&mut Remarks)) {
        if let Some(answer) = &mut lock(&self.answers)[index] {
            change(&mut answer.remarks);
        }
    }

    /// Posts a shortest path with unbounded integers, unless those are too large to be replayed.
    pub fn post_large(&self, index: usize, path: Path, method: Method) {
        let largest =
            path.states.iter().flatten().map(|&value| i128::from(value).abs()).max().unwrap_or(0);
        if largest > MAX_MAGNITUDE || (largest > i32::MAX.into() && !self.confirms(index, &path)) {
            let steps = fsv_report::words::count(path.actions.len() as u64, "step");
            let reason = format!(
                "a run of {steps} was found, but its numbers pass 2^61, so it cannot be replayed"
            );
            lock(&self.answers)[index] = None;
            return self.post(index, Finding::Open(reason), method);
        }
        self.post(index, Finding::found(path, true), method);
    }

    /// Whether `path` is a run of the model that answers the question with yes.
    pub fn confirms(&self, index: usize, path: &Path) -> bool {
        let mut semantics = Semantics::new(self.model);
        semantics.is_run(path)
            && match self.queries[index].question {
                Question::Reach(goal) => semantics.holds(goal, path.end()),
                Question::TimeLock => true,
                Question::Late { trigger, goal, within } => {
                    let unmet =
                        path.states.iter().rev().take_while(|it| !semantics.holds(goal, it));
                    let unmet: Vec<_> = unmet.collect();
                    let end = Times::of(self.model, path.end());
                    unmet.into_iter().filter(|state| semantics.holds(trigger, state)).any(|state| {
                        i128::from(end.now - Times::of(self.model, state).now)
                            > i128::from(within) * i128::from(end.scale)
                    })
                }
                Question::Run(formula) => {
                    semantics.is_fair(path) && meaning::satisfies(&mut semantics, formula, path)
                }
                Question::Refute { fair, .. } => {
                    !fair || path.loop_start.is_none() || semantics.is_fair(path)
                }
            }
    }

    /// Notes why the whole check leaves the open questions open.
    pub fn leave_open(&self, reason: &str, method: Method) {
        for (index, _) in self.open() {
            self.post(index, Finding::Open(reason.to_owned()), method);
        }
    }

    /// Notes why one engine leaves the open questions open.
    pub fn give_up(&self, reason: &str, method: Method) {
        self.leave_open(reason, method);
        self.note_setback(format!("the {} engine gave up: {reason}", method.0));
    }

    /// Notes why one engine leaves one question open.
    pub fn give_up_on(&self, query: usize, reason: &str, method: Method) {
        self.post(query, Finding::Open(reason.to_owned()), method);
        let name = &self.queries[query].name;
        self.note_setback(format!("the {} engine gave up on `{name}`: {reason}", method.0));
    }

    fn note_setback(&self, setback: String) {
        let mut setbacks = lock(&self.setbacks);
        if self.settings.engine == Engine::Auto && !self.is_done() && !setbacks.contains(&setback) {
            setbacks.push(setback);
        }
    }

    pub fn setbacks(&self) -> Vec<String> {
        lock(&self.setbacks).clone()
    }

    pub fn out_of_memory(&self, method: Method) {
        let megabytes = self.settings.megabytes();
        self.give_up(&format!("the budget of {megabytes} megabytes ran out"), method);
    }

    pub fn into_results(self) -> (Vec<Query>, Vec<Option<Answer>>, Option<Size>) {
        let (answers, size) = (lock(&self.answers).clone(), lock(&self.size).clone());
        (self.queries, answers, size)
    }
}
