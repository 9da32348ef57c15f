//! Decides what becomes of a thread that makes a read again. `docs/loops.md` has the rules.
//!
//! `states` proves that a turn changed nothing; `long` deals with the loops that it cannot prove, and
//! `jumps` with those of them that poll; `fair` schedules the threads of a run that the search has left.

mod fair;
mod jumps;
pub mod livelock;
mod long;
mod pure;
mod states;
mod survey;

pub use jumps::laps_after_jumps;

use super::ending::{Ending, Failure, Step};
use super::memory::Memory;
use super::options::{Jumping, LongLoop, Options, Restart, key_of};
use super::remarks::{Remarks, note};
use super::scheduler::{Phase, Scheduler, State};
use super::step::Reply;
use super::time::Time;
use super::view::Present;
use crate::graph::operation::Role;
use crate::graph::{
    Event, Flags, Graph, Kind, MAX_PERIOD, Request, Site, Stamp, ThreadId, TurnEffect,
};
use crate::runtime::Table;
use crate::runtime::os::machine::CAN_SWITCH;
use fair::{Looping, Rota};
use jumps::Jumps;
use long::{LONG, Trial};
use states::{Comparison, Repeat, States};
use std::ops::Range;
use std::time::Duration;

/// States are compared only in a model that has made this many turns that are all alike.
const WORTH_WATCHING: u32 = 8;
/// How often a turn is run again before a change to statics is put down to it, and not to another
/// OS thread.
const MAX_RERUNS: u32 = 16;
/// Threads whose states are known to repeat get this many operations to free each other.
const PATIENCE: usize = 1 << 16;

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

#[derive(Default)]
pub struct Loops {
    watching: bool,
    states: States,
    rota: Rota,
    jumps: Jumps,
    trial: Option<Trial>,
    /// For each read, how often in a row its turn has been run again on account of statics.
    reruns: Table<usize, u32>,
    /// A spinner that has been resumed with nothing new to read, and its loop.
    must_repeat: Option<(ThreadId, Site)>,
    /// The reads of this run that have made no event.
    coasted: usize,
}

impl Loops {
    pub fn new(watching: bool) -> Self {
        Self { watching, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        self.watching
    }

    /// The runs are on this OS thread from now on.
    pub fn move_here(&mut self) {
        if self.watching {
            self.states.move_here();
        }
    }

    #[inline]
    pub(super) fn begin_run(&mut self) {
        if self.watching {
            self.states.reset();
            self.jumps.begin_run();
        }
        self.rota.reset();
        (self.trial, self.must_repeat, self.coasted) = (None, None, 0);
    }

    /// What a run that has no other ending has found out.
    #[inline]
    pub(super) fn end_run(&self, graph: &Graph, options: &Options, remarks: &mut Remarks) -> Step {
        if let Some(trial) = &self.trial {
            return Err(trial.verdict(true).into());
        }
        if !options.knowledge.long_loops.is_empty()
            && !self.jumps.has_surveyed()
            && let Some(site) = long::skipped_alternative(graph)
        {
            note(&mut remarks.long_loops, site);
        }
        Ok(())
    }

    /// The running thread has entered fsv, with this part of its stack in use.
    #[inline]
    pub(super) fn enter(&mut self, thread: ThreadId, stack: Range<usize>) {
        self.states.enter(thread, stack);
    }

    pub(super) fn switch(&mut self, scene: &Scene<'_>, resumed: bool) {
        self.must_repeat = self.must_repeat.filter(|_| resumed);
        self.states.switch(scene, resumed);
    }

    /// Notes a plain access or a hint.
    #[inline]
    pub fn note(&mut self, scheduler: &Scheduler, site: Site, writes: bool) {
        if self.watching {
            self.states.note(scheduler.current(), scheduler.position().time, site, writes);
        }
    }

    /// Comes before each event of a watched thread. `next` is the graph's event for it, if any.
    pub(super) fn before_event(&mut self, scene: &Scene<'_>, request: &Request, next: Stamp) {
        let role = request.operation.role;
        if role == Role::Unlock || (request.kind == Kind::Store && role != Role::Atomic) {
            self.states.note_release(scene);
        }
        let next = scene.graph.get(next).filter(|next| next.kind == request.kind);
        if let Some(next) = next.filter(|next| is_compared(next.lap) && !next.is(Flags::HURRIED))
            && !(scene.options.pure_retries
                && pure::is_known_to_spin(scene, request)
                && next.lap == 1)
            && self.states.is_wanted(scene)
        {
            self.states.sample(scene, request, (next.period, next.lap));
        }
    }

    /// Comes after each event of a watched thread that writes nothing.
    pub(super) fn after_event(&mut self, graph: &Graph, last: Stamp, remarks: &mut Remarks) {
        let event = &graph[last];
        if event.kind.reads() && event.period == 0 {
            self.states.forget(event.thread);
        }
        let looks = event.kind == Kind::Load || event.operation.role == Role::Lock;
        if looks && event.lap < LONG && event.kind.reads() && event.operation.role != Role::Atomic {
            let others = graph.accesses(event.location).map(|(_, other)| other);
            for other in others.filter(|it| it.thread != event.thread && it.is_acquisition()) {
                note(&mut remarks.observed_locks, other.site);
            }
        }
    }

    /// For a request that recurs, in a run that the search directs.
    pub(super) fn decide(
        &mut self,
        scene: &Scene<'_>,
        request: &Request,
        remarks: &mut Remarks,
    ) -> Step<Decision> {
        let (graph, thread, options) = (scene.graph, scene.scheduler.current(), scene.options);
        let resumes = graph.spin_of(thread).is_some();
        let pure = options.pure_retries && !options.knowledge.impure && !scene.scheduler.in_order();
        if pure
            && pure::has_failed(scene, request, |events| self.states.has_written(thread, events))
        {
            self.states.forget(thread);
            return Ok(Decision::Spin { period: request.period, idle: true });
        }
        self.notice(scene, request)?;
        let known = options.knowledge.long_loops.iter().find(|known| known.has(scene, request));
        let has_had_its_turns = request.lap >= options.turns;
        if let Some(known) =
            known.filter(|known| known.length.is_some_and(|n| request.lap <= 2 * n))
        {
            let mut hurries = known.polls && has_had_its_turns && request.kind != Kind::Choose;
            match &options.knowledge.jumping {
                Jumping::Always if hurries && self.watching && !scene.scheduler.in_order() => {
                    if scene.time.spent(thread) > Duration::ZERO {
                        note(&mut remarks.sleeping_spins, known.head.0);
                    }
                    return self.jumps.decide(scene, &self.states, request, known);
                }
                Jumping::Instead(laps) => hurries &= laps.binary_search(&request.lap).is_err(),
                _ => {}
            }
            return Ok(if hurries { Decision::Hurry } else { Decision::Go });
        }
        let endless = known.filter(|known| known.length.is_none());
        let is_cyclic = endless.is_some_and(|known| known.is_cyclic);
        if !is_cyclic && let Some(repeat) = self.compare(scene, request, resumes) {
            match self.judge(scene, request, &repeat) {
                None => return Ok(Decision::Rerun),
                Some(Some(Looping::Idle(period))) => {
                    let is_new = !options.knowledge.spins.contains(&request.site);
                    if pure && is_new {
                        return Err(Restart::Spin(request.site).into());
                    }
                    note_spin(scene, request.site, &repeat, remarks);
                    self.states.forget(thread);
                    return Ok(Decision::Spin { period, idle: true });
                }
                Some(Some(_)) if endless.is_none() => {
                    let found = LongLoop { is_cyclic: true, ..LongLoop::at(scene, request) };
                    return Err(Restart::LongLoop(Box::new(found)).into());
                }
                Some(_) => {}
            }
        }
        // The loop may have taken a path that does not lead through its head.
        let is_overdue = request.lap / WORTH_WATCHING >= options.turns + WORTH_WATCHING;
        Ok(match endless {
            Some(known)
                if has_had_its_turns && (known.begins_with(request) || is_overdue) && !resumes =>
            {
                note(&mut remarks.long_loops, request.site);
                Decision::Spin { period: request.period, idle: false }
            }
            None if request.lap >= LONG && !is_alone(scene, request) => {
                self.trial = Some(Trial::new(scene, request));
                Decision::Try
            }
            _ => Decision::Go,
        })
    }

    /// Starts the search again if a loop needs more than this one does.
    fn notice(&self, scene: &Scene<'_>, request: &Request) -> Step {
        let (graph, thread) = (scene.graph, scene.scheduler.current());
        if !request.lap.is_multiple_of(WORTH_WATCHING) {
            return Ok(());
        }
        // A read may come several times in a turn.
        let longest =
            if request.lap <= LONG { request.period.saturating_mul(8).min(64) } else { 0 };
        let repeats = |&period: &u16| {
            let thrice = Some(period.saturating_mul(3)).filter(|&it| u32::from(it) <= MAX_PERIOD);
            graph.is_periodic(thread, period)
                && thrice.is_none_or(|it| graph.is_periodic(thread, it))
        };
        let mut periods = request.period..=longest.max(request.period);
        let Some(period) = periods.find(repeats) else {
            return Ok(());
        };
        let mut turn = graph.turn(thread, period);
        match turn.find(|(_, event)| event.operation.counts) {
            Some((_, event)) => Err(Restart::Precise(key_of(event.operation.noun)).into()),
            None if !self.watching && CAN_SWITCH => Err(Restart::WatchLoops.into()),
            None => Ok(()),
        }
    }

    /// A thread that `resumes` after giving way has only just been compared.
    fn compare(&mut self, scene: &Scene<'_>, request: &Request, resumes: bool) -> Option<Repeat> {
        if !self.watching || !is_compared(request.lap) {
            return None;
        }
        if resumes {
            self.states.forget(scene.scheduler.current());
        }
        let alike = scene.graph.is_periodic(scene.scheduler.current(), request.period);
        let was_sampled = !alike || self.states.attend_to(request.site);
        self.states.sample(scene, request, (request.period, request.lap));
        if !was_sampled {
            return Some(Repeat::UNKNOWN);
        }
        (alike || request.lap > WORTH_WATCHING).then(|| self.states.find_repeat(scene, alike))?
    }

    /// What sort of loop a repeat shows, if any. `None` if only another run of it can tell.
    fn judge(
        &mut self,
        scene: &Scene<'_>,
        request: &Request,
        repeat: &Repeat,
    ) -> Option<Option<Looping>> {
        let reruns = self.reruns.entry(request.site.id()).or_default();
        match repeat.memory {
            Comparison::Unknown => return None,
            Comparison::StaticsDiffer if *reruns == MAX_RERUNS => return Some(None),
            Comparison::StaticsDiffer => {
                *reruns += 1;
                return None;
            }
            Comparison::Same => *reruns = 0,
        }
        let thread = scene.scheduler.current();
        // Between two critical sections, others could see a change that the second undoes.
        let may_show = |lock| repeat.published || scene.memory.is_on_stack(lock, thread);
        Some(match scene.graph.turn_effect(thread, repeat.period) {
            TurnEffect::Misaligned => None,
            TurnEffect::Writes => Some(Looping::Cyclic),
            TurnEffect::Locks { twice: Some(lock) } if may_show(lock) => Some(Looping::Cyclic),
            TurnEffect::None | TurnEffect::Locks { .. } => Some(Looping::Idle(repeat.period)),
        })
    }

    pub(super) fn jump(&mut self, scene: &Scene<'_>, event: &Event) -> Step {
        self.states.forget(event.thread);
        self.jumps.jump(scene, &self.states, event)
    }

    /// Answers a read of a very long poll with no event, so that the poll has time to end. Only
    /// for a graph that is not replayed.
    #[inline]
    pub(super) fn coast(&mut self, scene: &Scene<'_>, request: &Request) -> Step<Option<Reply>> {
        let Some(reply) =
            (request.lap >= long::COASTING).then(|| long::repeat_read(scene, request)).flatten()
        else {
            return Ok(None);
        };
        self.coasted += 1;
        let present = Present { graph: scene.graph, scheduler: scene.scheduler };
        if self.coasted / long::COASTS_FOR_EACH_EVENT < scene.options.max_events {
            return Ok(Some(reply));
        }
        Err(self.overrun(present, scene.options.max_events).into())
    }

    /// The search has left the run, in which some threads may have given way.
    pub(super) fn begin_draining(&mut self, graph: &Graph) {
        for thread in graph.thread_ids() {
            if let Some(spin) = graph.spin_of(thread) {
                let idle = spin.is(Flags::IDLE) && !chooses(graph, thread, spin.period);
                self.rota.mark(
                    thread,
                    Some(if idle { Looping::Idle(spin.period) } else { Looping::Long }),
                );
            }
        }
    }

    /// For any request, in a run that the search has left.
    #[inline]
    pub(super) fn decide_freely(&mut self, scene: &Scene<'_>, request: &Request) -> Step<Decision> {
        let thread = scene.scheduler.current();
        if let Some(decision) = self.jumps.decide_freely(scene, &self.states, request) {
            self.rota.note_progress();
            return Ok(decision);
        }
        if request.kind == Kind::Yield {
            self.rota.mark(thread, Some(Looping::Long));
        } else if request.period != 0
            || (request.kind.reads() && self.rota.looping(thread).is_some())
        {
            match self.examine_freely(scene, request)? {
                Decision::Go => {}
                decision => return Ok(decision),
            }
        }
        Ok(if self.rota.allows(thread) { Decision::Go } else { Decision::GiveWay })
    }

    fn examine_freely(&mut self, scene: &Scene<'_>, request: &Request) -> Step<Decision> {
        let (now, options) = (scene.scheduler.now(), scene.options);
        if let Some(trial) = self.trial.as_mut().filter(|trial| trial.thread == now.thread)
            && trial.follows(scene, request)?
        {
            self.rota.note_progress();
            return Ok(Decision::Hurry);
        }
        if request.period == 0 {
            self.rota.mark(now.thread, None);
            return self.leave_loop(scene).map(|()| Decision::Go);
        }
        self.notice(scene, request)?;
        let resumes = self.rota.has_just_resumed(now.thread, now.time);
        let before = self.rota.looping(now.thread);
        let known = options.knowledge.long_loops.iter().find(|known| known.has(scene, request));
        // Most such loops end as soon as the others have run.
        let is_early =
            known.is_some_and(|it| it.is_cyclic) && request.lap < options.turns + WORTH_WATCHING;
        let has_news = |period| resumes && scene.graph.has_news_for(now.thread, period);
        if !is_early
            && !self.rota.idle_turn(now.thread).is_some_and(has_news)
            && let Some(repeat) = self.compare(scene, request, resumes)
            && repeat.memory == Comparison::Same
        {
            match self.judge(scene, request, &repeat).flatten() {
                Some(Looping::Idle(period)) if !chooses(scene.graph, now.thread, period) => {
                    self.rota.note_idle_turn(now.thread, period, repeat.since);
                    return Ok(Decision::GiveWay);
                }
                Some(_) => self.rota.mark(now.thread, Some(Looping::Cyclic)),
                None => {}
            }
        } else if before.is_none() {
            let is_long = match known {
                Some(known) => known.length.map_or(options.turns, |turns| 2 * turns) <= request.lap,
                None => LONG <= request.lap,
            };
            self.rota.mark(now.thread, is_long.then_some(Looping::Long));
        }
        Ok(Decision::Go)
    }

    /// The running thread has ended, or has gone on to other reads. If it was proved unable to,
    /// something that fsv cannot see has told it.
    #[inline]
    pub(super) fn leave_loop(&mut self, scene: &Scene<'_>) -> Step {
        match self.must_repeat.take() {
            Some((thread, site)) if thread == scene.scheduler.current() => {
                let is_trusted = scene.options.pure_retries && !scene.options.knowledge.impure;
                Err(if is_trusted { Restart::Impure } else { Restart::HiddenSpin(site) }.into())
            }
            _ => Ok(()),
        }
    }

    /// The value of a choice in a run that the search has left. A loop may be waiting for any.
    pub(super) fn choose(&mut self, thread: ThreadId, values: u64) -> u64 {
        if self.rota.looping(thread).is_some() { self.rota.below(values) } else { 0 }
    }

    #[inline]
    pub(super) fn is_looping(&self, thread: ThreadId) -> bool {
        self.rota.looping(thread).is_some()
    }

    #[inline]
    pub(super) fn note_progress(&mut self) {
        self.rota.note_progress();
    }

    /// No thread that is in no loop can move. Picks one that is, if any can.
    pub(super) fn pick(
        &mut self,
        scene: &Scene<'_>,
        suspects_hidden_state: bool,
    ) -> Step<Option<ThreadId>> {
        let (graph, scheduler) = (scene.graph, scene.scheduler);
        let threads = graph.thread_ids().filter(|&thread| scheduler.can_move(graph, thread));
        let threads: Vec<_> =
            threads.map(|thread| (thread, scheduler.position_of(thread).time)).collect();
        let present = Present { graph, scheduler };
        if self.rota.quiet_operations() > PATIENCE
            && self.all_repeat(present)
            && let Some(livelock) = livelock::observed(present, true, 0)
        {
            return Err(livelock.into());
        }
        let picked = self.rota.pick(&threads);
        let idle = |thread| Some((thread, self.rota.idle_turn(thread)?));
        match picked {
            None if threads.is_empty() => Ok(None),
            None => {
                Err(livelock::proved(present, threads.iter().filter_map(|it| idle(it.0))).into())
            }
            Some(thread) => {
                let has_no_news = |&(thread, period): &_| {
                    suspects_hidden_state
                        && !(scene.options.pure_retries
                            && pure::has_lost_race(graph, thread, period))
                        && graph.writes_since_turn(thread, period).next().is_none()
                };
                let site = scheduler.pending(thread).map(|request| request.site);
                self.must_repeat =
                    idle(thread).filter(has_no_news).and(site).map(|site| (thread, site));
                Ok(Some(thread))
            }
        }
    }

    /// Whether each thread that can move is known to come back to its state.
    fn all_repeat(&self, Present { graph, scheduler }: Present<'_>) -> bool {
        let mut threads = graph.thread_ids().filter(|&thread| scheduler.can_move(graph, thread));
        threads.all(|it| matches!(self.rota.looping(it), Some(Looping::Idle(_) | Looping::Cyclic)))
    }

    /// The run has as many events as it may.
    #[cold]
    pub(super) fn overrun(&self, present: Present<'_>, limit: usize) -> Ending {
        if let Some(trial) = &self.trial {
            return Ending::Restart(trial.verdict(false));
        }
        let graph = present.graph;
        let failure = livelock::observed(present, self.all_repeat(present), self.coasted).unwrap_or_else(|| {
            let busiest = graph.thread_ids().max_by_key(|&thread| graph[thread].len);
            Failure::Limit {
                message: format!("one execution has {limit} events. If a loop goes on for ever, give it an end; if the model is that long, raise `max_events`"),
                sites: livelock::recurring_sites(graph, busiest.unwrap_or(ThreadId::MAIN)),
            }
        });
        Ending::Failed(Box::new(failure))
    }
}

/// A state that has not repeated by the time that a loop is long is not looked at again.
fn is_compared(lap: u32) -> bool {
    (1..=LONG).contains(&lap)
}

fn chooses(graph: &Graph, thread: ThreadId, period: u16) -> bool {
    graph.turn(thread, period).any(|(_, event)| event.kind == Kind::Choose)
}

/// Whether no other thread can ever have a say in the running thread's loop.
fn is_alone(scene: &Scene<'_>, request: &Request) -> bool {
    let (graph, scheduler) = (scene.graph, scene.scheduler);
    let stands_by = |thread| {
        thread == scheduler.current()
            || matches!(scheduler.state(thread), State::Absent | State::Finished)
            || scheduler
                .pending(thread)
                .is_some_and(|it| it.kind == Kind::Join && !scheduler.allows(graph, it))
    };
    let previous = graph.turn(scheduler.current(), request.period).last().map(|(_, read)| read);
    debug_assert_eq!(scheduler.phase(), Phase::Directed);
    graph.thread_ids().all(stands_by)
        && previous.is_some_and(|read| read.kind.reads() && graph.staleness(read) == 0)
}

/// An idle turn can be left out only if no thread can tell. Whether one can is known at the end.
fn note_spin(scene: &Scene<'_>, site: Site, repeat: &Repeat, remarks: &mut Remarks) {
    if repeat.slept {
        note(&mut remarks.sleeping_spins, site);
    }
    let turn = scene.graph.turn(scene.scheduler.current(), repeat.period).map(|(_, event)| event);
    for lock in turn.filter(|event| event.is(Flags::WROTE) && event.is_acquisition()) {
        note(&mut remarks.polled_locks, lock.site);
    }
}
