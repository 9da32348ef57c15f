//! A set of tasks, which are joined in the order in which they end.

use super::handle::Handle;
use super::hooks;
use super::join::{AbortHandle, Claim, JoinError, unbox};
use super::local::{LocalSet, start_local};
use super::slot::share;
use super::spawned::{Id, Order, Task, note_quiet_poll};
use super::story::{self, Deed};
use crate::parts::guarded::Guarded;
use crate::runtime::Site;
use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe, resume_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

/// The keys of the tasks that have ended, and the waker of whoever joins them.
type Ended = Guarded<(VecDeque<u64>, Option<Waker>)>;
type Joined<T> = Option<Result<(Id, T), JoinError>>;

struct Bell {
    ended: Arc<Ended>,
    key: u64,
    site: Site,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let waiter = self.ended.edit(self.site, |(keys, waiter), _| {
            keys.push_back(self.key);
            waiter.take()
        });
        waiter.into_iter().for_each(Waker::wake);
    }
}

/// A `JoinSet` of any type.
#[derive(Default)]
struct Members {
    ended: Option<Arc<Ended>>,
    claims: BTreeMap<u64, Claim>,
    next_key: u64,
}

impl Members {
    #[inline(never)]
    fn add(&mut self, order: Order, start: &dyn Fn(Order) -> Arc<Task>) -> AbortHandle {
        let (ended, key) =
            (self.ended.get_or_insert_with(|| share(Ended::default())).clone(), self.next_key);
        self.next_key += 1;
        let waiter = Some(share(Bell { ended, key, site: order.site }).into());
        let claim = Claim::new(start(Order { waiter, ..order }), true, true);
        self.claims.entry(key).or_insert(claim).abort_handle()
    }

    #[inline(never)]
    fn take_next(&mut self, waker: Option<&Waker>) -> Poll<Joined<Box<dyn Any>>> {
        while let Some(ended) = self.ended.as_ref().filter(|_| !self.claims.is_empty()) {
            let mut waker = waker.cloned();
            let key = ended.edit(Site::caller(), |(keys, waiter), _| {
                keys.pop_front().or_else(|| {
                    waker = waker.take().and_then(|new| waiter.replace(new));
                    None
                })
            });
            let Some(key) = key else {
                story::tell(Deed::JoinAny, None);
                return Poll::Pending;
            };
            // A task that was detached may have rung all the same.
            if let Some(mut claim) = self.claims.remove(&key) {
                let id = claim.abort_handle().id();
                return claim.poll_now(Waker::noop()).map(|it| Some(it.map(|output| (id, output))));
            }
        }
        Poll::Ready(None)
    }

    #[inline(never)]
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Joined<Box<dyn Any>>> {
        hooks::spending(cx, |cx| {
            let result = self.take_next(Some(cx.waker()));
            note_quiet_poll(cx, None, result.is_ready());
            result
        })
    }

    #[track_caller]
    #[inline(never)]
    fn abort_all(&self) {
        for claim in self.claims.values() {
            claim.abort_handle().abort();
        }
    }

    #[inline(never)]
    fn detach_all(&mut self) {
        self.claims.clear();
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        self.abort_all();
        self.detach_all();
    }
}

pub struct JoinSet<T>(Members, PhantomData<T>);

// SAFETY: a shared set gives no access to any output.
unsafe impl<T: Send> Sync for JoinSet<T> {}
impl<T> Unpin for JoinSet<T> {}
impl<T> UnwindSafe for JoinSet<T> {}
impl<T> RefUnwindSafe for JoinSet<T> {}

impl<T> JoinSet<T> {
    pub fn new() -> Self {
        Self(Members::default(), PhantomData)
    }

    pub fn len(&self) -> usize {
        self.0.claims.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

fn without_id<T>(joined: Joined<T>) -> Option<Result<T, JoinError>> {
    Some(joined?.map(|it| it.1))
}

impl<T: 'static> JoinSet<T> {
    #[track_caller]
    pub fn spawn<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.spawn_on(task, &Handle::current())
    }

    #[track_caller]
    pub fn spawn_on<F>(&mut self, task: F, handle: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.0.add(Order::new(task), &|order| handle.start(order))
    }

    #[track_caller]
    pub fn spawn_local<F: Future<Output = T> + 'static>(&mut self, task: F) -> AbortHandle {
        self.0.add(Order::new(task), &start_local)
    }

    #[track_caller]
    pub fn spawn_local_on<F: Future<Output = T> + 'static>(
        &mut self,
        task: F,
        local_set: &LocalSet,
    ) -> AbortHandle {
        self.0.add(Order::new(task), &|order| local_set.start(order))
    }

    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, f: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.spawn_blocking_on(f, &Handle::current())
    }

    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, f: F, handle: &Handle) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.0.add(Order::blocking(f), &|order| handle.start(order))
    }

    fn typed(joined: Joined<Box<dyn Any>>) -> Joined<T> {
        // SAFETY: every task of this set has that output.
        Some(joined?.map(|(id, output)| (id, unsafe { unbox(output) })))
    }

    pub fn poll_join_next_with_id(&mut self, cx: &mut Context<'_>) -> Poll<Joined<T>> {
        self.0.poll_next(cx).map(Self::typed)
    }

    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_join_next_with_id(cx).map(without_id)
    }

    pub async fn join_next_with_id(&mut self) -> Joined<T> {
        poll_fn(|cx| self.poll_join_next_with_id(cx)).await
    }

    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    pub fn try_join_next_with_id(&mut self) -> Joined<T> {
        if let Poll::Ready(joined) = self.0.take_next(None) { Self::typed(joined) } else { None }
    }

    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        without_id(self.try_join_next_with_id())
    }

    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(joined) = self.join_next().await {
            match joined.map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.push(output),
                Err(Ok(payload)) => resume_unwind(payload),
                Err(Err(cancelled)) => panic!("{cancelled}"),
            }
        }
        outputs
    }

    #[track_caller]
    pub fn abort_all(&mut self) {
        self.0.abort_all();
    }

    pub fn detach_all(&mut self) {
        self.0.detach_all();
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> std::fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> Extend<F> for JoinSet<T> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, tasks: I) {
        for task in tasks {
            self.spawn(task);
        }
    }
}

impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> FromIterator<F> for JoinSet<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(tasks: I) -> Self {
        let mut set = Self::new();
        set.extend(tasks);
        set
    }
}
