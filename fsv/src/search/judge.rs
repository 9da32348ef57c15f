//! No failure is reported until a solo run of a script has shown it again. That run also watches
//! std's `Arc`s, and what it does not show points to state that is hidden from fsv.

use super::job::{Halt, Job};
use super::order::{self, Aim, Cost, Order};
use super::script::{Follower, Script, Written};
use super::{Counterexample, Token};
use crate::graph::{Graph, Kind};
use crate::runtime::{Act, Ending, Failure, Lesson, Options, Point, Runner};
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
        let mut options = Options { record: true, ..job.options() };
        options.knowledge.watch_arcs = true;
        adjust(&mut options);
        let (mut runner, mut follower) = (job.runner(options), Follower::new(script));
        job.runs.fetch_add(1, Relaxed);
        let ending = runner.run(&mut follower);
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
    for point in points {
        let (thread, time) =
            (point.when.thread as usize, point.when.time + u32::from(point.act == Act::Event));
        // An update comes with its commit.
        let time = time
            + u32::from(
                graph
                    .history(graph.threads[thread].last)
                    .any(|(_, event)| event.index == time && event.kind == Kind::Commit),
            );
        let last = graph.history(graph.threads[thread].last).find(|(_, event)| event.index < time);
        let prefix =
            graph.clock_after(thread, last.map_or(crate::graph::NONE, |(stamp, _)| stamp)) + 1;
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
        (0..limits.len()).filter(|&thread| progress[thread].is_some()).collect();
    if aim == Aim::Readable
        && matches!(failure, Failure::Panic(..) | Failure::Race(_) | Failure::UseAfterFree { .. })
    {
        let points = failure.points();
        limits
            .iter_mut()
            .zip(prefix_of(graph, &points))
            .for_each(|(limit, needed)| *limit = needed.min(*limit));
        started = points.iter().map(|point| point.when.thread as usize).collect();
    }
    if matches!(failure, Failure::Livelock { .. } | Failure::Limit { .. }) {
        // The runtime will let the threads spin again by itself.
        for (limit, thread) in limits.iter_mut().zip(&graph.threads) {
            let real = graph
                .history(thread.last)
                .find(|(_, event)| event.index < *limit && event.kind != Kind::Spin);
            *limit = real.map_or(0, |(_, event)| event.index + 1);
        }
    }
    let order = order::arrange(graph, &limits, aim);
    (Written::new(graph, &order.events, &started), order)
}

/// Whether the second access of a race is made even if the other threads stop right after what its
/// thread has seen of them. If not, it was told to go ahead in a way that fsv cannot see.
fn is_independent(job: &Job<'_>, runner: &mut Runner<'_>, second: Point) -> bool {
    let (graph, thread) = (&*runner.graph(), second.when.thread as usize);
    let limits = prefix_of(graph, &[second]);
    let order = order::arrange(graph, &limits, Aim::Faithful);
    let written = Written::new(graph, &order.events, &[thread]);
    let mut pauses = written.lengths.clone();
    let joins =
        order.events.iter().map(|&stamp| &graph[stamp]).filter(|event| event.kind == Kind::Join);
    for free in joins
        .map(|join| join.source as usize)
        .chain([thread])
        .filter_map(|slot| written.numbers[slot])
    {
        pauses[free] = u32::MAX;
    }
    let mut rerun = Rerun::new(job, &written.script, |options| options.pauses = pauses);
    let Some(number) = written.numbers[thread] else {
        return true;
    };
    let mut point = second;
    point.when.time = written.lengths[number];
    // A run that did not get to the end of its script says nothing.
    rerun.failure().is_some()
        || !rerun.finished_script
        || rerun.runner.execution().has_reached(number, &point)
}

/// Makes a case of the failure that `runner` has just met. `None` sets it aside.
pub fn judge(
    job: &Job<'_>,
    runner: &mut Runner<'_>,
    in_order: bool,
    failure: &Failure,
) -> Result<Option<Case>, Halt> {
    if matches!(failure, Failure::Diverged { .. }) {
        return if in_order {
            Ok(Some(describe(job, runner, failure, None)))
        } else {
            Err(Halt::Learned(Lesson::InOrder))
        };
    }
    for aim in [Aim::Readable, Aim::Faithful] {
        let (Written { script, .. }, order) = write_script(runner, failure, aim);
        let mut rerun = Rerun::new(job, &script, |_| {});
        let again = rerun.failure().filter(|again| !matches!(again, Failure::Diverged { .. }));
        if let Failure::Limit { .. } = failure {
            let script =
                again.filter(|again| discriminant(again) == discriminant(failure)).map(|_| script);
            return Ok(Some(rerun.case(job, failure, script)));
        }
        let Some(again) = again else {
            if rerun.runner.execution().remarks.shared_std_arc && !job.knowledge.watch_arcs {
                return Err(Halt::Learned(Lesson::WatchArcs));
            }
            match rerun.ending {
                Ending::Learned(lesson) if aim == Aim::Faithful => {
                    return Err(Halt::Learned(lesson));
                }
                _ => continue,
            }
        };
        if let Failure::Race([first, second]) = again {
            if second.act != Act::Drop && !is_independent(job, &mut rerun.runner, second) {
                return Err(Halt::Learned(Lesson::Excuse([first.site, second.site])));
            }
        } else if aim == Aim::Faithful && order.weak && !needs_its_spins(runner.graph()) {
            // Only stale reads together with this very interleaving show it. Whatever tells the
            // threads about the interleaving would also have ruled out those reads.
            job.dismissed.store(true, Relaxed);
            return Ok(None);
        }
        return Ok(Some(rerun.case(job, &again, Some(script))));
    }
    if in_order {
        job.totals().notes.push("This failure did not happen again when its execution was repeated, so it depends on something outside the model, such as an earlier execution, the clock or a random number.".into());
        return Ok(Some(describe(job, runner, failure, None)));
    }
    job.dismissed.store(true, Relaxed);
    Err(Halt::Learned(Lesson::InOrder))
}

/// Whether a readable script has left out turns that a probe made.
fn needs_its_spins(graph: &Graph) -> bool {
    graph.events.iter().any(|event| event.kind == Kind::Spin && event.operands[0] > 0)
}

/// Runs the execution of a token. With `echo`, the model's output is printed as it is made.
pub fn replay(job: &Job<'_>, token: &Token, echo: bool) -> Result<Option<Counterexample>, String> {
    let mut rerun = Rerun::new(job, &token.script, |options| {
        token.configure(options);
        options.echo = echo;
    });
    let stale = "the replay token does not fit this model: the model has changed since the token was made. Run the test without it for a new one";
    let too_spurious = !echo && rerun.runner.graph().spurious_events() > job.settings.spurious;
    match &rerun.ending {
        Ending::Misuse(message) => Err(message.clone()),
        Ending::Failed(failure)
            if !matches!(**failure, Failure::Diverged { .. }) && !too_spurious =>
        {
            let failure = (**failure).clone();
            // A failure of another kind may be no more than what is left of a script that does not fit.
            let fits = rerun.finished_script
                || matches!(
                    failure,
                    Failure::Panic(..) | Failure::Race(_) | Failure::UseAfterFree { .. }
                );
            if !fits || (!echo && !rerun.finished_script) {
                return Err(stale.into());
            }
            Ok(Some(rerun.case(job, &failure, Some(token.script.clone())).counterexample))
        }
        Ending::Complete | Ending::Redundant if rerun.finished_script => Ok(None),
        _ => Err(stale.into()),
    }
}
