//! Ownership that passes between threads: reference counts, marks, leases and handles.

use super::context::{self, in_model};
use super::engine::memory::{Identity, Subject};
use super::engine::{Execution, Step, Use, When, present};
use super::{MAX_THREADS, Op, Site, ThreadId, beacon};
use crate::graph::{Kind, Request, Stamp};
use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::*, fence};

/// Nobody can observe the order in which references come and go, so a model explores only which is
/// the last. It is never a static itself.
#[repr(C)]
pub struct RefCount {
    identity: Identity,
    count: AtomicU64,
}

impl RefCount {
    #[inline]
    pub const fn new(count: usize) -> Self {
        Self { identity: Identity::new(Identity::UNUSED), count: AtomicU64::new(count as u64) }
    }

    fn subject(&self) -> Subject<'_> {
        Subject { identity: &self.identity, value: &self.count }
    }

    /// The caller holds a reference already. Inlined into instrumented code, this would be an event.
    #[cfg_attr(feature = "instrumented", inline(never))]
    #[cfg_attr(not(feature = "instrumented"), inline)]
    pub fn increment(&self) {
        self.count.fetch_add(1, Relaxed);
        if context::try_glance(|run| run.looks_ahead()) == Some(true) {
            self.note_increment();
        }
    }

    #[inline(never)]
    fn note_increment(&self) {
        context::with(|run| run.note_increment(self.identity.address()));
    }

    /// Whether this was the last reference. If so, every other decrement happens before it.
    #[inline(never)]
    pub fn decrement(&self, op: Op, site: Site) -> bool {
        if in_model() {
            let _ = context::perform(Some(self.subject()), Request::new(Kind::Decrement, op, site));
            let count = self.count.load(Relaxed);
            self.count.store(count.wrapping_sub(1), Relaxed);
            return count == 1;
        }
        if self.identity.get() != Identity::USED_OUTSIDE && !beacon::is_own(&self.identity) {
            // This is a destructor, so an intruder keeps its reference instead of being stopped.
            if beacon::report_intrusion(&self.identity, op, site) {
                return false;
            }
            self.identity.set(Identity::USED_OUTSIDE);
        }
        let last = self.count.fetch_sub(1, Release) == 1;
        if last {
            fence(Acquire);
        }
        last
    }

    /// The count, if no other thread could have made it differ here. The caller holds a reference.
    pub fn settled(&self) -> Option<usize> {
        let count = self.count.load(Acquire) as usize;
        context::try_with(|run| run.memory.is_count_settled(present!(run), self.subject()))
            .unwrap_or(true)
            .then_some(count)
    }
}

/// A happens-before edge that travels with a payload. It does nothing outside a model.
#[derive(Clone, Copy)]
pub struct Mark(Stamp);

impl Mark {
    /// Covers this thread up to its latest event.
    pub fn here() -> Self {
        Self(context::try_with(|run| run.scheduler.position().last).unwrap_or(Stamp::NONE))
    }

    /// The mark must have reached this thread through words that it read.
    pub fn acquire(self, op: Op, site: Site) {
        if self.0.is_some() && in_model() {
            let _ = context::perform(
                None,
                Request { source: self.0, ..Request::new(Kind::Sync, op, site) },
            );
        }
    }

    /// Whether the marked event precedes this thread in program order and reads-from.
    pub fn is_known(self) -> bool {
        let knows = |run: &mut Execution| {
            run.graph.covers(run.scheduler.position().clock.prefix(), &run.graph[self.0])
        };
        self.0.is_none() || context::try_with(knows).unwrap_or(true)
    }
}

/// Something that has leaked unless it is released before the execution ends, after all its uses.
#[derive(Clone, Copy)]
pub struct Lease(u64);

impl Lease {
    #[inline(never)]
    pub fn new(noun: &'static str, site: Site) -> Self {
        Self(context::try_with(|run| run.leaks.lease(noun, site, run.scheduler.now())).unwrap_or(0))
    }

    /// Leases a block by its address, which has no room for a lease.
    pub fn take_for(block: *mut u8, site: Site) {
        context::try_with(|run| run.leaks.lease_block(block.addr(), site, run.scheduler.now()));
    }

    pub fn of(block: *mut u8) -> Self {
        Self(context::try_with(|run| run.leaks.of_block(block.addr())).flatten().unwrap_or(0))
    }

    #[inline(never)]
    pub fn release(self, op: Op) {
        context::checked(|run| {
            let seen = (present!(run), run.memory.inherited(run.scheduler.current()));
            run.leaks.release(seen, self.0, op, run.output.backtrace())
        });
    }

    #[inline(always)]
    fn note_use(self, run: &mut Execution, used: Use) -> Step {
        run.loops.note(&run.scheduler, used.site.id(), false);
        if run.loops.probe.is_some() && !run.memory.stack(used.when.thread).contains(&used.address)
        {
            run.loops.touch(&run.scheduler, super::Touch::Read(used.address));
        }
        run.memory.use_handle(present!(run), used)?;
        run.leaks.note_use(self.0, used)
    }

    /// Notes a use of what is leased, through the handle at `address`.
    #[inline(never)]
    pub fn check(self, address: usize, operation: Op, site: Site) {
        context::checked(
            #[inline(always)]
            |run| self.note_use(run, Use { when: run.scheduler.now(), operation, site, address }),
        );
    }

    /// As `check`, for the drop of that handle. In a model, gives an odd number to leave in the
    /// handle in place of its pointer, which says when that was.
    #[inline(never)]
    pub fn drop_handle(self, address: usize, operation: Op, site: Site) -> Option<NonZero<usize>> {
        context::checked(
            #[inline(always)]
            |run| {
                let when = run.scheduler.now();
                self.note_use(run, Use { when, operation, site, address })?;
                run.memory.drop_handle(present!(run), address, run.output.backtrace())?;
                let number = when.time as usize * MAX_THREADS + when.thread.index();
                Ok(NonZero::<usize>::MIN | number << 1)
            },
        )
    }
}

/// Notes a use of a handle, which must happen before the memory that holds it is freed.
#[inline]
pub fn use_handle<T>(handle: &T, operation: Op, site: Site) {
    Lease(0).check(std::ptr::from_ref(handle).addr(), operation, site);
}

/// Fails the model, in which the handle at `address` holds what `drop_handle` gave.
#[cold]
pub fn use_dropped_handle(address: usize, left: usize, operation: Op, site: Site) -> ! {
    let (time, thread) = (left / 2 / MAX_THREADS, ThreadId::new(left / 2 % MAX_THREADS));
    context::end(|run| {
        let used = Use { when: run.scheduler.now(), operation, site, address };
        run.memory.use_of_dropped_handle(used, When { thread, time: time as u32 }).into()
    })
}
