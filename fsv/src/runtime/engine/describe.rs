//! Turns a failed run into a trace. The run kept to stamp order, so that is the order of the steps.

use super::Execution;
use super::ending::{Act, Failure, Point, When};
use super::output::Entry;
use crate::graph::operation::{Operation, Role};
use crate::graph::trace::{Action, Fault, Read, Step, StepId, ThreadInfo, Trace};
use crate::graph::{Clock, Event, Flags, Kind, Site, Stamp, ThreadId};
use crate::runtime::Op;
use std::borrow::Cow;
use std::collections::HashMap;

/// An execution that hit a limit is all the same after its first steps.
const STEPS_BEFORE_A_LIMIT: Stamp = Stamp::new(200);

struct Teller<'a> {
    execution: &'a Execution,
    trace: Trace,
    /// What is still to be told, by the time at which it happened: points, and output.
    points: HashMap<When, Vec<Cow<'a, Entry>>>,
    told: Vec<(Point, StepId)>,
    /// For each thread, how many of its events are told. Later turns of a livelock say nothing new.
    lengths: Vec<u32>,
    step_of: Vec<Option<StepId>>,
    /// For each thread and number of its events seen, one more than its last step.
    seen: Vec<Vec<StepId>>,
    last_step: Vec<StepId>,
    /// For each location, the latest write so far.
    latest: Vec<Stamp>,
}

pub fn describe(execution: &Execution, failure: &Failure) -> (Fault, Trace) {
    let (graph, scheduler) = (&execution.graph, &execution.scheduler);
    let mut teller = Teller::new(execution, failure);
    let shown = match failure {
        Failure::Limit { .. } => STEPS_BEFORE_A_LIMIT,
        Failure::Unmodelled { .. } => Stamp::FIRST,
        _ => Stamp::NONE,
    };
    teller.tell_points(When::START, Stamp::NONE);
    for stamp in Stamp::FIRST.until(graph.len().min(shown)) {
        let event = &graph[stamp];
        if scheduler.has_run(graph, stamp) && event.index < teller.lengths[event.thread.index()] {
            teller.tell_event(stamp);
        }
    }
    teller.link_early_reads();
    for point in failure.points().into_iter().filter(|point| matches!(point.act, Act::Stuck(_))) {
        teller.tell_point(point, scheduler.position_of(point.when.thread).last);
    }
    (teller.fault(failure), teller.trace)
}

/// A site in std's source says less than the call that led there.
fn own_site(site: Option<Site>, calls: &[Site]) -> Option<Site> {
    site.filter(|site| !site.is_in_std()).or(calls.first().copied()).or(site)
}

impl<'a> Teller<'a> {
    fn new(execution: &'a Execution, failure: &Failure) -> Self {
        let graph = &execution.graph;
        let at_fault = failure.points();
        let mut points: HashMap<_, Vec<_>> = HashMap::new();
        let mut add = |when: When, item| points.entry(when).or_default().push(item);
        let is_told_apart = |point: &&Point| matches!(point.act, Act::Event | Act::Stuck(_));
        let (creations, rest): (Vec<&Point>, _) = at_fault
            .iter()
            .filter(|point| !is_told_apart(point))
            .partition(|point| point.act == Act::Create);
        creations.into_iter().for_each(|point| add(point.when, Cow::Owned(Entry::Access(*point))));
        for entry in execution.output.entries() {
            let (Entry::Access(Point { when, .. }) | Entry::Text(when, _) | Entry::Deed(when, ..)) =
                entry;
            add(*when, Cow::Borrowed(entry));
        }
        for (index, point) in rest.iter().enumerate() {
            let repeated = rest[..index].iter().any(|other| other.is(point));
            if repeated || !execution.output.accesses().any(|other| other.is(point)) {
                add(point.when, Cow::Owned(Entry::Access(**point)));
            }
        }

        let name = |(name, index): (&str, Option<usize>)| {
            index.map_or(name.to_owned(), |index| format!("{name}[{index}]"))
        };
        let threads = graph.thread_ids().map(|thread| ThreadInfo {
            name: execution.scheduler.name(thread).map(name),
            spawned_at: graph.get(graph[thread].spawn).map(|spawn| spawn.site),
            is_task: false,
        });
        let mut lengths = vec![u32::MAX; graph.threads.len()];
        if let Failure::Livelock { spinners, .. } = failure {
            for last in spinners.iter().filter_map(|spinner| graph.get(*spinner.turn.last()?)) {
                lengths[last.thread.index()] = last.index + 1 + u32::from(last.is(Flags::WROTE));
            }
        }
        Self {
            execution,
            trace: Trace { threads: threads.collect(), ..Trace::default() },
            points,
            told: Vec::new(),
            lengths,
            step_of: vec![None; graph.events.len()],
            seen: vec![vec![0]; graph.threads.len()],
            last_step: vec![0; graph.threads.len()],
            latest: vec![Stamp::NONE; graph.locations.len()],
        }
    }

    fn after(&self, thread: usize, clock: Clock) -> Vec<StepId> {
        let seen = |slot: usize| {
            let events = self.execution.graph.clocks.get(clock, ThreadId::new(slot));
            self.seen[slot].get(events as usize).or(self.seen[slot].last())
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
        for item in self.points.remove(&when).unwrap_or_default() {
            match *item {
                Entry::Access(point) => self.tell_point(point, last),
                Entry::Text(_, ref text) => {
                    self.trace.output.push((self.trace.steps.len(), text.clone()))
                }
                Entry::Deed(_, deed, site, backtrace) => {
                    const DEED: Op = &Operation::new("task", "", Role::Primitive);
                    let (thread, clock) =
                        (when.thread.index(), self.execution.graph.clock_after(when.thread, last));
                    self.push(Step {
                        thread,
                        site,
                        calls: self.execution.output.calls(backtrace),
                        operation: DEED,
                        object: None,
                        order: None,
                        action: Action::Task(deed),
                        synchronizes_with: Vec::new(),
                        after: self.after(thread, clock),
                    });
                }
            }
        }
    }

    fn tell_point(&mut self, point: Point, last: Stamp) {
        let thread = point.when.thread.index();
        let action = match point.act {
            Act::Read | Act::Write => Action::Plain { write: point.act == Act::Write },
            Act::Drop => Action::Drop,
            Act::Create => Action::Create,
            Act::Panic => Action::Panic,
            Act::Event | Act::Attempt => {
                Action::Access { read: None, wrote: None, spurious: false }
            }
            Act::Stuck(joining) => {
                Action::Stuck { joining: joining.is_some().then_some(joining.index()) }
            }
        };
        let output = &self.execution.output;
        let calls = match point.act {
            Act::Panic | Act::Event | Act::Attempt | Act::Stuck(_) if point.backtrace.is_none() => {
                output.calls_at(point.when, point.act)
            }
            _ => output.calls(point.backtrace),
        };
        let step = self.push(Step {
            thread,
            site: own_site(output.site_of(&point), &calls),
            calls,
            operation: point.operation,
            object: point.object.is_some().then_some(point.object.index()),
            order: None,
            action,
            synchronizes_with: Vec::new(),
            after: self
                .after(thread, self.execution.graph.clock_after(ThreadId::new(thread), last)),
        });
        self.told.push((point, step));
    }

    fn tell_event(&mut self, stamp: Stamp) {
        let graph = &self.execution.graph;
        let (event, thread) = (&graph[stamp], graph[stamp].thread.index());
        if event.kind == Kind::Start {
            self.tell_points(When { thread: event.thread, time: 0 }, Stamp::NONE);
        }
        let when = When { thread: event.thread, time: event.index };
        let calls = self.execution.output.calls_at(when, Act::Event);
        self.step_of[stamp.index()] = match self.action(event) {
            Some(action) => Some(self.push(Step {
                thread,
                site: own_site(Some(event.site), &calls),
                calls,
                operation: event.operation,
                object: self.execution.memory.owner(event.location).map(|it| it.index()),
                order: (event.is_access() || event.kind == Kind::Fence).then(|| event.order()),
                action,
                synchronizes_with: Vec::new(),
                after: self.after(thread, event.clock),
            })),
            None if event.kind == Kind::Commit => self.step_of[event.previous.index()],
            None => None,
        };
        if event.kind.writes()
            && event.position > graph.position(self.latest[event.location.index()])
        {
            self.latest[event.location.index()] = stamp;
        }
        self.seen[thread].push(self.last_step[thread]);
        self.tell_points(When { thread: event.thread, time: event.index + 1 }, stamp);
    }

    fn link_early_reads(&mut self) {
        let graph = &self.execution.graph;
        for stamp in graph.stamps().filter(|&stamp| graph[stamp].is(Flags::EARLY)) {
            let action = self.step_of[stamp.index()].map(|it| &mut self.trace.steps[it].action);
            if let Some(Action::Access { read: Some(read), .. }) = action {
                (read.from, read.missed) = (self.step_of[graph[stamp].source.index()], None);
            }
        }
    }

    fn action(&self, event: &Event) -> Option<Action> {
        let step = |stamp: Stamp| self.step_of.get(stamp.index()).copied().flatten();
        let first = event.operands[0];
        Some(match event.kind {
            Kind::Load | Kind::Update | Kind::Store if event.is_access() => {
                let (read, wrote) = self.execution.graph.values(event);
                let missed = step(self.latest[event.location.index()])
                    .filter(|&newest| Some(newest) != step(event.source));
                let read = read.map(|value| Read {
                    value,
                    from: step(event.source),
                    is_early: event.is(Flags::EARLY),
                    missed,
                });
                Action::Access { read, wrote, spurious: event.is(Flags::SPURIOUS) }
            }
            Kind::Decrement => Action::Decrement { last: event.is(Flags::LAST) },
            Kind::Fence => Action::Fence,
            Kind::Spawn => Action::Spawn { thread: event.peer.index() },
            Kind::Join => Action::Join { thread: event.peer.index() },
            Kind::Sync => Action::Sync,
            Kind::Choose => Action::Choose { value: first },
            Kind::Spurious if first != 0 => Action::Spurious,
            Kind::Yield => Action::Yield,
            Kind::Tick if !event.is(Flags::IDLE) => Action::Tick,
            _ => return None,
        })
    }

    /// The step of a point. One that is told twice, as a second drop is, has `nth` 1.
    fn step(&mut self, point: &Point, nth: usize) -> StepId {
        let (graph, thread) = (&self.execution.graph, point.when.thread.index());
        let found = if point.act == Act::Event {
            let event = graph
                .history(graph.threads[thread].last)
                .find(|(_, event)| event.index == point.when.time);
            event.and_then(|(stamp, _)| self.step_of[stamp.index()])
        } else {
            self.told
                .iter()
                .filter(|(other, _)| other.is(point))
                .take(nth + 1)
                .last()
                .map(|&(_, step)| step)
        };
        found.unwrap_or_else(|| {
            self.tell_point(*point, Stamp::NONE);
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
            Failure::Livelock { spinners, stuck, watched_for } => {
                let steps = |turn: &[Stamp]| {
                    turn.iter().filter_map(|stamp| self.step_of[stamp.index()]).collect()
                };
                let turns = spinners.iter().map(|spinner| steps(&spinner.turn)).collect();
                let stuck = stuck.iter().map(|point| self.step(point, 0)).collect();
                Fault::Livelock { turns, stuck, watched_for }
            }
            Failure::Leak(objects) => Fault::Leak { objects },
            Failure::NotLinearizable(history) => Fault::NotLinearizable { history },
            Failure::Diverged { thread, before, now } => {
                Fault::Nondeterminism { thread: thread.index(), before, now }
            }
            Failure::Limit { message, sites } => Fault::Limit { message, sites },
            Failure::Unmodelled { message, sites } => Fault::Unmodelled { message, sites },
        }
    }
}
