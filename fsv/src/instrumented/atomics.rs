//! Atomic operations on raw memory. Each is an event on a word of the engine's, and memory always has
//! the last value of the writes that have run.
//!
//! The count of std's `Arc` is a *tally* until something looks at it out of order: an increment is then
//! no event, and the search explores only which decrement is the last.

use super::blame::{IN_FSV, Touch, tally_key};
use super::host::{State, enter, enter_for_steps, step};
use super::operations::Action;
use super::sections::{self, Mode};
use super::shadow::{Kind, Mark};
use crate::graph::{Kind as EventKind, Request};
use crate::runtime::context::Entry;
use crate::runtime::engine::memory::{Stand, Subject};
use crate::runtime::engine::{Execution, Step};
use crate::runtime::integer::Integer;
use crate::runtime::{Effect, Operation, Restart, Role, Site, Style, When};
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{self, Relaxed, Release};

type Op = &'static Operation;

const NO_UNWINDING: &str = "a host ends a run that is dropped";

/// # Safety
/// An aligned integer of that size is there.
pub(super) unsafe fn peek(address: usize, size: usize) -> u64 {
    // SAFETY: by the caller's promise.
    unsafe { Integer::new(with_exposed_provenance_mut(address), size) }.load(Relaxed)
}

/// # Safety
/// As for `peek`.
pub(super) unsafe fn poke(address: usize, size: usize, value: u64) {
    // SAFETY: by the caller's promise.
    unsafe { Integer::new(with_exposed_provenance_mut(address), size) }.set(value, Relaxed);
}

/// An integer in memory, and its word. Its fields are whole words, as all must be that the engine
/// leaves on a thread's stack.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub address: usize,
    size: usize,
    stand: &'static Stand,
    number: usize,
}

impl Target {
    /// `touch` is of an integer that the thread is about to use.
    #[inline(always)]
    pub fn of(state: &mut State, run: &mut Execution, touch: &Touch, in_arc: bool) -> Step<Self> {
        let (address, size) = (touch.bytes.start, touch.bytes.len());
        if state.raw.shadow.is_marked(address, Mark::Freed) {
            state.raw.check(run, touch)?;
        }
        // SAFETY: the thread is about to use it.
        let value = unsafe { peek(address, size) };
        let known = state.raw.shadow.word_at(touch.bytes.clone());
        let fits = |&(number, is_whole): &(u32, bool)| {
            let word = state.words.get(number);
            is_whole && (word.value == value || word.tally.is_some())
        };
        let may_tally = || {
            let key = (in_arc && size == 8).then(|| tally_key(run, address)).flatten();
            key.filter(|key| !run.options.knowledge.precise.contains(key))
        };
        let number = match known.filter(fits) {
            Some((number, _)) => match (state.words.get(number).tally, in_arc) {
                (Some(key), false) => return Err(Restart::Precise(key).into()),
                (None, true) if let Some(key) = may_tally() => {
                    return Err(Restart::Precise(key).into());
                }
                _ => number,
            },
            None => {
                let tally = may_tally();
                // Bytes that were part of another atomic must have been left by all its users.
                if known.is_some_and(|(_, is_whole)| !is_whole) {
                    state.raw.check(run, &Touch { kind: Kind::Write, ..touch.clone() })?;
                }
                let number = state.words.add(run, value, tally);
                state.raw.shadow.set_word(touch.bytes.clone(), number);
                number
            }
        };
        Ok(Self { address, size, stand: state.words.get(number).stand, number: number as usize })
    }

    pub fn subject(&self) -> Subject<'static> {
        self.stand.subject()
    }

    /// Lets memory follow the word, which the thread's last event may have written.
    #[inline(always)]
    pub fn write_back(&self, state: &mut State, run: &Execution) {
        let (word, stamp) = (state.words.get(self.number as u32), run.scheduler.position().last);
        if let Some(last) = run.graph.get(stamp)
            && last.kind.writes()
            && run.memory.owner(last.location) == Some(word.object)
            && last.position > run.graph.position(word.latest)
        {
            (word.latest, word.value) = (stamp, last.operands[0]);
        }
        // SAFETY: the running thread has just used it.
        unsafe { poke(self.address, self.size, word.value) };
    }
}

/// An operation on the integer at an address.
#[derive(Clone, Copy)]
pub(super) struct Call {
    address: usize,
    size: usize,
    kind: EventKind,
    operation: Op,
    operands: [u64; 2],
    orders: [Ordering; 2],
    address_of_code: usize,
}

impl Call {
    #[inline(always)]
    pub fn new(
        address: usize,
        size: usize,
        kind: EventKind,
        operation: Op,
        operands: [u64; 2],
        orders: [Ordering; 2],
    ) -> Self {
        Self { address, size, kind, operation, operands, orders, address_of_code: IN_FSV }
    }

    fn touch(&self, kind: Kind, when: When) -> Touch {
        Touch {
            bytes: self.address..self.address + self.size,
            kind,
            address_of_code: self.address_of_code,
            when,
        }
    }

    /// Makes the operation on memory itself.
    fn natively(&self) -> Result<u64, u64> {
        // SAFETY: whoever carries out a call has promised such an integer.
        let integer = unsafe { Integer::new(with_exposed_provenance_mut(self.address), self.size) };
        match self.kind {
            EventKind::Load => Err(integer.load(self.orders[0])),
            EventKind::Store => {
                integer.set(self.operands[0], self.orders[0]);
                Ok(0)
            }
            _ => integer.update_quietly(self.operation, self.operands, self.orders),
        }
    }

    /// `None` if the operation is made on memory itself.
    #[inline(always)]
    fn target(&self, state: &mut State, run: &mut Execution, in_arc: bool) -> Step<Option<Target>> {
        let writes = self.kind != EventKind::Load;
        let touch = self.touch(if writes { Kind::Write } else { Kind::Read }, run.scheduler.now());
        if !state.raw.admit(run, &touch, writes)?
            || state.raw.shadow.is_marked(self.address, Mark::Private)
        {
            return Ok(None);
        }
        if self.operation.style != Style::Weak && state.raw.solitude.skips_event(run) {
            state.raw.add(run, &self.touch(Kind::Load, touch.when))?;
            run.scheduler.forget_hints();
            return run.spend(4).map(|()| None);
        }
        Target::of(state, run, &touch, in_arc).map(Some)
    }

    /// Changes a tally, or looks at it, unless that takes an event.
    fn tally(
        &self,
        state: &mut State,
        run: &mut Execution,
        action: Action,
        key: u16,
    ) -> Step<Option<u64>> {
        let touch = |kind| self.touch(kind, run.scheduler.now());
        let (peek, tally) = (touch(Kind::Peek), touch(Kind::Tally));
        let is_alone = state.raw.is_alone(run);
        let old = match (action, self.operands[0], self.orders[0]) {
            (Action::Sub, 1, Release) if !is_alone => return Ok(None),
            // The count itself depends on the order of replay, and only its overflow matters here.
            (Action::Add, 1, Relaxed) => self.natively().map(|_| 1),
            (Action::Load | Action::CompareExchange, ..) if state.words.is_polled(peek.when) => {
                return Err(Restart::Precise(key).into());
            }
            _ => {
                state.raw.add(run, &peek)?;
                self.natively()
            }
        };
        if old.is_ok() {
            state.raw.add(run, &tally)?;
        }
        Ok(Some(old.unwrap_or_else(|old| old)))
    }

    /// The thread and time of the operation that the running thread has just made.
    fn last_event(run: &Execution) -> When {
        let last = &run.graph[run.scheduler.position().last];
        When { thread: last.thread, time: last.index - u32::from(last.kind == EventKind::Commit) }
    }

    fn decrement(&self, entry: Entry, target: Target, site: Site) -> u64 {
        // SAFETY: it is the count of an `Arc` in the arena, which stays mapped.
        let value = unsafe { AtomicU64::from_ptr(with_exposed_provenance_mut(self.address)) };
        let request = Request::new(EventKind::Decrement, self.operation, site);
        let _ = entry
            .perform(Some(Subject { value, ..target.subject() }), request)
            .expect(NO_UNWINDING);
        step(entry, |state, run| {
            state.raw.add(run, &self.touch(Kind::Tally, Self::last_event(run)))
        });
        value.fetch_sub(1, Relaxed).min(2)
    }

    #[inline(always)]
    fn make_event(&self, entry: Entry, target: Target, site: Site) -> Result<u64, u64> {
        let (operands, orders) = (self.operands, self.orders);
        let request = Request { operands, orders, ..Request::new(self.kind, self.operation, site) };
        let result = entry.perform(Some(target.subject()), request).expect(NO_UNWINDING);
        let wrote = result.is_ok() || self.kind == EventKind::Store;
        step(
            entry,
            #[inline(always)]
            |state, run| {
                let kind = if wrote { Kind::Store } else { Kind::Load };
                state.raw.add(run, &self.touch(kind, Self::last_event(run)))?;
                if wrote {
                    target.write_back(state, run);
                }
                Ok(())
            },
        );
        result
    }
}

/// Carries out an operation of the user's. Gives the old value, which is `Ok` if it wrote.
///
/// # Safety
/// An aligned integer of the call's size is at its address.
#[inline(never)]
pub(super) unsafe fn make(call: &Call, site: Site) -> Result<u64, u64> {
    match sections::note_operation(site) {
        Mode::Plain => call.make(site),
        mode => call.make_in_section(mode, site),
    }
}

impl Call {
    /// An update never reads a stale value, and nothing after it can. One that changes nothing and is
    /// relaxed adds no order.
    #[inline(never)]
    fn make_in_section(mut self, mode: Mode, site: Site) -> Result<u64, u64> {
        const REFRESH: Op = &Operation::new("atomic", "load", Role::Internal)
            .updating(Style::Plain, |old, _, _| Effect::Write(old));
        let is_exchange = self.operation.name.starts_with("compare_exchange");
        if self.operation.style == Style::Weak {
            self.operation = Action::CompareExchange.operation();
        }
        let is_sure_update = self.kind == EventKind::Update && !is_exchange;
        if mode == Mode::Fresh && !is_sure_update {
            let is_whole_load = self.kind == EventKind::Load && self.orders[0] != Ordering::SeqCst;
            let orders = if is_whole_load { self.orders } else { [Relaxed; 2] };
            let (Ok(old) | Err(old)) =
                Self { kind: EventKind::Update, operation: REFRESH, orders, ..self }.make(site);
            if is_whole_load {
                return Err(old);
            }
        }
        self.make(site)
    }

    #[inline(always)]
    fn make(&self, site: Site) -> Result<u64, u64> {
        let call = self;
        let result = enter_for_steps(
            #[inline(always)]
            |entry| match step(
                entry,
                #[inline(always)]
                |state, run| call.target(state, run, false),
            ) {
                Some(target) => call.make_event(entry, target, site),
                None => call.natively(),
            },
        );
        result.unwrap_or_else(|| call.natively())
    }
}

/// Carries out an operation of std's own code, and returns the old value. A weak compare-exchange is
/// strong here, since std only ever tries it again.
///
/// # Safety
/// An aligned integer of `size` bytes is at `address`.
#[inline(never)]
pub unsafe fn make_in_std(
    address: usize,
    size: usize,
    action: Action,
    mut operands: [u64; 2],
    orders: [Ordering; 2],
    address_of_code: usize,
) -> u64 {
    if action.kind() == EventKind::Update && action != Action::CompareExchange {
        operands[1] = u64::MAX >> (64 - 8 * size);
    }
    let call = Call::new(address, size, action.kind(), action.operation(), operands, orders);
    let call = Call { address_of_code, ..call };
    let result = enter_for_steps(|entry| {
        let (site, target, tally) = step(entry, |state, run| {
            let place = state.raw.place(address_of_code);
            let target = call.target(state, run, place.is_in_arc)?;
            let tally = target.and_then(|it| state.words.get(it.number as u32).tally);
            Ok((place.site, target, tally))
        });
        match (target, tally) {
            (None, _) => call.natively(),
            (Some(target), None) => call.make_event(entry, target, site),
            (Some(target), Some(key)) => {
                Ok(step(entry, |state, run| call.tally(state, run, action, key))
                    .unwrap_or_else(|| call.decrement(entry, target, site)))
            }
        }
    });
    if action == Action::Sub {
        sections::note_decrement(address);
    }
    let (Ok(old) | Err(old)) = result.unwrap_or_else(|| call.natively());
    old
}

/// Makes a fence of std's own code, as after the last drop of an `Arc`.
#[inline(never)]
pub fn fence_in_std(order: Ordering, address_of_code: usize) {
    const LAST_DROP: Op = &Operation::new("Arc", "drop", Role::Internal);
    let site = enter(|state, run| {
        Ok((!state.raw.is_alone(run)).then(|| state.raw.place(address_of_code).site))
    });
    match site {
        Some(Some(site)) => crate::runtime::fence(LAST_DROP, order, site),
        Some(None) => {}
        None => std::sync::atomic::fence(order),
    }
}
