//! What `select!` calls. Every branch is tried first, and the runs in which that changed nothing are dropped.

use super::handle::is_entered;
use super::lull::drop_run;
use super::spawned;
use super::story::{self, Await, Deed};
use crate::graph::mix;
use crate::parts::Op;
use crate::runtime::{self, Operation, Role, Site};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

/// Futures whose poll does nothing but leave a waker if it is pending, by how their types' names begin and end.
const QUIET: [(&str, &str); 11] = [
    ("tokio::sync::mpsc::bounded::Receiver<", ">::recv::{{closure}}"),
    ("tokio::sync::mpsc::unbounded::UnboundedReceiver<", ">::recv::{{closure}}"),
    ("tokio::sync::broadcast::Receiver<", ">::recv::{{closure}}"),
    ("tokio::sync::watch::Receiver<", ">::changed::{{closure}}"),
    ("tokio::sync::oneshot::Receiver<", ">"),
    ("tokio_util::sync::cancellation_token::WaitForCancellationFuture<", ">"),
    ("fsv::tokio::join::JoinHandle<", ">"),
    ("fsv::tokio::join_set::JoinSet<", ">::join_next::{{closure}}"),
    ("fsv::tokio::interval::Interval::tick::{{closure}}", ""),
    (SLEEP, ""),
    ("core::future::pending::Pending<", ">"),
];
const SLEEP: &str = "fsv::tokio::sleep::Sleep";

fn is_quiet(type_name: &str) -> bool {
    let pinned = type_name.strip_prefix("core::pin::Pin<").and_then(|it| it.strip_suffix('>'));
    match pinned.or(type_name.strip_prefix("&mut ")) {
        // A sleep that lives on can be asked whether it has elapsed, which it has only if it was polled.
        Some(SLEEP) => false,
        Some(target) => is_quiet(target),
        None => QUIET.iter().any(|(start, end)| {
            type_name
                .strip_prefix(start)
                .is_some_and(|rest| rest.ends_with(end) && rest.is_empty() == end.is_empty())
        }),
    }
}

/// In a model, tries each number below `count`.
#[track_caller]
#[inline(never)]
pub fn draw(count: u64) -> Option<u64> {
    const DRAW: Op = &Operation::new("select", "select", Role::Internal);
    let site = Site::caller();
    runtime::in_model().then(|| runtime::choose(DRAW, count, site))
}

/// The branch that is polled first, where tokio would draw one.
#[track_caller]
#[inline(never)]
pub fn first_branch(count: u32) -> u32 {
    static DRAWS: AtomicU64 = AtomicU64::new(0);
    let natively = || (mix(mix(DRAWS.fetch_add(1, Relaxed), 0), 1) >> 32) % u64::from(count);
    draw(count.into()).unwrap_or_else(natively) as u32
}

/// One poll of a `select!`.
#[derive(Clone, Copy, Default)]
struct Round {
    /// The branch that was drawn, unless the order is fixed.
    drawn: Option<u32>,
    latest: Option<u32>,
    has_wrapped: bool,
    /// Whether some branch so far has done more than leave a waker.
    has_acted: bool,
    follows_a_lull: bool,
    /// Whether the round is the same as one that begins with its latest branch, if it ends there.
    has_idle_start: bool,
}

impl Round {
    #[inline(never)]
    fn begin(&mut self, drawn: Option<u32>) {
        let follows_a_lull = spawned::with_lull(|lull| lull.take()).flatten().is_some();
        *self = Self { drawn: drawn.filter(|_| is_entered()), follows_a_lull, ..Self::default() };
    }

    #[inline(never)]
    fn note(&mut self, branch: u32, type_name: &str, is_ready: bool) {
        let before = self.latest.replace(branch);
        // A draw of a branch that is disabled is a draw of the next.
        let has_skipped = before.is_none() && self.drawn.is_some_and(|it| it != branch);
        let is_first_news = is_ready && !self.has_acted;
        if has_skipped || (is_first_news && self.follows_a_lull) {
            drop_run();
        }
        self.has_wrapped |= before.is_some_and(|it| branch < it);
        self.has_idle_start = is_first_news && before.is_some() && self.drawn.is_some();
        self.has_acted |= is_ready || !is_quiet(type_name);
    }

    /// If each branch has only left a waker, their order does not matter.
    #[inline(never)]
    fn end_pending(&mut self, context: usize) {
        self.has_idle_start = false;
        if !self.has_acted && self.has_wrapped {
            drop_run();
        } else if !self.has_acted {
            // The one frame is that of the macro's closure.
            spawned::with_lull(|lull| lull.begin(context, None, 1));
        }
    }

    #[inline(never)]
    fn end(&self) {
        if self.has_idle_start && !runtime::panicking() {
            drop_run();
        }
    }
}

pub struct Branches<const N: usize> {
    round: Round,
    /// Where each is pending, for a report to say when it is dropped.
    awaits: [Await; N],
}

impl<const N: usize> Default for Branches<N> {
    #[inline]
    fn default() -> Self {
        Self { round: Round::default(), awaits: [Await::NONE; N] }
    }
}

impl<const N: usize> Branches<N> {
    #[inline]
    pub fn begin(&mut self, first: u32, is_biased: bool) -> u32 {
        self.round.begin((!is_biased).then_some(first));
        first
    }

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
        self.awaits[branch as usize] = if is_at_risk { story::last_await() } else { Await::NONE };
        self.round.note(branch, std::any::type_name::<F>(), result.is_ready());
        result
    }

    #[inline]
    pub fn end_pending(&mut self, cx: &Context<'_>) {
        self.round.end_pending(std::ptr::from_ref(cx).addr());
    }
}

impl<const N: usize> Drop for Branches<N> {
    #[inline]
    fn drop(&mut self) {
        self.round.end();
        self.awaits.into_iter().for_each(story::tell_cancelled);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokio::{task::JoinHandle, time::Sleep};
    use std::any::type_name;

    #[test]
    fn only_futures_that_are_known_are_quiet() {
        let quiet = [
            type_name::<Sleep>(),
            type_name::<&mut JoinHandle<u8>>(),
            type_name::<Pin<&mut std::future::Pending<()>>>(),
        ];
        let others = [
            type_name::<Pin<&mut Sleep>>(),
            type_name::<Option<JoinHandle<u8>>>(),
            "tokio::sync::oneshot::Receiver<u8>::close::{{closure}}",
        ];
        assert_eq!((quiet.map(is_quiet), others.map(is_quiet)), ([true; 3], [false; 3]));
    }
}
