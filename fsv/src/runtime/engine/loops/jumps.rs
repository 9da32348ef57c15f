//! Explores every turn of a long poll without running the turns before it each time.
//!
//! One run surveys the poll. The search then chooses a number of turns that read nothing new, and the
//! thread *jumps* over them by taking the stack that they lead to. If its next turn is one more of
//! them, it is blocked, since a longer jump stands for that.

use super::super::ending::Step;
use super::super::options::{Jumping, LongLoop, Restart};
use super::super::per_thread::PerThread;
use super::states::States;
use super::survey::Survey;
use super::{Decision, MAX_RERUNS, Scene, chooses};
use crate::graph::operation::{Operation, Role};
use crate::graph::{Event, Flags, Graph, Kind, Request, ThreadId, TurnEffect};

const JUMP: &Operation = &Operation::new("thread", "jump", Role::Internal);
const GIVE_UP: Restart = Restart::Jumping(Jumping::Never);

struct Surveyor {
    thread: ThreadId,
    head: Request,
    /// The operations that it has made of this turn.
    operations: u16,
    survey: Survey,
}

#[derive(Default)]
pub struct Jumps {
    surveys: Vec<Survey>,
    surveyor: Option<Surveyor>,
    /// The survey that the run before has made for this one.
    ready: Option<Survey>,
    /// How often the poll at hand has been surveyed with statics changing, and the last result.
    doubted: Option<(u32, Survey)>,
    /// Each thread's last jump.
    last: PerThread<Option<Event>>,
}

impl Jumps {
    #[inline]
    pub fn begin_run(&mut self) {
        self.end_survey();
        self.last.clear();
    }

    /// Whether this run is only a survey.
    pub fn has_surveyed(&self) -> bool {
        self.surveyor.is_some() || self.ready.is_some()
    }

    #[inline]
    fn end_survey(&mut self) {
        if let Some(surveyor) = self.surveyor.take() {
            self.ready = Some(surveyor.survey);
        }
    }

    /// The thread's last jump, if it has made one more of the same turns since, and nothing else.
    fn jump_before_turn(&self, scene: &Scene<'_>, period: u16) -> Option<Event> {
        let thread = scene.scheduler.current();
        let jump = (*self.last.get(thread)?)?;
        let since = scene.graph.operations(scene.graph[thread].last);
        let since = since.take_while(|(_, event)| event.index > jump.index);
        (since.count() == period.into() && jump.operands[0] + 1 < jump.operands[1]).then_some(jump)
    }

    /// For a request of the poll `known`, in a run that the search directs.
    pub fn decide(
        &mut self,
        scene: &Scene<'_>,
        states: &States,
        request: &Request,
        known: &LongLoop,
    ) -> Step<Decision> {
        let (graph, thread, period) = (scene.graph, scene.scheduler.current(), request.period);
        if graph[graph[thread].last].is(Flags::JUMP)
            || !known.begins_with(request)
            || !graph.is_periodic(thread, period)
        {
            return Ok(Decision::Go);
        }
        if self.jump_before_turn(scene, period).is_some() {
            return Ok(Decision::Spin { period, idle: false });
        }
        if let Some(mut survey) = self.ready.take() {
            let (tries, earlier) = self.doubted.take().unzip();
            let tries = tries.unwrap_or(0) + 1;
            if survey.acquit(earlier.as_ref()) || tries == MAX_RERUNS {
                survey.end_at_first_suspect();
                return self.offer(scene, request, known, survey);
            }
            self.doubted = Some((tries, survey));
        }
        if graph.turn_effect(thread, period) != TurnEffect::None || chooses(graph, thread, period) {
            return Err(GIVE_UP.into());
        }
        let survey = Survey::new(states.own_stack(scene), states.snapshot(scene));
        self.surveyor = Some(Surveyor { thread, head: *request, operations: 0, survey });
        Ok(Decision::Rerun)
    }

    fn offer(
        &mut self,
        scene: &Scene<'_>,
        request: &Request,
        known: &LongLoop,
        survey: Survey,
    ) -> Step<Decision> {
        if survey.len() > 1 {
            let jump = jump_before(request, self.surveys.len() as u32, [0, survey.len()]);
            self.surveys.push(survey);
            return Ok(Decision::Jump(jump));
        }
        // Either this is the last turn, or it changes more than the stack.
        let last = self.last.get(scene.scheduler.current()).copied().flatten();
        let turns = request.lap + last.map_or(0, |jump| jump.operands[0] as u32);
        if known.length <= Some(turns + 2) { Ok(Decision::Go) } else { Err(GIVE_UP.into()) }
    }

    /// For any request in a run that the search has left. `None` if it is no concern of this.
    #[inline]
    pub fn decide_freely(
        &mut self,
        scene: &Scene<'_>,
        states: &States,
        request: &Request,
    ) -> Option<Decision> {
        if self.surveyor.is_some() {
            return self.survey(scene, states, request).then_some(Decision::Hurry);
        }
        let (graph, thread) = (scene.graph, scene.scheduler.current());
        self.last.get(thread)?;
        let period = graph.spin_of(thread)?.period;
        let jump =
            self.jump_before_turn(scene, period).filter(|_| !graph.has_news_for(thread, period))?;
        let starts = jump.operands[1];
        Some(Decision::Jump(jump_before(request, jump.lap, [starts - 1, starts])))
    }

    /// Returns whether the survey goes on with this request.
    fn survey(&mut self, scene: &Scene<'_>, states: &States, request: &Request) -> bool {
        let (graph, thread) = (scene.graph, scene.scheduler.current());
        let goes_on = self.surveyor.as_mut().is_some_and(|surveyor| {
            let Surveyor { head, operations, survey, .. } = surveyor;
            let begins_turn = *operations == head.period;
            *operations = *operations % head.period + 1;
            let key = |it: &Request| (it.site.id(), it.kind, it.location, it.operands, it.period);
            surveyor.thread == thread
                && (!begins_turn
                    || (key(request) == key(head)
                        && graph.is_periodic(thread, head.period)
                        && survey.add(&states.snapshot(scene))))
        });
        if !goes_on {
            self.end_survey();
        }
        goes_on
    }

    /// Makes the jump of an event that the running thread has come to.
    pub fn jump(&mut self, scene: &Scene<'_>, states: &States, jump: &Event) -> Step {
        let before = self.last.entry(jump.thread).replace(*jump);
        let resumes = scene.graph[jump.previous].kind == Kind::Spin;
        let from = before.filter(|_| resumes).map_or(0, |before| before.operands[0] + 1);
        let travel = |survey: &Survey| {
            // SAFETY: the thread has made the events that led to the survey, and `from` of its turns.
            unsafe {
                survey.travel(&states.own_stack(scene), from as usize, jump.operands[0] as usize)
            }
        };
        if self.surveys.get(jump.lap as usize).is_some_and(travel) {
            Ok(())
        } else {
            Err(GIVE_UP.into())
        }
    }
}

/// The event keeps its survey in place of a lap.
fn jump_before(head: &Request, survey: u32, operands: [u64; 2]) -> Request {
    Request {
        operands,
        lap: survey,
        flags: Flags::JUMP,
        ..Request::new(Kind::Choose, JUMP, head.site)
    }
}

/// The laps that a graph's threads have made after jumps, counting the turns that they jumped over.
pub fn laps_after_jumps(graph: &Graph) -> Option<Vec<u32>> {
    let (mut jumped, mut laps) = (vec![0; graph.threads.len()], Vec::new());
    for event in &graph.events {
        let jumped = &mut jumped[event.thread.index()];
        if event.is(Flags::JUMP) {
            *jumped += event.operands[0] as u32;
        } else if event.kind.reads() && event.lap < 2 {
            *jumped = 0;
        } else if event.kind.reads() {
            laps.push(event.lap + *jumped);
        }
    }
    laps.sort_unstable();
    graph.events.iter().any(|event| event.is(Flags::JUMP)).then_some(laps)
}
