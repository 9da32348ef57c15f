//! Shares a search between processes, since a host's runs own the statics of theirs.
//!
//! The search is cut into subtrees first, and each worker takes the next. A helper hands back only
//! counts. A subtree with anything more to tell is explored again by the first process, alone.

use super::job::{Halt, Job, MAX_FINGERPRINTS};
use super::ledger::{Ledger, Outcome};
use super::parallel::Chore;
use super::tree::{Search, Task};
use super::walk::Walker;
use crate::runtime::os::process::{Child, fork};
use std::fs::File;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Events between a worker's looks at the ledger, and slices between the first one's other chores.
const SLICE: u64 = 1 << 14;
const SLICES_FOR_EACH_CHORE: u64 = 8;
/// Helpers that do no work for this long may be stuck, or gone.
const PATIENCE: Duration = Duration::from_secs(2);

struct Team<'a, 't, S> {
    job: &'a Job<'a>,
    task: &'t dyn Fn(usize) -> Task<S>,
    ledger: &'t Ledger,
    /// Each has a core, as has this process if one was free.
    helpers: Vec<Child>,
    cores: Vec<Core>,
    /// The tasks whose counts are in the job's totals.
    counted: Vec<bool>,
    slices: u64,
}

/// A lock on one of the files that stand for cores, so that tests which run side by side share those.
struct Core {
    _lock: Option<File>,
}

impl Core {
    fn take(workers: usize) -> Option<Self> {
        let Some(directory) = std::env::var_os("FSV_CORES") else {
            return Some(Self { _lock: None });
        };
        let cores =
            std::thread::available_parallelism().map_or(workers, |it| workers.max(it.get()));
        let open = |core: usize| {
            File::create(std::path::Path::new(&directory).join(core.to_string())).ok()
        };
        (0..cores)
            .filter_map(open)
            .find(|file| file.try_lock().is_ok())
            .map(|it| Self { _lock: Some(it) })
    }
}

/// Explores one subtree, for as long as the ledger and `between` let it. Returns whether it got through.
fn explore_task<'a, S: Search>(
    (job, ledger): (&Job<'_>, &Ledger),
    walker: &mut Walker<'a, S>,
    (number, task): (usize, Task<S>),
    between: &mut dyn FnMut(&mut Walker<'a, S>) -> Result<(), Halt>,
) -> Result<bool, Halt> {
    walker.take_on(task);
    let start = walker.work();
    loop {
        let is_over = walker.walk(SLICE)?;
        ledger.set_work(number, walker.work() - start);
        if job.is_over_after(ledger.work()) {
            return Err(Halt::OutOfBudget);
        } else if is_over || ledger.is_stopped_before(number) {
            walker.flush();
            return Ok(is_over);
        }
        between(walker)?;
    }
}

impl<'a, S: Search> Team<'a, '_, S> {
    fn help(&self, walker: &mut Walker<'a, S>) {
        let (job, ledger) = (self.job, self.ledger);
        job.is_helping.store(true, Relaxed);
        walker.flush();
        while let Some(number) = ledger.take() {
            let known = {
                let mut totals = job.totals();
                (totals.executions, totals.fingerprints) = Default::default();
                (totals.remarks.clone(), totals.conditions.clone())
            };
            let (runs, task) = (job.runs(), (number, (self.task)(number)));
            match explore_task((job, ledger), walker, task, &mut |_| Ok(())) {
                Ok(true) => {}
                Ok(false) => return,
                Err(_) => return ledger.stop_at(number),
            }
            let totals = job.totals();
            if (&totals.remarks, &totals.conditions) != (&known.0, &known.1) {
                ledger.finish(number, Outcome::News);
                continue;
            }
            ledger.add_fingerprints(totals.fingerprints.keys().copied());
            let executions =
                if S::OPTIMAL { totals.executions - totals.fingerprints.len() as u64 } else { 0 };
            ledger.finish(number, Outcome::Counted { executions, runs: job.runs() - runs });
        }
    }

    /// Starts helpers on the cores that are free.
    fn recruit(&mut self, walker: &mut Walker<'a, S>) {
        let workers = self.job.settings.workers;
        while self.cores.len() < workers
            && self.ledger.has_tasks()
            && let Some(core) = Core::take(workers)
        {
            if !self.cores.is_empty() {
                self.helpers.extend(fork(|| self.help(walker)).ok());
            }
            self.cores.push(core);
        }
    }

    fn count_helpers_work(&mut self) {
        for (number, counted) in self.counted.iter_mut().enumerate().filter(|it| !*it.1) {
            if let Some(Outcome::Counted { executions, runs }) = self.ledger.outcome(number) {
                self.job.totals().executions += executions;
                self.job.runs.fetch_add(runs, Relaxed);
                *counted = true;
            }
        }
    }

    fn lead(&mut self, walker: &mut Walker<'a, S>, chore: &mut Chore<'a, '_>) -> Result<(), Halt> {
        let (job, ledger, task) = (self.job, self.ledger, self.task);
        while let Some(number) = ledger.take() {
            let mut between = |walker: &mut Walker<'a, S>| {
                self.slices += 1;
                if self.slices % SLICES_FOR_EACH_CHORE == 1 {
                    self.recruit(walker);
                    self.count_helpers_work();
                    chore(SLICE * SLICES_FOR_EACH_CHORE, &mut walker.runner)?;
                }
                Ok(())
            };
            let outcome = between(walker).and_then(|()| {
                explore_task((job, ledger), walker, (number, task(number)), &mut between)
            });
            match outcome {
                Ok(is_over) => self.counted[number] = is_over,
                // Workers may get in each other's way through files, so a failure must show without them.
                Err(Halt::Failed(_)) if !self.helpers.is_empty() => ledger.stop_at(number),
                Err(halt) => return Err(halt),
            }
        }
        self.await_helpers()?;
        self.helpers.clear();
        self.count_helpers_work();
        job.totals().count_distinct(ledger.fingerprints());
        ledger.resume();
        for number in (0..self.counted.len()).filter(|&number| !self.counted[number]) {
            explore_task((job, ledger), walker, (number, task(number)), &mut |_| Ok(()))?;
        }
        Ok(())
    }

    fn await_helpers(&mut self) -> Result<(), Halt> {
        let (mut seen, mut since) = (0, Instant::now());
        let is_awaited = |team: &Self, number: usize| {
            !team.counted[number]
                && team.ledger.outcome(number).is_none()
                && !team.ledger.is_stopped_before(number + 1)
        };
        while (0..self.counted.len()).any(|it| is_awaited(self, it)) && since.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(2));
            self.count_helpers_work();
            self.job.tick()?;
            let work = self.ledger.work();
            if std::mem::replace(&mut seen, work) != work {
                since = Instant::now();
            }
        }
        Ok(())
    }
}

/// Explores that many tasks, which are made on demand. This process calls `chore` now and then.
pub fn explore<'a, S: Search>(
    job: &'a Job<'a>,
    mut walker: Walker<'a, S>,
    (tasks, task): (usize, &dyn Fn(usize) -> Task<S>),
    chore: &mut Chore<'a, '_>,
) -> Result<(), Halt> {
    walker.flush();
    let ledger = &Ledger::new(tasks, MAX_FINGERPRINTS, job.work.load(Relaxed));
    let counted = vec![false; tasks];
    let mut team =
        Team { job, task, ledger, helpers: Vec::new(), cores: Vec::new(), counted, slices: 0 };
    job.is_divided.store(true, Relaxed);
    let outcome = team.lead(&mut walker, chore);
    job.is_divided.store(false, Relaxed);
    outcome
}
