//! Tells a report what tasks do. All of it is free unless the run is recorded.

pub use crate::graph::trace::{Deed, TaskKind};
use crate::runtime::engine::{BacktraceId, Execution};
use crate::runtime::{Site, context};

/// The calls that led to an `.await` at which a future was pending.
#[derive(Clone, Copy)]
pub struct Await(BacktraceId);

impl Await {
    pub const NONE: Self = Self(BacktraceId::NONE);
}

fn recording<R>(f: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    context::try_glance(|run| run.options.record)?.then(|| context::with(f))
}

/// With no site, it is told at the nearest of the user's calls.
#[inline(never)]
pub fn tell(deed: Deed, site: Option<Site>) {
    recording(|run| run.output.note_deed(run.scheduler.now(), deed, site, run.output.latest()));
}

#[inline(never)]
pub fn tell_at(deed: Deed, at: Await) {
    recording(|run| run.output.note_deed(run.scheduler.now(), deed, None, at.0));
}

/// Says that a future is dropped, unless it was not pending.
#[inline(never)]
pub fn tell_cancelled(at: Await) {
    if at.0.is_some() {
        tell_at(Deed::Abandon, at);
    }
}

#[inline(never)]
pub fn begin_poll() {
    recording(|run| run.output.forget_byte_writes());
}

/// Comes right after a poll that was pending.
#[inline(never)]
pub fn last_await() -> Await {
    recording(|run| Await(run.output.last_await())).unwrap_or(Await::NONE)
}
