//! What `select!` calls.

use super::story::{self, Await, Deed};
use crate::graph::mix;
use crate::parts::Op;
use crate::runtime::{self, Operation, Role, Site};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

/// The branch that is polled first, where tokio would draw one.
#[track_caller]
#[inline(never)]
pub fn first_branch(count: u32) -> u32 {
    const FIRST: Op = &Operation::new("select", "select", Role::Internal);
    static DRAWS: AtomicU64 = AtomicU64::new(0);
    if runtime::in_model() {
        return runtime::choose(FIRST, count.into(), Site::caller()) as u32;
    }
    ((mix(mix(DRAWS.fetch_add(1, Relaxed), 0), 1) >> 32) % u64::from(count)) as u32
}

/// Where each branch is pending, for a report to say when it is dropped.
pub struct Branches<const N: usize>([Await; N]);

impl<const N: usize> Default for Branches<N> {
    #[inline]
    fn default() -> Self {
        Self([Await::NONE; N])
    }
}

impl<const N: usize> Branches<N> {
    #[inline]
    pub fn poll<F: Future>(
        &mut self,
        branch: u32,
        future: Pin<&mut F>,
        cx: &mut Context<'_>,
    ) -> Poll<F::Output> {
        story::begin_poll();
        let result = future.poll(cx);
        if result.is_ready() {
            story::tell(Deed::Select(branch), None);
        }
        // A future that is only borrowed lives on.
        let is_at_risk = result.is_pending() && const { std::mem::needs_drop::<F>() };
        self.0[branch as usize] = if is_at_risk { story::last_await() } else { Await::NONE };
        result
    }
}

impl<const N: usize> Drop for Branches<N> {
    #[inline]
    fn drop(&mut self) {
        self.0.into_iter().for_each(story::tell_cancelled);
    }
}
