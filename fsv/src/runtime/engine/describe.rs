//! Turns a failed run into a trace. The run kept to stamp order, so that is the order of the steps.

use super::turn::values;
use super::{Act, Execution, Failure, Point};
use crate::graph::trace::{Action, Fault, Read, Step, StepId, ThreadInfo, Trace};
use crate::graph::{Clock, Event, Flags, Kind, NONE, Stamp};
use crate::runtime::memory::When;
use std::collections::HashMap;

/// An execution that hit a limit is all the same after its first steps.
const STEPS_BEFORE_A_LIMIT: Stamp = 200;

struct Teller<'a> {
    execution: &'a Execution,
    trace: Trace,
    /// What is still to be told, by the time at which it happened: points, and output.
    points: HashMap<(u32, u32), Vec<Result<Point, &'a str>>>,
    told: Vec<(Point, StepId)>,
    /// The turns that proved a livelock say nothing that its report does not.
    spins_shown: bool,
    step_of: Vec<Option<StepId>>,
    /// For each thread and number of its events seen, one more than its last step.
    seen: Vec<Vec<StepId>>,
    last_step: Vec<StepId>,
    /// For each location, the latest write so far.
    latest: Vec<Stamp>,
}

impl Failure {
    /// What the threads did that makes up the failure.
    pub fn points(&self) -> Vec<Point> {
        match self {
            Self::Panic(point, _) => vec![*point],
            Self::Race(points) => points.to_vec(),
            Self::UseAfterFree { used, freed, created } => {
                created.iter().chain(freed).chain([used]).copied().collect()
            }
            Self::Deadlock(stuck) | Self::Livelock { stuck, .. } => stuck.clone(),
            _ => Vec::new(),
        }
    }
}

impl Execution {
    pub fn describe(&self, failure: &Failure) -> (Fault, Trace) {
        let mut teller = Teller::new(self, failure);
        let shown =
            if matches!(failure, Failure::Limit { .. }) { STEPS_BEFORE_A_LIMIT } else { NONE };
        teller.tell_points(When { thread: 0, time: 0 }, NONE);
        for stamp in (0..self.graph.len().min(shown)).filter(|&stamp| self.has_run(stamp)) {
            teller.tell_event(stamp);
        }
        for point in failure.points().into_iter().filter(|point| matches!(point.act, Act::Stuck(_)))
        {
            teller.tell_point(point, self.threads[point.when.thread as usize].last);
        }
        (teller.fault(failure), teller.trace)
    }
}

impl<'a> Teller<'a> {
    fn new(execution: &'a Execution, failure: &Failure) -> Self {
        let (graph, ledger) = (&execution.graph, &execution.ledger);
        let at_fault = failure.points();
        let mut points: HashMap<_, Vec<_>> = HashMap::new();
        let mut add =
            |when: When, item| points.entry((when.thread, when.time)).or_default().push(item);
        let is_told_apart = |point: &&Point| matches!(point.act, Act::Event | Act::Stuck(_));
        let (creations, rest): (Vec<&Point>, _) = at_fault
            .iter()
            .filter(|point| !is_told_apart(point))
            .partition(|point| point.act == Act::Create);
        creations.into_iter().for_each(|point| add(point.when, Ok(*point)));
        let mut output = ledger.output.iter().peekable();
        for (index, point) in ledger.points.iter().enumerate() {
            while let Some((when, _, text)) = output.next_if(|entry| entry.1 <= index) {
                add(*when, Err(text.as_str()));
            }
            add(point.when, Ok(*point));
        }
        output.for_each(|(when, _, text)| add(*when, Err(text.as_str())));
        for (index, point) in rest.iter().enumerate() {
            let repeated = rest[..index].iter().any(|other| other.is(point));
            if repeated || !ledger.points.iter().any(|other| other.is(point)) {
                add(point.when, Ok(**point));
            }
        }

        let threads =
            graph.threads.iter().zip(&execution.threads).map(|(slot, thread)| ThreadInfo {
                name: thread.extras.name.clone(),
                spawned_at: graph.events.get(slot.spawn as usize).map(|spawn| spawn.site),
            });
        Self {
            execution,
            trace: Trace { threads: threads.collect(), ..Trace::default() },
            points,
            told: Vec::new(),
            spins_shown: !matches!(failure, Failure::Livelock { .. }),
            step_of: vec![None; graph.events.len()],
            seen: vec![vec![0]; graph.threads.len()],
            last_step: vec![0; graph.threads.len()],
            latest: vec![NONE; graph.locations.len()],
        }
    }

    fn after(&self, thread: usize, clock: Clock) -> Vec<StepId> {
        let seen = |slot: usize| {
            self.seen[slot].get(self.execution.graph.clocks.get(clock, slot) as usize)
        };
        let step =
            |slot| seen(slot).filter(|_| slot != thread).copied().unwrap_or(self.last_step[slot]);
        (0..self.seen.len()).map(step).collect()
    }

    fn push(&mut self, mut step: Step) -> StepId {
        let steps = &mut self.trace.steps;
        let before =
            self.last_step[step.thread].checked_sub(1).map(|previous| &steps[previous].after);
        let gained = |slot: &usize| {
            *slot != step.thread && step.after[*slot] > before.map_or(0, |after| after[*slot])
        };
        let sources: Vec<_> =
            (0..step.after.len()).filter(gained).map(|slot| step.after[slot] - 1).collect();
        let implied = |source: StepId| {
            sources.iter().any(|&other| steps[other].after[steps[source].thread] > source)
        };
        step.synchronizes_with =
            sources.iter().copied().filter(|&source| !implied(source)).collect();
        self.last_step[step.thread] = steps.len() + 1;
        steps.push(step);
        steps.len() - 1
    }

    fn tell_points(&mut self, when: When, last: Stamp) {
        for item in self.points.remove(&(when.thread, when.time)).unwrap_or_default() {
            match item {
                Ok(point) => self.tell_point(point, last),
                Err(text) => self.trace.output.push((self.trace.steps.len(), text.to_owned())),
            }
        }
    }

    fn tell_point(&mut self, point: Point, last: Stamp) {
        let thread = point.when.thread as usize;
        let action = match point.act {
            Act::Read | Act::Write => Action::Plain { write: point.act == Act::Write },
            Act::Drop => Action::Drop,
            Act::Create => Action::Create,
            Act::Panic => Action::Panic,
            Act::Event | Act::Attempt => {
                Action::Access { read: None, wrote: None, spurious: false }
            }
            Act::Stuck(joining) => Action::Stuck { joining: joining.map(usize::from) },
        };
        let step = self.push(Step {
            thread,
            site: point.site,
            operation: point.operation,
            object: (point.object != NONE).then_some(point.object as usize),
            order: None,
            action,
            synchronizes_with: Vec::new(),
            after: self.after(thread, self.execution.graph.clock_after(thread, last)),
        });
        self.told.push((point, step));
    }

    fn tell_event(&mut self, stamp: Stamp) {
        let graph = &self.execution.graph;
        let (event, thread) = (&graph[stamp], graph[stamp].thread());
        if event.kind == Kind::Start {
            self.tell_points(When { thread: thread as u32, time: 0 }, NONE);
        }
        self.step_of[stamp as usize] = match self.action(event) {
            Some(action) => Some(
                self.push(Step {
                    thread,
                    site: Some(event.site),
                    operation: event.operation,
                    object: self
                        .execution
                        .objects
                        .owners
                        .get(event.location as usize)
                        .map(|&object| object as usize),
                    order: (event.is_access() || event.kind == Kind::Fence).then(|| event.order()),
                    action,
                    synchronizes_with: Vec::new(),
                    after: self.after(thread, event.clock),
                }),
            ),
            None if event.kind == Kind::Commit => self.step_of[event.previous as usize],
            None => None,
        };
        if event.kind.writes()
            && event.position > graph.position(self.latest[event.location as usize])
        {
            self.latest[event.location as usize] = stamp;
        }
        self.seen[thread].push(self.last_step[thread]);
        self.tell_points(When { thread: thread as u32, time: event.index + 1 }, stamp);
    }

    fn action(&self, event: &Event) -> Option<Action> {
        let step = |stamp: Stamp| self.step_of.get(stamp as usize).copied().flatten();
        let [first, second] = event.operands;
        let goes_on = || {
            self.execution
                .graph
                .walk(event.next, |later| later.next)
                .any(|(_, later)| later.kind != Kind::Spin)
        };
        Some(match event.kind {
            Kind::Load | Kind::Update | Kind::Store if event.is_access() => {
                let (read, wrote) = values(&self.execution.graph, event);
                let missed = step(self.latest[event.location as usize])
                    .filter(|&newest| Some(newest) != step(event.source));
                let read = read.map(|value| Read { value, from: step(event.source), missed });
                Action::Access { read, wrote, spurious: event.is(Flags::SPURIOUS) }
            }
            Kind::Leave => Action::Leave { last: event.is(Flags::LAST) },
            Kind::Fence => Action::Fence,
            Kind::Spawn => Action::Spawn { thread: event.source as usize },
            Kind::Join => Action::Join { thread: event.source as usize },
            Kind::Sync => Action::Sync,
            Kind::Choose => Action::Choose { value: first },
            Kind::Glitch if first != 0 => Action::Spurious,
            Kind::Spin if first != 0 && (self.spins_shown || goes_on()) => {
                Action::Spin { turns: first.div_ceil(second.max(1)) }
            }
            Kind::Yield => Action::Spin { turns: 1 },
            _ => return None,
        })
    }

    /// The step of a point. One that is told twice, as a second drop is, has `nth` 1.
    fn step(&mut self, point: &Point, nth: usize) -> StepId {
        let (graph, thread) = (&self.execution.graph, point.when.thread as usize);
        let found = if point.act == Act::Event {
            let event = graph
                .history(graph.threads[thread].last)
                .find(|(_, event)| event.index == point.when.time);
            event.and_then(|(stamp, _)| self.step_of[stamp as usize])
        } else {
            self.told
                .iter()
                .filter(|(other, _)| other.is(point))
                .take(nth + 1)
                .last()
                .map(|&(_, step)| step)
        };
        found.unwrap_or_else(|| {
            self.tell_point(*point, NONE);
            self.trace.steps.len() - 1
        })
    }

    fn fault(&mut self, failure: &Failure) -> Fault {
        match failure.clone() {
            Failure::Panic(point, message) => Fault::Panic { step: self.step(&point, 0), message },
            Failure::Race([first, second]) => {
                Fault::DataRace { first: self.step(&first, 0), second: self.step(&second, 0) }
            }
            Failure::UseAfterFree { used, freed, created } => Fault::UseAfterFree {
                created: created.map(|point| self.step(&point, 0)),
                freed: freed.map(|point| self.step(&point, 0)),
                used: self.step(&used, usize::MAX - 1),
            },
            Failure::Deadlock(stuck) => {
                Fault::Deadlock { stuck: stuck.iter().map(|point| self.step(point, 0)).collect() }
            }
            Failure::Livelock { turns, stuck } => Fault::Livelock {
                turns: turns
                    .iter()
                    .map(|turn| {
                        turn.iter().filter_map(|&stamp| self.step_of[stamp as usize]).collect()
                    })
                    .collect(),
                stuck: stuck.iter().map(|point| self.step(point, 0)).collect(),
            },
            Failure::Leak(objects) => Fault::Leak { objects },
            Failure::NotLinearizable(history) => Fault::NotLinearizable { history },
            Failure::Diverged { thread, before, now } => {
                Fault::Nondeterminism { thread, before, now }
            }
            Failure::Limit { message, sites } => Fault::Limit { message, sites },
        }
    }
}
