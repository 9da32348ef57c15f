//! What becomes of a thread that makes a read again, in a run that the search directs.

use super::super::ending::Step;
use super::super::options::{Jumping, LongLoop, Restart};
use super::super::remarks::{Remarks, note};
use super::super::scheduler::{Phase, State};
use super::jumps::Jumps;
use super::long::LONG;
use super::proof::{Judgement, Prover};
use super::states::Repeat;
use super::{Decision, SETTLED, Scene, pure};
use crate::graph::{Flags, Kind, Request, Site};
use std::time::Duration;

pub fn decide(
    prover: &mut Prover,
    jumps: &mut Jumps,
    scene: &Scene<'_>,
    request: &Request,
    remarks: &mut Remarks,
) -> Step<Decision> {
    let (graph, thread, options) = (scene.graph, scene.scheduler.current(), scene.options);
    let resumes = graph.spin_of(thread).is_some();
    let pure = options.pure_retries && !options.knowledge.impure && !scene.scheduler.in_order();
    if pure && pure::has_failed(scene, request, |events| prover.states.has_written(thread, events))
    {
        prover.states.forget(thread);
        return Ok(Decision::Spin { period: request.period, idle: true });
    }
    prover.notice(scene, request)?;
    let known = options.knowledge.long_loops.iter().find(|known| known.has(scene, request));
    let has_had_its_turns = request.lap >= options.turns;
    if let Some(known) = known.filter(|known| known.length.is_some_and(|n| request.lap <= 2 * n)) {
        let mut hurries = known.polls && has_had_its_turns && request.kind != Kind::Choose;
        match &options.knowledge.jumping {
            Jumping::Always if hurries && prover.is_watching() && !scene.scheduler.in_order() => {
                if scene.time.spent(thread) > Duration::ZERO {
                    note(&mut remarks.sleeping_spins, known.head.0);
                }
                return jumps.decide(scene, &prover.states, request, known);
            }
            Jumping::Instead(laps) => hurries &= laps.binary_search(&request.lap).is_err(),
            _ => {}
        }
        return Ok(if hurries { Decision::Hurry } else { Decision::Go });
    }
    let endless = known.filter(|known| known.length.is_none());
    let is_cyclic = endless.is_some_and(|known| known.is_cyclic);
    if !is_cyclic && let Some(repeat) = prover.compare(scene, request, resumes) {
        match prover.judge(scene, request, &repeat) {
            Judgement::Undecided => return Ok(Decision::Rerun),
            Judgement::Idle(period) => {
                let is_new = !options.knowledge.spins.contains(&request.site);
                if pure && is_new {
                    return Err(Restart::Spin(request.site).into());
                }
                note_spin(scene, request.site, &repeat, remarks);
                prover.states.forget(thread);
                return Ok(Decision::Spin { period, idle: true });
            }
            Judgement::Cyclic if endless.is_none() => {
                let found = LongLoop { is_cyclic: true, ..LongLoop::at(scene, request) };
                return Err(Restart::LongLoop(Box::new(found)).into());
            }
            Judgement::Cyclic | Judgement::Nothing => {}
        }
    }
    // The loop may have taken a path that does not lead through its head.
    let is_overdue = request.lap / SETTLED >= options.turns + SETTLED;
    Ok(match endless {
        Some(known)
            if has_had_its_turns && (known.begins_with(request) || is_overdue) && !resumes =>
        {
            note(&mut remarks.long_loops, request.site);
            Decision::Spin { period: request.period, idle: false }
        }
        None if request.lap >= LONG && !is_alone(scene, request) => Decision::Try,
        _ => Decision::Go,
    })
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
