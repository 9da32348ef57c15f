//! A task: its future, its waker, and the handing over of its result.

use super::hooks;
use super::lull::Lull;
use super::slot::{Counter, Slot, share};
use super::story::{self, Await, Deed, TaskKind};
use crate::parts::Op;
use crate::runtime::engine::note;
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word, context};
use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{Context, Poll, Wake, Waker};

/// The task that this thread is polling or dropping.
static CURRENT: Slot<Task> = Slot::new();

const DONE: u64 = 1;
/// The waiter's waker is the task's to wake.
const AWAITED: u64 = 2;
const DETACHED: u64 = 4;
/// Someone besides the waiter wants to hear of its end.
const WATCHED: u64 = 8;

/// Sets the bits of its first operand and clears those of its second. It always writes, so it is never stale.
const MARK: Op = &Operation::new("JoinHandle", "poll", Role::Internal)
    .updating(Style::Plain, |old, set, clear| Effect::Write(old & !clear | set));
const IS_FINISHED: Op = &Operation::new("JoinHandle", "is_finished", Role::Primitive);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(super) NonZeroU64);

impl Id {
    const NONE: Self = Self(NonZeroU64::MAX);

    /// Each model thread counts its own, so that two spawns need no order.
    pub(super) fn next() -> Self {
        static ALL: AtomicU64 = AtomicU64::new(0);
        static OWN: Counter = Counter::new();
        let count = match runtime::in_model() {
            true => ((runtime::current().index() << 32) + OWN.add(1) - 1) as u64,
            false => ALL.fetch_add(1, Relaxed),
        };
        Self(NonZeroU64::MIN.saturating_add(count))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[track_caller]
pub fn id() -> Id {
    try_id().expect("Can't get a task id when not inside a task")
}

#[inline(never)]
pub fn try_id() -> Option<Id> {
    CURRENT.get().map(|task| task.id).filter(|&id| id != Id::NONE)
}

/// Calls `f` if this thread is polling a task that has it to itself.
pub fn with_lull<R>(f: impl FnOnce(&Lull) -> R) -> Option<R> {
    CURRENT.get()?.lull.as_ref().map(f)
}

/// Comes after a poll that does nothing but leave a waker if it is pending. One that also takes a place in
/// line gives the address of its semaphore.
#[inline(never)]
pub fn note_quiet_poll(cx: &Context<'_>, semaphore: Option<usize>, is_ready: bool) {
    with_lull(|lull| lull.note(std::ptr::from_ref(cx).addr(), semaphore, is_ready));
}

/// Whether the task that this thread is dropping was aborted.
pub fn is_aborted() -> bool {
    CURRENT.get().is_some_and(|task| task.is_aborted.get())
}

/// Whether it is the waker of the task that this thread is polling.
pub fn is_polled_here(waker: &Waker) -> bool {
    !waker.data().is_null() && waker.data() == CURRENT.pointer().cast()
}

pub type Payload = Box<dyn Any + Send>;
pub type Work = Pin<Box<dyn Future<Output = Box<dyn Any>>>>;

pub enum Ending {
    Returned(Box<dyn Any>),
    Panicked(Payload),
    Cancelled,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Wake,
    Abort,
}

/// Whatever polls a task.
pub trait Home: Send + Sync {
    fn signal(&self, task: &Arc<Task>, signal: Signal);

    /// Whether it has no other task, so that a wait is the same as a slow thread.
    fn is_private(&self) -> bool;
}

/// What is asked of a runtime.
pub struct Order {
    pub work: Work,
    pub kind: TaskKind,
    pub site: Site,
    /// It is woken when the task ends, with no need of a first poll of its handle.
    pub waiter: Option<Waker>,
}

struct Boxing<F>(F);

impl<F: Future<Output: 'static>> Future for Boxing<F> {
    type Output = Box<dyn Any>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: the field is never moved.
        match unsafe { self.map_unchecked_mut(|it| &mut it.0) }.poll(cx) {
            Poll::Ready(output) => Poll::Ready(Box::new(output)),
            Poll::Pending => Poll::Pending,
        }
    }
}

impl Order {
    #[track_caller]
    #[inline]
    pub fn new<F: Future<Output: 'static> + 'static>(future: F) -> Self {
        Self {
            work: Box::pin(Boxing(future)),
            kind: TaskKind::Async,
            site: Site::caller(),
            waiter: None,
        }
    }

    #[track_caller]
    #[inline]
    pub fn blocking<R: 'static>(f: impl FnOnce() -> R + 'static) -> Self {
        Self { kind: TaskKind::Blocking, ..Self::new(async { f() }) }
    }
}

pub struct Task {
    pub id: Id,
    pub site: Site,
    /// The future that is given to `block_on` has a waker and a home, but is of no kind. It has the id of
    /// the task that it is inside.
    pub kind: Option<TaskKind>,
    home: Arc<dyn Home>,
    state: Word,
    ending: Cell<Option<Ending>>,
    waiter: Cell<Option<Waker>>,
    /// The rest is for the thread that polls it.
    work: Cell<Option<Work>>,
    suspended: Cell<Await>,
    pub lull: Option<Lull>,
    pub is_queued: Cell<bool>,
    pub is_aborted: Cell<bool>,
    pub is_over: Cell<bool>,
}

// SAFETY: `state` says whose `ending` and `waiter` are, and one thread at a time polls the task. A future
// that is not `Send` has a home that drops it on its own thread, and so has a handle to its output.
unsafe impl Sync for Task {}
// SAFETY: as above.
unsafe impl Send for Task {}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.home.signal(self, Signal::Wake);
    }
}

/// A run that is being dropped unwinds its threads, and that is no task's panic.
fn catching<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    catch_unwind(AssertUnwindSafe(f)).map_err(|payload| {
        if runtime::in_model() && runtime::is_rejected() { resume_unwind(payload) } else { payload }
    })
}

impl Task {
    fn new(
        home: Arc<dyn Home>,
        site: Site,
        kind: Option<TaskKind>,
        work: Option<Work>,
        waiter: Option<Waker>,
    ) -> Arc<Self> {
        share(Self {
            id: if kind.is_some() { Id::next() } else { try_id().unwrap_or(Id::NONE) },
            site,
            kind,
            lull: home.is_private().then(Lull::default),
            home,
            state: Word::new(if waiter.is_some() { AWAITED } else { 0 }),
            ending: Cell::new(None),
            waiter: Cell::new(waiter),
            work: Cell::new(work),
            suspended: Cell::new(Await::NONE),
            is_queued: Cell::new(false),
            is_aborted: Cell::new(false),
            is_over: Cell::new(false),
        })
    }

    pub fn spawned(home: Arc<dyn Home>, Order { work, kind, site, waiter }: Order) -> Arc<Self> {
        let task = Self::new(home, site, Some(kind), Some(work), waiter);
        story::tell(Deed::Spawn(task.id.0.get(), kind), Some(site));
        task
    }

    pub fn for_block_on(home: Arc<dyn Home>, site: Site) -> Arc<Self> {
        Self::new(home, site, None, None, None)
    }

    /// Calls `f` as this task.
    fn enter<R>(self: &Arc<Self>, f: impl FnOnce() -> R) -> R {
        let _current = CURRENT.enter(Some(self.clone()));
        story::tell(Deed::Enter(self.kind.map(|_| self.id.0.get())), None);
        let result = f();
        story::tell(Deed::Return, None);
        result
    }

    /// Polls a future with this task's waker.
    pub fn poll_with<T>(
        self: &Arc<Self>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let waker = Waker::from(self.clone());
        self.enter(|| {
            hooks::with_budget(self.kind != Some(TaskKind::Blocking), || {
                story::begin_poll();
                let mut cx = Context::from_waker(&waker);
                self.lull.iter().for_each(|it| it.begin_poll((&raw const cx).addr()));
                let result = poll(&mut cx);
                if result.is_pending() {
                    self.suspended.set(story::last_await());
                    story::tell_at(Deed::Suspend, self.suspended.get());
                }
                result
            })
        })
    }

    pub fn is_in_lull(&self) -> bool {
        self.lull.as_ref().is_some_and(Lull::has_begun)
    }

    pub fn end_wait(&self, is_plain: bool) {
        self.lull.iter().for_each(|it| it.end_wait(is_plain));
    }

    /// Polls its own future, and returns how that has ended, if it has.
    pub fn poll(self: &Arc<Self>) -> Option<Ending> {
        let result = self.poll_with(|cx| {
            // A future that panics is dropped while that unwinds.
            let poll = || {
                let mut work = self.work.take().expect("a task is not polled after its end");
                let result = work.as_mut().poll(cx);
                self.work.set(Some(work));
                result
            };
            catching(poll)
                .map_or_else(|it| Poll::Ready(Ending::Panicked(it)), |it| it.map(Ending::Returned))
        });
        if let Poll::Ready(ending) = result { Some(ending) } else { None }
    }

    /// Drops the future and hands over the result. Returns whether the task is watched.
    pub fn finish(self: &Arc<Self>, mut ending: Ending) -> bool {
        self.is_over.set(true);
        self.enter(|| {
            match ending {
                Ending::Cancelled => story::tell_at(Deed::Cancel, self.suspended.get()),
                Ending::Panicked(_) => self.note_panic(),
                Ending::Returned(_) => {}
            }
            if let Err(payload) = catching(|| drop(self.work.take())) {
                self.note_panic();
                ending = Ending::Panicked(payload);
            }
            story::tell(Deed::Finish, None);
            self.ending.set(Some(ending));
            let old = self.mark(DONE, 0);
            if old & DETACHED != 0 {
                self.drop_output();
            } else if old & AWAITED != 0 {
                drop(catching(|| self.waiter.take().map(Waker::wake)));
            }
            old & WATCHED != 0
        })
    }

    /// tokio lets the test go on, so a verdict says if nothing looks at the panic.
    fn note_panic(self: &Arc<Self>) {
        let Some(site) =
            context::try_with(|run| run.unwinding.latest_site(run.scheduler.current()))
        else {
            return;
        };
        let (task, site) = (self.clone(), site.unwrap_or(self.site));
        story::tell(Deed::Panic, Some(site));
        runtime::at_execution_end(Box::new(move || {
            if task.ending.take().is_some() {
                context::with(|run| note(&mut run.remarks.lost_panics, site));
            }
        }));
    }

    /// A panic stays, for `note_panic` to find.
    fn drop_output(&self) {
        match self.ending.take() {
            Some(Ending::Returned(output)) => drop(catching(|| drop(output))),
            ending => self.ending.set(ending),
        }
    }

    fn mark(&self, set: u64, clear: u64) -> u64 {
        let (Ok(old) | Err(old)) =
            self.state.update(MARK, [set, clear], [AcqRel, Acquire], self.site);
        old
    }

    pub fn abort(self: &Arc<Self>, site: Site) {
        story::tell(Deed::Abort(self.id.0.get()), Some(site));
        self.home.signal(self, Signal::Abort);
    }

    pub fn is_finished(&self, site: Site) -> bool {
        self.state.load(IS_FINISHED, Acquire, site) & DONE != 0
    }

    /// Returns false if it has ended. Otherwise `finish` will say that it is watched.
    pub fn watch(&self) -> bool {
        self.mark(WATCHED, 0) & DONE == 0
    }

    /// For its one handle, which tells whether it has left a waker before, and whether that will do.
    pub fn poll_ending(&self, waker: &Waker, has_left: bool, will_do: bool) -> Option<Ending> {
        let is_done = if has_left && self.mark(0, if will_do { 0 } else { AWAITED }) & DONE != 0 {
            true
        } else if will_do {
            false
        } else {
            self.waiter.set(Some(waker.clone()));
            let is_done = self.mark(AWAITED, 0) & DONE != 0;
            is_done.then(|| self.waiter.take()).is_some()
        };
        is_done.then(|| self.ending.take().expect("JoinHandle polled after completion"))
    }

    /// Its handle is dropped.
    pub fn detach(self: &Arc<Self>) {
        if self.mark(DETACHED, AWAITED) & DONE == 0 {
            self.waiter.take();
        } else {
            let _current = CURRENT.enter(Some(self.clone()));
            self.drop_output();
        }
    }
}
