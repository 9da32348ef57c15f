//! Tasks that stay on one thread, and run while their set is polled.

use super::current_thread::Main;
use super::handle::{Handle, IN_LOCAL_SET, Id};
use super::join::JoinHandle;
use super::owner::Runtime;
use super::queue::Queue;
use super::slot::{Restore, Slot};
use super::spawned::{Ending, Order, Task};
use crate::runtime::Site;
use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

static CURRENT: Slot<Queue> = Slot::new();

/// tokio returns to whatever polls the set after so many tasks.
const TASKS_FOR_EACH_POLL: usize = 61;

pub struct LocalSet {
    queue: Arc<Queue>,
    id: Id,
    _not_send: PhantomData<*const ()>,
}

pub struct LocalEnterGuard {
    _restore: Restore<Queue>,
    _not_sync: PhantomData<*const ()>,
}

/// Stands in the queue for the future of `run_until`, so that this may come before or after any task.
struct StandIn<'a>(&'a Queue, Arc<Task>);

impl Drop for StandIn<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        self.1.is_over.set(true);
        self.0.withdraw(&self.1);
    }
}

fn start_in(queue: &Arc<Queue>, order: Order) -> Arc<Task> {
    let (task, is_open) = queue.start(order);
    if !is_open {
        task.finish(Ending::Cancelled);
    }
    task
}

#[track_caller]
#[inline(never)]
pub(super) fn start_local(order: Order) -> Arc<Task> {
    match (CURRENT.get(), Handle::try_current()) {
        (Some(queue), _) => start_in(&queue, order),
        (None, Ok(handle)) if handle.is_local() => handle.start(order),
        _ => panic!(
            "`spawn_local` called from outside of a `task::LocalSet` or `runtime::LocalRuntime`"
        ),
    }
}

#[track_caller]
pub fn spawn_local<F: Future<Output: 'static> + 'static>(future: F) -> JoinHandle<F::Output> {
    // SAFETY: the task is new, and has that output.
    unsafe { JoinHandle::new(start_local(Order::new(future))) }
}

impl LocalSet {
    #[track_caller]
    #[inline(never)]
    pub fn new() -> Self {
        let queue = Queue::new(Site::caller());
        queue.move_in(None);
        Self { queue, id: Id::next(), _not_send: PhantomData }
    }

    #[inline(never)]
    pub fn enter(&self) -> LocalEnterGuard {
        LocalEnterGuard {
            _restore: CURRENT.enter(Some(self.queue.clone())),
            _not_sync: PhantomData,
        }
    }

    pub fn id(&self) -> Id {
        self.id
    }

    #[inline(never)]
    pub(super) fn start(&self, order: Order) -> Arc<Task> {
        start_in(&self.queue, order)
    }

    #[track_caller]
    pub fn spawn_local<F: Future<Output: 'static> + 'static>(
        &self,
        future: F,
    ) -> JoinHandle<F::Output> {
        // SAFETY: the task is new, and has that output.
        unsafe { JoinHandle::new(self.start(Order::new(future))) }
    }

    #[track_caller]
    pub fn block_on<F: Future>(&self, rt: &Runtime, future: F) -> F::Output {
        rt.block_on(self.run_until(future))
    }

    pub async fn run_until<F: Future>(&self, future: F) -> F::Output {
        let (mut future, mut output, stand_in) = (pin!(future), None, self.stand_in());
        let mut main = |cx: &mut Context<'_>| future.as_mut().poll(cx).map(|it| output = Some(it));
        poll_fn(|cx| self.turn(cx, Some((&stand_in.1, &mut main)))).await;
        output.expect("the future is ready")
    }

    #[inline(never)]
    fn stand_in(&self) -> StandIn<'_> {
        StandIn(&self.queue, Task::for_block_on(self.queue.clone(), self.queue.site))
    }

    /// Polls `main` and then some tasks. With no `main`, it is ready once there are no tasks.
    #[inline(never)]
    fn turn(&self, cx: &mut Context<'_>, main: Option<(&Arc<Task>, Main<'_>)>) -> Poll<()> {
        let (queue, has_main) = (&self.queue, main.is_some());
        let _entered = (self.enter(), IN_LOCAL_SET.enter(Some(queue.clone())));
        queue.listen(None);
        if let Some((stand_in, main)) = main {
            queue.withdraw(stand_in);
            if stand_in.poll_with(main).is_ready() {
                return Poll::Ready(());
            }
        }
        let mut must_return = true;
        for _ in 0..TASKS_FOR_EACH_POLL {
            queue.collect(Some(cx.waker()));
            match queue.pick() {
                Some(task) if task.kind.is_some() => {
                    queue.run(&task).into_iter().for_each(|ending| _ = task.finish(ending));
                }
                stand_in => {
                    must_return = stand_in.is_some();
                    break;
                }
            }
        }
        if !has_main && queue.is_empty() {
            return Poll::Ready(());
        }
        if must_return {
            cx.waker().wake_by_ref()
        } else {
            queue.listen(Some(cx.waker()))
        }
        Poll::Pending
    }
}

impl Future for LocalSet {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.turn(cx, None)
    }
}

impl Default for LocalSet {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for LocalSet {
    fn drop(&mut self) {
        let _entered = (self.enter(), IN_LOCAL_SET.enter(Some(self.queue.clone())));
        self.queue.close().for_each(|task| _ = task.finish(Ending::Cancelled));
    }
}

impl fmt::Debug for LocalSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalSet").finish()
    }
}

impl fmt::Debug for LocalEnterGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEnterGuard").finish()
    }
}
