//! Sleeps, timeouts and readings of the clock.

use super::context;
use super::control::{hint, is_precise};
use super::engine::{CLOCK, note};
use super::{Effect, Op, Operation, Role, Site, Style, Word};
use crate::graph::{Kind, Request};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Whether this is a model with `timeouts = in_order`.
pub fn orders_timeouts() -> bool {
    context::try_glance(|run| run.options.ordered_timeouts) == Some(true)
}

/// Whether a timeout is beyond what an `Instant` can count to, as `Duration::MAX` is.
pub fn is_forever(timeout: Duration) -> bool {
    timeout.as_secs() >= 1 << 62
}

/// Makes the one blocking operation of `wait` unless the time is up first. It does nothing outside a
/// model, or if the timeout may expire at any moment.
pub fn before<R>(timeout: Duration, wait: impl FnOnce() -> R) -> Option<R> {
    if is_forever(timeout) && context::in_model() {
        return Some(wait());
    } else if !orders_timeouts() || timeout.is_zero() {
        return None;
    }
    context::with(|run| run.time.end_streak(run.scheduler.current()));
    with_alarm(timeout, wait)
}

fn with_alarm<R>(timeout: Duration, wait: impl FnOnce() -> R) -> Option<R> {
    let is_set = context::with(|run| {
        let deadline = run.time.deadline(timeout);
        run.scheduler.set_alarm(deadline);
        deadline.is_some()
    });
    let result = wait();
    (!is_set || context::with(|run| run.scheduler.set_alarm(None).is_some())).then_some(result)
}

/// Waits until the thread's alarm rings, or for ever if it has none.
pub fn await_tick(site: Site) {
    const SLEEP: Op = &Operation::new("thread", "sleep", Role::Primitive);
    let _ = context::perform(None, Request::new(Kind::Tick, SLEEP, site));
}

pub fn sleep(time: Duration, site: Site) {
    before(time, || await_tick(site));
    expire(time);
    if !hint(true, site) {
        std::thread::sleep(time);
    }
}

/// Moves a model's clock past a timeout, unless ticks do that.
pub fn expire(timeout: Duration) {
    context::try_with(|run| {
        if !run.options.ordered_timeouts {
            run.time.pass(run.scheduler.now(), timeout);
        }
    });
}

/// The time since some fixed moment.
pub fn now(site: Site) -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let nap = orders_timeouts().then(|| {
        context::with(|run| {
            let nap = run.time.nap(run.scheduler.current());
            if nap.is_some() && run.scheduler.unfinished() > 1 {
                note(&mut run.remarks.timed_loops, site);
            }
            nap
        })
    });
    if let Some(nap) = nap.flatten() {
        with_alarm(nap, || await_tick(site));
    }
    match context::try_with(|run| run.read_clock()) {
        Some(own) if is_precise(CLOCK) => read_in_turn(own, site),
        time => time.unwrap_or_else(|| START.elapsed()),
    }
}

/// Takes a reading that is later than all those before it in the order of SeqCst operations.
fn read_in_turn(own: Duration, site: Site) -> Duration {
    static LATEST: Word = Word::new(0);
    const READ: Op = &Operation::new("Instant", "now", Role::Internal)
        .updating(Style::Plain, |latest, own, _| Effect::Write(own.max(latest.saturating_add(1))));
    let latest = LATEST.update_unsynchronized(READ, nanos(own), site);
    let time = own.max(Duration::from_nanos(latest) + Duration::from_nanos(1));
    context::with(|run| run.time.pass(run.scheduler.now(), time - own));
    time
}

/// The time as far as waits have moved it, which is no reading of the model's.
pub fn waited() -> Duration {
    context::try_with(|run| run.time.now()).unwrap_or_else(|| now(Site::caller()))
}

/// At most `u64::MAX`, which is over 500 years.
pub fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
