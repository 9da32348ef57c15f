//! One model thread, from its spawn to its end.

use super::Execution;
use super::forward::Forward;
use super::turn::Turn;
use super::unwinding::Panic;
use crate::graph::{Clock, Clocks, NONE, Request, Stamp};
use corosensei::Yielder;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub type Hook = Box<dyn FnOnce()>;

pub enum Body {
    Model(*const (dyn Fn() + Sync)),
    Closure(Hook),
    /// A closure of a dropped execution.
    Unwanted(Hook),
    /// What the main thread does once all threads have ended.
    Cleanup,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum State {
    Absent,
    Unstarted,
    /// Running, or able to once the replay gets to it.
    Running,
    /// At an event that is not in the graph yet.
    Waiting,
    /// In a loop that only another thread can end. The search goes on without it.
    Blocked,
    /// In a loop, and enabled once something that it reads has changed.
    Held,
    Rejected,
    Paused,
    Finished,
}

/// What most threads never use.
#[derive(Default)]
pub struct Extras {
    pub name: Option<String>,
    pub values: Vec<(usize, *mut ())>,
    pub hooks: Vec<Hook>,
    pub turn: Turn,
    pub panic: Panic,
    /// The time that it had spent by each number of events.
    pub spent: Vec<(u32, Duration)>,
    pub clock_reads: u32,
    /// What it has seen by dropping the last of a `std::sync::Arc`.
    pub hidden: Vec<i32>,
}

pub const RECENT_SLOTS: usize = 256;

/// The busiest fields come first, and each thread starts in another cache set.
#[repr(C, align(64))]
pub struct Thread {
    pub state: State,
    /// Its next event in the graph, and its last one that has run.
    pub cursor: Stamp,
    pub last: Stamp,
    /// How many of its events have run.
    pub time: u32,
    pub clock: Clock,
    pub watching: bool,
    pub changed: bool,
    /// One more than its time at its last hint of any kind, and at its last yield.
    pub hinted_at: u32,
    pub yielded_at: u32,
    /// The weight of its hints since its last operation.
    pub hints: u32,
    has_extras: bool,
    pub yielder: *const Yielder<(), ()>,
    pub forward: Option<Forward>,
    pub lane: usize,
    children: usize,
    pub pending: Option<Request>,
    pub pending_object: u32,
    pub pending_shares: *const AtomicU64,
    body: Option<Body>,
    pub stack: Range<usize>,
    pub stack_size: usize,
    pub extras: Box<Extras>,
    /// Its latest events, by a hash of site and location. Entries may be left from earlier runs.
    pub recent: [Stamp; RECENT_SLOTS],
}

impl Thread {
    pub fn new() -> Self {
        Self {
            state: State::Absent,
            cursor: NONE,
            last: NONE,
            time: 0,
            clock: Clocks::ZERO,
            watching: false,
            changed: false,
            forward: None,
            hinted_at: 0,
            yielded_at: 0,
            hints: 0,
            lane: 0,
            children: 0,
            pending: None,
            pending_object: NONE,
            pending_shares: std::ptr::null(),
            body: None,
            yielder: std::ptr::null(),
            stack: 0..0,
            stack_size: 0,
            has_extras: false,
            extras: Box::default(),
            recent: [NONE; _],
        }
    }

    #[inline]
    pub fn vacate(&mut self) {
        (self.state, self.cursor, self.last, self.time) = (State::Absent, NONE, NONE, 0);
        (self.watching, self.changed, self.forward) = (false, false, None);
        (self.hinted_at, self.yielded_at, self.hints, self.children) = (0, 0, 0, 0);
        std::mem::forget(self.body.take());
        if std::mem::take(&mut self.has_extras) {
            self.forget_user_code();
            let extras = &mut self.extras;
            (extras.name, extras.panic, extras.clock_reads) = (None, Panic::default(), 0);
            extras.values.clear();
            extras.turn.reset();
            extras.spent.clear();
            extras.hidden.clear();
        }
    }

    /// Dropping what a failed run left would run destructors outside the model.
    #[inline]
    fn forget_user_code(&mut self) {
        std::mem::forget(self.body.take());
        while let Some(hook) = self.extras.hooks.pop() {
            std::mem::forget(hook);
        }
    }

    #[inline]
    pub fn extras(&mut self) -> &mut Extras {
        self.has_extras = true;
        &mut self.extras
    }

    #[inline]
    pub fn used_extras(&mut self) -> Option<&mut Extras> {
        self.has_extras.then_some(&mut self.extras)
    }

    pub fn holds_last_share(&self) -> bool {
        // SAFETY: the thread waits to leave that tally, and its share keeps it alive.
        unsafe { self.pending_shares.as_ref() }.is_some_and(|shares| shares.load(Relaxed) == 1)
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.forget_user_code();
    }
}

impl Execution {
    #[inline]
    pub fn extras(&mut self) -> &mut Extras {
        self.thread_mut().extras()
    }

    #[inline]
    pub(super) fn prepare_thread(&mut self, slot: usize, body: Body) {
        let clock = self.graph.clock_after(slot, NONE);
        let thread = &mut self.threads[slot];
        (thread.state, thread.cursor, thread.clock) =
            (State::Unstarted, self.graph.threads[slot].first, clock);
        thread.body = Some(body);
        self.unfinished += 1;
    }

    #[inline]
    pub fn create_thread(
        &mut self,
        slot: usize,
        body: Hook,
        stack_size: usize,
        name: impl FnOnce() -> Option<String>,
    ) {
        self.admit_threads();
        self.prepare_thread(slot, Body::Closure(body));
        let parent = self.thread_mut();
        parent.children += 1;
        let lane = parent.lane.wrapping_mul(3).wrapping_add(parent.children);
        let child = &mut self.threads[slot];
        (child.lane, child.stack_size) = (lane, stack_size);
        if self.options.record {
            child.extras().name = name();
        }
    }

    /// What the current thread is to do, and whether its start is an event.
    #[inline]
    pub fn begin_thread(&mut self, yielder: *const Yielder<(), ()>) -> (Body, bool) {
        let (announce, discarding) = (self.in_order && self.current != 0, self.discarding);
        let thread = self.thread_mut();
        (thread.state, thread.yielder) = (State::Running, yielder);
        let body = thread.body.take().expect("a thread starts once");
        if !discarding {
            return (body, announce);
        }
        thread.extras().panic.dropped = true;
        (if let Body::Closure(closure) = body { Body::Unwanted(closure) } else { body }, false)
    }

    #[inline]
    pub fn end_thread(&mut self) {
        if self.unusual {
            self.scan_arcs();
        }
        if self.thread().forward.is_some() {
            self.leave_loop(None);
        }
        self.unfinished -= 1;
        let cleaning = self.ledger.cleaning;
        let thread = &mut self.threads[self.current];
        thread.state = State::Finished;
        if thread.cursor == NONE || self.ending.is_some() {
            if thread.has_extras {
                thread.extras.panic.unwinding = false;
            }
        } else if self.current == 0 && !cleaning {
            self.begin_cleanup();
        } else {
            self.diverge(self.current, None);
        }
    }

    pub(super) fn begin_cleanup(&mut self) {
        self.ledger.cleaning = true;
        (self.threads[0].state, self.threads[0].body) = (State::Unstarted, Some(Body::Cleanup));
        self.unfinished += 1;
    }

    pub fn add_final_hook(&mut self, hook: Hook) {
        self.final_hooks.push(hook);
    }

    pub fn take_final_hook(&mut self) -> Option<Hook> {
        self.final_hooks.pop()
    }

    /// A thread whose end does not happen before the current one yet.
    pub fn unjoined_thread(&self) -> Option<usize> {
        let (graph, clock) = (&self.graph, self.thread().clock);
        (1..graph.threads.len()).find(|&slot| {
            graph.exists(slot) && graph.clocks.get(clock, slot) <= graph.threads[slot].len
        })
    }
}
