//! The handles of a task.

use super::hooks;
use super::spawned::{Ending, Id, Payload, Task, note_quiet_poll};
use super::story::{self, Deed};
use crate::runtime::Site;
use std::any::Any;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, io};

/// A `JoinHandle` of any type.
pub(super) struct Claim {
    task: Arc<Task>,
    /// The waker that the task has, as two addresses.
    left: Option<[usize; 2]>,
    /// Whether it makes a difference which thread drops the output.
    must_detach: bool,
}

impl Claim {
    /// `is_awaited` says whether the task was given a waiter at its start.
    pub fn new(task: Arc<Task>, is_awaited: bool, output_needs_drop: bool) -> Self {
        Self {
            task,
            left: is_awaited.then_some([0; 2]),
            must_detach: is_awaited || output_needs_drop,
        }
    }

    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.task.clone())
    }

    pub fn poll_now(&mut self, waker: &Waker) -> Poll<Result<Box<dyn Any>, JoinError>> {
        let (id, new) =
            (self.task.id, [waker.data().addr(), std::ptr::from_ref(waker.vtable()).addr()]);
        let old = self.left.replace(new);
        let ending = self.task.poll_ending(waker, old.is_some(), old == Some(new));
        story::tell(Deed::Join { task: id.0.get(), is_ready: ending.is_some() }, None);
        self.must_detach = ending.is_none();
        match ending {
            None => Poll::Pending,
            Some(Ending::Returned(output)) => Poll::Ready(Ok(output)),
            Some(Ending::Panicked(payload)) => {
                Poll::Ready(Err(JoinError { id, panic: Some(payload) }))
            }
            Some(Ending::Cancelled) => Poll::Ready(Err(JoinError { id, panic: None })),
        }
    }

    #[inline(never)]
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Box<dyn Any>, JoinError>> {
        hooks::spending(cx, |cx| {
            let result = self.poll_now(cx.waker());
            note_quiet_poll(cx, None, result.is_ready());
            result
        })
    }
}

impl Drop for Claim {
    #[inline(never)]
    fn drop(&mut self) {
        if self.must_detach {
            self.task.detach();
        }
    }
}

/// # Safety
/// The output is a `T`.
pub(super) unsafe fn unbox<T>(output: Box<dyn Any>) -> T {
    // SAFETY: by the caller's promise.
    *unsafe { Box::from_raw(Box::into_raw(output).cast()) }
}

pub struct JoinHandle<T>(Claim, PhantomData<T>);

// SAFETY: a shared handle gives no access to the output.
unsafe impl<T: Send> Sync for JoinHandle<T> {}
impl<T> Unpin for JoinHandle<T> {}
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// # Safety
    /// The task's output is a `T`, and it has no other handle and no waiter.
    pub(super) unsafe fn new(task: Arc<Task>) -> Self {
        Self(Claim::new(task, false, std::mem::needs_drop::<T>()), PhantomData)
    }

    #[track_caller]
    pub fn abort(&self) {
        self.0.task.abort(Site::caller());
    }

    #[track_caller]
    pub fn is_finished(&self) -> bool {
        self.0.task.is_finished(Site::caller())
    }

    pub fn abort_handle(&self) -> AbortHandle {
        self.0.abort_handle()
    }

    pub fn id(&self) -> Id {
        self.0.task.id
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: `new` was promised so.
        Poll::Ready(ready!(self.0.poll(cx)).map(|output| unsafe { unbox(output) }))
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("id", &self.id()).finish()
    }
}

#[derive(Clone)]
pub struct AbortHandle(Arc<Task>);

impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

impl AbortHandle {
    #[track_caller]
    pub fn abort(&self) {
        self.0.abort(Site::caller());
    }

    #[track_caller]
    pub fn is_finished(&self) -> bool {
        self.0.is_finished(Site::caller())
    }

    pub fn id(&self) -> Id {
        self.0.id
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle").field("id", &self.id()).finish()
    }
}

pub struct JoinError {
    id: Id,
    panic: Option<Payload>,
}

// SAFETY: through a shared reference the payload is only asked its type, and is read only if that is text.
unsafe impl Sync for JoinError {}

impl JoinError {
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    #[track_caller]
    pub fn into_panic(self) -> Payload {
        self.try_into_panic().expect("`JoinError` reason is not a panic.")
    }

    pub fn try_into_panic(mut self) -> Result<Payload, Self> {
        self.panic.take().ok_or(self)
    }

    pub fn id(&self) -> Id {
        self.id
    }

    fn message(&self) -> Option<&str> {
        let payload = self.panic.as_deref()?;
        payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied())
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "task {} {}",
            self.id,
            if self.is_panic() { "panicked" } else { "was cancelled" }
        )?;
        self.message().iter().try_for_each(|message| write!(f, " with message {message:?}"))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cancelled() {
            return write!(f, "JoinError::Cancelled({:?})", self.id);
        }
        let message = self.message().map(|it| format!("{it:?}, ")).unwrap_or_default();
        write!(f, "JoinError::Panic({:?}, {message}...)", self.id)
    }
}

impl std::error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(if error.is_panic() { "task panicked" } else { "task was cancelled" })
    }
}
