//! Spawned tasks. Each has a thread of its own, which covers every schedule of any executor.

use super::block_on_at;
use crate::runtime::{self, Site};
use crate::sync::{Arc, Mutex, PoisonError};
use crate::thread;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

struct Completion<T> {
    output: Option<thread::Result<T>>,
    waiter: Option<Waker>,
}

/// A future for a task's output. Dropping it detaches the task.
pub struct JoinHandle<T> {
    completion: Arc<Mutex<Completion<T>>>,
    spawned: Site,
}

/// Runs `future` as a task. A model fails with a deadlock if the task can never finish.
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    let site = Site::caller();
    let completion = Arc::new(Mutex::new(Completion { output: None, waiter: None }));
    let handle = JoinHandle { completion: completion.clone(), spawned: site };
    thread::spawn(move || {
        let run = || block_on_at(future, site);
        // In a model the panic must escape, to fail it. Outside, it goes to whoever awaits the task.
        let output =
            if runtime::in_model() { Ok(run()) } else { catch_unwind(AssertUnwindSafe(run)) };
        let mut completion = completion.lock_at(site).unwrap_or_else(PoisonError::into_inner);
        completion.output = Some(output);
        let waiter = completion.waiter.take();
        drop(completion);
        if let Some(waiter) = waiter {
            waiter.wake();
        }
    });
    handle
}

impl<T> Future for JoinHandle<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let mut completion =
            self.completion.lock_at(self.spawned).unwrap_or_else(PoisonError::into_inner);
        let Some(output) = completion.output.take() else {
            completion.waiter = Some(context.waker().clone());
            return Poll::Pending;
        };
        drop(completion);
        Poll::Ready(output.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}
