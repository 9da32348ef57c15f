//! Which thread runs next, and what it means when none can.

use super::ending::{Failure, Step};
use super::options::{Restart, key_of};
use super::scheduler::{Phase, State};
use super::{Execution, discard, retries, scene, tick};
use crate::graph::operation::SECTION;
use crate::graph::{Kind, ThreadId};

/// `None` means that the execution has ended.
#[inline]
pub(super) fn thread(run: &mut Execution) -> Step<Option<ThreadId>> {
    if run.barrier.is_some() {
        return Ok(run.scheduler.next_before(&run.graph, run.barrier));
    } else if run.scheduler.replayed() == run.graph.len() {
        return thread_to_extend(run);
    }
    let thread = run.scheduler.next_to_replay(&run.graph);
    if matches!(run.scheduler.state(thread), State::Unstarted | State::Running) {
        return Ok(Some(thread));
    }
    // The graph has this thread end, or go on, where it now stops.
    Err(run.divergence(thread, run.scheduler.pending(thread)).into())
}

fn thread_to_extend(run: &mut Execution) -> Step<Option<ThreadId>> {
    if run.scheduler.unfinished() == 0 {
        if !run.locals.has_end_hooks() {
            return Ok(None);
        }
        run.scheduler.begin_cleanup();
    }
    if run.scheduler.state(ThreadId::MAIN) == State::Unstarted {
        return Ok(Some(ThreadId::MAIN));
    }
    run.scheduler.locate_requests(|object| run.memory.locate(&mut run.graph, object));
    if run.scheduler.phase() == Phase::Directed {
        if let Some(thread) = run.pick() {
            return Ok(Some(thread));
        }
        // A strategy may give stuck threads events, for the sake of their alternatives.
        for stamp in run.scheduler.replayed().until(run.graph.len()) {
            run.scheduler.advance(&mut run.graph, stamp);
        }
        let is_enabled = |thread| run.scheduler.is_enabled(&run.graph, thread);
        // A rejected thread might have gone on before the clock moved or the process ended.
        let could_move = |thread| is_enabled(thread) || run.scheduler.is_rejected(thread);
        let is_quiet = || !run.is_scripted() && !run.scheduler.slots().any(could_move);
        // Such a thread might well go on, or might spin until the clock moves or the process ends.
        let stopped = || run.graph.thread_ids().find_map(|it| retries::stopped_at(&run.graph, it));
        if let Some(spin) = (run.is_over() || tick::is_due(run)).then(stopped).flatten() {
            return Err(retries::keep(spin.site).into());
        }
        if run.is_over() && is_quiet() {
            return Ok(None);
        } else if tick::is_due(run) && is_quiet() {
            tick::advance(run, true);
            return thread(run);
        }
        run.loops.end_script(&scene!(run));
        run.exhausted_at = Some(run.graph.len());
        run.drain()?;
    }
    thread_to_drain(run)
}

fn thread_to_drain(run: &mut Execution) -> Step<Option<ThreadId>> {
    let gets_on = |&thread: &ThreadId| {
        (run.scheduler.can_move(&run.graph, thread) && !run.loops.drained.is_looping(thread))
            || discard::can_be_unwound(run, thread)
    };
    let mut threads = std::iter::once(run.scheduler.current()).chain(run.scheduler.slots());
    if let Some(thread) = threads.find(gets_on) {
        run.loops.drained.note_progress();
        return Ok(Some(thread));
    }
    if run.is_over() {
        return Ok(None);
    }
    let options = &run.options;
    let suspects_hidden_state = !run.is_scripted() && options.knowledge.hidden_spin.is_none();
    let (has_alarms, states) = (tick::is_due(run), &run.loops.prover.states);
    let ended =
        match run.loops.drained.pick(&scene!(run), states, suspects_hidden_state, has_alarms) {
            Ok(Some(thread)) => return Ok(Some(thread)),
            Ok(None) if has_alarms => {
                tick::advance(run, false);
                return thread(run);
            }
            Ok(None) => Failure::Deadlock(run.scheduler.stuck_points(&run.graph)).into(),
            Err(ended) => ended,
        };
    let is_in_section =
        |thread| run.scheduler.pending(thread).is_some_and(|it| it.operation.noun == SECTION);
    if !run.is_scripted() && run.scheduler.slots().any(is_in_section) {
        return Err(Restart::Precise(key_of(SECTION)).into());
    }
    let joins_at = |thread| {
        let join = run.scheduler.pending(thread).filter(|request| request.kind == Kind::Join);
        join.map(|_| run.scheduler.position_of(thread).time)
    };
    Err(run.unwinding.interrupted(joins_at).map_or(ended, Into::into))
}
