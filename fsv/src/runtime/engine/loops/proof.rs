//! Decides whether a turn is idle, from the thread's states and from what the turn did.

use super::super::ending::Step;
use super::super::options::{Restart, key_of};
use super::super::remarks::{Remarks, note};
use super::long::LONG;
use super::states::{Comparison, Repeat, States};
use super::{MAX_RERUNS, SETTLED, Scene, pure};
use crate::graph::operation::Role;
use crate::graph::{Flags, Graph, Kind, MAX_PERIOD, Request, Stamp, TurnEffect};
use crate::runtime::Table;
use crate::runtime::os::machine::CAN_SWITCH;

/// What a repeated state shows.
pub enum Judgement {
    /// The turn of this many operations had no effect.
    Idle(u16),
    /// Others can see the turn.
    Cyclic,
    Nothing,
    /// Only another run of the turn can tell.
    Undecided,
}

#[derive(Default)]
pub struct Prover {
    watching: bool,
    pub states: States,
    /// For each read, how often in a row its turn has been run again on account of statics.
    reruns: Table<usize, u32>,
}

impl Prover {
    pub fn new(watching: bool) -> Self {
        Self { watching, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        self.watching
    }

    /// Comes before each event of a watched thread. `next` is the graph's event for it, if any.
    pub fn before_event(&mut self, scene: &Scene<'_>, request: &Request, next: Stamp) {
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
    pub fn after_event(&mut self, graph: &Graph, last: Stamp, remarks: &mut Remarks) {
        let event = &graph[last];
        if event.kind.reads() && event.period == 0 {
            self.states.forget(event.thread);
        }
        let looks = event.kind == Kind::Load || event.operation.role == Role::Lock;
        if looks && event.kind.reads() && event.operation.role != Role::Atomic {
            // What lies between two of the thread's earlier or later looks is left to those.
            let until_a_look = |from| {
                let accesses = graph.walk(from, |it| it.previous_access).map(|(_, it)| it);
                accesses.take_while(|it| it.thread != event.thread || !it.site.is(event.site))
            };
            let starts = [graph[event.location].last_access, event.previous_access];
            let others = starts.into_iter().flat_map(until_a_look);
            for other in others.filter(|it| it.thread != event.thread && it.is_acquisition()) {
                note(&mut remarks.observed_locks, other.site);
            }
        }
    }

    /// Starts the search again if a loop needs more than this one does.
    pub fn notice(&self, scene: &Scene<'_>, request: &Request) -> Step {
        let (graph, thread) = (scene.graph, scene.scheduler.current());
        if !request.lap.is_multiple_of(SETTLED) {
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
            // The common backoffs end sooner, and comparing states would only slow them down.
            None if !self.watching && CAN_SWITCH && request.lap > SETTLED => {
                Err(Restart::WatchLoops.into())
            }
            None => Ok(()),
        }
    }

    /// A thread that `resumes` after giving way has only just been compared.
    pub fn compare(
        &mut self,
        scene: &Scene<'_>,
        request: &Request,
        resumes: bool,
    ) -> Option<Repeat> {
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
        (alike || request.lap > SETTLED).then(|| self.states.find_repeat(scene, alike))?
    }

    pub fn judge(&mut self, scene: &Scene<'_>, request: &Request, repeat: &Repeat) -> Judgement {
        let reruns = self.reruns.entry(request.site.id()).or_default();
        match repeat.memory {
            Comparison::Unknown => return Judgement::Undecided,
            Comparison::StaticsDiffer if *reruns == MAX_RERUNS => return Judgement::Nothing,
            Comparison::StaticsDiffer => {
                *reruns += 1;
                return Judgement::Undecided;
            }
            Comparison::Same => *reruns = 0,
        }
        let thread = scene.scheduler.current();
        // Between two critical sections, others could see a change that the second undoes.
        let may_show = |lock| repeat.published || scene.memory.is_on_stack(lock, thread);
        match scene.graph.turn_effect(thread, repeat.period) {
            TurnEffect::Misaligned => Judgement::Nothing,
            TurnEffect::Writes => Judgement::Cyclic,
            TurnEffect::Locks { twice: Some(lock) } if may_show(lock) => Judgement::Cyclic,
            TurnEffect::None | TurnEffect::Locks { .. } => Judgement::Idle(repeat.period),
        }
    }
}

/// A state that has not repeated by the time that a loop is long is not looked at again.
fn is_compared(lap: u32) -> bool {
    (1..=LONG).contains(&lap)
}
