//! Runs a part of an execution again, with one thread making other looks.

use super::super::job::{Halt, Job};
use super::super::judge;
use super::stretch::Stretch;
use crate::graph::operation::{Effect, Style};
use crate::graph::{Flags, Graph, Kind, Request, Stamp, ThreadId};
use crate::runtime::{
    Ending, Extension, Options, Probe, Reading, Runner, Scheduler, Strategy, When, retries,
};

/// How often a run is made before a change to statics is put down to it, and not to another OS thread.
const MAX_TRIES: u32 = 32;
/// What is cleared of each stack at first, and beyond the deepest that has been seen.
const MARGIN: usize = 2048;

/// A read of an old write, or of the initial one, or a fence.
#[derive(Clone, Copy, PartialEq)]
pub struct Look {
    pub source: Stamp,
    pub spurious: bool,
}

#[derive(Clone, Copy)]
pub enum Move {
    /// An event of the old execution.
    Old(Stamp),
    Look(Look),
}

pub enum Trip {
    /// Its sources are old writes.
    Arrived(Box<Reading>),
    /// The memory model does not allow the moves.
    Impossible,
    /// The threads have done something else.
    Astray,
}

pub struct Guide<'a> {
    job: &'a Job<'a>,
    pub runner: Runner<'a>,
    /// The words that other OS threads keep writing.
    foreign: Vec<usize>,
}

impl<'a> Guide<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let mut options = Options { cleared_stack: MARGIN, ..job.options() };
        options.knowledge.watch_loops = true;
        Self { job, runner: job.runner(options), foreign: Vec::new() }
    }

    pub fn max_spurious(&self) -> u32 {
        self.job.settings.spurious
    }

    fn run<'g>(
        &mut self,
        old: &'g Graph,
        thread: ThreadId,
        moves: &'g [Move],
    ) -> Result<Itinerary<'g>, Halt> {
        let mut itinerary = Itinerary::new(old, thread, moves, self.job.settings.spurious);
        self.runner.graph().cut(Stamp::FIRST);
        match self.runner.run(&mut itinerary) {
            Ending::Restart(restart) => Err(Halt::Restart(restart)),
            Ending::Failed(failure) => {
                Err(judge::halt(self.job, &mut self.runner, false, &failure))
            }
            _ => Ok(itinerary),
        }
    }

    /// With `measures`, it also finds what the thread changes after its last move.
    pub fn visit(
        &mut self,
        old: &Graph,
        thread: ThreadId,
        moves: &[Move],
        measures: bool,
    ) -> Result<Trip, Halt> {
        let at = place_after(old, thread, moves);
        // The words outside the model that have changed in every try.
        let mut suspects: Option<Vec<usize>> = None;
        for tries in 0..MAX_TRIES {
            self.runner.execution().loops.probe = Some(Box::new(Probe::new(at, measures)));
            let itinerary = self.run(old, thread, moves);
            let run = self.runner.execution();
            let (probe, itinerary) = (run.loops.probe.take().expect("it stays"), itinerary?);
            if probe.depth > run.options.cleared_stack {
                run.options.cleared_stack = probe.depth + MARGIN;
                continue;
            }
            let reading = probe.into_reading().filter(|_| itinerary.moves.is_empty());
            let (None, Some(mut reading)) = (&itinerary.trouble, reading) else {
                return Ok(itinerary.trouble.unwrap_or(Trip::Astray));
            };
            let is_suspect = |word: &usize| suspects.as_ref().is_none_or(|all| all.contains(word));
            reading.outside.retain(|word| !self.foreign.contains(word) && is_suspect(word));
            if reading.outside.is_empty() {
                for (write, _) in reading.sources.iter_mut().filter(|it| it.0.is_some()) {
                    let old = itinerary.events.iter().position(|it| it == write);
                    *write = Stamp::new(old.expect("only old events write"));
                }
                return Ok(Trip::Arrived(Box::new(reading)));
            } else if tries % 4 == 3 {
                self.foreign.extend(reading.foreign_words());
            }
            suspects = Some(reading.outside);
        }
        Ok(Trip::Astray)
    }

    /// Runs the moves, so that any race shows. Returns whether a look could also have read a later write,
    /// or whether the threads have done something else.
    pub fn could_read_early(
        &mut self,
        old: &Graph,
        stretch: &Stretch,
        moves: &[Move],
    ) -> Result<bool, Halt> {
        let itinerary = self.run(old, stretch.thread, moves)?;
        let graph = &*self.runner.graph();
        let exit = itinerary.events.get(stretch.exit.index()).and_then(|&it| graph.get(it));
        let is_early = |&look: &Stamp| {
            let read = &graph[look];
            let mut accesses = graph.accesses(read.location).map(|(_, access)| access);
            exit.is_some_and(|exit| exit.location != read.location)
                && accesses.any(|it| {
                    it.kind.writes()
                        && graph.covers(it.prefix(), read)
                        && !graph.covers(it.clock, read)
                })
        };
        Ok(match itinerary.trouble {
            Some(trouble) => matches!(trouble, Trip::Astray),
            None => self.job.tries_load_buffering() && itinerary.reads.iter().any(is_early),
        })
    }
}

/// Threads are numbered in the order in which they are spawned.
fn place_after(old: &Graph, thread: ThreadId, moves: &[Move]) -> When {
    let (mut when, mut spawns) = (When::START, 0);
    for &step in moves {
        let Move::Old(stamp) = step else {
            when.time += 1;
            continue;
        };
        let event = &old[stamp];
        spawns += usize::from(event.kind == Kind::Spawn);
        if event.kind == Kind::Spawn && event.peer == thread {
            when.thread = ThreadId::new(spawns);
        } else if event.thread == thread {
            when.time += 1 + u32::from(event.is(Flags::WROTE));
        }
    }
    when
}

/// The strategy of one run.
struct Itinerary<'a> {
    old: &'a Graph,
    /// The old thread that makes the looks.
    thread: ThreadId,
    moves: &'a [Move],
    max_spurious: u32,
    /// What has become of the old events and threads.
    events: Vec<Stamp>,
    threads: Vec<ThreadId>,
    reads: Vec<Stamp>,
    trouble: Option<Trip>,
}

impl<'a> Itinerary<'a> {
    fn new(old: &'a Graph, thread: ThreadId, moves: &'a [Move], max_spurious: u32) -> Self {
        let (events, threads) =
            (vec![Stamp::NONE; old.events.len()], vec![ThreadId::MAIN; old.threads.len()]);
        Self { old, thread, moves, max_spurious, events, threads, reads: Vec::new(), trouble: None }
    }

    /// After the last move, the thread that makes the looks goes on to its next request.
    fn mover(&self) -> ThreadId {
        match self.moves.first() {
            Some(&Move::Old(stamp)) => self.threads[self.old[stamp].thread.index()],
            _ => self.threads[self.thread.index()],
        }
    }

    /// What has become of the last write up to `old`, in coherence order, that has been made.
    fn nearest_write(&self, old: Stamp) -> Stamp {
        let earlier = self.old.walk(old, |write| write.overwrites);
        earlier
            .map(|(it, _)| self.events[it.index()])
            .find(|it| it.is_some())
            .unwrap_or(Stamp::NONE)
    }

    /// Has the newest event read or follow the old write of `look`.
    fn place(&self, graph: &mut Graph, access: Stamp, look: Look) -> Result<(), Trip> {
        let (event, write) = (graph[access], self.nearest_write(look.source));
        if graph.get(write).is_some_and(|write| write.location != event.location) {
            return Err(Trip::Astray);
        }
        let choice = graph.choices(access).find(|it| it.write == write).ok_or(Trip::Impossible)?;
        let effect = event.effect(graph.value(event.location, write));
        let could_write = event.kind == Kind::Store || matches!(effect, Effect::Write(_));
        if effect == Effect::Wait
            || (look.spurious && !(could_write && event.operation.style == Style::Weak))
            || (could_write && !look.spurious && choice.taken_by.is_some())
        {
            return Err(Trip::Astray);
        }
        graph.try_earlier(access, write, look.spurious).then_some(()).ok_or(Trip::Impossible)
    }

    fn repeat(&mut self, graph: &mut Graph, new: Stamp, stamp: Stamp) -> Result<(), Trip> {
        let (old, event) = (&self.old[stamp], graph[new]);
        if (old.kind, old.site, old.is(Flags::LAST))
            != (event.kind, event.site, event.is(Flags::LAST))
        {
            return Err(Trip::Astray);
        }
        let spurious = old.is(Flags::SPURIOUS);
        match old.kind {
            _ if old.is_await() => {}
            Kind::Load | Kind::Update => {
                self.place(graph, new, Look { source: old.source, spurious })?
            }
            Kind::Store => self.place(graph, new, Look { source: old.overwrites, spurious })?,
            Kind::Choose | Kind::Spurious => graph.choose(new, old.operands[0]),
            Kind::Spawn => self.threads[old.peer.index()] = event.peer,
            _ => {}
        }
        self.events[stamp.index()] = new;
        match (old.is(Flags::WROTE), graph[new].is(Flags::WROTE)) {
            (true, true) => self.events[old.next.index()] = graph[new].next,
            (false, false) => {}
            _ => return Err(Trip::Astray),
        }
        Ok(())
    }

    fn make_move(&mut self, graph: &mut Graph, new: Stamp, step: Move) -> Result<(), Trip> {
        match step {
            Move::Old(stamp) => self.repeat(graph, new, stamp)?,
            Move::Look(look) => {
                if graph[new].kind.reads() {
                    self.place(graph, new, look)?;
                    self.reads.push(new);
                }
                retries::is_look(&graph[new]).then_some(()).ok_or(Trip::Astray)?;
            }
        }
        let is_over = graph[new].is(Flags::SPURIOUS) && graph.spurious_events() > self.max_spurious;
        if is_over { Err(Trip::Impossible) } else { Ok(()) }
    }
}

impl Strategy for Itinerary<'_> {
    fn in_order(&self) -> bool {
        false
    }

    fn is_scripted(&self) -> bool {
        true
    }

    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: &Scheduler,
        thread: ThreadId,
        request: &Request,
    ) -> Extension {
        let is_due = thread == self.mover() && threads.allows(graph, request);
        let Some((&step, rest)) = self.moves.split_first().filter(|_| is_due) else {
            return Extension::Refused;
        };
        let new = graph.add(thread, request);
        if let Err(trouble) = self.make_move(graph, new, step) {
            graph.remove_events(new);
            self.trouble = Some(trouble);
            return Extension::Drain;
        }
        self.moves = rest;
        Extension::Added
    }

    fn pick(&mut self, graph: &mut Graph, threads: &Scheduler) -> Option<ThreadId> {
        let mover = self.mover();
        let is_on_its_way = |it: ThreadId| threads.is_at_event(it) && threads.pending(it).is_none();
        if is_on_its_way(mover) || (!self.moves.is_empty() && threads.can_move(graph, mover)) {
            return Some(mover);
        } else if !self.moves.is_empty() {
            // It waits for a thread that makes no events.
            return threads.slots().find(|&it| is_on_its_way(it));
        }
        None
    }
}
