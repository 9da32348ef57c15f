//! The state of a run that has stopped in the middle of its replay.

use super::memory::MemoryCopy;
use super::{Execution, Exploring, Scheduler, conditions, leaks, locals, time};
use crate::graph::{Location, LocationId, Stamp};

pub struct RunCopy {
    /// No event from here on has run.
    pub len: Stamp,
    /// Whether the graph may have the values of a run before this one.
    pub has_older_values: bool,
    operands: Vec<[u64; 2]>,
    initial: Vec<Option<u64>>,
    scheduler: Scheduler,
    memory: MemoryCopy,
    /// Each is `None` if it is as at the start of any run.
    time: Option<time::Time>,
    leaks: Option<leaks::Leaks>,
    locals: Option<locals::Locals>,
    conditions: conditions::Conditions,
    exploring: Exploring,
    has_failed_turns: bool,
}

impl RunCopy {
    /// Those of the model's heap.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.memory.words()
    }
}

/// `None` if the run has something that a copy would lack.
pub fn take(run: &mut Execution, len: Stamp) -> Option<RunCopy> {
    (run.ending.is_none() && run.unwinding.is_quiet() && run.scheduler.is_under_way())
        .then_some(())?;
    let (graph, memory) = (&run.graph, run.memory.copy()?);
    let initial = |(index, it): (usize, &Location)| {
        run.memory.owner(LocationId::new(index)).filter(|it| it.is_some()).map(|_| it.initial)
    };
    Some(RunCopy {
        len,
        has_older_values: false,
        operands: graph.events[..len.index()].iter().map(|event| event.operands).collect(),
        initial: graph.locations.iter().enumerate().map(initial).collect(),
        scheduler: run.scheduler.clone(),
        memory,
        time: (!run.time.is_empty()).then(|| run.time.clone()),
        leaks: (!run.leaks.is_empty()).then(|| run.leaks.clone()),
        locals: (!run.locals.is_empty()).then(|| run.locals.clone()),
        conditions: run.conditions.clone(),
        exploring: run.exploring,
        has_failed_turns: run.has_failed_turns,
    })
}

/// # Safety
/// The copy is the last that was taken of this heap, which is as it was then. The run has just begun, with the
/// identities that the copy has.
#[inline]
pub unsafe fn restore(run: &mut Execution, copy: &mut RunCopy) {
    let graph = &mut run.graph;
    if std::mem::take(&mut copy.has_older_values) {
        graph.events.iter_mut().zip(&copy.operands).for_each(|(event, &it)| event.operands = it);
        for (location, initial) in graph.locations.iter_mut().zip(&copy.initial) {
            location.initial = initial.unwrap_or(location.initial);
        }
    }
    // SAFETY: by the caller's promise.
    unsafe { run.memory.restore(&copy.memory, graph.locations.len()) };
    run.scheduler.restore(&copy.scheduler, graph);
    copy.time.iter().for_each(|time| run.time.clone_from(time));
    copy.leaks.iter().for_each(|leaks| run.leaks.clone_from(leaks));
    copy.locals.iter().for_each(|locals| run.locals.clone_from(locals));
    run.conditions.restore(&copy.conditions);
    (run.exploring, run.has_failed_turns) = (copy.exploring, copy.has_failed_turns);
}
