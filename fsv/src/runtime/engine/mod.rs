//! The state of one run, and everything that changes it. Nothing here runs user code or switches
//! threads. A method that returns `None` has ended the run.

mod blocks;
mod describe;
mod ending;
mod forward;
mod held;
mod hidden;
mod ledger;
mod mirror;
mod objects;
mod options;
mod races;
mod schedule;
mod spin;
mod step;
mod strategy;
mod thread;
mod turn;
mod unwinding;

pub use ending::{Act, Ending, Failure, Point, Remarks};
pub use ledger::Condition;
pub use objects::Span;
pub use options::{EndlessLoops, Knowledge, Lesson, Options, Reorder, key_of};
pub use step::MAX_THREADS;
pub use step::Reply;
pub use strategy::{Extension, OnSpin, Strategy, Threads};
pub use thread::{Body, Hook};

use super::memory::{Heap, Identity, When};
use crate::graph::{Graph, Stamp};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use thread::{State, Thread};

pub struct Execution {
    pub graph: Graph,
    pub options: Options,
    /// What the runs so far have left out.
    pub remarks: Remarks,
    /// Events in the runs so far: a measure of work that does not depend on the machine.
    pub work: u64,
    /// The thread that runs.
    pub current: usize,
    pub values: Vec<(usize, *mut ())>,
    pub moments: u64,
    threads: Vec<Thread>,
    unfinished: usize,
    strategy: Option<NonNull<dyn Strategy>>,
    in_order: bool,
    scripted: bool,
    /// How many of the graph's events have run.
    replayed: Stamp,
    /// The search has no more use for this run, which only goes on so that its threads end.
    draining: bool,
    /// An assumption failed, so the threads are being unwound.
    discarding: bool,
    /// Whether an event needs more than the usual checks.
    unusual: bool,
    /// Whether some waiting thread's object has no location yet.
    unresolved: bool,
    unexplored: bool,
    never_explore: bool,
    ending: Option<Ending>,
    final_hooks: Vec<Hook>,
    /// The identity of this run's first object.
    first_id: u64,
    /// Marks the events that have run. It is never 0.
    run: u32,
    heap: Heap,
    objects: objects::Objects,
    mirrors: Vec<mirror::Mirror>,
    loops: spin::Loops,
    arcs: hidden::Arcs,
    ledger: ledger::Ledger,
}

/// Runs take serial numbers in batches, so that workers do not contend for the counter.
const SERIAL_BATCH: u64 = 1 << 8;

impl Execution {
    pub fn new(options: Options) -> Self {
        Self {
            graph: Graph::new(options.sequential),
            options,
            remarks: Remarks::default(),
            work: 0,
            current: 0,
            values: Vec::new(),
            moments: 0,
            threads: Vec::new(),
            unfinished: 0,
            strategy: None,
            in_order: false,
            scripted: false,
            replayed: 0,
            draining: false,
            discarding: false,
            unusual: false,
            unresolved: false,
            unexplored: false,
            never_explore: false,
            ending: None,
            final_hooks: Vec::new(),
            first_id: (SERIAL_BATCH - 1) << Identity::INDEX_BITS,
            run: 0,
            heap: Heap::new(),
            objects: objects::Objects::default(),
            mirrors: Vec::new(),
            loops: spin::Loops::default(),
            arcs: hidden::Arcs::default(),
            ledger: ledger::Ledger::default(),
        }
    }

    /// # Safety
    /// Both stay valid, and `strategy` is not used otherwise, until `end_run`.
    #[inline]
    pub unsafe fn begin_run(&mut self, model: &(dyn Fn() + Sync), strategy: &mut dyn Strategy) {
        static SERIALS: AtomicU64 = AtomicU64::new(SERIAL_BATCH);
        self.first_id += 1 << Identity::INDEX_BITS;
        if (self.first_id >> Identity::INDEX_BITS).is_multiple_of(SERIAL_BATCH) {
            self.first_id = SERIALS.fetch_add(SERIAL_BATCH, Relaxed) << Identity::INDEX_BITS;
        }
        self.run = (self.first_id >> Identity::INDEX_BITS) as u32 | 1 << 31;
        (self.in_order, self.scripted) = (strategy.in_order(), strategy.is_scripted());
        // SAFETY: only lifetimes change, which the caller vouches for.
        let model = unsafe {
            self.strategy = Some(std::mem::transmute::<
                NonNull<dyn Strategy + '_>,
                NonNull<dyn Strategy>,
            >(strategy.into()));
            std::mem::transmute::<*const (dyn Fn() + Sync + '_), *const (dyn Fn() + Sync)>(model)
        };
        (self.replayed, self.current, self.unfinished) = (0, 0, 0);
        (self.draining, self.discarding, self.unresolved) = (false, false, false);
        (self.unexplored, self.never_explore) = (self.options.start_unexplored, false);
        self.unusual = self.options.knowledge.watch_arcs || !self.options.pauses.is_empty();
        self.values.clear();
        self.mirrors.clear();
        self.objects.reset(self.graph.locations.len());
        self.arcs.reset();
        self.ledger.reset();
        self.admit_threads();
        self.threads.iter_mut().for_each(Thread::vacate);
        self.prepare_thread(0, Body::Model(model));
    }

    #[inline]
    pub fn end_run(&mut self) -> Ending {
        if self.ending.is_none() && !self.discarding {
            self.settle_ledger();
        }
        if self.ending.is_some() || self.unfinished > 0 {
            self.final_hooks.drain(..).for_each(std::mem::forget);
        }
        self.work += u64::from(self.replayed) + 8;
        self.strategy = None;
        self.heap.reset();
        self.ending.take().unwrap_or(if self.draining {
            Ending::Redundant
        } else {
            Ending::Complete
        })
    }

    pub fn exchange_memory(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.heap, &mut other.heap);
        std::mem::swap(&mut self.threads, &mut other.threads);
    }

    #[inline]
    fn admit_threads(&mut self) {
        if self.threads.len() < self.graph.threads.len() {
            self.threads.resize_with(self.graph.threads.len(), Thread::new);
        }
    }

    #[inline]
    pub fn thread(&self) -> &Thread {
        &self.threads[self.current]
    }

    #[inline]
    pub fn thread_mut(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    #[inline]
    fn now(&self) -> When {
        When { thread: self.current as u32, time: self.thread().time }
    }

    /// The strategy, and what it may look at.
    #[inline]
    fn consult(&mut self) -> (&mut dyn Strategy, &mut Graph, Threads<'_>) {
        // SAFETY: `begin_run` was promised that it is valid and ours.
        let strategy = unsafe { self.strategy.expect("a run is under way").as_mut() };
        (strategy, &mut self.graph, Threads(&self.threads))
    }

    /// If the thread about to run has no stack yet, the size that it asked for.
    #[inline]
    pub fn wanted_stack(&self) -> Option<usize> {
        (self.thread().state == State::Unstarted).then_some(self.thread().stack_size)
    }

    #[inline]
    pub fn set_stack(&mut self, stack: Range<usize>) {
        self.thread_mut().stack = stack;
    }

    /// Whether the last run left this thread's coroutine in the middle of user code.
    pub fn is_abandoned(&self, slot: usize) -> bool {
        !matches!(self.threads[slot].state, State::Absent | State::Unstarted | State::Finished)
    }

    /// For each thread, how many of its events the last run made, or `None` if it never started.
    pub fn progress(&self) -> Vec<Option<u32>> {
        let threads = self.threads.iter().take(self.graph.threads.len());
        threads
            .map(|thread| {
                (!matches!(thread.state, State::Absent | State::Unstarted)).then_some(thread.time)
            })
            .collect()
    }

    pub fn latest_event(&self) -> Stamp {
        self.thread().last
    }

    pub fn depends_on(&self, stamp: Stamp) -> bool {
        self.graph.covers(self.thread().clock + 1, &self.graph[stamp])
    }

    pub fn set_exploring(&mut self, off: bool, for_good: bool) {
        self.never_explore |= for_good;
        self.unexplored = off || self.never_explore;
    }

    #[inline]
    fn has_run(&self, stamp: Stamp) -> bool {
        self.graph.events.get(stamp as usize).is_none_or(|event| event.run == self.run)
    }
}
