//! Takes each call of one of tokio's primitives as one step, since the orders inside it cost much and
//! show nothing.
//!
//! A *section* holds a lock of its primitive that orders nothing. Its atomic operations stay events with
//! their own orderings, so races are found as ever. If the lock keeps a thread waiting for good, the
//! search starts again without sections.

use super::host::{enter, glance};
use crate::graph::operation::SECTION;
use crate::graph::trace::{Deed, Outcome};
use crate::parts::Op;
use crate::parts::lock::{Lock, Summary, Until, acquiring};
use crate::runtime::{self, Operation, Role, Site, Table, ThreadId, context};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

const ENTER: Op = &acquiring(SECTION, "enter", Role::Internal);
const LEAVE: Op = &Operation::new(SECTION, "leave", Role::Internal);

thread_local! {
    /// Whether this run has had a section, so that other runs pay next to nothing.
    static ARE_USED: Cell<bool> = const { Cell::new(false) };
}

/// What a call does with its primitive.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// It returns what it has found, which may be stale.
    Looks,
    /// It returns nothing, or else polls. A stale value could only make it try again.
    Acts,
    /// As `Acts`, and then it drops a handle. The section lasts until then, which settles who drops the last.
    Leaves,
    /// As `Leaves`, but its first operation only counts handles, and so needs no lock.
    CountsAndLeaves,
    Acquires,
    TriesToAcquire,
    Releases,
}

struct Open {
    thread: ThreadId,
    key: usize,
    is_fresh: bool,
    /// A section takes its lock only once it makes an operation, and only if no outer one has that.
    has_begun: bool,
    has_acted: bool,
    skips_one: bool,
    /// Whether its call has returned.
    lingers: bool,
    lock: Option<(&'static Lock, Site)>,
}

#[derive(Default)]
pub(super) struct Sections {
    open: Vec<Open>,
    /// Whether each site is in tokio, and not in a destructor or closure that it calls.
    is_tokios: Table<usize, bool>,
    visits: Table<usize, u32>,
}

impl Sections {
    pub fn reset(&mut self) {
        self.open.clear();
        if !self.visits.is_empty() {
            self.visits.clear();
        }
        ARE_USED.set(false);
    }
}

pub struct Section {
    /// The address of the primitive, or 0 outside a model.
    key: usize,
    call: &'static (&'static str, Use),
    outcome: Outcome,
}

impl Section {
    /// `call` has the name of the primitive. Unless the section `is_atomic`, it is only for a report.
    #[inline(never)]
    pub fn enter(key: usize, call: &'static (&'static str, Use), is_atomic: bool) -> Self {
        let has_begun = !is_atomic;
        let is_open = glance(|state, run| {
            let is_fresh = !has_begun && !matches!(call.1, Use::Looks | Use::TriesToAcquire);
            let open = Open {
                thread: run.scheduler.current(),
                key,
                is_fresh,
                has_begun,
                has_acted: false,
                skips_one: call.1 == Use::CountsAndLeaves,
                lingers: false,
                lock: None,
            };
            state.sections.open.push(open);
            ARE_USED.set(true);
        });
        let outcome = if call.1 == Use::Releases { Outcome::Released } else { Outcome::Done };
        Self { key: is_open.map_or(0, |()| key), call, outcome }
    }

    #[inline]
    pub fn poll<T>(mut self, body: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let result = body();
        self.note(result.is_ready(), Outcome::Pending);
        result
    }

    #[inline]
    pub fn attempt<T, E>(mut self, body: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let result = body();
        self.note(result.is_ok(), Outcome::Done);
        result
    }

    #[inline(never)]
    fn note(&mut self, succeeds: bool, otherwise: Outcome) {
        let acquires = matches!(self.call.1, Use::Acquires | Use::TriesToAcquire);
        self.outcome = if !succeeds {
            otherwise
        } else if acquires {
            Outcome::Acquired
        } else {
            Outcome::Done
        };
    }
}

impl Drop for Section {
    #[inline(never)]
    fn drop(&mut self) {
        let closed = glance(|state, run| {
            let (all, thread) = (&mut state.sections.open, run.scheduler.current());
            let is_own = |it: &Open| it.thread == thread && !it.lingers;
            let place = all.iter().rposition(|it| is_own(it) && it.key == self.key)?;
            if all[place].lock.is_some() && self.call.1 != Use::Releases {
                *state.sections.visits.entry(self.key).or_default() += 1;
            }
            let tells = run.options.record && all[place].has_acted;
            all[place].lingers = matches!(self.call.1, Use::Leaves | Use::CountsAndLeaves)
                && all[place].lock.is_some();
            let lock = if all[place].lingers { None } else { all.remove(place).lock };
            Some((lock, tells, all.iter().any(is_own)))
        });
        let Some((lock, records, is_nested)) = closed.flatten() else { return };
        if records {
            let deed = Deed::Call {
                primitive: self.key,
                noun: self.call.0,
                outcome: self.outcome,
                is_nested,
            };
            context::with(|run| {
                run.output.note_deed(run.scheduler.now(), deed, None, run.output.latest())
            });
        }
        if let Some((lock, site)) = lock {
            lock.release(LEAVE, Summary::default(), Relaxed, site);
        }
    }
}

/// How many sections a primitive has had, other than releases. It is for a thread that has just left one.
pub(crate) fn visits(key: usize) -> u32 {
    glance(|state, _| state.sections.visits.get(&key).copied()).flatten().unwrap_or(0)
}

/// Whether each call of a primitive is still taken as one step.
#[inline(never)]
pub fn are_on() -> bool {
    !runtime::is_precise(SECTION)
}

/// Comes after an `Arc` whose counts are at this address has been dropped.
#[inline]
pub(super) fn note_decrement(address: usize) {
    let lingering = || {
        glance(|state, run| {
            let (all, thread) = (&mut state.sections.open, run.scheduler.current());
            let is_it = |it: &Open| {
                it.thread == thread
                    && it.lingers
                    && run.memory.heap().around(it.key).is_some_and(|block| block.start == address)
            };
            let place = all.iter().rposition(is_it)?;
            all.remove(place).lock
        })
    };
    if let Some((lock, site)) = ARE_USED.get().then(lingering).flatten().flatten() {
        lock.release(LEAVE, Summary::default(), Relaxed, site);
    }
}

/// Comes before tokio takes a lock of its own.
#[track_caller]
#[inline(never)]
pub fn note_lock() {
    note_operation(Site::caller());
}

/// How the running thread is to make an atomic operation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Plain,
    /// It does not fail spuriously, since tokio would only try again.
    Strong,
    /// Nor does it miss a write of an earlier section.
    Fresh,
}

#[inline(always)]
pub(super) fn note_operation(site: Site) -> Mode {
    if ARE_USED.get() { begin(site) } else { Mode::Plain }
}

#[inline(never)]
fn begin(site: Site) -> Mode {
    let found = glance(|state, run| {
        let Sections { open, is_tokios, .. } = &mut state.sections;
        let is_tokios = is_tokios
            .entry(site.id())
            .or_insert_with(|| site.is_in_tokio() || site.file().contains("/parking_lot"));
        open.iter_mut()
            .filter(|it| it.thread == run.scheduler.current())
            .for_each(|it| it.has_acted = true);
        let newest = open.iter_mut().rfind(|it| it.thread == run.scheduler.current())?;
        if newest.lingers || std::mem::take(&mut newest.skips_one) {
            return None;
        }
        let own = || open.iter().filter(|it| it.thread == run.scheduler.current());
        let (is_fresh, is_due) = (own().any(|it| it.is_fresh), own().any(|it| !it.has_begun));
        (*is_tokios && (is_due || own().any(|it| it.lock.is_some()))).then_some((is_fresh, is_due))
    });
    let Some((is_fresh, is_due)) = found.flatten() else { return Mode::Plain };
    if is_due && enter(|state, run| Ok(state.raw.is_alone(run))) == Some(true) {
        return Mode::Strong;
    }
    while let Some(lock) = is_due.then(|| next_lock(site)).flatten() {
        lock.acquire(ENTER, Until::Free, Relaxed, site);
    }
    if is_fresh { Mode::Fresh } else { Mode::Strong }
}

/// The outermost lock that the running thread has yet to take.
fn next_lock(site: Site) -> Option<&'static Lock> {
    glance(|state, run| {
        let (open, thread) = (&mut state.sections.open, run.scheduler.current());
        loop {
            let place = open.iter().position(|it| it.thread == thread && !it.has_begun)?;
            let key = open[place].key;
            open[place].has_begun = true;
            if !open.iter().any(|it| it.thread == thread && it.key == key && it.lock.is_some()) {
                let lock = state.words.lock(run, key);
                open[place].lock = Some((lock, site));
                return Some(lock);
            }
        }
    })?
}
