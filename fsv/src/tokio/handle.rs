//! What a runtime's handles share.

use super::clock::Clock;
use super::current_thread::{Core, Main};
use super::hooks;
use super::join::JoinHandle;
use super::parker::{Parker, WOKEN};
use super::pool::{Employer, Pool, Settings};
use super::queue::Mail;
use super::slot::{Counter, Restore, Slot, share};
use super::spawned::{self, Ending, Order, Task};
use super::story::{self, Deed, TaskKind};
use super::timers::{self, Timers};
use crate::parts::Op;
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word};
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::Duration;

static CURRENT: Slot<Shared> = Slot::new();
static DEPTH: Counter = Counter::new();
/// There is one while a `LocalSet` is polled.
pub(super) static IN_LOCAL_SET: Slot<super::queue::Queue> = Slot::new();

const NO_RUNTIME: &str =
    "there is no reactor running, must be called from the context of a Tokio 1.x runtime";
/// The reduction by which tasks are not counted.
const UNCOUNTED: &str = "num_alive_tasks";
const COUNT: Op = &Operation::new("RuntimeMetrics", "num_alive_tasks", Role::Internal)
    .updating(Style::Plain, |old, change, _| Effect::Write(old.wrapping_add(change)));

const SHUT_DOWN: Op = &Operation::new("Runtime", "drop", Role::Internal);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuntimeFlavor {
    CurrentThread,
    MultiThread,
}

pub use spawned::Id;

#[derive(Clone)]
pub(super) struct Plan {
    pub flavor: RuntimeFlavor,
    pub name: Option<String>,
    pub has_time: bool,
    pub is_paused: bool,
    /// Whether it is a `LocalRuntime`.
    pub is_local: bool,
    pub threads: Settings,
}

struct Shared {
    id: Id,
    plan: Plan,
    clock: Arc<Clock>,
    pool: Arc<Pool>,
    core: Option<Core>,
    home: super::slot::Tenant,
    alive: Word,
    has_shut_down: Word,
}

#[derive(Clone)]
pub struct Handle(Arc<Shared>);

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

#[must_use = "Creating and dropping a guard does nothing"]
pub struct EnterGuard<'a> {
    _depth: Depth,
    _runtime: Restore<Shared>,
    _reactor: Option<Box<dyn Any + Sync>>,
    _handle: PhantomData<&'a Handle>,
}

/// Guards must be dropped in reverse order, which their depths tell.
struct Depth(usize);

impl Drop for Depth {
    #[inline(never)]
    fn drop(&mut self) {
        let is_innermost = DEPTH.add(-1) + 1 == self.0;
        assert!(is_innermost || runtime::panicking(), "`EnterGuard` values dropped out of order.");
    }
}

impl Employer for Handle {
    fn enter(&self, work: &mut dyn FnMut()) {
        let _guard = self.enter();
        work();
    }

    fn finish(&self, task: &Arc<Task>, ending: Ending) {
        self.count(task.kind, -1, task.site);
        if task.finish(ending) {
            self.0.core.iter().for_each(|core| _ = core.queue.send(Mail::Nudge));
        }
    }
}

/// Gives `run` a future that keeps its output aside.
#[inline]
pub(super) fn with_main<F: Future>(future: F, run: impl FnOnce(Main<'_>)) -> F::Output {
    let (mut future, mut output) = (pin!(future), None);
    run(&mut |cx| future.as_mut().poll(cx).map(|it| output = Some(it)));
    output.expect("the future is ready")
}

/// Polls on this thread alone, and returns the timers that are left for others. A wait `is_unseen` if
/// nothing else goes by it.
pub(super) fn park_on(
    main: Main<'_>,
    is_unseen: &dyn Fn() -> bool,
    clock: Option<&Arc<Clock>>,
    site: Site,
) -> Vec<(Duration, Waker)> {
    let parker = Parker::new(site);
    let (task, timers) =
        (Task::for_block_on(parker.clone(), site), clock.map(|it| Timers::new(it.clone(), false)));
    let _timers = timers::CURRENT.enter(timers.clone());
    parker.move_in();
    while task.poll_with(&mut *main).is_pending() {
        task.end_wait(parker.wait(timers.as_deref()) == WOKEN && task.is_in_lull() && is_unseen());
    }
    let (own, left) = (Waker::from(task), timers.iter().flat_map(|it| it.take_all()));
    left.filter(|it| !it.1.will_wake(&own)).map(|((due, _), waker)| (due, waker)).collect()
}

impl Handle {
    pub(super) fn new(plan: Plan, site: Site) -> Self {
        let is_single = plan.flavor == RuntimeFlavor::CurrentThread;
        assert!(
            is_single || !plan.is_paused,
            "`time::pause()` requires the `current_thread` Tokio runtime"
        );
        let clock =
            share(if is_single { Clock::pausable(plan.is_paused) } else { Clock::steady() });
        let shared = share(Shared {
            id: Id::next(),
            pool: Pool::new(plan.threads.clone(), clock.clone()),
            core: is_single.then(|| Core::new(clock.clone(), site)),
            plan,
            clock,
            home: Default::default(),
            alive: Word::new(0),
            has_shut_down: Word::new(0),
        });
        shared.home.move_in();
        Self(shared)
    }

    #[inline(never)]
    pub fn enter(&self) -> EnterGuard<'_> {
        EnterGuard {
            _depth: Depth(DEPTH.add(1)),
            _runtime: CURRENT.enter(Some(self.0.clone())),
            _reactor: hooks::enter_reactor(),
            _handle: PhantomData,
        }
    }

    #[track_caller]
    #[inline(never)]
    pub fn current() -> Self {
        let Ok(handle) = Self::try_current() else { panic!("{NO_RUNTIME}") };
        handle
    }

    #[inline(never)]
    pub fn try_current() -> Result<Self, TryCurrentError> {
        CURRENT.get().map(Self).ok_or(TryCurrentError(()))
    }

    pub(super) fn clock(&self) -> &Arc<Clock> {
        &self.0.clock
    }

    pub(super) fn has_time(&self) -> bool {
        self.0.plan.has_time
    }

    /// Whether it is a `LocalRuntime` of this thread.
    pub(super) fn is_local(&self) -> bool {
        self.0.plan.is_local && self.0.home.is_here()
    }

    fn count(&self, kind: Option<TaskKind>, change: i64, site: Site) {
        if kind == Some(TaskKind::Async) && runtime::is_precise(UNCOUNTED) {
            let _ = self.0.alive.update(COUNT, [change as u64, 0], [Relaxed; 2], site);
        }
    }

    /// The order's future is `Send`, unless the runtime is local.
    #[inline(never)]
    pub(super) fn start(&self, order: Order) -> Arc<Task> {
        self.start_as(order, false)
    }

    pub(super) fn start_as(&self, order: Order, mandatory: bool) -> Arc<Task> {
        self.count(Some(order.kind), 1, order.site);
        match &self.0.core {
            Some(core) if order.kind != TaskKind::Blocking => {
                let (task, is_open) = core.queue.start(order);
                if !is_open {
                    self.finish(&task, Ending::Cancelled);
                }
                task
            }
            core => {
                let task = self.0.pool.start(order, mandatory, self.clone());
                core.iter().for_each(|core| _ = core.queue.send(Mail::Blocker(task.clone())));
                task
            }
        }
    }

    pub(super) fn start_relay(&self, due: Duration, waker: Waker, site: Site) -> Arc<Task> {
        self.start(Order { kind: TaskKind::Timer, site, ..Order::new(timers::relay(due, waker)) })
    }

    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        // SAFETY: the task is new, and has that output.
        unsafe { JoinHandle::new(self.start(Order::new(future))) }
    }

    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        // SAFETY: the task is new, and has that output.
        unsafe { JoinHandle::new(self.start(Order::blocking(func))) }
    }

    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let site = Site::caller();
        check_not_in_runtime();
        with_main(future, |main| self.run(main, false, site))
    }

    /// Only a thread that `drives` runs the tasks and timers of a current-thread runtime.
    #[inline(never)]
    pub(super) fn run(&self, main: Main<'_>, drives: bool, site: Site) {
        let _guard = self.enter();
        let core = self.0.core.as_ref().filter(|_| drives);
        let mut has_core = core.is_some_and(|core| core.queue.move_in(None));
        if !has_core {
            let mut either = |cx: &mut std::task::Context<'_>| {
                has_core = core.is_some_and(|core| core.queue.move_in(Some(cx.waker())));
                if has_core { Poll::Ready(()) } else { main(cx) }
            };
            // Only its core keeps the timers of a current-thread runtime, so none may take this clock for its own.
            let clock = if self.0.core.is_some() { &share(Clock::steady()) } else { &self.0.clock };
            for (due, waker) in park_on(
                &mut either,
                &|| core.is_none() && !self.0.pool.is_held_up(),
                Some(clock),
                site,
            ) {
                self.start_relay(due, waker, site);
            }
        }
        if let Some(core) = core.filter(|_| has_core) {
            core.drive(main, site, &self.0.plan.threads, self);
        }
    }

    /// Waits for the threads no longer than the timeout.
    pub(super) fn shut_down(&self, timeout: Option<Duration>, site: Site) {
        story::tell(Deed::ShutDown, None);
        self.0.has_shut_down.store(SHUT_DOWN, 1, Relaxed, site);
        if let Some(core) = &self.0.core {
            let _guard = self.enter();
            core.shut_down(self);
        }
        let wait = self.0.pool.shut_down(site);
        if may_block() || timeout == Some(Duration::ZERO) {
            return wait(timeout);
        }
        assert!(
            runtime::panicking(),
            "Cannot drop a runtime in a context where blocking is not allowed. This happens when a runtime is dropped from within an asynchronous context."
        );
    }

    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        self.0.plan.flavor
    }

    pub fn id(&self) -> Id {
        self.0.id
    }

    pub fn name(&self) -> Option<&str> {
        self.0.plan.name.as_deref()
    }

    /// `None` leaves it to the machine.
    pub(super) fn workers(&self) -> Option<usize> {
        if self.0.core.is_some() { Some(1) } else { self.0.plan.threads.workers }
    }

    pub(super) fn alive_tasks(&self, site: Site) -> usize {
        if !runtime::is_precise(UNCOUNTED) {
            runtime::need_precise(UNCOUNTED);
        }
        self.0.alive.load(COUNT, Relaxed, site) as usize
    }

    pub(super) fn has_shut_down(&self, site: Site) -> bool {
        self.0.has_shut_down.load(SHUT_DOWN, Relaxed, site) != 0
    }
}

#[track_caller]
#[inline(never)]
pub(super) fn check_not_in_runtime() {
    assert!(
        may_block(),
        "Cannot start a runtime from within a runtime. This happens because a function (like `block_on`) attempted to block the current thread while the thread is being used to drive asynchronous tasks."
    );
}

pub(super) fn may_block() -> bool {
    timers::CURRENT.pointer().is_null()
}

/// Whether this thread is in a runtime.
#[inline(never)]
pub fn is_entered() -> bool {
    !CURRENT.pointer().is_null()
}

#[derive(Debug)]
pub struct TryCurrentError(());

impl TryCurrentError {
    pub fn is_missing_context(&self) -> bool {
        true
    }

    /// fsv's context outlasts every thread-local.
    pub fn is_thread_local_destroyed(&self) -> bool {
        false
    }
}

impl fmt::Display for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NO_RUNTIME)
    }
}

impl std::error::Error for TryCurrentError {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("flavor", &self.runtime_flavor()).finish_non_exhaustive()
    }
}

impl fmt::Debug for EnterGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnterGuard").finish_non_exhaustive()
    }
}
