//! A thread for each blocking task, and for each task of a multi-thread runtime.

use super::clock::Clock;
use super::crew::{self, Crew};
use super::parker::{ABORTED, Parker, SHUT_DOWN, WOKEN, WOKEN_LATE};
use super::slot::{Slot, share};
use super::spawned::{Ending, Order, Task};
use super::story::{self, Deed, TaskKind};
use super::timers::{self, Timers};
use crate::parts::guarded::Guarded;
use crate::parts::{Deadline, Op, within};
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word};
use crate::thread::{Builder, JoinHandle, lent};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

static WORKER: Slot<Worker> = Slot::new();

pub type Callback = Option<Arc<dyn Fn() + Send + Sync>>;

#[derive(Clone, Default)]
pub struct Settings {
    pub workers: Option<usize>,
    pub blocking_threads: Option<usize>,
    pub name: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    pub stack_size: Option<usize>,
    pub on_start: Callback,
    pub on_stop: Callback,
    pub on_park: Callback,
    pub on_unpark: Callback,
}

fn call(callback: &Callback) {
    callback.iter().for_each(|it| it());
}

impl Settings {
    pub fn parked<R>(&self, wait: impl FnOnce() -> R) -> R {
        call(&self.on_park);
        let result = wait();
        call(&self.on_unpark);
        result
    }
}

/// The threads that one thread has started. Each has its own, so that two spawns need no order.
#[derive(Default)]
struct Family {
    members: Vec<(Arc<Worker>, JoinHandle<()>)>,
    is_closed: bool,
}

pub struct Worker {
    pool: Arc<Pool>,
    task: Arc<Task>,
    parker: Arc<Parker>,
    family: Guarded<Family>,
    /// How many events its thread had made when it last took a permit.
    since: AtomicU32,
    has_ended: Word,
}

pub struct Pool {
    pub settings: Settings,
    clock: Arc<Clock>,
    /// The threads that were started from outside the pool.
    family: Guarded<Family>,
    workers: Crew,
    blocking_threads: Crew,
}

/// What a new thread needs of its runtime.
pub trait Employer: Send + 'static {
    /// Calls `work` inside the runtime.
    fn enter(&self, work: &mut dyn FnMut());
    fn finish(&self, task: &Arc<Task>, ending: Ending);
}

const END: Op = &Operation::new("thread", "end", Role::Internal)
    .updating(Style::Plain, |_, _, _| Effect::Write(1));
const AWAIT_END: Op = &Operation::new("Runtime", "shutdown_timeout", Role::Primitive)
    .updating(Style::Await, |old, _, _| if old == 0 { Effect::Wait } else { Effect::Read });
const HAS_ENDED: Op = &Operation::new("Runtime", "shutdown_timeout", Role::Internal)
    .updating(Style::Plain, |old, _, _| Effect::Write(old));
/// The reduction by which threads do not say that they end.
const UNTIMED_SHUTDOWN: &str = "shutdown_timeout";

impl Pool {
    pub fn new(settings: Settings, clock: Arc<Clock>) -> Arc<Self> {
        let workers = Crew::new(settings.workers, settings.workers == Some(1));
        let blocking_threads = Crew::new(settings.blocking_threads, true);
        share(Self { settings, clock, family: Guarded::default(), workers, blocking_threads })
    }

    /// Whether a wait of this thread's could keep a worker waiting for a lock, which the crew must see.
    pub fn is_held_up(&self) -> bool {
        self.workers.is_assumed_enough() && crew::holds_a_lock()
    }

    /// A task that is `mandatory` runs even if the runtime shuts down before it begins.
    pub fn start(
        self: &Arc<Self>,
        order: Order,
        mandatory: bool,
        employer: impl Employer + Clone,
    ) -> Arc<Task> {
        let (site, parker) = (order.site, Parker::new(order.site));
        let task = Task::spawned(parker.clone(), order);
        let worker = share(Worker {
            pool: self.clone(),
            task: task.clone(),
            parker,
            family: Guarded::default(),
            since: AtomicU32::new(0),
            has_ended: Word::new(0),
        });
        let mut thread = Builder::new();
        if let Some(name) = &self.settings.name {
            thread = thread.name(name());
        }
        if let Some(size) = self.settings.stack_size {
            thread = thread.stack_size(size);
        }
        let parent = WORKER.get().filter(|it| runtime::in_model() && Arc::ptr_eq(&it.pool, self));
        let has_started =
            parent.as_ref().map_or(&self.family, |it| &it.family).edit(site, |family, _| {
                if !runtime::in_model() && family.members.len().is_power_of_two() {
                    family.members.retain(|it| !it.1.is_finished());
                }
                let (theirs, employer) = (worker.clone(), employer.clone());
                let live = move || employer.enter(&mut || theirs.live(mandatory, &employer));
                let start = || {
                    story::tell(Deed::Hire(task.id.0.get()), None);
                    (worker, thread.spawn(live).expect("the system has no thread for a task"))
                };
                family.members.extend((!family.is_closed).then(start));
                !family.is_closed
            });
        if !has_started {
            employer.finish(&task, Ending::Cancelled);
        }
        task
    }

    /// Tells every task to stop, and lets no more start. The result waits for their threads.
    pub fn shut_down(self: &Arc<Self>, site: Site) -> impl FnOnce(Option<Duration>) + use<> {
        let close = |family: &Guarded<Family>| {
            family.edit(site, |family, _| {
                family.is_closed = true;
                std::mem::take(&mut family.members)
            })
        };
        let (mut all, mut told) = (close(&self.family), 0);
        while let Some((worker, _)) = all.get(told) {
            worker.parker.raise(SHUT_DOWN);
            all.extend(close(&worker.family));
            told += 1;
        }
        let pool = self.clone();
        move |timeout| {
            let deadline = timeout.map(Deadline::after);
            for (worker, thread) in all {
                if deadline.is_none_or(|it| {
                    !it.remaining().is_zero() && worker.ends_within(it.remaining(), site)
                }) {
                    drop(thread.join());
                }
            }
            for crew in [&pool.workers, &pool.blocking_threads] {
                crew.dismiss(site, &|| call(&pool.settings.on_stop));
            }
        }
    }
}

impl Worker {
    fn crew(&self) -> &Crew {
        let is_blocking = self.task.kind == Some(TaskKind::Blocking);
        if is_blocking { &self.pool.blocking_threads } else { &self.pool.workers }
    }

    fn live(self: &Arc<Self>, mandatory: bool, employer: &dyn Employer) {
        let (settings, is_own_worker) = (&self.pool.settings, !self.crew().shares_locals());
        let _worker = WORKER.enter(Some(self.clone()));
        self.parker.move_in();
        if is_own_worker {
            runtime::in_model().then(lent::forbid);
            call(&settings.on_start);
        }
        if self.task.kind == Some(TaskKind::Blocking) {
            let stops =
                || self.parker.take() & if mandatory { 0 } else { ABORTED | SHUT_DOWN } != 0;
            self.take_turn(employer, stops);
        } else {
            self.poll_to_end(employer);
        }
        is_own_worker.then(|| call(&settings.on_stop));
        if runtime::is_precise(UNTIMED_SHUTDOWN) {
            let _ = self.has_ended.update(END, [0; 2], [Release, Relaxed], self.task.site);
        }
    }

    /// Polls the task on a worker, or else drops it there. Returns whether it has ended.
    fn take_turn(&self, employer: &dyn Employer, stops: impl FnOnce() -> bool) -> bool {
        self.begin_work();
        let has_ended = self.crew().seated(self.task.site, |is_new| {
            is_new.then(|| call(&self.pool.settings.on_start));
            let ending = if stops() { Some(Ending::Cancelled) } else { self.task.poll() };
            ending.map(|ending| employer.finish(&self.task, ending)).is_some()
        });
        self.end_work();
        has_ended
    }

    fn poll_to_end(&self, employer: &dyn Employer) {
        let (settings, crew) = (&self.pool.settings, self.crew());
        let timers = Timers::new(self.pool.clock.clone(), false);
        let _timers = timers::CURRENT.enter(Some(timers.clone()));
        let is_seen = crew.is_limited()
            || crew.shares_locals()
            || settings.on_park.is_some()
            || settings.on_unpark.is_some();
        let (mut signals, mut has_lingered) = (self.parker.take(), false);
        while !self.take_turn(employer, || {
            // One of tokio's workers may go on while another drops a task, and so see what that causes.
            let lingers = signals & WOKEN_LATE != 0 && !std::mem::replace(&mut has_lingered, true);
            // A task that had to wait for a worker may have been aborted by the one before it.
            let later = if crew.is_limited() { self.parker.take() } else { 0 };
            self.task.is_aborted.set((signals | later) & ABORTED != 0);
            self.task.is_aborted.get() || (signals & SHUT_DOWN != 0 && !lingers)
        }) {
            signals = settings.parked(|| self.parker.wait(Some(&timers)));
            self.task.end_wait(signals == WOKEN && !is_seen);
        }
        timers.take_all();
    }

    fn begin_work(&self) {
        self.since.store(self.crew().take(self.task.site), Relaxed);
    }

    fn end_work(&self) {
        self.crew().give(self.since.load(Relaxed), self.task.site);
    }

    fn ends_within(&self, timeout: Duration, site: Site) -> bool {
        if !runtime::is_precise(UNTIMED_SHUTDOWN) {
            runtime::need_precise(UNTIMED_SHUTDOWN);
        }
        let update = |op| self.has_ended.update(op, [0; 2], [Acquire; 2], site);
        within(
            timeout,
            &self.has_ended,
            &|it| it != 0,
            || _ = update(AWAIT_END),
            || (update(HAS_ENDED) == Ok(1)).then_some(()),
        )
        .is_some()
    }
}

fn current_worker() -> Option<Arc<Worker>> {
    WORKER.get().filter(|it| it.task.kind != Some(TaskKind::Blocking))
}

pub fn is_on_worker() -> bool {
    current_worker().is_some()
}

/// Lets another task have this thread's worker until the result is dropped.
pub fn hand_over_worker() -> impl Sized {
    struct TakeBack(Arc<Worker>);
    impl Drop for TakeBack {
        fn drop(&mut self) {
            self.0.begin_work();
        }
    }
    let worker = current_worker();
    let left = worker.is_some().then(|| WORKER.enter(None));
    (worker.inspect(|it| it.end_work()).map(TakeBack), left)
}
