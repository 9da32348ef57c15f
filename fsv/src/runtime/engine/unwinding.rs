//! Which threads unwind, and why.
//!
//! A panic inside a destructor that runs for another panic would abort the process. std allocates
//! an exception right after it calls the panic hook, and frees it where the panic is caught. So the
//! allocator can tell whether a first panic is still in flight, and can halt the thread before a
//! second one is thrown.

use super::thread::State;
use super::{Act, Execution, Failure, Point, Reply};
use crate::graph::operation::{Operation, Role, Site};
use crate::graph::{Event, Kind, NONE, Request};
use crate::runtime::Op;
use crate::runtime::memory::When;
use corosensei::Yielder;
use std::panic::Location;

#[derive(Default)]
pub struct Panic {
    /// The time, place and message of the thread's latest panic.
    latest: Option<(u32, Option<Location<'static>>, String)>,
    /// The blocks that std has allocated to throw it, while it is in flight.
    blocks: Vec<usize>,
    in_flight: bool,
    doubled: bool,
    /// Whether the thread was unwinding when it was last suspended.
    pub unwinding: bool,
    /// Whether it has been told to unwind out of a dropped execution.
    pub dropped: bool,
}

/// The payload's box, and the exception.
const THROW_BLOCKS: usize = 2;

impl Execution {
    #[inline]
    pub fn prepare_to_suspend(&mut self, anyone_unwinds: bool) -> *const Yielder<(), ()> {
        if self.unusual {
            self.scan_arcs();
        }
        if anyone_unwinds
            || self.thread_mut().used_extras().is_some_and(|extras| extras.panic.unwinding)
        {
            self.extras().panic.unwinding = anyone_unwinds && self.is_unwinding();
        }
        self.thread().yielder
    }

    /// Given that some thread unwinds, whether the current one does.
    pub fn is_unwinding(&self) -> bool {
        let own = &self.thread().extras.panic;
        own.in_flight
            || own.unwinding
            || !self.threads.iter().any(|thread| thread.extras.panic.unwinding)
    }

    pub fn expect_exception(&mut self) {
        self.unusual = true;
        let panic = &mut self.extras().panic;
        panic.in_flight = true;
        panic.blocks.clear();
    }

    /// Returns whether the user asked to see backtraces of this run.
    pub fn note_panic(
        &mut self,
        location: Option<Location<'static>>,
        message: Option<&str>,
    ) -> bool {
        let time = self.thread().time;
        let panic = &mut self.extras().panic;
        panic.doubled = panic.in_flight;
        let message = message.unwrap_or("a payload that is not text");
        match &mut panic.latest {
            Some((.., first)) if panic.doubled => {
                *first = format!("{first}\nand while that unwound: {message}")
            }
            latest => *latest = Some((time, location, message.to_owned())),
        }
        self.expect_exception();
        self.options.echo && std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0")
    }

    pub(super) fn note_exception_block(&mut self, address: usize) -> Option<()> {
        let panic = &mut self.thread_mut().extras.panic;
        if panic.doubled {
            return self.fail(self.panic_failure(self.current, None));
        }
        if panic.in_flight && panic.blocks.len() < THROW_BLOCKS {
            panic.blocks.push(address);
        }
        Some(())
    }

    pub(super) fn note_freed_block(&mut self, address: usize) {
        let panic = &mut self.thread_mut().extras.panic;
        if panic.in_flight && (panic.blocks.contains(&address) || !std::thread::panicking()) {
            (panic.in_flight, panic.unwinding) = (false, false);
        }
    }

    pub fn fail_with_panic(&mut self, payload: Option<&str>) {
        if !self.discarding {
            self.fail(self.panic_failure(self.current, payload));
        }
    }

    fn panic_failure(&self, slot: usize, payload: Option<&str>) -> Failure {
        const PANIC: Op = &Operation::new("thread", "panic", Role::Primitive);
        let thread = &self.threads[slot];
        // `resume_unwind` calls no hook, so the latest panic may be another one.
        let latest = thread
            .extras
            .panic
            .latest
            .as_ref()
            .filter(|(.., message)| payload.is_none_or(|text| text == message));
        let message = latest
            .map(|(.., message)| message.as_str())
            .or(payload)
            .unwrap_or("a payload that is not text");
        let site = latest.and_then(|latest| latest.1).map(intern);
        let when =
            When { thread: slot as u32, time: latest.map_or(thread.time, |latest| latest.0) };
        Failure::Panic(
            Point { when, began: when.time, site, operation: PANIC, act: Act::Panic, object: NONE },
            message.to_owned(),
        )
    }

    /// A panic that cannot reach the top of its thread, which waits for ever on the way.
    pub(super) fn interrupted_panic(&self) -> Option<Failure> {
        let slot = self.threads.iter().position(|thread| {
            let joins = thread.state == State::Waiting
                && thread.pending.is_some_and(|request| request.kind == Kind::Join);
            let panic = &thread.extras.panic;
            panic
                .latest
                .as_ref()
                .is_some_and(|latest| panic.in_flight || (joins && latest.0 == thread.time))
        })?;
        Some(self.panic_failure(slot, None))
    }

    /// An assumption has failed. Returns whether the thread is to unwind now.
    pub fn reject(&mut self) -> bool {
        if self.thread().forward.is_some() {
            self.leave_loop(None);
        }
        if self.draining {
            (self.discarding, self.unusual) = (true, true);
        }
        self.begin_unwinding()
    }

    /// A thread unwinds only after those that it spawned, which may borrow from its stack.
    fn begin_unwinding(&mut self) -> bool {
        let now = self.discarding && !self.has_live_descendants(self.current);
        self.extras().panic.dropped = now;
        let thread = self.thread_mut();
        (thread.state, thread.forward) = (if now { State::Running } else { State::Rejected }, None);
        now
    }

    fn has_live_descendants(&self, ancestor: usize) -> bool {
        let parent = |&slot: &usize| {
            self.graph.events.get(self.graph.threads[slot].spawn as usize).map(Event::thread)
        };
        (0..self.graph.threads.len()).any(|slot| {
            !matches!(self.threads[slot].state, State::Absent | State::Finished)
                && std::iter::successors(parent(&slot), parent).any(|slot| slot == ancestor)
        })
    }

    pub fn is_discarding(&self) -> bool {
        self.discarding
    }

    pub(super) fn can_be_unwound(&self, slot: usize) -> bool {
        let thread = &self.threads[slot];
        let panic = &thread.extras.panic;
        self.discarding
            && !panic.dropped
            && !panic.unwinding
            && matches!(thread.state, State::Waiting | State::Held | State::Rejected)
            && !self.view().pending(slot).is_some_and(is_release)
            && !self.has_live_descendants(slot)
    }

    pub(super) fn unwind_if_dropped(&mut self, request: &Request) -> Option<Reply> {
        let exempt =
            self.thread().extras.panic.dropped || (std::thread::panicking() && self.is_unwinding());
        (self.discarding && !exempt && !is_release(request))
            .then(|| if self.begin_unwinding() { Reply::Unwind } else { Reply::Wait })
    }
}

/// Destructors make these requests, and are better left to finish.
fn is_release(request: &Request) -> bool {
    request.kind == Kind::Leave || request.operation.role == Role::Unlock
}

fn intern(location: Location<'static>) -> Site {
    static SITES: std::sync::Mutex<Vec<Site>> = std::sync::Mutex::new(Vec::new());
    let mut sites = SITES.lock().unwrap();
    sites.iter().copied().find(|site| **site == location).unwrap_or_else(|| {
        sites.push(Box::leak(Box::new(location)));
        sites[sites.len() - 1]
    })
}
