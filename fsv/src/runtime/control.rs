//! Choices, hints, and the other things that a thread tells the search.

use super::context::{self, in_model};
use super::engine::{Condition, Exploring, Failure, Restart, Touch, discard, key_of, retries};
use super::{Op, Operation, Role, Site, Style};
use crate::graph::{Kind, Request};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn pick(kind: Kind, op: Op, count: u64, site: Site) -> u64 {
    if count < 2 || !in_model() {
        return 0;
    }
    let (Ok(value) | Err(value)) =
        context::perform(None, Request { operands: [0, count], ..Request::new(kind, op, site) });
    value
}

/// Tries every value below `count`. It is 0 outside a model.
pub fn choose(op: Op, count: u64, site: Site) -> u64 {
    pick(Kind::Choose, op, count, site)
}

/// True in some executions, as far as the `spurious` option allows.
pub fn spurious(op: Op, site: Site) -> bool {
    pick(Kind::Spurious, op, 2, site) == 1
}

/// Drops this execution.
pub fn reject() -> ! {
    context::wait_until(discard::reject);
    context::unwind()
}

/// Whether an assumption has failed, so that this run is only being wound up.
pub fn is_rejected() -> bool {
    context::with(|run| run.scheduler.is_discarding())
}

pub fn sometimes(holds: bool, text: &'static str, site: Site) {
    context::with(|run| {
        run.loops.touch(&run.scheduler, Touch::Condition(site.id(), holds));
        run.conditions.note(Condition { site, text, held: holds, tested: true })
    });
}

/// Says that a `sometimes!` is on the line of `site`, whether or not any execution gets there.
pub fn declare_condition(text: &'static str, site: Site) {
    context::with(|run| run.conditions.note(Condition { site, text, held: false, tested: false }));
}

/// Returns whether this is in a model.
#[inline]
pub(super) fn hint(yields: bool, site: Site) -> bool {
    let Some(must_yield) = context::checked(
        #[inline(always)]
        |run| run.hint(yields, site),
    ) else {
        return false;
    };
    if must_yield {
        const YIELD: Op = &Operation::new("thread", "yield_now", Role::Primitive);
        let _ = context::perform(None, Request::new(Kind::Yield, YIELD, site));
    }
    true
}

pub fn yield_now(site: Site) {
    if !hint(true, site) {
        std::thread::yield_now();
    }
}

pub fn spin_loop(site: Site) {
    if !hint(false, site) {
        std::hint::spin_loop();
    }
}

/// A small number that differs between sibling threads, and is the same in every replay.
pub fn lane() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static LANE: usize = NEXT.fetch_add(1, Relaxed));
    context::try_glance(|run| run.scheduler.lane()).unwrap_or_else(|| LANE.with(|lane| *lane))
}

/// Whether the reduction named `key` is off. That stays the same throughout a search.
#[inline]
pub fn is_precise(key: &'static str) -> bool {
    context::try_glance(|run| {
        let precise = &run.options.knowledge.precise;
        !precise.is_empty() && precise.contains(&key_of(key))
    })
    .unwrap_or(true)
}

/// Starts the search again with the reduction named `key` off.
pub fn need_precise(key: &'static str) -> ! {
    context::end(|_| Restart::Precise(key_of(key)).into())
}

pub fn set_exploring(mode: Exploring) {
    context::with(|run| run.set_exploring(mode));
}

/// Keeps text for the report if this is the execution that it shows. A replay prints it at once.
pub fn print(text: std::fmt::Arguments<'_>) {
    let (record, echo) = context::with(|run| (run.options.record, run.options.echo));
    // Formatting is user code and may make events, so every run must do it alike.
    let text = text.to_string();
    if echo {
        context::outside(|| print!("{text}"));
    } else if record {
        context::with(|run| run.output.note_text(run.scheduler.now(), &text));
    }
}

/// How many events of other threads happen before this point of a model, and how many are in its prefix.
pub fn knowledge() -> Option<[u64; 2]> {
    context::try_glance(|run| {
        let (clock, clocks) = (run.scheduler.position().clock, &run.graph.clocks);
        let all = |clock| clocks.row(clock).iter().map(|&seen| seen as u64).sum::<u64>();
        [clock, clock.prefix()]
            .map(|it| all(it) - u64::from(clocks.get(it, run.scheduler.current())))
    })
}

/// Whether a model's thread may have had to wait when it took the lock that it has just written to.
pub fn may_have_waited() -> bool {
    let waited = context::try_glance(|run| {
        let graph = &run.graph;
        let last = graph.get(run.scheduler.position().last)?;
        let (_, lock) = graph.history(last.previous).find(|(_, it)| {
            (it.location, it.kind, it.operation.role) == (last.location, Kind::Update, Role::Lock)
        })?;
        let before = graph.clock_after(lock.thread, lock.previous);
        let mut writes = graph.walk(last.overwrites, |it| it.overwrites);
        let has_rival = writes.any(|(_, it)| it.thread != lock.thread && !graph.covers(before, it));
        Some(has_rival && lock.operation.style == Style::Guarded)
    });
    waited.flatten().unwrap_or(false)
}

/// A point in a thread, with what happens before it.
#[derive(Clone)]
pub struct Moment {
    thread: usize,
    time: u32,
    /// Orders the moments of one thread.
    serial: u64,
    seen: Vec<i32>,
}

impl Moment {
    pub fn now() -> Self {
        thread_local!(static SERIAL: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
        if context::glance(|run| run.options.drops_retries && run.options.knowledge.drops_retries())
        {
            need_precise(retries::RETRIES);
        }
        context::with(|run| {
            let (now, clock) = (run.scheduler.now(), run.scheduler.position().clock);
            let seen = run.graph.clocks.row(clock).to_vec();
            let serial = SERIAL.replace(SERIAL.get() + 1);
            Self { thread: now.thread.index(), time: now.time, serial, seen }
        })
    }

    /// Whether every event of this thread up to here happens before `other`.
    pub fn happens_before(&self, other: &Moment) -> bool {
        if self.thread == other.thread {
            return self.serial < other.serial;
        }
        other.seen.get(self.thread).is_some_and(|&seen| seen as u32 >= self.time.max(1))
    }
}

pub fn not_linearizable(history: String) -> ! {
    context::end(|_| Failure::NotLinearizable(history.as_str().into()).into())
}
