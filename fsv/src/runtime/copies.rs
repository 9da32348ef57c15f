//! Restores a copy of a run in place of running its start again. This saves only time, so it may go by the clock.

use super::engine::Execution;
use super::engine::copy::{self, RunCopy};
use super::fiber::{Fiber, FiberCopy};
use super::os::resources::Resources;
use super::outside::Outside;
use super::{Captures, context};
use crate::graph::{Stamp, ThreadId};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The clock is looked at once in this many runs.
const RUNS_BETWEEN_LOOKS: u32 = 16;
/// A try may take one part in this many of the time, and half as much after each that was of no use.
const SHARE: u32 = 16;
const FIRST_WAIT: Duration = Duration::from_millis(10);
/// A start that is quicker than this is simply run.
const WORTHWHILE: Duration = Duration::from_micros(4);
/// A copy is replaced by one that has this many events more.
const GAIN: u32 = 128;

struct Copy {
    run: RunCopy,
    fibers: Vec<(ThreadId, FiberCopy)>,
    outside: Outside,
    /// The time that it saves in each run, and has saved.
    saving: Duration,
    saved: Duration,
}

/// A run that is to stop on its way, for a copy.
pub struct Try {
    pub len: Stamp,
    outside: Outside,
    began: Instant,
    preparation: Duration,
}

pub struct Copier {
    captures: Arc<Captures>,
    copy: Option<Copy>,
    /// How many of the graph's first events no run has changed since the last try.
    stable: Stamp,
    runs: u32,
    tried_at: Instant,
    cost: Duration,
    failures: u32,
    /// Whether the last run began from a copy.
    pub has_restored: bool,
    /// The events that copies have stood for.
    pub skipped: u64,
}

impl Copier {
    pub fn new(captures: Arc<Captures>) -> Self {
        let (tried_at, cost) = (Instant::now(), FIRST_WAIT / SHARE);
        Self {
            captures,
            copy: None,
            stable: Stamp::NONE,
            runs: 0,
            tried_at,
            cost,
            failures: 0,
            has_restored: false,
            skipped: 0,
        }
    }

    /// Comes before each run. Returns whether it is to make a new copy.
    #[inline]
    pub fn is_due(&mut self, run: &mut Execution) -> bool {
        let (unchanged, has_older_values) = run.graph.take_stable();
        self.stable = self.stable.min(unchanged);
        if let Some(copy) = &mut self.copy {
            copy.run.has_older_values |= has_older_values;
            if unchanged < copy.run.len {
                self.forget(run);
            }
        }
        self.runs += 1;
        self.runs.is_multiple_of(RUNS_BETWEEN_LOOKS) && self.has_waited()
    }

    fn has_waited(&mut self) -> bool {
        if self.tried_at.elapsed() < self.cost * (SHARE << self.failures.min(16)) {
            return false;
        }
        let least = self.copy.as_ref().map_or(Stamp::FIRST + 1, |copy| copy.run.len + GAIN);
        if self.stable <= least {
            (self.stable, self.tried_at) = (Stamp::NONE, Instant::now());
        }
        self.stable.is_some()
    }

    #[cold]
    pub fn forget(&mut self, run: &mut Execution) {
        if let Some(copy) = self.copy.take() {
            self.failures = if copy.saved > self.cost { 0 } else { self.failures + 1 };
            run.memory.forget_copy();
        }
    }

    /// Whether the next run can begin from the copy. Any other run is the end of that.
    #[inline]
    pub fn fits(&mut self, run: &mut Execution, fibers: &[Option<Fiber>]) -> bool {
        let has_stack = |(thread, copy): &(ThreadId, FiberCopy)| {
            fibers.get(thread.index()).and_then(Option::as_ref).is_some_and(|it| it.fits(copy))
        };
        context::leave_fiber();
        self.has_restored = self.copy.as_ref().is_some_and(|copy| {
            run.memory.heap().is_as_copied()
                && copy.fibers.iter().all(has_stack)
                && copy.outside.is_unchanged()
        });
        if self.copy.is_some() && !self.has_restored {
            self.forget(run);
        }
        self.has_restored
    }

    /// # Safety
    /// The copy `fits`, and the run has just begun with the identities of the last.
    #[inline]
    pub unsafe fn restore(&mut self, run: &mut Execution, fibers: &mut [Option<Fiber>]) {
        let copy = self.copy.as_mut().expect("it fits");
        copy.saved += copy.saving;
        self.skipped += copy.run.len.index() as u64;
        run.beat();
        // SAFETY: the last run has ended all its threads and freed all its blocks, and nothing outside the model's
        // memory has changed. So nothing refers to what is overwritten, and all that the copy refers to is there.
        unsafe {
            copy::restore(run, &mut copy.run);
            for (thread, copy) in &copy.fibers {
                fibers[thread.index()].iter_mut().for_each(|fiber| fiber.restore(copy));
            }
        }
    }

    /// Comes right before a run starts.
    #[cold]
    pub fn prepare(&mut self, run: &mut Execution) -> Option<Try> {
        // The last event that is left must be replayed, so that the search takes over as it would.
        let (len, asked) = (std::mem::replace(&mut self.stable, Stamp::NONE) - 1, Instant::now());
        self.forget(run);
        (self.failures, self.has_restored) = (self.failures + 1, false);
        context::leave_fiber();
        let outside = Outside::now(&self.captures);
        run.resources = Some(Resources::now()?);
        Some(Try { len, outside, began: Instant::now(), preparation: asked.elapsed() })
    }

    /// The run has stopped, unless it has ended.
    #[cold]
    pub fn take(&mut self, attempt: Try, run: &mut Execution, fibers: &[Option<Fiber>]) {
        let (start, stopped) = (attempt.began.elapsed(), Instant::now());
        context::leave_fiber();
        let is_alone = run.resources.take() == Resources::now() && attempt.outside.is_unchanged();
        if let Some(copy) =
            (start > WORTHWHILE && is_alone).then(|| copy::take(run, attempt.len)).flatten()
        {
            let alive = run.scheduler.slots().filter(|&thread| run.scheduler.is_alive(thread));
            let fibers = Vec::from_iter(
                alive.filter_map(|it| Some((it, fibers[it.index()].as_ref()?.copy(it.index())))),
            );
            let words = fibers.iter().flat_map(|(_, fiber)| fiber.words()).chain(copy.words());
            if attempt.outside.misses_any(run.memory.heap(), words) {
                run.memory.forget_copy();
            } else {
                self.copy = Some(Copy {
                    run: copy,
                    fibers,
                    outside: attempt.outside,
                    saving: start / 2,
                    saved: Duration::ZERO,
                });
                self.failures -= 1;
            }
        }
        (self.tried_at, self.cost) = (Instant::now(), attempt.preparation + stopped.elapsed());
    }
}
