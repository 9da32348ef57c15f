//! The loops of a run that the search has left: it must end if it fairly can, and fail if it cannot.

use super::super::ending::{Ending, Failure, Step};
use super::super::options::{LongLoop, Options, Restart};
use super::super::step::Reply;
use super::super::view::Present;
use super::fair::{Looping, Rota};
use super::jumps::Jumps;
use super::long::{self, LONG, Trial};
use super::proof::{Judgement, Prover};
use super::states::{Comparison, States};
use super::{Decision, SETTLED, Scene, chooses, livelock, pure, retries};
use crate::graph::{Flags, Graph, Kind, Request, Site, ThreadId};
use crate::runtime::Table;

/// Threads that are all in loops get this many operations to free each other.
const PATIENCE: usize = 1 << 16;
/// After that, the state of the whole model is looked at this often. If it does not repeat, the run goes on.
const MAX_LOOKS: u32 = 1 << 11;
const MAX_BYTES_LOOKED_AT: usize = 1 << 30;

/// Loops that others can see get this many operations to end before the clock moves.
const BEFORE_A_TICK: usize = 1 << 10;

#[derive(Default)]
pub struct Drained {
    rota: Rota,
    trial: Option<Trial>,
    /// A spinner that has been resumed with nothing new to read, and its loop.
    must_repeat: Option<(ThreadId, Site)>,
    /// The reads of this run that have made no event.
    coasted: usize,
    /// States of the whole model, each with the times of its threads when it was first seen.
    seen: Table<u64, Vec<(ThreadId, u32)>>,
    looks: u32,
}

impl Drained {
    #[inline]
    pub fn reset(&mut self) {
        self.rota.reset();
        (self.trial, self.must_repeat, self.coasted) = (None, None, 0);
        if std::mem::take(&mut self.looks) > 0 {
            self.seen.clear();
        }
    }

    pub fn begin_trial(&mut self, scene: &Scene<'_>, request: &Request) {
        self.trial = Some(Trial::new(scene, request));
    }

    /// The run has ended, and so has the loop on trial, if there is one.
    #[inline]
    pub fn end_trial(&self) -> Step {
        self.trial.as_ref().map_or(Ok(()), |trial| Err(trial.verdict(true).into()))
    }

    pub fn note_suspension(&mut self) {
        self.must_repeat = None;
    }

    /// Answers a read of a very long poll with no event, so that the poll has time to end. Only
    /// for a graph that is not replayed.
    #[inline]
    pub fn coast(&mut self, scene: &Scene<'_>, request: &Request) -> Step<Option<Reply>> {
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
        Err(self.overrun(present, scene.options).into())
    }

    /// The search has left the run, in which some threads may have given way.
    pub fn begin(&mut self, graph: &Graph) {
        for thread in graph.thread_ids() {
            if let Some(spin) = retries::stopped_at(graph, thread) {
                self.rota.mark(thread, Some(Looping::Retrying(spin.period)));
            } else if let Some(spin) = graph.spin_of(thread) {
                let idle = spin.is(Flags::IDLE) && !chooses(graph, thread, spin.period);
                self.rota.mark(
                    thread,
                    Some(if idle { Looping::Idle(spin.period) } else { Looping::Long }),
                );
            }
        }
    }

    #[inline]
    pub fn decide(
        &mut self,
        prover: &mut Prover,
        jumps: &mut Jumps,
        scene: &Scene<'_>,
        request: &Request,
    ) -> Step<Decision> {
        let thread = scene.scheduler.current();
        if let Some(decision) = jumps.decide_freely(scene, &prover.states, request) {
            self.rota.note_progress();
            return Ok(decision);
        }
        if request.period != 0
            && self.rota.looping(thread).is_none()
            && let Some(period) = retries::dropped_turn(scene, request, false)?
            && !scene.graph.has_news_for(thread, period)
        {
            self.rota.mark(thread, Some(Looping::Retrying(period)));
            return Ok(Decision::GiveWay);
        } else if request.kind == Kind::Yield {
            self.rota.mark(thread, Some(Looping::Long));
        } else if request.period != 0
            || (request.kind.reads() && self.rota.looping(thread).is_some())
        {
            match self.examine(prover, scene, request)? {
                Decision::Go => {}
                decision => return Ok(decision),
            }
        }
        Ok(if self.rota.allows(thread) { Decision::Go } else { Decision::GiveWay })
    }

    fn examine(
        &mut self,
        prover: &mut Prover,
        scene: &Scene<'_>,
        request: &Request,
    ) -> Step<Decision> {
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
        prover.notice(scene, request)?;
        let resumes = self.rota.has_just_resumed(now.thread, now.time);
        let before = self.rota.looping(now.thread);
        let known = options.knowledge.long_loops.iter().find(|known| known.has(scene, request));
        // Most such loops end as soon as the others have run.
        let is_early =
            known.is_some_and(|it| it.is_cyclic) && request.lap < options.turns + SETTLED;
        let has_news = |period| resumes && scene.graph.has_news_for(now.thread, period);
        if !is_early
            && !self.rota.idle_turn(now.thread).is_some_and(has_news)
            && let Some(repeat) = prover.compare(scene, request, resumes)
            && repeat.memory == Comparison::Same
        {
            match prover.judge(scene, request, &repeat) {
                Judgement::Idle(period) if !chooses(scene.graph, now.thread, period) => {
                    self.rota.note_idle_turn(now.thread, period, repeat.since);
                    return Ok(Decision::GiveWay);
                }
                Judgement::Idle(_) | Judgement::Cyclic => {
                    self.rota.mark(now.thread, Some(Looping::Cyclic))
                }
                Judgement::Nothing | Judgement::Undecided => {}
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
    pub fn leave_loop(&mut self, scene: &Scene<'_>) -> Step {
        match self.must_repeat.take() {
            Some((thread, site)) if thread == scene.scheduler.current() => {
                let is_trusted = scene.options.pure_retries && !scene.options.knowledge.impure;
                Err(if is_trusted { Restart::Impure } else { Restart::HiddenSpin(site) }.into())
            }
            _ => Ok(()),
        }
    }

    /// The value of a choice in a run that the search has left. A loop may be waiting for any.
    pub fn choose(&mut self, thread: ThreadId, values: u64) -> u64 {
        if self.rota.looping(thread).is_some() { self.rota.below(values) } else { 0 }
    }

    #[inline]
    pub fn is_looping(&self, thread: ThreadId) -> bool {
        self.rota.looping(thread).is_some()
    }

    #[inline]
    pub fn note_progress(&mut self) {
        self.rota.note_progress();
    }

    /// No thread that is in no loop can move. Picks one that is, if any can and the clock
    /// is not to move instead.
    pub fn pick(
        &mut self,
        scene: &Scene<'_>,
        states: &States,
        suspects_hidden_state: bool,
        has_alarms: bool,
    ) -> Step<Option<ThreadId>> {
        let (graph, scheduler) = (scene.graph, scene.scheduler);
        let threads = graph.thread_ids().filter(|&thread| scheduler.can_move(graph, thread));
        if let Some(thread) = self.resume_retry(graph, threads.clone()) {
            return Ok(Some(thread));
        }
        let threads: Vec<_> =
            threads.map(|thread| (thread, scheduler.position_of(thread).time)).collect();
        let present = Present { graph, scheduler };
        if has_alarms && threads.is_empty() {
            return Ok(None);
        } else if has_alarms && self.rota.quiet_operations() > BEFORE_A_TICK {
            self.rota.note_tick();
            return Ok(None);
        } else if self.rota.quiet_operations() > PATIENCE
            && self.has_come_round(scene, states, &threads)
            && let Some(livelock) = livelock::observed(present, true, 0)
        {
            return Err(livelock.into());
        }
        let picked = self.rota.pick(&threads);
        let idle = |thread| Some((thread, self.rota.idle_turn(thread)?));
        match picked {
            None if threads.is_empty() || has_alarms => {
                self.rota.note_tick();
                Ok(None)
            }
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

    /// A thread whose turn has failed goes first if it has news. If none has, they are in loops like any other.
    fn resume_retry(
        &mut self,
        graph: &Graph,
        mut threads: impl Iterator<Item = ThreadId> + Clone,
    ) -> Option<ThreadId> {
        let period = |rota: &Rota, thread| match rota.looping(thread)? {
            Looping::Retrying(period) => Some(period),
            _ => None,
        };
        let all = threads.clone();
        let first = threads
            .find(|&it| period(&self.rota, it).is_some_and(|turn| graph.has_news_for(it, turn)));
        for thread in all.filter(|&it| first.is_none_or(|first| first == it)) {
            if period(&self.rota, thread).is_some() {
                self.rota.mark(thread, first.is_none().then_some(Looping::Long));
            }
        }
        first
    }

    /// Whether the whole model has been in this state before, and all the `threads` have moved since.
    fn has_come_round(
        &mut self,
        scene: &Scene<'_>,
        states: &States,
        threads: &[(ThreadId, u32)],
    ) -> bool {
        let bytes = self.looks as usize * scene.memory.heap().bytes();
        if self.looks == MAX_LOOKS
            || bytes > MAX_BYTES_LOOKED_AT
            || !scene.options.knowledge.watch_loops
        {
            return false;
        }
        self.looks += 1;
        // One that waits for a lock just now must have had its turn too.
        let (graph, mut threads) = (scene.graph, threads.to_vec());
        let is_active = |&it: &ThreadId| {
            let last = graph[it].last;
            scene.scheduler.is_alive(it)
                && last.is_some()
                && last.index() + PATIENCE / 2 > graph.events.len()
        };
        threads.extend(
            graph
                .thread_ids()
                .filter(is_active)
                .map(|it| (it, scene.scheduler.position_of(it).time)),
        );
        let before = self.seen.entry(states.of_all(scene)).or_insert_with(|| threads.clone());
        threads.iter().all(|now| !before.contains(now))
    }

    /// Whether each thread that can move has been seen to come back to its state. Another may have
    /// freed it since.
    fn all_repeat(&self, Present { graph, scheduler }: Present<'_>) -> bool {
        let mut threads = graph.thread_ids().filter(|&thread| scheduler.can_move(graph, thread));
        threads.all(|it| matches!(self.rota.looping(it), Some(Looping::Idle(_) | Looping::Cyclic)))
    }

    /// The run has as many events as it may.
    #[cold]
    pub fn overrun(&self, present: Present<'_>, options: &Options) -> Ending {
        if let Some(trial) = &self.trial {
            return Ending::Restart(trial.verdict(false));
        }
        let (graph, limit) = (present.graph, options.max_events);
        // A loop that ended in its trial may have had another thread's help.
        let read = graph.turn(present.thread(), u16::MAX).find(|(_, event)| event.lap > LONG);
        let has_outlasted = |known: &&LongLoop| {
            read.is_some_and(|(_, read)| {
                known.sites.contains(&read.site) && known.length.is_some_and(|it| read.lap > it)
            })
        };
        if let Some(known) = options.knowledge.long_loops.iter().find(has_outlasted) {
            let endless = LongLoop { length: None, ..known.clone() };
            return Ending::Restart(Restart::LongLoop(Box::new(endless)));
        }
        // An ordinary test may be a stress test, whose loops end later.
        let livelock = livelock::observed(present, self.all_repeat(present), self.coasted);
        let failure = livelock.filter(|_| !options.ordinary).unwrap_or_else(|| {
            let busiest = graph.thread_ids().max_by_key(|&thread| graph[thread].len);
            Failure::Limit {
                message: format!("one execution has {limit} events. If a loop goes on for ever, give it an end; if the model is that long, raise `max_events`"),
                sites: livelock::recurring_sites(graph, busiest.unwrap_or(ThreadId::MAIN)),
            }
        });
        Ending::Failed(Box::new(failure))
    }
}
