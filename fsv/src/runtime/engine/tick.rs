//! `timeouts = in_order`: computing takes no time, so the clock moves only when no thread can.
//!
//! Each thread whose alarm is the earliest then gets a *tick*, an event that comes after all others.
//! No later access can miss a write made before it, but it orders no plain accesses.

use super::Execution;
use super::scheduler::State;
use super::step::Reply;
use crate::graph::{Flags, Kind, Request, Stamp, ThreadId};

/// The threads that wait with an alarm, and when it rings.
fn alarms(run: &Execution) -> impl Iterator<Item = (ThreadId, u64)> {
    let waits = |&it: &ThreadId| {
        run.scheduler.pending(it).is_some() && !run.scheduler.can_move(&run.graph, it)
    };
    run.scheduler.slots().filter(waits).filter_map(|it| Some((it, run.scheduler.alarm(it)?)))
}

pub(super) fn is_due(run: &Execution) -> bool {
    run.options.ordered_timeouts && alarms(run).next().is_some()
}

/// Moves the clock to the earliest alarm. With `release`, threads that have spun look again.
pub(super) fn advance(run: &mut Execution, release: bool) {
    let alarms: Vec<_> = alarms(run).collect();
    let Some(time) = alarms.iter().map(|alarm| alarm.1).min() else {
        return;
    };
    let amid_alarms = if alarms.len() > 1 { Flags::AMID_ALARMS } else { Flags::EMPTY };
    let due = alarms.iter().filter(|alarm| alarm.1 == time).map(|alarm| (alarm.0, amid_alarms));
    let spinners = run.graph.thread_ids().filter(|&it| release && run.graph.spin_of(it).is_some());
    let spinners = spinners.filter(|&it| run.scheduler.state(it) == State::Waiting);
    let spinners = spinners.map(|it| (it, Flags::AMID_ALARMS | Flags::IDLE));
    for (thread, flags) in due.chain(spinners).collect::<Vec<_>>() {
        if let Some(request) = run.scheduler.pending(thread) {
            let stamp = run.graph.add(thread, &Request { flags, ..request.tick(time) });
            run.scheduler.resume(thread, stamp);
        }
    }
}

/// The running thread has come to a tick. `None` if it only goes on with its request.
pub(super) fn replay(run: &mut Execution, stamp: Stamp) -> Option<Reply> {
    let event = run.graph[stamp];
    debug_assert_eq!(event.kind, Kind::Tick);
    if run.scheduler.obstacle(&run.graph, event.thread).is_some() {
        return Some(Reply::Wait);
    }
    run.time.move_to(event.operands[0]);
    run.scheduler.advance(&mut run.graph, stamp);
    (!event.is(Flags::IDLE)).then(|| {
        run.scheduler.set_alarm(None);
        Reply::Read(0)
    })
}
