//! Winds up an execution whose assumption has failed. Each thread unwinds at its next operation, so
//! that what it holds is freed, and nothing that it does on the way counts.

use super::Execution;
use super::scheduler::{Phase, State};
use super::step::Reply;
use crate::graph::operation::Role;
use crate::graph::{Kind, Request, ThreadId};

/// An assumption of the running thread has failed. Returns whether it is to unwind now.
pub fn reject(run: &mut Execution) -> bool {
    if run.scheduler.phase() == Phase::Draining {
        run.scheduler.discard();
        if super::host().is_some() {
            run.end(super::Ending::Redundant.into());
            return false;
        }
    }
    begin_unwinding(run)
}

fn begin_unwinding(run: &mut Execution) -> bool {
    let thread = run.scheduler.current();
    let now =
        run.scheduler.is_discarding() && !run.scheduler.has_live_descendants(&run.graph, thread);
    if now {
        run.unwinding.dismiss(thread);
    }
    run.scheduler.set_state(if now { State::Running } else { State::Rejected });
    now
}

/// What the running thread gets in place of its operation, if it is to unwind.
#[inline]
pub(super) fn intercept(run: &mut Execution, request: &Request) -> Option<Reply> {
    let thread = run.scheduler.current();
    let is_exempt = || {
        run.unwinding.is_dismissed(thread)
            || (std::thread::panicking() && run.unwinding.is_unwinding(thread, run.memory.heap()))
    };
    (run.scheduler.is_discarding() && !is_exempt() && !is_release(request))
        .then(|| if begin_unwinding(run) { Reply::Unwind } else { Reply::Wait })
}

/// Whether resuming the thread would make it unwind.
pub(super) fn can_be_unwound(run: &Execution, thread: ThreadId) -> bool {
    let (scheduler, unwinding) = (&run.scheduler, &run.unwinding);
    scheduler.is_discarding()
        && !unwinding.is_dismissed(thread)
        && !unwinding.was_unwinding(thread)
        && matches!(scheduler.state(thread), State::Waiting | State::Rejected)
        && !scheduler.pending(thread).is_some_and(is_release)
        && !scheduler.has_live_descendants(&run.graph, thread)
}

/// Destructors make these requests, and are better left to finish.
fn is_release(request: &Request) -> bool {
    request.kind == Kind::Decrement || request.operation.role == Role::Unlock
}
