//! The home of a task that has a thread to itself.

use super::slot::{Tenant, share};
use super::spawned::{Home, Signal, Task};
use super::timers::Timers;
use crate::graph::trace::IDLE;
use crate::parts::{Op, within};
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// If this is all that a wait returns, one wake from another thread has ended it.
pub const WOKEN: u64 = 1;
pub const ABORTED: u64 = 2;
pub const SHUT_DOWN: u64 = 4;
/// It was woken after the shutdown began.
pub const WOKEN_LATE: u64 = 8;
/// It was woken more than once, by itself, or by a timer.
const WOKEN_BESIDES: u64 = 16;

const RAISE: Op = &Operation { unblocks: true, ..Operation::new("Waker", "wake", Role::Internal) }
    .updating(Style::Plain, |old, new, _| {
        Effect::Write(
            old | match new {
                WOKEN if old & SHUT_DOWN != 0 => WOKEN_LATE,
                WOKEN if old & WOKEN != 0 => WOKEN_BESIDES,
                _ => new,
            },
        )
    });
const TAKE: Op =
    &Operation::new("task", IDLE, Role::Internal).updating(Style::Guarded, |old, _, _| {
        if old == 0 { Effect::Wait } else { Effect::Write(old & SHUT_DOWN) }
    });
const TRY_TAKE: Op = &Operation::new("task", "poll", Role::Internal)
    .updating(Style::Plain, |old, _, _| Effect::Write(old & SHUT_DOWN));

pub struct Parker {
    word: Word,
    site: Site,
    tenant: Tenant,
    /// Its own thread wakes it with no event.
    is_woken: AtomicBool,
}

impl Home for Parker {
    fn is_private(&self) -> bool {
        true
    }

    fn signal(&self, _: &Arc<Task>, signal: Signal) {
        match signal {
            Signal::Wake if self.tenant.is_here() => self.is_woken.store(true, Relaxed),
            Signal::Wake => self.raise(WOKEN),
            Signal::Abort => self.raise(ABORTED),
        }
    }
}

impl Parker {
    pub fn new(site: Site) -> Arc<Self> {
        share(Self {
            word: Word::new(0),
            site,
            tenant: Tenant::default(),
            is_woken: AtomicBool::new(false),
        })
    }

    pub fn move_in(&self) {
        self.tenant.move_in();
    }

    pub fn raise(&self, signal: u64) {
        let _ = self.word.update(RAISE, [signal, 0], [Release, Relaxed], self.site);
    }

    fn update(&self, op: Op) -> u64 {
        let (Ok(old) | Err(old)) = self.word.update(op, [0; 2], [Acquire; 2], self.site);
        old
    }

    /// The signals so far.
    pub fn take(&self) -> u64 {
        self.update(TRY_TAKE)
    }

    /// Waits until the task is to be polled again or dropped, and returns the signals.
    pub fn wait(&self, timers: Option<&Timers>) -> u64 {
        if self.is_woken.swap(false, Relaxed) {
            runtime::yield_now(self.site);
            timers.inspect(|it| it.let_time_pass(self.site));
            self.is_woken.store(false, Relaxed);
            return self.take() | WOKEN_BESIDES;
        }
        while let Some(timers) = timers
            && let Some((due, reading)) = timers.first()
        {
            let attempt = || Some(self.take()).filter(|&it| it != 0);
            let signals = within(
                due.saturating_sub(reading.now),
                &self.word,
                &|it| it != 0,
                || self.update(TAKE),
                attempt,
            );
            timers.wake_due();
            let is_due = self.is_woken.swap(false, Relaxed);
            if is_due || signals.is_some() {
                return signals.unwrap_or(0) | if is_due { WOKEN_BESIDES } else { 0 };
            }
        }
        self.update(TAKE)
    }
}
