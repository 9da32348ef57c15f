//! Coroutines: one for each model thread, on stacks that are kept for reuse.

use super::engine::{Ending, Execution, Failure, Options, Strategy};
use super::{Op, context, panics, threads};
use crate::graph::operation::{Operation, Role};
use crate::graph::trace::{Fault, Trace};
use crate::graph::{Graph, Kind, Request};
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::Mutex;

/// As much as the main thread of a process usually has. Only the pages in use cost memory.
const STACK_BYTES: usize = 8 << 20;
const SPARE_STACKS_KEPT: usize = 64;

static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

struct Fiber {
    coroutine: Option<Coroutine<(), (), (), DefaultStack>>,
    stack: std::ops::Range<usize>,
}

impl Fiber {
    fn new(slot: usize, bytes: usize) -> std::io::Result<Self> {
        let spare = (bytes == STACK_BYTES).then(|| SPARE_STACKS.lock().unwrap().pop()).flatten();
        let stack = spare.map_or_else(|| DefaultStack::new(bytes), Ok)?;
        let range = stack.limit().get()..stack.base().get();
        let coroutine = Coroutine::with_stack(stack, move |yielder, ()| serve(yielder, slot % 16));
        Ok(Self { coroutine: Some(coroutine), stack: range })
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        let Some(mut coroutine) = self.coroutine.take() else {
            return;
        };
        // SAFETY: this forgets what is on the stack. Only threads of the same run could borrow it,
        // and they never run again either.
        unsafe { coroutine.force_reset() };
        let mut spare = SPARE_STACKS.lock().unwrap();
        if spare.len() < SPARE_STACKS_KEPT && self.stack.len() < 2 * STACK_BYTES {
            spare.push(coroutine.into_stack());
        }
    }
}

/// Runs one model thread after another. It first descends `offset` frames, so that the hot ends of
/// the stacks do not all compete for the same cache sets.
#[inline(never)]
fn serve(yielder: &Yielder<(), ()>, offset: usize) {
    if offset > 0 {
        let padding = std::hint::black_box([0u8; 704]);
        serve(yielder, offset - 1);
        std::hint::black_box(&padding);
    }
    loop {
        let (body, announce) = context::with(|execution| execution.begin_thread(yielder));
        let result = catch_unwind(AssertUnwindSafe(|| {
            if announce {
                const START: Op = &Operation::new("thread", "start", Role::Internal);
                let _ =
                    context::perform(None, Request::new(Kind::Start, START, Location::caller()));
            }
            threads::run(body);
        }));
        if let Err(payload) = result {
            panics::uncaught(payload);
            if context::with(|execution| execution.is_discarding()) {
                let _ = catch_unwind(threads::run_thread_hooks).map_err(panics::uncaught);
            }
        }
        context::with(Execution::end_thread);
        yielder.suspend(());
    }
}

/// Runs a model again and again, on one OS thread at a time.
pub struct Runner<'m> {
    model: &'m (dyn Fn() + Sync),
    execution: *mut Execution,
    fibers: Vec<Option<Fiber>>,
}

impl<'m> Runner<'m> {
    pub fn new(model: &'m (dyn Fn() + Sync), options: Options) -> Self {
        panics::install_hook();
        Self {
            model,
            execution: Box::into_raw(Box::new(Execution::new(options))),
            fibers: Vec::new(),
        }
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

    /// Trades stacks and heaps, so that a runner that is seldom used needs none of its own.
    pub fn exchange_memory(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.fibers, &mut other.fibers);
        self.execution().exchange_memory(other.execution());
    }

    /// Replays the graph, and then extends it until the execution ends.
    pub fn run(&mut self, strategy: &mut dyn Strategy) -> Ending {
        if !std::thread::panicking() {
            return self.run_here(strategy);
        }
        // A thread that was halted while it unwound has left `panicking` true on this OS thread.
        struct Loan<T>(T);
        // SAFETY: the lender waits, and between runs no coroutine holds thread-local state.
        unsafe impl<T> Send for Loan<T> {}
        self.fibers.clear();
        let loan = Loan((&mut *self, strategy));
        let borrower = move || {
            let Loan((runner, strategy)) = { loan };
            let ending = runner.run_here(strategy);
            runner.fibers.clear();
            Loan(ending)
        };
        let result = std::thread::scope(|scope| scope.spawn(borrower).join());
        result.unwrap_or_else(|payload| std::panic::resume_unwind(payload)).0
    }

    fn run_here(&mut self, strategy: &mut dyn Strategy) -> Ending {
        let model = self.model;
        // SAFETY: both are used only until `end_run`, below.
        unsafe { self.execution().begin_run(model, strategy) };
        while let Some(slot) = self.execution().next_thread() {
            if let Some(bytes) = self.execution().wanted_stack()
                && let Err(error) = self.provide_stack(slot, bytes.max(STACK_BYTES))
            {
                self.execution()
                    .exceed(format!("there is no memory for a thread's stack: {error}"));
                break;
            }
            let coroutine = self.fibers[slot].as_mut().and_then(|fiber| fiber.coroutine.as_mut());
            let coroutine = coroutine.expect("a thread gets its stack before it starts");
            context::inside(self.execution, || _ = coroutine.resume(()));
        }
        let ending = self.execution().end_run();
        if !matches!(ending, Ending::Complete) {
            for slot in 0..self.fibers.len() {
                if self.execution().is_abandoned(slot) {
                    self.fibers[slot] = None;
                }
            }
        }
        ending
    }

    #[inline]
    fn provide_stack(&mut self, slot: usize, bytes: usize) -> std::io::Result<()> {
        if slot >= self.fibers.len() {
            self.fibers.resize_with(slot + 1, || None);
        }
        let stack = match &mut self.fibers[slot] {
            Some(fiber) if fiber.stack.len() >= bytes => fiber.stack.clone(),
            fiber => fiber.insert(Fiber::new(slot, bytes)?).stack.clone(),
        };
        self.execution().set_stack(stack);
        Ok(())
    }

    /// Tells the failure that the last run ended with. That run must have kept to stamp order.
    pub fn describe(&mut self, failure: &Failure) -> (Fault, Trace) {
        self.execution().describe(failure)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and no run is under way.
        drop(unsafe { Box::from_raw(self.execution) });
    }
}
