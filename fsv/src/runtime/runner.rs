//! Runs a model again and again, on one OS thread at a time.

use super::copies::Copier;
use super::engine::{self, Ending, Execution, Failure, Options, Strategy};
use super::fiber::{Fiber, STACK_BYTES};
use super::{Captures, OwnWork, beacon, context, watchdog};
use crate::graph::trace::{Fault, Trace};
use crate::graph::{Graph, Stamp, ThreadId};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const CLEARED_FOR_A_COPY: usize = 8 << 10;

pub struct Runner<'m> {
    model: &'m (dyn Fn() + Sync),
    execution: *mut Execution,
    fibers: Vec<Option<Fiber>>,
    /// How many runs there have been since `take_runs`.
    runs: u64,
    last_run: u64,
    copier: Option<Box<Copier>>,
    _own_work: OwnWork,
}

impl<'m> Runner<'m> {
    pub fn new(model: &'m (dyn Fn() + Sync), options: Options) -> Self {
        let _own_work = OwnWork::begin();
        watchdog::start();
        let execution = Box::into_raw(Box::new(Execution::new(options, beacon::own())));
        Self { model, execution, fibers: Vec::new(), runs: 0, last_run: 0, copier: None, _own_work }
    }

    /// Lets runs begin from a copy of an earlier one.
    pub fn allow_copies(&mut self, captures: impl FnOnce() -> Option<Arc<Captures>>) {
        // SAFETY: as in `execution`.
        let run = unsafe { &mut *self.execution };
        let is_plain = super::host().is_none() && !run.loops.is_watching();
        if is_plain && !run.options.knowledge.needs_whole_runs && self.copier.is_none() {
            self.copier = captures().map(|captures| Box::new(Copier::new(captures)));
        }
    }

    /// The work that copies have saved since the last call.
    pub fn take_skipped(&mut self) -> u64 {
        self.copier.as_mut().map_or(0, |copier| std::mem::take(&mut copier.skipped))
    }

    /// Whether the last run began from a copy.
    pub fn has_restored(&self) -> bool {
        self.copier.as_ref().is_some_and(|copier| copier.has_restored)
    }

    #[inline]
    pub fn execution(&mut self) -> &mut Execution {
        // SAFETY: the runner owns it, and no model thread runs while this borrow lasts.
        unsafe { &mut *self.execution }
    }

    /// The graph that the next run replays, or that the last one left.
    #[inline]
    pub fn graph(&mut self) -> &mut Graph {
        &mut self.execution().graph
    }

    pub fn take_runs(&mut self) -> u64 {
        std::mem::take(&mut self.runs)
    }

    /// Trades stacks and heaps, so that a runner that is seldom used needs none of its own.
    pub fn exchange_memory(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.fibers, &mut other.fibers);
        std::mem::swap(&mut self.last_run, &mut other.last_run);
        self.execution().memory.exchange(&mut other.execution().memory);
    }

    /// Replays the graph, and then extends it until the execution ends.
    pub fn run(&mut self, strategy: &mut dyn Strategy) -> Ending {
        loop {
            let here = !std::thread::panicking();
            if let Some(ending) =
                if here { self.run_here(strategy) } else { self.run_elsewhere(strategy) }
            {
                return ending;
            }
        }
    }

    /// A thread that was halted while it unwound has left `panicking` true on this OS thread.
    #[cold]
    fn run_elsewhere(&mut self, strategy: &mut dyn Strategy) -> Option<Ending> {
        struct Loan<T>(T);
        // SAFETY: the lender waits, and between runs no coroutine holds thread-local state.
        unsafe impl<T> Send for Loan<T> {}
        self.fibers.clear();
        self.copier = None;
        let loan = Loan((&mut *self, strategy));
        let borrower = move || {
            let Loan((runner, strategy)) = { loan };
            let _own_work = OwnWork::begin();
            runner.execution().move_here(beacon::own());
            let ending = runner.run_here(strategy);
            runner.fibers.clear();
            Loan(ending)
        };
        let result = std::thread::scope(|scope| scope.spawn(borrower).join());
        result.unwrap_or_else(|payload| std::panic::resume_unwind(payload)).0
    }

    fn run_here(&mut self, strategy: &mut dyn Strategy) -> Option<Ending> {
        let model = self.model;
        self.runs += 1;
        if super::host().is_some() {
            self.claim_stacks();
        }
        context::set_under_way(self.execution);
        // SAFETY: as in `execution`.
        let run = unsafe { &mut *self.execution };
        let is_due = self.copier.as_mut().is_some_and(|copier| copier.is_due(run));
        let copier = self.copier.as_mut().filter(|_| !is_due);
        let restores = copier.is_some_and(|copier| copier.fits(run, &self.fibers));
        if !restores {
            run.renumber();
        }
        // SAFETY: both are used only until `end_run`, below.
        unsafe { run.begin_run(model, strategy) };
        match &mut self.copier {
            // SAFETY: the copy fits, and the run has just begun.
            Some(copier) if restores => unsafe { copier.restore(run, &mut self.fibers) },
            Some(_) if is_due => self.run_to_a_copy(),
            _ => {}
        }
        self.run_threads();
        let ending = self.execution().end_run();
        context::set_under_way(std::ptr::null_mut());
        if self.execution().scheduler.unfinished() > 0 {
            self.abandon_threads(ending.as_ref());
        }
        ending
    }

    #[cold]
    fn run_to_a_copy(&mut self) {
        let mut copier = self.copier.take().expect("it has asked for this");
        if let Some(attempt) = copier.prepare(self.execution()) {
            // What earlier runs have left on the stacks could look like pointers.
            self.execution().options.cleared_stack = CLEARED_FOR_A_COPY;
            self.execution().stop_at(attempt.len);
            self.run_threads();
            // SAFETY: as in `execution`.
            copier.take(attempt, unsafe { &mut *self.execution }, &self.fibers);
            self.execution().options.cleared_stack = 0;
            self.execution().stop_at(Stamp::NONE);
        }
        self.copier = Some(copier);
    }

    #[inline(always)]
    fn run_threads(&mut self) {
        while let Some(thread) = self.execution().next_thread() {
            if !self.execution().scheduler.is_alive(thread)
                && let Err(error) = self.provide_stack(thread)
            {
                let message = format!("there is no memory for a thread's stack: {error}");
                self.execution().end(Failure::limit(message).into());
                break;
            }
            let fiber = self.fibers[thread.index()].as_mut();
            let fiber = fiber.expect("a thread gets its stack before it starts");
            context::inside(self.execution, || fiber.resume());
            super::host().inspect(|host| host.note_switch());
        }
    }

    /// All the runners of a host have their stacks in the same places.
    fn claim_stacks(&mut self) {
        static LAST_RUN: AtomicU64 = AtomicU64::new(0);
        if LAST_RUN.fetch_add(1, Relaxed) != self.last_run {
            self.fibers.clear();
        }
        self.last_run = LAST_RUN.load(Relaxed);
    }

    /// Drops the fibers that the run has left in the middle of user code.
    fn abandon_threads(&mut self, ending: Option<&Ending>) {
        // SAFETY: as in `execution`.
        self.copier.iter_mut().for_each(|copier| copier.forget(unsafe { &mut *self.execution }));
        // Something that fsv does not know, such as an OS thread, may still borrow from the stacks.
        let borrowed = matches!(ending, Some(Ending::Failed(it)) if matches!(**it, Failure::Unmodelled { .. }));
        for thread in self.execution().scheduler.slots().take(self.fibers.len()) {
            if self.execution().scheduler.is_alive(thread) {
                let fiber = self.fibers[thread.index()].take();
                if borrowed {
                    std::mem::forget(fiber);
                }
            }
        }
    }

    #[inline]
    fn provide_stack(&mut self, thread: ThreadId) -> std::io::Result<()> {
        if thread.index() >= self.fibers.len() {
            self.fibers.resize_with(thread.index() + 1, || None);
        }
        // SAFETY: as in `execution`.
        let execution = unsafe { &mut *self.execution };
        let bytes = execution.scheduler.stack_size(thread).max(STACK_BYTES);
        let aside = execution.loops.is_watching();
        let stack = match &mut self.fibers[thread.index()] {
            Some(fiber) if fiber.stack().len() >= bytes && fiber.has_side_stack() == aside => {
                fiber.stack()
            }
            fiber => fiber
                .insert(Fiber::new(thread.index(), bytes, aside, execution.beacon().clone())?)
                .stack(),
        };
        execution.memory.set_stack(thread, stack);
        Ok(())
    }

    /// Tells the failure that the last run ended with. That run must have kept to stamp order.
    pub fn describe(&mut self, failure: &Failure) -> (Fault, Trace) {
        engine::describe(self.execution(), failure)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and no run is under way.
        drop(unsafe { Box::from_raw(self.execution) });
    }
}
