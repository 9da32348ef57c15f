//! A thread for each blocking task, and for each task of a multi-thread runtime.

use super::clock::Clock;
use super::parker::{ABORTED, Parker, SHUT_DOWN, WOKEN, WOKEN_LATE};
use super::slot::{Slot, share};
use super::spawned::{Ending, Order, Task};
use super::story::{self, Deed, TaskKind};
use super::timers::{self, Timers};
use crate::graph::operation::SECTION;
use crate::graph::{Event, Flags, Kind};
use crate::parts::guarded::{self, Guarded};
use crate::parts::{Deadline, Op, within};
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word, context};
use crate::thread::{Builder, JoinHandle};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

static WORKER: Slot<Worker> = Slot::new();

/// The reduction by which a runtime has as many workers as tasks.
const ENOUGH_WORKERS: &str = "workers";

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

impl Settings {
    pub fn parked<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.on_park.iter().for_each(|it| it());
        let result = wait();
        self.on_unpark.iter().for_each(|it| it());
        result
    }
}

/// Lets only so many threads work at once.
struct Permits {
    taken: Word,
    limit: Option<usize>,
}

impl Permits {
    fn new(limit: Option<usize>) -> Self {
        Self { taken: Word::new(0), limit }
    }

    fn update(&self, op: Op, order: std::sync::atomic::Ordering, site: Site) {
        if let Some(limit) = self.limit {
            let _ = self.taken.update(op, [limit as u64, 0], [order, Relaxed], site);
        }
    }

    fn take(&self, site: Site) {
        const TAKE: Op = &Operation::new("runtime", "wait for a free thread", Role::Internal)
            .updating(Style::Guarded, |old, limit, _| {
                if old < limit { Effect::Write(old + 1) } else { Effect::Wait }
            });
        self.update(TAKE, Acquire, site);
    }

    fn give(&self, site: Site) {
        const GIVE: Op =
            &Operation { unblocks: true, ..Operation::new("runtime", "unlock", Role::Internal) }
                .updating(Style::Plain, |old, _, _| Effect::Write(old.wrapping_sub(1)));
        self.update(GIVE, Release, site);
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
    workers: Permits,
    blocking_threads: Permits,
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
        let workers = settings.workers.filter(|&it| it == 1 || runtime::is_precise(ENOUGH_WORKERS));
        let blocking_threads = Permits::new(settings.blocking_threads);
        share(Self {
            settings,
            clock,
            family: Guarded::default(),
            workers: Permits::new(workers),
            blocking_threads,
        })
    }

    fn assumes_enough_workers(&self) -> bool {
        self.settings.workers.is_some() && self.workers.limit.is_none()
    }

    /// Whether a wait of this thread's could keep a worker waiting for a lock, which `has_waited` must see.
    pub fn is_held_up(&self) -> bool {
        self.assumes_enough_workers() && holds_a_lock()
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
    pub fn shut_down(&self, site: Site) -> impl FnOnce(Option<Duration>) + use<> {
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
        move |timeout| {
            let deadline = timeout.map(Deadline::after);
            for (worker, thread) in all {
                if deadline.is_none_or(|it| {
                    !it.remaining().is_zero() && worker.ends_within(it.remaining(), site)
                }) {
                    drop(thread.join());
                }
            }
        }
    }
}

impl Worker {
    fn live(self: &Arc<Self>, mandatory: bool, employer: &dyn Employer) {
        let (settings, site) = (&self.pool.settings, self.task.site);
        let _worker = WORKER.enter(Some(self.clone()));
        self.parker.move_in();
        settings.on_start.iter().for_each(|it| it());
        if self.task.kind == Some(TaskKind::Blocking) {
            self.pool.blocking_threads.take(site);
            let is_unwanted =
                self.parker.take() & if mandatory { 0 } else { ABORTED | SHUT_DOWN } != 0;
            let ending = (!is_unwanted).then(|| self.task.poll()).flatten();
            employer.finish(&self.task, ending.unwrap_or(Ending::Cancelled));
            self.pool.blocking_threads.give(site);
        } else {
            self.poll_to_end(employer);
        }
        settings.on_stop.iter().for_each(|it| it());
        if runtime::is_precise(UNTIMED_SHUTDOWN) {
            let _ = self.has_ended.update(END, [0; 2], [Release, Relaxed], site);
        }
    }

    fn poll_to_end(&self, employer: &dyn Employer) {
        let timers = Timers::new(self.pool.clock.clone(), false);
        let _timers = timers::CURRENT.enter(Some(timers.clone()));
        let (mut signals, mut has_lingered) = (self.parker.take(), false);
        loop {
            self.begin_work();
            // One of tokio's workers may go on while another drops a task, and so see what that causes.
            let lingers = signals & WOKEN_LATE != 0 && !std::mem::replace(&mut has_lingered, true);
            self.task.is_aborted.set(signals & ABORTED != 0 || self.is_aborted_meanwhile());
            let stops = self.task.is_aborted.get() || (signals & SHUT_DOWN != 0 && !lingers);
            if let Some(ending) = if stops { Some(Ending::Cancelled) } else { self.task.poll() } {
                employer.finish(&self.task, ending);
                timers.take_all();
                return self.end_work();
            }
            self.end_work();
            signals = self.pool.settings.parked(|| self.parker.wait(Some(&timers)));
            let Settings { on_park, on_unpark, .. } = &self.pool.settings;
            let is_unseen =
                self.pool.workers.limit.is_none() && on_park.is_none() && on_unpark.is_none();
            self.task.end_wait(signals == WOKEN && is_unseen);
        }
    }

    /// A task that had to wait for a worker may have been aborted by the one before it.
    fn is_aborted_meanwhile(&self) -> bool {
        self.pool.workers.limit.is_some() && self.parker.take() & ABORTED != 0
    }

    fn begin_work(&self) {
        self.pool.workers.take(self.task.site);
        self.since.store(context::try_glance(|run| run.scheduler.now().time).unwrap_or(0), Relaxed);
    }

    /// The number of workers matters only if a task can keep one while it waits for another task.
    fn end_work(&self) {
        if self.pool.assumes_enough_workers() && has_waited(self.since.load(Relaxed)) {
            runtime::need_precise(ENOUGH_WORKERS);
        }
        self.pool.workers.give(self.task.site);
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

/// Whether it can wait for something other than a lock to be free.
fn is_wait(event: &Event) -> bool {
    let Operation { style, role, noun, .. } = *event.operation;
    let is_lock = role == Role::Lock || [guarded::NOUN, SECTION].contains(&noun);
    (matches!(style, Style::Guarded | Style::Await) && !is_lock)
        || matches!(event.kind, Kind::Join | Kind::Tick | Kind::Yield)
}

/// Whether this thread has spun or waited since it had made so many events, or has taken a lock whose
/// last holder waited with it.
fn has_waited(since: u32) -> bool {
    context::glance(|run| {
        let follows_a_wait = |event: &Event| {
            let is_taking = |it: &Event| it.location == event.location && it.is_acquisition();
            let mut holding = run
                .graph
                .history(event.source)
                .map(|it| it.1)
                .skip(1)
                .take_while(|it| !is_taking(it));
            event.operation.role == Role::Lock
                && run.graph.get(event.source).is_some()
                && holding.any(is_wait)
        };
        let mut events =
            run.graph.history(run.scheduler.position().last).take_while(|it| it.1.index >= since);
        run.scheduler.has_hinted(run.scheduler.current(), since)
            || events.any(|(_, it)| is_wait(it) || follows_a_wait(it))
    })
}

fn holds_a_lock() -> bool {
    context::glance(|run| {
        let change = |(_, event): (_, &Event)| match event.operation.role {
            Role::Lock => i64::from(event.is(Flags::WROTE) && event.kind == Kind::Update),
            Role::Unlock => -i64::from(event.kind != Kind::Commit),
            _ => 0,
        };
        run.graph.history(run.scheduler.position().last).map(change).sum::<i64>() != 0
    })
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
