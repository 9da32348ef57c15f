//! The state of one run. Nothing here runs user code or switches threads.
//!
//! Each concern has an owner, whose fields are private. [`Execution`] holds one of each, and begins
//! and ends runs. `step` and `next` are the two procedures that involve several: carrying out an
//! operation, and choosing a thread.

mod conditions;
pub mod copy;
mod describe;
pub mod discard;
mod dry;
mod ending;
pub mod host;
mod leaks;
mod locals;
mod loops;
pub mod memory;
mod next;
mod options;
mod output;
mod owned;
mod per_thread;
mod remarks;
pub mod reuse;
mod scheduler;
pub mod step;
mod strategy;
mod tick;
mod time;
mod unwinding;
mod uses;
mod view;

pub use conditions::Condition;
pub use describe::describe;
#[cfg(feature = "instrumented")]
pub use ending::BacktraceId;
pub use ending::{Act, Ended, Ending, Failure, ObjectId, Point, Step, When};
pub use loops::{Probe, Reading, Touch, laps_after_jumps, retries};
pub use options::{Budget, Drops, Jumping, Knowledge, Options, Reorder, Restart, key_of};
pub use remarks::{Remarks, note};
pub use scheduler::{Body, Hook, Phase, Scheduler, Task};
pub use step::{MAX_THREADS, Reply};
pub use strategy::{Extension, Strategy};
pub use time::CLOCK;
pub use uses::Use;
pub use view::Present;

use super::beacon::Beacon;
use super::os::resources::Resources;
use crate::graph::{Graph, Kind, MAX_PERIOD, Request, Site, Stamp, ThreadId};
use dry::Lookahead;
pub use dry::Retrace;
use host::host;
use memory::{Identity, Memory};
pub use scheduler::State;
use std::alloc::Layout;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// Runs take serial numbers in batches, so that workers do not contend for the counter.
const SERIAL_BATCH: u64 = 1 << 12;
/// The weight of a yield, where a spin hint has 1.
const YIELD_WEIGHT: u32 = 1 << 10;
/// Hints in a row, by weight, that show a loop to wait on something that fsv cannot see.
const HIDDEN_SPIN: u32 = 1 << 22;

/// An event takes about as long as this many of the quickest accesses.
const EFFORT_OF_AN_EVENT: u64 = 48;
/// What a run with no budget may spend besides its events.
const MAX_EFFORT: u64 = 1 << 34;
const OVER_BUDGET: &str = "one execution takes more than the budget";

/// These two borrow only the fields that they need, so that the others can be changed meanwhile.
macro_rules! present {
    ($run:ident) => {
        $crate::runtime::engine::Present { graph: &$run.graph, scheduler: &$run.scheduler }
    };
}
macro_rules! scene {
    ($run:ident) => {
        $crate::runtime::engine::loops::Scene {
            graph: &$run.graph,
            scheduler: &$run.scheduler,
            memory: &$run.memory,
            time: &$run.time,
            options: &$run.options,
        }
    };
}
pub(crate) use present;
use scene;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exploring {
    On,
    Off,
    /// Off for the rest of this execution.
    Never,
}

/// A thread that was about to go on from a graph of this length, and needs to be run again.
#[derive(Clone, Copy)]
pub struct Rerun {
    pub len: Stamp,
    thread: ThreadId,
}

pub struct Execution {
    pub graph: Graph,
    pub options: Options,
    pub scheduler: Scheduler,
    pub memory: Memory,
    pub loops: loops::Loops,
    /// Only for a search that has asked for it.
    lookahead: Option<Box<Lookahead>>,
    pub unwinding: unwinding::Unwinding,
    pub time: time::Time,
    pub leaks: leaks::Leaks,
    pub locals: locals::Locals,
    pub conditions: conditions::Conditions,
    pub output: output::Output,
    /// What the runs so far have noticed.
    pub remarks: Remarks,
    /// Events in the runs so far: a measure of work that does not depend on the machine.
    work: u64,
    /// This run's other work, in parts of an event.
    effort: u64,
    /// Whether the host has an access to finish before the running thread does anything else.
    pub is_unsettled: bool,
    pub reuses_addresses: bool,
    /// Whether the running thread's new blocks are for fsv's own books. No other thread may move meanwhile.
    pub is_private: bool,
    /// Whether the program is over, so that threads which are left need not end.
    has_exited: bool,
    /// The identity of this run's first object.
    first_id: u64,
    strategy: Option<NonNull<dyn Strategy>>,
    is_scripted: bool,
    /// Whether failed turns may be left out, and whether this run could have had one.
    may_drop: bool,
    has_failed_turns: bool,
    /// The length of the graph when no thread could move any more, if the search went that far.
    exhausted_at: Option<Stamp>,
    exploring: Exploring,
    ending: Option<Ending>,
    /// The thread that moves first in this run, if it is a rerun, and the rerun that it asks for.
    first_mover: Option<ThreadId>,
    rerun: Option<Rerun>,
    /// If the run is to stop for a copy: the first event that must not run, and what the process may hold then.
    barrier: Stamp,
    pub resources: Option<Resources>,
    beacon: Arc<Beacon>,
}

/// How many events of each thread come before this clock, in any way.
fn known_events(graph: &Graph, clock: crate::graph::Clock) -> impl Fn(ThreadId) -> u32 {
    move |thread| graph.clocks.get(clock, thread).max(graph.clocks.get(clock.prefix(), thread))
}

impl Execution {
    pub fn new(options: Options, beacon: Arc<Beacon>) -> Self {
        let knowledge = &options.knowledge;
        let mut execution = Self {
            graph: Graph::new(options.sequential),
            scheduler: Scheduler::new(knowledge.hidden_spin.is_some()),
            memory: Memory::new(knowledge.watch_arcs && host().is_none()),
            loops: loops::Loops::new(knowledge.watch_loops),
            lookahead: None,
            unwinding: Default::default(),
            time: Default::default(),
            leaks: Default::default(),
            locals: Default::default(),
            conditions: Default::default(),
            output: output::Output::new(options.record, options.locate_drops),
            remarks: Remarks::default(),
            reuses_addresses: knowledge.precise.contains(&key_of(reuse::FRESH)),
            options,
            work: 0,
            effort: 0,
            is_unsettled: false,
            is_private: false,
            has_exited: false,
            first_id: (SERIAL_BATCH - 1) << Identity::INDEX_BITS,
            strategy: None,
            is_scripted: false,
            may_drop: false,
            has_failed_turns: false,
            exhausted_at: None,
            exploring: Exploring::On,
            ending: None,
            first_mover: None,
            rerun: None,
            barrier: Stamp::NONE,
            resources: None,
            beacon,
        };
        execution.loops.move_here();
        execution
    }

    /// The runs are on the OS thread with this beacon from now on.
    pub fn move_here(&mut self, beacon: Arc<Beacon>) {
        self.beacon = beacon;
        self.loops.move_here();
    }

    pub fn beacon(&self) -> &Arc<Beacon> {
        &self.beacon
    }

    pub fn beat(&self) {
        self.beacon.beat();
    }

    #[inline]
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Under a host, whose budgets are in work, checks of consistency count as work.
    #[inline]
    pub fn count_checks(&mut self) {
        if host().is_some() {
            self.work += self.graph.take_effort() / EFFORT_OF_AN_EVENT;
        }
    }

    /// Tells this run from every other of the process.
    #[inline]
    pub fn first_id(&self) -> u64 {
        self.first_id
    }

    /// Gives the next run identities of its own. One that is restored keeps those of its copy.
    #[inline]
    pub fn renumber(&mut self) {
        // Identities must not look like the numbers of a model.
        static SERIALS: AtomicU64 = AtomicU64::new(0x9e3_779b * SERIAL_BATCH);
        self.first_id += 1 << Identity::INDEX_BITS;
        if (self.first_id >> Identity::INDEX_BITS).is_multiple_of(SERIAL_BATCH) {
            self.first_id = SERIALS.fetch_add(SERIAL_BATCH, Relaxed) << Identity::INDEX_BITS;
        }
    }

    /// # Safety
    /// Both stay valid, and `strategy` is not used otherwise, until `end_run`.
    #[inline]
    pub unsafe fn begin_run(&mut self, model: &(dyn Fn() + Sync), strategy: &mut dyn Strategy) {
        self.first_mover = self.rerun.take().map(|rerun| {
            self.graph.cut(rerun.len);
            rerun.thread
        });
        let in_order = strategy.in_order();
        (self.is_scripted, self.is_private) = (strategy.is_scripted(), false);
        self.may_drop = strategy.drops_retries() && self.options.drops_retries;
        (self.has_failed_turns, self.exhausted_at) = (false, None);
        // SAFETY: only lifetimes change, which the caller vouches for.
        let model = unsafe {
            type Anywhere<'a> = NonNull<dyn Strategy + 'a>;
            self.strategy =
                Some(std::mem::transmute::<Anywhere<'_>, Anywhere<'static>>(strategy.into()));
            std::mem::transmute::<*const (dyn Fn() + Sync + '_), *const (dyn Fn() + Sync)>(model)
        };
        self.exploring = if self.options.start_unexplored { Exploring::Off } else { Exploring::On };
        self.scheduler.begin_run(&self.graph, in_order, Body::Model(model));
        self.memory.begin_run(self.first_id, self.graph.locations.len());
        self.loops.begin_run();
        self.unwinding.reset();
        self.time.reset();
        self.leaks.reset(self.first_id);
        self.locals.reset();
        self.output.reset();
        self.beacon.begin_run(self.first_id, self.memory.heap().id());
        if let Some(host) = host() {
            (self.effort, self.is_unsettled, self.has_exited) = (0, false, false);
            host.begin_run(self);
        }
    }

    /// `None` if the same graph needs another run.
    #[inline]
    pub fn end_run(&mut self) -> Option<Ending> {
        let phase = self.scheduler.phase();
        if self.graph.seed.is_speculative() {
            self.end(Ending::Unfit.into());
        }
        let survives = self.ending.is_none() && phase != Phase::Discarding;
        if survives && let Err(ended) = self.check_leaks() {
            self.end(ended);
        }
        if matches!(self.ending, None | Some(Ending::Redundant))
            && let Err(Ended(ending)) =
                self.loops.end_run(&self.graph, &self.options, &mut self.remarks)
        {
            self.ending = Some(*ending);
        }
        if self.lookahead.is_some() {
            self.check_lookahead();
        }
        // Whatever else went wrong may be the intruder's doing.
        if let Some(intrusion) = self.beacon.end_run() {
            self.ending = Some(Ending::Failed(Box::new(intrusion)));
        }
        self.conditions.end_run(survives);
        self.remarks.survived |= survives;
        self.remarks.shared |= self.memory.is_shared() | self.leaks.is_shared();
        self.remarks.shared_std_arc |= self.memory.std_arcs().have_ordered();
        if let Some(host) = host() {
            host.end_run(self);
            // Each event has clocks, which are as long as there are threads.
            let clocks = (self.graph.events.len() * self.graph.threads.len()) as u64 / 2;
            self.work += (self.effort + self.loops.take_effort() + clocks) / EFFORT_OF_AN_EVENT;
        }
        self.memory.end_run();
        self.work += self.scheduler.replayed().index() as u64 + 8;
        self.strategy = None;
        match self.ending.take() {
            None | Some(Ending::Redundant) if self.rerun.is_some() => None,
            None if phase == Phase::Directed => {
                self.exhausted_at = Some(self.graph.len());
                Some(Ending::Complete)
            }
            ending => {
                self.rerun = None;
                Some(ending.unwrap_or(Ending::Redundant))
            }
        }
    }

    /// Lets `is_dead_end` learn from the runs, if all that a thread does follows from the events before it.
    pub fn look_ahead(&mut self) {
        let Options { knowledge, ordered_timeouts, ordinary, .. } = &self.options;
        let is_hidden = knowledge.in_order || knowledge.is_unforeseeable;
        if !(is_hidden
            || *ordered_timeouts
            || *ordinary
            || self.reuses_addresses
            || host().is_some())
        {
            self.lookahead = Some(Box::default());
        }
    }

    /// Comes between runs, and may extend the graph. Returns whether the strategy can do without the next one.
    #[inline]
    pub fn is_dead_end(&mut self, strategy: &mut impl Strategy) -> bool {
        let (Some(lookahead), len) = (&mut self.lookahead, self.graph.len()) else {
            return false;
        };
        let is_dead_end = lookahead.is_dead_end(&mut self.graph, strategy);
        self.work += self.graph.len().offset_from(len) as u64 + 1;
        is_dead_end
    }

    fn check_lookahead(&mut self) {
        let (graph, layout) = (&mut self.graph, self.memory.layout());
        let has_held = self.lookahead.as_mut().is_none_or(|it| it.end_run(graph, layout));
        let is_wrong = match &self.ending {
            None | Some(Ending::Redundant) => !has_held,
            Some(Ending::Failed(failure)) => matches!(**failure, Failure::Diverged { .. }),
            _ => false,
        };
        if is_wrong {
            self.ending = Some(Ending::Restart(Restart::Unforeseeable));
        }
    }

    #[inline]
    pub fn looks_ahead(&self) -> bool {
        self.lookahead.is_some()
    }

    /// The running thread raises the reference count at `address`.
    pub fn note_increment(&mut self, address: usize) {
        self.lookahead.take_if(|it| !it.note_increment(&mut self.scheduler, address));
    }

    #[inline]
    fn check_leaks(&mut self) -> Step {
        if self.scheduler.unfinished() > 0 {
            return Ok(());
        }
        self.leaks.check(present!(self), &self.memory)?;
        host().map_or(Ok(()), |host| host.check_leaks(self))
    }

    /// Counts work other than events. An ordinary test's run ends if that is more than it may take.
    #[cfg(feature = "instrumented")]
    #[inline]
    pub fn spend(&mut self, effort: u64) -> Step {
        const BETWEEN_CHECKS: u64 = 1 << 16;
        self.effort += effort;
        if self.effort % BETWEEN_CHECKS >= effort { Ok(()) } else { self.check_budget() }
    }

    #[cold]
    fn check_budget(&mut self) -> Step {
        self.beat();
        self.effort += self.loops.take_effort() + self.graph.take_effort();
        let spent = self.graph.events.len() as u64 + self.effort / EFFORT_OF_AN_EVENT;
        match self.options.budget {
            Some(budget) if spent > budget.work => Err(Failure::limit(OVER_BUDGET.into()).into()),
            None if self.effort > MAX_EFFORT => {
                let message = "one execution makes some ten billion accesses to memory. Test with smaller data";
                Err(Failure::limit(message.into()).into())
            }
            _ => self.check_deadline(),
        }
    }

    pub fn check_deadline(&self) -> Step {
        let is_late = self.options.budget.is_some_and(|budget| Instant::now() > budget.deadline);
        if is_late { Err(Failure::limit(OVER_BUDGET.into()).into()) } else { Ok(()) }
    }

    /// The running thread does something that would end the process.
    pub fn crash(&mut self, site: Option<Site>, message: String) -> Ended {
        let now = self.scheduler.now();
        self.output.note_panic(now);
        self.unwinding.crash(now, site, message).into()
    }

    #[cfg(feature = "instrumented")]
    pub fn exit(&mut self) {
        self.has_exited = true;
    }

    #[cfg(feature = "instrumented")]
    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    /// As in any process, threads that are left when an ordinary test returns need not end.
    #[inline]
    fn is_over(&self) -> bool {
        self.has_exited
            || (self.options.ordinary && self.scheduler.state(ThreadId::MAIN) == State::Finished)
    }

    /// Only the first ending counts.
    #[cold]
    pub fn end(&mut self, Ended(ending): Ended) {
        // A run that may be impossible shows nothing, except what it needs in order to go on.
        if self.graph.seed.is_speculative()
            && !matches!(&*ending, Ending::Restart(it) if it.is_about_the_code())
        {
            self.ending.get_or_insert(Ending::Unfit);
        }
        // What happens while a dropped execution unwinds means nothing, unless fsv lost track of it.
        let counts = !self.scheduler.is_discarding()
            || matches!(&*ending, Ending::Failed(it) if matches!(**it, Failure::Unmodelled { .. }));
        self.ending.get_or_insert(if counts { *ending } else { Ending::Redundant });
    }

    /// Has the replay stop before an event, or with `NONE` go on.
    pub fn stop_at(&mut self, barrier: Stamp) {
        self.barrier = barrier;
        self.scheduler.go_on(&self.graph);
    }

    /// Chooses the thread to resume. `None` means that the run is over.
    #[inline]
    pub fn next_thread(&mut self) -> Option<ThreadId> {
        if self.ending.is_some() {
            return None;
        }
        let next = next::thread(self).unwrap_or_else(|ended| {
            self.end(ended);
            None
        });
        next.inspect(|&thread| self.scheduler.switch_to(thread))
    }

    #[inline]
    pub fn end_thread(&mut self) {
        let thread = self.scheduler.current();
        self.loops.finish_probe(&scene!(self), None);
        self.unwinding.end_thread(thread);
        if let Some(lookahead) = &mut self.lookahead
            && self.scheduler.phase() == Phase::Directed
        {
            lookahead.learn_end(&mut self.graph, &self.scheduler);
        }
        let left = self.loops.drained.leave_loop(&scene!(self));
        if !self.scheduler.finish() {
            self.end(self.divergence(thread, None).into());
        } else if let Err(ended) = left {
            self.end(ended);
        }
    }

    /// Whether threads enter fsv through `enter` and `leave`.
    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.loops.is_watching()
            | self.memory.needs_scans()
            | (host().is_some() && self.is_unsettled)
    }

    /// The running thread has entered fsv, with this part of its stack in use.
    #[inline]
    pub fn enter(&mut self, stack: Range<usize>) -> Step {
        if host().is_some() && self.options.record {
            self.output.note_frames(self.memory.stack(self.scheduler.current()), stack.start);
        }
        if self.loops.is_watching() {
            self.loops.prover.states.enter(self.scheduler.current(), stack);
        }
        if self.memory.needs_scans() {
            self.memory.scan(present!(self), &mut self.output)
        } else {
            Ok(())
        }
    }

    #[inline]
    pub fn leave(&mut self) {
        if self.memory.needs_scans() {
            self.memory.skip_changes(self.scheduler.current());
        }
    }

    pub fn before_suspension(&mut self) {
        if self.loops.is_watching() {
            self.loops.switch(&scene!(self), false);
            self.output.switch(self.scheduler.current(), false);
        }
    }

    pub fn after_suspension(&mut self) {
        if self.loops.is_watching() {
            self.loops.switch(&scene!(self), true);
            self.output.switch(self.scheduler.current(), true);
        }
    }

    #[inline]
    fn is_scripted(&self) -> bool {
        self.is_scripted
    }

    #[inline]
    fn needs_all_laps(&self) -> bool {
        let Options { pure_retries, knowledge, .. } = &self.options;
        self.loops.is_watching()
            | self.scheduler.in_order()
            | self.remarks.read_clock
            | (*pure_retries || !knowledge.long_loops.is_empty() || !knowledge.retries.is_empty())
    }

    /// Whether the whole graph has run, and the running thread may add to it.
    #[inline]
    fn may_extend(&mut self) -> bool {
        let thread = self.scheduler.current();
        self.scheduler.replayed() == self.graph.len()
            && (self.first_mover.is_none()
                || self.first_mover.take_if(|first| *first == thread).is_some())
    }

    #[inline]
    fn strategy(&mut self) -> (&mut dyn Strategy, &mut Graph, &Scheduler) {
        // SAFETY: `begin_run` was promised that it is valid and ours.
        let strategy = unsafe { self.strategy.expect("a run is under way").as_mut() };
        (strategy, &mut self.graph, &self.scheduler)
    }

    #[inline]
    fn ask(&mut self, request: &Request) -> Extension {
        let (strategy, graph, scheduler) = self.strategy();
        strategy.extend(graph, scheduler, scheduler.current(), request)
    }

    #[inline]
    fn pick(&mut self) -> Option<ThreadId> {
        if let Some(first) = self.first_mover.filter(|&it| self.scheduler.is_at_event(it)) {
            return Some(first);
        }
        self.first_mover = None;
        let (strategy, graph, scheduler) = self.strategy();
        strategy.pick(graph, scheduler)
    }

    /// The search has no more use for this run.
    fn drain(&mut self) -> Step {
        self.scheduler.drain();
        self.loops.drained.begin(&self.graph);
        if self.graph.seed.is_speculative() {
            // Its threads are left where they are, unless that would leave this OS thread panicking.
            std::thread::panicking().then(|| self.scheduler.discard()).ok_or(Ending::Unfit)?;
        }
        // Instrumented code cannot be unwound from an access, and its host needs nothing freed.
        let is_dropped = host().is_some() && self.scheduler.is_discarding();
        if self.options.pauses.is_empty() && !is_dropped {
            Ok(())
        } else {
            Err(Ending::Redundant.into())
        }
    }

    fn drain_for_rerun(&mut self) -> Step {
        self.rerun = Some(Rerun { len: self.graph.len(), thread: self.scheduler.current() });
        self.drain()
    }

    /// Stops the running thread for good, if it has made all the events that it may.
    #[inline]
    pub fn pause_if_due(&mut self) -> bool {
        let now = self.scheduler.now();
        let due = self.options.pauses.get(now.thread.index()) == Some(&now.time);
        if due {
            self.scheduler.set_state(State::Paused);
        }
        due
    }

    /// `thread` makes `request`, or ends, where the graph has something else.
    #[cold]
    fn divergence(&self, thread: ThreadId, request: Option<&Request>) -> Failure {
        let before = self.graph.get(self.scheduler.position_of(thread).cursor);
        Failure::Diverged {
            thread,
            before: before.map(|event| (event.site, event.operation)),
            now: request.map(|request| (request.site, request.operation)),
        }
    }

    pub fn set_exploring(&mut self, mode: Exploring) {
        if self.exploring != Exploring::Never {
            self.exploring = mode;
        }
    }

    /// Notes a spin hint or a yield. Returns whether it must be an event.
    #[inline]
    pub fn hint(&mut self, yields: bool, site: Site) -> Step<bool> {
        let weight = if yields { YIELD_WEIGHT } else { 1 };
        let total = self.scheduler.hint(weight, yields);
        self.has_failed_turns = true;
        if total == weight {
            self.loops.touch(&self.scheduler, Touch::Hint);
            self.loops.note(&self.scheduler, site.id(), false);
        }
        match self.options.knowledge.hidden_spin {
            Some(_) => Ok(total > YIELD_WEIGHT),
            None if total > HIDDEN_SPIN => Err(Restart::HiddenSpin(site).into()),
            None => Ok(false),
        }
    }

    /// The time that the threads are known here to have spent.
    pub fn read_clock(&mut self) -> Duration {
        let (graph, position) = (&self.graph, self.scheduler.position());
        let ordered = self.options.ordered_timeouts;
        self.remarks.read_clock = true;
        if let Some((_, last)) = graph
            .operations(position.last)
            .take(if ordered { 0 } else { MAX_PERIOD as usize })
            .find(|(_, it)| it.kind.reads() || it.kind == Kind::Choose)
            && let Some(before) = graph.previous_occurrence(last)
            && self.time.was_read_between(last.thread, before.index, last.index)
        {
            note(&mut self.remarks.timed_loops, last.site);
        }
        self.time.read(self.scheduler.now(), ordered, known_events(graph, position.clock))
    }

    /// The finer treatment of the clock, if the last run could have shown it running backwards.
    pub fn doubt_about_clock(&self) -> Option<Restart> {
        let is_seq_cst = |it: &crate::graph::Event| it.orders.contains(&SeqCst);
        let is_in_doubt = self.remarks.read_clock
            && self.time.has_several_readers()
            && self.graph.events.iter().any(is_seq_cst)
            && !self.options.knowledge.precise.contains(&key_of(CLOCK));
        is_in_doubt.then(|| Restart::Precise(key_of(CLOCK)))
    }

    /// Whether this run is part of a search that gets to every execution, one by one.
    #[cfg(feature = "instrumented")]
    pub fn tries_everything(&self) -> bool {
        let is_directed = self.scheduler.phase() == Phase::Directed && !self.is_scripted;
        is_directed && !self.scheduler.in_order() && self.exploring == Exploring::On
    }

    /// The time as far as the waits that are known here have moved it.
    #[cfg(feature = "instrumented")]
    pub fn known_time(&self) -> Duration {
        match self.options.ordered_timeouts {
            true => self.time.now(),
            false => self.time.known(
                self.scheduler.now(),
                known_events(&self.graph, self.scheduler.position().clock),
            ),
        }
    }

    pub fn allocate(&mut self, layout: Layout) -> Step<*mut u8> {
        let now = self.scheduler.now();
        let block = self.memory.allocate(layout, now).ok_or_else(|| Failure::Limit {
            message: format!("one execution has allocated {} GiB, and freed memory is not reused before it ends. Test with smaller data", memory::max_heap_bytes() >> 30),
            sites: loops::livelock::recurring_sites(&self.graph, now.thread),
        })?;
        self.unwinding.note_allocation(now, block.addr())?;
        if self.loops.probe.is_some() {
            // SAFETY: the block has that many bytes. What an earlier run left there must not count as state.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        if let Some(host) = host() {
            self.memory.note_birth(block.addr(), self.output.backtrace());
            host.note_block(self, block.addr(), layout)?;
        }
        Ok(block)
    }

    /// Returns whether the block is this run's.
    #[inline]
    pub fn free(&mut self, address: usize, size: usize) -> Step<bool> {
        self.unwinding.note_free(self.scheduler.current(), address);
        let is_ours = self.memory.free(present!(self), &mut self.output, address)?;
        let Some(host) = host() else {
            return Ok(is_ours);
        };
        if is_ours {
            host.note_free(self, address..address + size)?;
        }
        // Whatever points to an older block may be restored, so the block stays.
        Ok(true)
    }

    /// How much of the last run's graph is a whole execution, unless failed turns were kept in it. Its
    /// threads have ended, or cannot go on.
    pub fn without_retries(&self) -> Option<Stamp> {
        self.exhausted_at.filter(|_| self.may_drop && self.options.knowledge.drops_retries())
    }

    /// For each thread, how many of its events the last run made, or `None` if it never started.
    pub fn progress(&self) -> Vec<Option<u32>> {
        let started =
            |&it: &ThreadId| !matches!(self.scheduler.state(it), State::Absent | State::Unstarted);
        let time = |thread| self.scheduler.position_of(thread).time;
        self.graph.thread_ids().map(|thread| Some(thread).filter(started).map(time)).collect()
    }

    /// Whether the last run made this plain access, or waits to make this event.
    pub fn has_reached(&self, point: &Point) -> bool {
        let (thread, time) = (point.when.thread, point.when.time);
        let same = |other: &Point| {
            (other.when, other.act, other.site) == (point.when, point.act, point.site)
        };
        match point.act {
            Act::Attempt => {
                self.scheduler.slots().any(|other| other == thread)
                    && self.scheduler.position_of(thread).time == time
                    && self.scheduler.pending(thread).is_some_and(|it| Some(it.site) == point.site)
            }
            _ => self.output.accesses().any(same),
        }
    }
}
