//! Makes a case of a failure. A solo run of a script shows it again, and records it for the report.
//!
//! No failure is set aside. One that the script does not show again, or shows only by an accident of
//! the interleaving, rests on state that fsv cannot see, and the model fails as `unmodelled`.

use super::job::{Halt, Job};
use super::order::{self, Aim, Cost, Order};
use super::script::{Follower, Script, Written};
use super::{Counterexample, Token};
use crate::graph::trace::{Action, Fault, Trace};
use crate::graph::{Graph, Kind, Site, Stamp, ThreadId};
use crate::runtime::{
    Act, Ending, Failure, Jumping, ObjectId, Options, Point, Restart, Runner, When, host,
    laps_after_jumps,
};
use std::mem::discriminant;
use std::sync::atomic::Ordering::Relaxed;

pub struct Case {
    pub counterexample: Counterexample,
    pub cost: Cost,
}

/// A run of a script.
struct Rerun<'a> {
    runner: Runner<'a>,
    ending: Ending,
    finished_script: bool,
}

impl<'a> Rerun<'a> {
    fn new(job: &Job<'a>, script: &Script, adjust: impl FnOnce(&mut Options)) -> Self {
        let mut options = Options { record: true, budget: None, ..job.options() };
        (options.knowledge.watch_arcs, options.knowledge.watch_loops) = (true, true);
        adjust(&mut options);
        let (mut runner, mut follower) = (job.runner(options), Follower::new(script));
        let ending = runner.run(&mut follower);
        job.runs.fetch_add(runner.take_runs(), Relaxed);
        Self { runner, ending, finished_script: follower.has_finished() }
    }

    fn failure(&self) -> Option<Failure> {
        if let Ending::Failed(failure) = &self.ending { Some((**failure).clone()) } else { None }
    }

    fn case(&mut self, job: &Job<'_>, failure: &Failure, script: Option<Script>) -> Case {
        describe(job, &mut self.runner, failure, script)
    }
}

/// `runner` has made a run that kept to stamp order.
fn describe(
    job: &Job<'_>,
    runner: &mut Runner<'_>,
    failure: &Failure,
    script: Option<Script>,
) -> Case {
    let (fault, mut trace) = runner.describe(failure);
    let limits = all_that_ran(runner);
    let shown = order::arrange(runner.graph(), &limits, Aim::Faithful);
    trace.preemptions = shown.cost.preemptions;
    trace.needs_weak_memory =
        shown.weak && order::arrange(runner.graph(), &limits, Aim::Readable).weak;
    let token =
        script.map(|script| Token::new(job.settings.identity, &runner.execution().options, script));
    Case { counterexample: Counterexample { fault, trace, token }, cost: shown.cost }
}

fn all_that_ran(runner: &mut Runner<'_>) -> Vec<u32> {
    runner.execution().progress().into_iter().map(|time| time.unwrap_or(0)).collect()
}

/// For each thread, how many of its events these points depend on.
fn prefix_of(graph: &Graph, points: &[Point]) -> Vec<u32> {
    let mut limits = vec![0; graph.threads.len()];
    for event in &graph.events[..graph.seed.end().index()] {
        limits[event.thread.index()] = event.index + 1;
    }
    for point in points {
        let (thread, time) =
            (point.when.thread, point.when.time + u32::from(point.act == Act::Event));
        // An update comes with its commit.
        let time = time
            + u32::from(
                graph
                    .history(graph[thread].last)
                    .any(|(_, event)| event.index == time && event.kind == Kind::Commit),
            );
        let last = graph.history(graph[thread].last).find(|(_, event)| event.index < time);
        let prefix =
            graph.clock_after(thread, last.map_or(Stamp::NONE, |(stamp, _)| stamp)).prefix();
        limits
            .iter_mut()
            .zip(graph.clocks.row(prefix))
            .for_each(|(limit, &seen)| *limit = (*limit).max(seen as u32));
    }
    limits
}

/// The last run of `runner` as a script. A readable one leaves out what the failure does not need.
pub fn write_script(runner: &mut Runner<'_>, failure: &Failure, aim: Aim) -> (Written, Order) {
    let progress = runner.execution().progress();
    let (mut limits, graph) = (all_that_ran(runner), runner.graph());
    let mut started: Vec<_> =
        ThreadId::first(limits.len()).filter(|thread| progress[thread.index()].is_some()).collect();
    if aim == Aim::Readable && failure.is_immediate() {
        let points = failure.points();
        limits
            .iter_mut()
            .zip(prefix_of(graph, &points))
            .for_each(|(limit, needed)| *limit = needed.min(*limit));
        started = points.iter().map(|point| point.when.thread).collect();
    }
    if let Failure::Livelock { spinners, watched_for, .. } = failure
        && (aim == Aim::Readable || watched_for.is_none())
    {
        // The runtime will let the threads spin again by itself, unless their writes mattered.
        let turns = || spinners.iter().filter_map(|spinner| spinner.turn.last().copied());
        let spins = |thread| turns().any(|stamp| graph[stamp].thread == thread);
        let others = graph.thread_ids().filter(|&thread| !spins(thread)).map(|it| graph[it].last);
        let needed = turns().chain(others).filter_map(|stamp| graph.get(stamp)).map(|event| {
            let when = When { thread: event.thread, time: event.index };
            Point::new(when, Act::Event, event.operation, None, ObjectId::NONE)
        });
        limits = prefix_of(graph, &needed.collect::<Vec<_>>());
    }
    let order = order::arrange(graph, &limits, aim);
    (Written::new(graph, &order.events, &started), order)
}

/// Whether the second access of a race is made even if the other threads stop right after what its
/// thread has seen of them. If not, it was told to go ahead in a way that fsv cannot see.
fn is_independent(job: &Job<'_>, runner: &mut Runner<'_>, second: Point) -> bool {
    let (graph, thread) = (&*runner.graph(), second.when.thread);
    let limits = prefix_of(graph, &[second]);
    let order = order::arrange(graph, &limits, Aim::Faithful);
    let written = Written::new(graph, &order.events, &[thread]);
    let mut pauses = written.lengths.clone();
    let joins =
        order.events.iter().map(|&stamp| &graph[stamp]).filter(|event| event.kind == Kind::Join);
    for free in joins
        .map(|join| join.peer)
        .chain([thread])
        .filter_map(|thread| written.numbers[thread.index()])
    {
        pauses[free] = u32::MAX;
    }
    let mut rerun = Rerun::new(job, &written.script, |options| options.pauses = pauses);
    let Some(number) = written.numbers[thread.index()] else {
        return true;
    };
    let mut point = second;
    (point.when.thread, point.when.time) = (ThreadId::new(number), written.lengths[number]);
    // A run that did not get to the end of its script says nothing.
    rerun.failure().is_some()
        || !rerun.finished_script
        || rerun.runner.execution().has_reached(&point)
}

/// What the failure that `runner` has just met means for the search.
pub fn halt(job: &Job<'_>, runner: &mut Runner<'_>, in_order: bool, failure: &Failure) -> Halt {
    if job.is_obstacle(failure, in_order) {
        return Halt::OutOfBudget;
    }
    let judgement = judge(job, runner, in_order, failure);
    let is_hidden = match &judgement {
        Ok(case) => matches!(
            case.counterexample.fault,
            Fault::Unmodelled { .. } | Fault::Nondeterminism { .. }
        ),
        Err(halt) => matches!(halt, Halt::Restart(Restart::InOrder)),
    };
    match judgement {
        // The start that was left out may have done something that fsv cannot see.
        _ if is_hidden && runner.has_restored() => Halt::Restart(Restart::WholeRuns),
        Ok(case) => Halt::Failed(Box::new(case)),
        Err(halt) => halt,
    }
}

/// Makes a case of the failure that `runner` has just met.
pub fn judge(
    job: &Job<'_>,
    runner: &mut Runner<'_>,
    in_order: bool,
    failure: &Failure,
) -> Result<Case, Halt> {
    if let Some(laps) = laps_after_jumps(runner.graph()) {
        return Err(Halt::Restart(Restart::Jumping(Jumping::Instead(laps))));
    }
    match failure {
        Failure::Diverged { .. } if !in_order => return Err(Halt::Restart(Restart::InOrder)),
        Failure::Diverged { .. } => return Ok(describe(job, runner, failure, None)),
        Failure::Panic(..) if let Some(restart) = runner.execution().doubt_about_clock() => {
            return Err(Halt::Restart(restart));
        }
        Failure::Unmodelled { message, sites } => {
            return Ok(unmodelled(message.clone(), sites.clone()));
        }
        _ => {}
    }
    // The readable script of such a loop lacks its later turns, which is reason enough for it to pass.
    let was_cut = matches!(failure, Failure::Livelock { watched_for: Some(_), .. });
    for aim in [Aim::Readable, Aim::Faithful] {
        let (Written { script, .. }, order) = write_script(runner, failure, aim);
        let mut rerun = Rerun::new(job, &script, |_| {});
        let again = rerun.failure().filter(|again| !matches!(again, Failure::Diverged { .. }));
        if let Failure::Limit { .. } = failure {
            let script =
                again.filter(|again| discriminant(again) == discriminant(failure)).map(|_| script);
            return Ok(rerun.case(job, failure, script));
        }
        let is_too_big =
            |it: &Failure| job.settings.ordinary && matches!(it, Failure::Limit { .. });
        match (again.filter(|it| !is_too_big(it)), &rerun.ending) {
            (Some(Failure::Unmodelled { message, sites }), _) => {
                return Ok(unmodelled(message, sites));
            }
            (Some(again @ Failure::Race([_, second])), _) => {
                // A host sees every signal, unless assembly gives it.
                let sees_all =
                    host().is_some() && rerun.runner.execution().remarks.assembly.is_empty();
                if second.act == Act::Drop
                    || sees_all
                    || is_independent(job, &mut rerun.runner, second)
                {
                    return Ok(rerun.case(job, &again, Some(script)));
                }
                return Ok(rests_on_hidden_state(
                    &again,
                    "Its second access is made only after a signal that fsv cannot see, which may order the two",
                ));
            }
            // Whatever tells the threads about the interleaving could also rule out the stale reads.
            (Some(again), _) if aim == Aim::Faithful && order.weak && !was_cut => {
                return Ok(rests_on_hidden_state(
                    &again,
                    "It needs both stale reads and one exact interleaving, so the threads signal in a way that fsv cannot see",
                ));
            }
            (Some(again), _) => return Ok(rerun.case(job, &again, Some(script))),
            (None, Ending::Restart(reason)) if aim == Aim::Faithful => {
                return Err(Halt::Restart(reason.clone()));
            }
            // The run that failed did not know that the last drop of std's `Arc` sees all.
            (None, _)
                if rerun.runner.execution().remarks.shared_std_arc && !job.knowledge.watch_arcs =>
            {
                return Err(Halt::Restart(Restart::WatchArcs));
            }
            (None, _) => {}
        }
    }
    Ok(rests_on_hidden_state(
        failure,
        "That did not happen again when the same events were repeated, so it depends on state that fsv cannot see, such as std's atomics, an earlier execution, the real clock or a random number",
    ))
}

pub fn unmodelled(message: String, sites: Vec<Site>) -> Case {
    let fault = Fault::Unmodelled { message, sites };
    let counterexample = Counterexample { fault, trace: Trace::default(), token: None };
    Case { counterexample, cost: Cost::default() }
}

fn rests_on_hidden_state(failure: &Failure, why: &str) -> Case {
    let seen = match failure {
        Failure::Panic(_, message) => format!("a thread panicked in one run. {why}.\n\n{message}"),
        Failure::Race(_) => format!("one run had a data race. {why}"),
        Failure::UseAfterFree { .. } => format!("one run had a use after free. {why}"),
        Failure::Deadlock(_) => format!("one run ended in a deadlock. {why}"),
        Failure::Livelock { .. } => format!("one run ended in a livelock. {why}"),
        Failure::Leak(_) => format!("one run had a leak. {why}"),
        Failure::NotLinearizable(history) => {
            format!("one run was not linearizable. {why}.\n\n{history}")
        }
        _ => format!("one run failed. {why}"),
    };
    unmodelled(seen, failure.points().iter().filter_map(|point| point.site).collect())
}

/// The same case, with each drop at its own line.
pub fn locate_drops(job: &Job<'_>, case: Counterexample) -> Counterexample {
    let involves_drop = |step: usize| matches!(case.trace.steps[step].action, Action::Drop);
    let is_worth_it = host().is_none()
        && match case.fault {
            Fault::DataRace { first, second } => involves_drop(first) || involves_drop(second),
            ref fault => matches!(fault, Fault::UseAfterFree { .. }),
        };
    let token = case.token.as_ref().filter(|_| is_worth_it);
    token.and_then(|token| replay(job, token, false).ok()?).unwrap_or(case)
}

/// The token is not of an execution of this model.
pub struct Unfit;

/// Runs the execution of a token. With `echo`, the model's output is printed as it is made.
pub fn replay(job: &Job<'_>, token: &Token, echo: bool) -> Result<Option<Counterexample>, Unfit> {
    let mut rerun = Rerun::new(job, &token.script, |options| {
        token.configure(options);
        (options.echo, options.locate_drops) = (echo, true);
    });
    let too_spurious = !echo && rerun.runner.graph().spurious_events() > job.settings.spurious;
    match rerun.failure() {
        Some(Failure::Unmodelled { message, sites }) => {
            Ok(Some(unmodelled(message, sites).counterexample))
        }
        Some(Failure::Diverged { .. }) => Err(Unfit),
        // A failure of another kind may be no more than what is left of a script that does not fit.
        Some(failure)
            if !too_spurious && (rerun.finished_script || (echo && failure.is_immediate())) =>
        {
            Ok(Some(rerun.case(job, &failure, Some(token.script.clone())).counterexample))
        }
        None if matches!(rerun.ending, Ending::Complete | Ending::Redundant)
            && rerun.finished_script =>
        {
            Ok(None)
        }
        _ => Err(Unfit),
    }
}
