//! The workers that a runtime's tasks run on: how many there are, and the thread-locals of each.
//!
//! Neither matters to most programs, so a search at first lets each task be its own worker.

use super::slot::share;
use crate::graph::operation::SECTION;
use crate::graph::{Event, Flags, Kind};
use crate::parts::Op;
use crate::parts::guarded::{self, Guarded};
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word, context};
use crate::thread::lent::{self, Locals};
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

/// The reduction by which a runtime has as many workers as tasks.
const ENOUGH_WORKERS: &str = "workers";

const TAKE: Op = &Operation::new(guarded::NOUN, "wait for a free thread", Role::Internal).updating(
    Style::Guarded,
    |old, limit, _| if old < limit { Effect::Write(old + 1) } else { Effect::Wait },
);
const GIVE: Op =
    &Operation { unblocks: true, ..Operation::new(guarded::NOUN, "unlock", Role::Internal) }
        .updating(Style::Plain, |old, _, _| Effect::Write(old.wrapping_sub(1)));
const PICK: Op = &Operation::new("runtime", "worker", Role::Internal);

/// One worker's thread-locals.
#[derive(Default)]
struct Seat(Locals);

// SAFETY: seats exist only in a model, where one thread at a time takes each from under a lock.
unsafe impl Sync for Seat {}
// SAFETY: as above.
unsafe impl Send for Seat {}

#[derive(Default)]
struct Seats {
    free: Vec<Arc<Seat>>,
    count: usize,
}

pub struct Crew {
    /// What the user has asked for.
    size: Option<usize>,
    is_limited: bool,
    busy: Word,
    seats: Option<Guarded<Seats>>,
}

impl Crew {
    /// Unless its size `always_matters`, it is ignored until a task keeps a worker while it waits.
    pub fn new(size: Option<usize>, always_matters: bool) -> Self {
        let shares_locals = runtime::in_model() && runtime::is_precise(lent::UNSHARED);
        let matters = always_matters || shares_locals || runtime::is_precise(ENOUGH_WORKERS);
        Self {
            size,
            is_limited: size.is_some() && matters,
            busy: Word::new(0),
            seats: shares_locals.then(Guarded::default),
        }
    }

    pub fn is_limited(&self) -> bool {
        self.is_limited
    }

    pub fn shares_locals(&self) -> bool {
        self.seats.is_some()
    }

    /// Whether a size is being ignored.
    pub fn is_assumed_enough(&self) -> bool {
        self.size.is_some() && !self.is_limited
    }

    fn update(&self, op: Op, order: Ordering, site: Site) {
        if let Some(size) = self.size.filter(|_| self.is_limited) {
            let _ = self.busy.update(op, [size as u64, 0], [order, Relaxed], site);
        }
    }

    /// Returns how many events the thread has made.
    pub fn take(&self, site: Site) -> u32 {
        self.update(TAKE, Acquire, site);
        context::try_glance(|run| run.scheduler.now().time).unwrap_or(0)
    }

    /// `since` is what `take` returned.
    pub fn give(&self, since: u32, site: Site) {
        if self.is_assumed_enough() && has_waited(since) {
            runtime::need_precise(ENOUGH_WORKERS);
        }
        self.update(GIVE, Release, site);
    }

    /// Calls `work` with the thread-locals of any worker that is free, and tells it whether those are new.
    /// A crew with no size has two workers, and more whenever all are busy.
    pub fn seated<R>(&self, site: Site, work: impl FnOnce(bool) -> R) -> R {
        let Some(seats) = &self.seats else { return work(false) };
        let (seat, is_new) = seats.edit(site, |Seats { free, count }, _| {
            let may_hire = free.is_empty() || *count < self.size.unwrap_or(2);
            let place =
                runtime::choose(PICK, free.len() as u64 + u64::from(may_hire), site) as usize;
            *count += usize::from(place == free.len());
            if place < free.len() {
                (free.remove(place), false)
            } else {
                (share(Seat::default()), true)
            }
        });
        let result = seat.0.lend(|| work(is_new));
        seats.edit(site, |seats, _| seats.free.push(seat));
        result
    }

    /// Ends the workers that are free.
    pub fn dismiss(&self, site: Site, on_stop: &dyn Fn()) {
        for seat in self
            .seats
            .iter()
            .flat_map(|it| it.edit(site, |seats, _| std::mem::take(&mut seats.free)))
        {
            seat.0.lend(on_stop);
            seat.0.destroy();
        }
    }
}

/// Whether it can wait for something other than a lock to be free.
fn is_wait(event: &Event) -> bool {
    let Operation { style, role, noun, .. } = *event.operation;
    let is_lock = role == Role::Lock || [guarded::NOUN, SECTION].contains(&noun);
    (matches!(style, Style::Guarded | Style::Await) && !is_lock)
        || matches!(event.kind, Kind::Join | Kind::Tick | Kind::Yield)
}

/// Whether this thread has spun or waited since it had made so many events, or has taken a lock whose
/// last holder waited with it.
fn has_waited(since: u32) -> bool {
    context::glance(|run| {
        let follows_a_wait = |event: &Event| {
            let is_taking = |it: &Event| it.location == event.location && it.is_acquisition();
            let mut holding = run
                .graph
                .history(event.source)
                .map(|it| it.1)
                .skip(1)
                .take_while(|it| !is_taking(it));
            event.operation.role == Role::Lock
                && run.graph.get(event.source).is_some()
                && holding.any(is_wait)
        };
        let mut events =
            run.graph.history(run.scheduler.position().last).take_while(|it| it.1.index >= since);
        run.scheduler.has_hinted(run.scheduler.current(), since)
            || events.any(|(_, it)| is_wait(it) || follows_a_wait(it))
    })
}

pub fn holds_a_lock() -> bool {
    context::glance(|run| {
        let change = |(_, event): (_, &Event)| match event.operation.role {
            Role::Lock => i64::from(event.is(Flags::WROTE) && event.kind == Kind::Update),
            Role::Unlock => -i64::from(event.kind != Kind::Commit),
            _ => 0,
        };
        run.graph.history(run.scheduler.position().last).map(change).sum::<i64>() != 0
    })
}
