//! Running futures. In a model a lost wake-up is a deadlock, and a future may be polled spuriously.

mod atomic_waker;
mod task;

pub use atomic_waker::AtomicWaker;
pub use std::future::*;
pub use task::{JoinHandle, spawn};

use crate::alloc::Owned;
use crate::parts::flag::Flag;
use crate::parts::share;
use crate::runtime::{Site, Word};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

static WOKEN: Flag = Flag::new("Waker", "wake", "block_on");

struct Signal {
    woken: Word,
    /// A waker's vtable does not tell who calls it.
    site: Site,
    _leak_check: Owned,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        WOKEN.raise(&self.woken, self.site);
    }
}

/// Polls `future` on this thread until it is ready.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    block_on_at(future, Site::caller())
}

fn block_on_at<F: Future>(future: F, site: Site) -> F::Output {
    let mut future = pin!(future);
    let signal = Signal::new(site);
    let waker = Waker::from(signal.clone());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        WOKEN.take_or_wake_spuriously(&signal.woken, site);
    }
}

impl Signal {
    fn new(site: Site) -> Arc<Self> {
        // SAFETY: it borrows nothing.
        unsafe { share(Self { woken: Word::new(0), site, _leak_check: Owned::new("Waker", site) }) }
    }
}

/// Returns to the executor once, after waking the task.
pub async fn yield_now() {
    let mut yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
