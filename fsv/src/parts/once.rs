//! One-time initialisation.
//!
//! Callers race for an attempt on one word and await its end on another. A loser then has one
//! write to read in each, so n callers make n executions.

use super::Op;
use crate::runtime::{Effect, Operation, Role, Site, Style, Word};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const COMPLETE: u64 = u64::MAX;

const BEGIN: Op = &Operation::new("Once", "call_once", Role::Internal).updating(
    Style::Plain,
    |begun, attempt, _| {
        if begun == attempt { Effect::Write(begun + 1) } else { Effect::Read }
    },
);
const AWAIT: Op =
    &Operation::new("Once", "wait", Role::Primitive).updating(Style::Await, |ended, attempt, _| {
        if ended > attempt { Effect::Read } else { Effect::Wait }
    });
const END: Op = &Operation::new("Once", "call_once", Role::Primitive);
const INSPECT: Op = &Operation::new("Once", "is_completed", Role::Primitive);
const GET_MUT: Op = &Operation::new("Once", "get_mut", Role::Primitive);

pub const POISONED: &str = "Once instance has previously been poisoned";

/// How far a `Once` has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnceState {
    /// No initialiser has run.
    New,
    /// The last initialiser panicked.
    Poisoned,
    /// An initialiser is running.
    InProgress,
    /// An initialiser has completed.
    Done,
}

impl OnceState {
    /// Whether the last initialiser panicked.
    pub fn poisoned(self) -> bool {
        self == Self::Poisoned
    }

    /// Whether an initialiser has completed.
    pub fn done(self) -> bool {
        self == Self::Done
    }
}

pub struct RawOnce {
    /// How many attempts have begun.
    begun: Word,
    /// How many attempts have panicked, or `COMPLETE`.
    ended: Word,
}

/// Ends an attempt, also when it unwinds.
struct Attempt<'a> {
    once: &'a RawOnce,
    outcome: u64,
    site: Site,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.once.ended.store(END, self.outcome, Release, self.site);
    }
}

impl RawOnce {
    pub const fn new() -> Self {
        Self { begun: Word::new(0), ended: Word::new(0) }
    }

    /// Runs `init` unless a call has completed, telling it whether an earlier one panicked.
    /// Returns false if one did and `force` is not set.
    #[inline]
    pub fn call(&self, force: bool, init: impl FnOnce(bool), site: Site) -> bool {
        let mut init = Some(init);
        self.run(force, &mut |poisoned| init.take().map_or((), |init| init(poisoned)), site)
    }

    fn run(&self, force: bool, init: &mut dyn FnMut(bool), site: Site) -> bool {
        let mut failures = 0;
        loop {
            if self.begun.update(BEGIN, [failures, 0], [Relaxed; 2], site).is_ok() {
                let mut attempt = Attempt { once: self, outcome: failures + 1, site };
                init(failures > 0);
                attempt.outcome = COMPLETE;
                return true;
            }
            failures = self.await_attempt(failures, site);
            if failures == COMPLETE || !force {
                return self.await_repairs(failures, site);
            }
        }
    }

    /// Blocks until a call has completed. Returns false if one panics and `force` is not set.
    pub fn wait(&self, force: bool, site: Site) -> bool {
        self.await_repairs(self.await_attempt(if force { COMPLETE - 1 } else { 0 }, site), site)
    }

    /// It is poisoned only while no attempt is under way. Returns whether one has completed.
    fn await_repairs(&self, mut failures: u64, site: Site) -> bool {
        while failures != COMPLETE && self.begun.load(INSPECT, Relaxed, site) > failures {
            failures = self.await_attempt(failures, site);
        }
        failures == COMPLETE
    }

    fn await_attempt(&self, attempt: u64, site: Site) -> u64 {
        match self.ended.update(AWAIT, [attempt, 0], [Acquire; 2], site) {
            Ok(COMPLETE) | Err(COMPLETE) => COMPLETE,
            // A later attempt may have ended too by now.
            _ => self.ended.load(INSPECT, Acquire, site),
        }
    }

    pub fn is_complete(&self, site: Site) -> bool {
        self.ended.load(INSPECT, Acquire, site) == COMPLETE
    }

    pub fn state(&self, site: Site) -> OnceState {
        match self.ended.load(INSPECT, Acquire, site) {
            COMPLETE => OnceState::Done,
            ended if self.begun.load(INSPECT, Relaxed, site) > ended => OnceState::InProgress,
            0 => OnceState::New,
            _ => OnceState::Poisoned,
        }
    }

    /// An access through `&mut`, which races with any use that is not ordered before it.
    pub fn exclusive(&mut self, site: Site) {
        self.ended.exclusive(GET_MUT, site);
    }
}
