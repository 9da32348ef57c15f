//! Futures that wait for the clock.

use super::clock::{self, Reading, TICK};
use super::handle::Handle;
use super::hooks;
use super::instant::Instant;
use super::lull::Lull;
use super::pool;
use super::spawned::{self, Task};
use super::story::{self, Deed};
use super::timers::{self, EXPIRE, Key, Timers};
use crate::runtime::{self, Site};
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;
use std::{fmt, io};

/// tokio waits no longer than about thirty years.
pub(super) const LONGEST: Duration = Duration::from_secs(30 * 365 * 86_400);

/// Who is to wake a sleep.
enum Keeper {
    Thread(Arc<Timers>, Key),
    Relay(Arc<Task>),
}

#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct Sleep {
    handle: Handle,
    deadline: Instant,
    site: Site,
    keeper: Option<(Keeper, Waker)>,
    has_been_polled: bool,
    _pinned: PhantomPinned,
}

impl UnwindSafe for Sleep {}
impl RefUnwindSafe for Sleep {}

#[track_caller]
#[inline(never)]
pub fn sleep_until(deadline: Instant) -> Sleep {
    let handle = Handle::current();
    assert!(
        handle.has_time(),
        "A Tokio 1.x context was found, but timers are disabled. Call `enable_time` on the runtime builder to enable timers."
    );
    Sleep {
        handle,
        deadline,
        site: Site::caller(),
        keeper: None,
        has_been_polled: false,
        _pinned: PhantomPinned,
    }
}

#[track_caller]
#[inline(never)]
pub fn sleep(duration: Duration) -> Sleep {
    let Reading { now, is_paused } = Handle::current().clock().glance();
    let deadline = now + duration.min(LONGEST);
    sleep_until(Instant::at(if is_paused { deadline } else { clock::round_up(deadline) }))
}

impl Sleep {
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    #[inline(never)]
    pub fn is_elapsed(&self) -> bool {
        let reading = self.handle.clock().glance();
        self.has_been_polled && reading.due(self.deadline.time()) <= reading.now
    }

    /// A task that waits for it is woken at the new deadline, with no need of another poll.
    #[inline(never)]
    pub fn reset(self: Pin<&mut Self>, deadline: Instant) {
        // SAFETY: nothing is moved.
        let this = unsafe { self.get_unchecked_mut() };
        (this.deadline, this.has_been_polled) = (deadline, true);
        if let Some(waker) = this.release() {
            this.register(this.handle.clock().glance().due(deadline.time()), waker);
        }
    }

    /// A thread leaves another's timers alone, so such a timer still wakes its task, for no reason.
    fn release(&mut self) -> Option<Waker> {
        let (keeper, waker) = self.keeper.take()?;
        match keeper {
            Keeper::Thread(timers, key) if timers::CURRENT.pointer() == Arc::as_ptr(&timers) => {
                timers.clear(key)
            }
            Keeper::Thread(..) => {}
            Keeper::Relay(task) => task.abort(self.site),
        }
        Some(waker)
    }

    /// The timers of this thread will do if it is sure to get back to them. It is not if some other
    /// executor may be blocking it, or if the task that has them can end before the waker's does.
    fn own_timers(&self, waker: &Waker) -> Option<Arc<Timers>> {
        let timers =
            timers::CURRENT.get().filter(|it| Arc::ptr_eq(&it.clock, self.handle.clock()))?;
        (timers.are_lasting || spawned::is_polled_here(waker)).then_some(timers)
    }

    fn register(&mut self, due: Duration, waker: Waker) {
        let keeper = match self.own_timers(&waker) {
            Some(timers) => {
                let key = (due, std::ptr::from_ref(self).addr());
                timers.set(key, &waker);
                Keeper::Thread(timers, key)
            }
            None => Keeper::Relay(self.handle.start_relay(due, waker.clone(), self.site)),
        };
        self.keeper = Some((keeper, waker));
    }

    #[inline(never)]
    fn poll_clock(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        // SAFETY: nothing is moved.
        let this = unsafe { self.get_unchecked_mut() };
        let (reading, is_new) =
            (this.handle.clock().glance(), !std::mem::replace(&mut this.has_been_polled, true));
        let due = reading.due(this.deadline.time());
        let chooses = || runtime::choose(EXPIRE, 2, this.site) == 1;
        if due > reading.now && reading.is_loose() && chooses() {
            runtime::expire(due - reading.now);
        } else if due > reading.now {
            // A runtime's own tasks are dropped before its timers are.
            let is_own = (pool::is_on_worker() || timers::are_a_cores())
                && Handle::current().id() == this.handle.id();
            assert!(
                is_own || !this.handle.has_shut_down(this.site),
                "A Tokio 1.x context was found, but it is being shutdown."
            );
            if !matches!(&this.keeper, Some((Keeper::Relay(_), old)) if old.will_wake(cx.waker())) {
                this.release();
                this.register(due, cx.waker().clone());
            }
            return Poll::Pending;
        } else if is_new && !reading.is_paused && due + TICK > reading.now && !chooses() {
            // tokio's own clock may not have ticked yet.
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        this.release();
        story::tell(Deed::Expire, Some(this.site));
        Poll::Ready(())
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline(never)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        hooks::spending(cx, |cx| self.as_mut().poll_clock(cx))
    }
}

impl Drop for Sleep {
    #[inline(never)]
    fn drop(&mut self) {
        self.release();
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline).finish_non_exhaustive()
    }
}

#[derive(Debug)]
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct Timeout<T> {
    value: T,
    delay: Sleep,
}

#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout { delay: sleep(duration), value: future.into_future() }
}

#[track_caller]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout { delay: sleep_until(deadline), value: future.into_future() }
}

impl<T> Timeout<T> {
    pub fn get_ref(&self) -> &T {
        &self.value
    }

    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T: Future> Future for Timeout<T> {
    type Output = Result<T::Output, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: the fields are moved only by a method that takes an unpinned `self`.
        let (value, delay) = unsafe {
            let Self { value, delay } = self.get_unchecked_mut();
            (Pin::new_unchecked(value), Pin::new_unchecked(delay))
        };
        // A future that spends the whole budget in each poll must still time out.
        ready!(hooks::poll_budget(cx));
        story::begin_poll();
        if let Poll::Ready(output) = value.poll(cx) {
            return Poll::Ready(Ok(output));
        }
        let suspended = story::last_await();
        ready!(delay.poll_clock(cx));
        end_lull();
        story::tell_cancelled(suspended);
        Poll::Ready(Err(Elapsed(())))
    }
}

#[inline(never)]
fn end_lull() {
    spawned::with_lull(Lull::take);
}

#[derive(Debug, PartialEq, Eq)]
pub struct Elapsed(());

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("deadline has elapsed")
    }
}

impl std::error::Error for Elapsed {}

impl From<Elapsed> for io::Error {
    fn from(_: Elapsed) -> Self {
        io::ErrorKind::TimedOut.into()
    }
}
