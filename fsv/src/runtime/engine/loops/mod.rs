//! Decides what becomes of a thread that makes a read again. `docs/loops.md` has the rules.
//!
//! `proof` shows that a turn changed nothing. `directed` applies the rules while the search is in
//! charge of a run, and `drained` once it has left. `long` deals with the loops that cannot be proved,
//! and `jumps` with those of them that poll. `retries` leaves out failed turns, and `probe` serves the proof of that.

mod directed;
mod drained;
mod fair;
mod jumps;
pub mod livelock;
mod long;
mod probe;
mod proof;
mod pure;
pub mod retries;
mod states;
mod survey;

pub use jumps::laps_after_jumps;
pub use long::LONG;
pub use probe::{Probe, Reading, Touch};

use super::ending::Step;
use super::memory::Memory;
use super::options::Options;
use super::remarks::{Remarks, note};
use super::scheduler::Scheduler;
use super::time::Time;
use crate::graph::operation::{Operation, Role};
use crate::graph::{Event, Flags, Graph, Kind, Request, Site, ThreadId};
use drained::Drained;
use jumps::Jumps;
use proof::Prover;

/// The turns after which a loop is worth a closer look. This decides only when fsv compares states,
/// and never what a comparison shows.
const SETTLED: u32 = 8;
/// How often a turn is run again before a change to statics is put down to it, and not to another
/// OS thread.
const MAX_RERUNS: u32 = 16;

/// All that there is to know about the running thread.
pub struct Scene<'a> {
    pub graph: &'a Graph,
    pub scheduler: &'a Scheduler,
    pub memory: &'a Memory,
    pub time: &'a Time,
    pub options: &'a Options,
}

pub enum Decision {
    Go,
    /// The read does as in the turn before.
    Hurry,
    /// As `Hurry`, and the search has no more use for this run.
    Try,
    /// The thread gives way after a turn of `period` operations, which is `idle` or cannot be proved so.
    Spin {
        period: u16,
        idle: bool,
    },
    /// The thread gives way in a run that the search has left.
    GiveWay,
    /// The graph needs another run, in which more of the thread's state is known.
    Rerun,
    /// This event comes first.
    Jump(Request),
}

pub struct Loops {
    pub(super) prover: Prover,
    pub(super) drained: Drained,
    jumps: Jumps,
    /// Only while loops are watched.
    pub probe: Option<Box<Probe>>,
}

impl Loops {
    pub fn new(watching: bool) -> Self {
        let (drained, jumps) = Default::default();
        Self { prover: Prover::new(watching), drained, jumps, probe: None }
    }

    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        self.prover.is_watching()
    }

    /// The runs are on this OS thread from now on.
    pub fn move_here(&mut self) {
        if self.is_watching() {
            self.prover.states.move_here();
        }
    }

    #[inline]
    pub(super) fn begin_run(&mut self) {
        if self.is_watching() {
            self.prover.states.reset();
            self.jumps.begin_run();
        }
        self.drained.reset();
    }

    /// What a run that has no other ending has found out.
    #[inline]
    pub(super) fn end_run(&self, graph: &Graph, options: &Options, remarks: &mut Remarks) -> Step {
        self.drained.end_trial()?;
        if !options.knowledge.long_loops.is_empty()
            && !self.jumps.has_surveyed()
            && let Some(site) = long::skipped_alternative(graph)
        {
            note(&mut remarks.long_loops, site);
        }
        Ok(())
    }

    pub(super) fn switch(&mut self, scene: &Scene<'_>, resumed: bool) {
        if !resumed {
            self.drained.note_suspension();
        }
        self.prover.states.switch(scene, resumed);
    }

    /// What comparing states has cost since the last call, in words that were read.
    pub(super) fn take_effort(&self) -> u64 {
        self.prover.states.effort.take()
    }

    /// Notes a plain access or a hint, at the place in the code with this number.
    #[inline]
    pub fn note(&mut self, scheduler: &Scheduler, site: usize, writes: bool) {
        if self.is_watching() {
            self.prover.states.note(scheduler.current(), scheduler.position().time, site, writes);
        }
    }

    #[inline]
    pub fn touch(&mut self, scheduler: &Scheduler, touch: Touch) {
        if let Some(probe) = &mut self.probe {
            probe.touch(scheduler.now(), touch);
        }
    }

    /// The running thread makes a request, on the object at this address, or ends.
    #[inline]
    pub(super) fn finish_probe(&mut self, scene: &Scene<'_>, request: Option<(&Request, usize)>) {
        if let Some(probe) = &mut self.probe {
            probe.finish(scene, &self.prover.states, request.map(|(it, address)| (*it, address)));
        }
    }

    #[inline]
    pub(super) fn begin_probe(&mut self, scene: &Scene<'_>) {
        if let Some(probe) = &mut self.probe {
            probe.after_event(scene, &self.prover.states);
        }
    }

    #[inline]
    pub(super) fn end_script(&mut self, scene: &Scene<'_>) {
        if let Some(probe) = &mut self.probe {
            probe.note_sources(scene);
        }
    }

    /// For a request that recurs, in a run that the search directs.
    pub(super) fn decide(
        &mut self,
        scene: &Scene<'_>,
        request: &Request,
        remarks: &mut Remarks,
    ) -> Step<Decision> {
        let decision =
            directed::decide(&mut self.prover, &mut self.jumps, scene, request, remarks)?;
        if let Decision::Try = decision {
            self.drained.begin_trial(scene, request);
        }
        Ok(decision)
    }

    /// For any request, in a run that the search has left.
    #[inline]
    pub(super) fn decide_freely(&mut self, scene: &Scene<'_>, request: &Request) -> Step<Decision> {
        self.drained.decide(&mut self.prover, &mut self.jumps, scene, request)
    }

    pub(super) fn jump(&mut self, scene: &Scene<'_>, event: &Event) -> Step {
        self.prover.states.forget(event.thread);
        self.jumps.jump(scene, &self.prover.states, event)
    }
}

/// The event with which a thread gives way at `site`, after a turn of `period` operations.
#[inline]
pub fn spin(site: Site, period: u16, idle: bool) -> Request {
    const SPIN: &Operation = &Operation::new("thread", "spin", Role::Internal);
    let flags = if idle { Flags::IDLE } else { Flags::EMPTY };
    Request { period, flags, ..Request::new(Kind::Spin, SPIN, site) }
}

fn chooses(graph: &Graph, thread: ThreadId, period: u16) -> bool {
    graph.turn(thread, period).any(|(_, event)| event.kind == Kind::Choose)
}
