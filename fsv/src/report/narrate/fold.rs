//! Which steps bear on a failure.

use super::{causes::bridge, locks, tasks};
use crate::graph::operation::Role;
use crate::graph::trace::{Action, Deed, Fault, Read, Step, StepId, Trace};
use crate::report::sorted;
use std::collections::{HashMap, VecDeque};

/// How many steps to show, unless the fault itself takes more.
const BUDGET: usize = 30;
/// A line that one thread runs more often than this is a long loop, and only its end is shown.
const LONG_LOOP: usize = 6;
const LOOP_END: usize = 2;
/// How many stale reads, choices or steps of one spinning turn are always shown.
const FEW: usize = 8;

pub fn read(step: &Step) -> Option<&Read> {
    match &step.action {
        Action::Access { read, .. } => read.as_ref(),
        _ => None,
    }
}

/// The later write that a step has read.
pub fn early_source(step: &Step) -> Option<StepId> {
    read(step).filter(|read| read.is_early)?.from
}

pub fn is_spurious(step: &Step) -> bool {
    matches!(step.action, Action::Spurious | Action::Access { spurious: true, .. })
}

/// Whether users would know this step from their code.
pub fn is_visible(step: &Step) -> bool {
    let internal = matches!(step.operation.role, Role::Internal);
    match step.action {
        Action::Create | Action::Drop | Action::Yield => false,
        Action::Task(deed) => tasks::is_visible(deed, step),
        Action::Spawn { .. } | Action::Join { .. } => true,
        Action::Stuck { .. } | Action::Panic | Action::Spurious | Action::Tick => true,
        _ => !internal,
    }
}

fn last(steps: &[StepId], count: usize) -> &[StepId] {
    &steps[steps.len().saturating_sub(count)..]
}

/// The steps that are the failure, with the most telling last.
pub fn at_fault(fault: &Fault) -> Vec<StepId> {
    match fault {
        Fault::Panic { step, .. } => vec![*step],
        Fault::DataRace { first, second } => vec![*first, *second],
        Fault::Deadlock { stuck } => stuck.clone(),
        Fault::Livelock { turns, stuck, .. } => {
            let turns = turns.iter().flat_map(|turn| last(turn, FEW));
            stuck.iter().chain(turns).copied().collect()
        }
        Fault::UseAfterFree { used, freed, .. } => freed.iter().chain([used]).copied().collect(),
        _ => Vec::new(),
    }
}

/// The two steps of a fault that lies in nothing ordering them, the earlier first.
pub fn unordered(fault: &Fault) -> Option<(StepId, StepId)> {
    match *fault {
        Fault::DataRace { first, second } => Some((first.min(second), first.max(second))),
        Fault::UseAfterFree { used, freed, .. } => {
            freed.filter(|&it| it > used).map(|it| (used, it))
        }
        _ => None,
    }
}

pub fn shown(fault: &Fault, trace: &Trace, unfolded: bool) -> Vec<StepId> {
    let mut shown = essential(fault, trace);
    if unfolded {
        sorted::extend(
            &mut shown,
            (0..trace.steps.len()).filter(|&id| is_visible(&trace.steps[id])),
        );
        return shown;
    }
    let eligible = eligible(fault, trace);
    for id in by_distance(fault, trace, &eligible) {
        if shown.len() >= BUDGET {
            break;
        }

        let source = read(&trace.steps[id]).and_then(|read| read.from);
        let source = source.filter(|&it| {
            let (source, step) = (&trace.steps[it], &trace.steps[id]);
            step.operation.role == Role::Atomic
                && source.thread != step.thread
                && is_visible(source)
        });
        sorted::extend(&mut shown, source.into_iter().chain([id]));
    }
    shown
}

/// The fault, and the steps that the report's sentences mention.
fn essential(fault: &Fault, trace: &Trace) -> Vec<StepId> {
    let steps = &trace.steps;
    let select = |keep: &dyn Fn(&Step) -> bool| -> Vec<_> {
        (0..steps.len()).filter(|&id| keep(&steps[id])).collect()
    };
    let mut essential = at_fault(fault);
    essential.extend(tasks::mishaps(fault, trace));
    let mut unordered = Vec::from_iter(unordered(fault));
    match fault {
        Fault::UseAfterFree { created, .. } => essential.extend(created),
        Fault::Deadlock { stuck } | Fault::Livelock { stuck, .. } => {
            let awaited =
                |lock: &StepId| stuck.iter().any(|&it| steps[it].object == steps[*lock].object);
            essential.extend(locks::held(trace).into_iter().filter(awaited));
        }
        _ => {}
    }
    let missed = |step: &Step| read(step).and_then(|read| read.missed);
    let stale = select(&|step| is_visible(step) && missed(step).is_some());
    unordered.extend(last(&stale, FEW).iter().filter_map(|&id| Some((missed(&steps[id])?, id))));
    for (first, second) in unordered {
        essential.extend([first, second]);
        essential.extend(bridge(trace, first, second).into_iter().flatten());
    }
    for &id in last(&select(&|step| early_source(step).is_some()), FEW) {
        essential.extend(early_source(&steps[id]).into_iter().chain([id]));
    }
    essential.extend(last(&select(&is_spurious), FEW));
    let is_choice = |step: &Step| is_visible(step) && matches!(step.action, Action::Choose { .. });
    essential.extend(last(&select(&is_choice), FEW));
    sorted::set(essential)
}

/// Whether `later` directly follows `earlier`, a mere read, and reads the same write.
fn repeats(steps: &[Step], earlier: StepId, later: StepId) -> bool {
    let source = |id: StepId| Some((steps[id].object, read(&steps[id])?.from));
    let only_reads =
        matches!(steps[earlier].action, Action::Access { read: Some(_), wrote: None, .. });
    earlier + 1 == later && only_reads && source(earlier) == source(later)
}

/// The steps that could tell a reader something.
fn eligible(fault: &Fault, trace: &Trace) -> Vec<bool> {
    #[derive(Default)]
    struct Use {
        last_thread: Option<usize>,
        shared: bool,
        written: bool,
    }
    let mut uses: HashMap<usize, Use> = HashMap::new();
    let mut runs: HashMap<_, Vec<StepId>> = HashMap::new();
    for (id, step) in trace.steps.iter().enumerate() {
        if matches!(step.action, Action::Create | Action::Drop) {
            continue;
        }
        if is_visible(step) {
            let run = runs.entry((step.thread, step.site, step.operation.name)).or_default();
            // Of turns that learn nothing new, the last stands for all.
            run.pop_if(|earlier| repeats(&trace.steps, *earlier, id));
            run.push(id);
        }
        if let Some(object) = step.object {
            let object = uses.entry(object).or_default();
            object.shared |=
                object.last_thread.replace(step.thread).is_some_and(|it| it != step.thread);
            object.written |= matches!(
                step.action,
                Action::Access { wrote: Some(_), .. } | Action::Plain { write: true }
            );
        }
    }

    let faults: Vec<_> = at_fault(fault).into_iter().map(|id| &trace.steps[id]).collect();
    let involves = |thread| faults.iter().any(|step| step.thread == thread);
    let about_order = matches!(fault, Fault::DataRace { .. } | Fault::UseAfterFree { .. });
    let telling = |step: &Step| match step.action {
        Action::Spawn { thread } | Action::Join { thread } => {
            about_order && involves(thread) && involves(step.thread)
        }
        Action::Task(Deed::Spawn(..) | Deed::Join { is_ready: true, .. }) => about_order,
        Action::Task(_) => true,
        Action::Decrement { last } => last && about_order,
        _ if trace.threads.len() == 1 => true,
        _ if matches!(fault, Fault::Limit { sites, .. } if step.site.is_some_and(|it| sites.contains(&it))) => {
            true
        }
        // A read of what nobody has written yet may be why a thread went the way it did.
        _ => step.object.and_then(|object| uses.get(&object)).is_none_or(|object| {
            let faulty = faults.iter().any(|fault| fault.object == step.object);
            object.shared || !object.written || faulty
        }),
    };
    let mut eligible = vec![false; trace.steps.len()];
    for run in runs.values() {
        let kept = if run.len() > LONG_LOOP { last(run, LOOP_END) } else { run };
        kept.iter().for_each(|&id| eligible[id] = telling(&trace.steps[id]));
    }

    // A call that is stuck half-way must not also show as if it had returned.
    for stuck in faults.iter().filter(|it| it.operation.counts) {
        let own =
            |it: &Step| it.thread == stuck.thread && is_visible(it) && !std::ptr::eq(it, *stuck);
        let is_start = |&id: &StepId| {
            let step = &trace.steps[id];
            step.operation.role == Role::Lock
                && (step.site, step.object) == (stuck.site, stuck.object)
        };
        if let Some(start) = trace.steps.iter().rposition(own).filter(is_start) {
            eligible[start] = false;
        }
    }

    // An assertion is most likely about the last value read, whoever wrote it.
    if let Fault::Panic { step, .. } = *fault {
        let own = |it: &Step| it.thread == trace.steps[step].thread && is_visible(it);
        let gives_value =
            |it: &Step| read(it).is_some() || matches!(it.action, Action::Plain { .. });
        if let Some(id) = trace.steps[..step].iter().rposition(|it| own(it) && gives_value(it)) {
            eligible[id] = true;
        }
    }
    eligible
}

/// The eligible steps that could have led to the fault, nearest first. Other steps add no distance,
/// so no amount of them pushes a cause out of the report.
fn by_distance(fault: &Fault, trace: &Trace, eligible: &[bool]) -> Vec<StepId> {
    let mut thread_ends = vec![None; trace.threads.len()];
    let mut object_ends = HashMap::new();
    let mut causes = Vec::with_capacity(trace.steps.len());
    for (id, step) in trace.steps.iter().enumerate() {
        let mut other = step.object.and_then(|object| object_ends.insert(object, id));
        match step.action {
            Action::Spawn { thread } => thread_ends[thread] = Some(id),
            Action::Task(Deed::Spawn(lane, _) | Deed::Abort(lane)) => {
                other = thread_ends[lane as usize].replace(id)
            }
            Action::Task(Deed::Join { task, .. }) => other = thread_ends[task as usize],
            Action::Join { thread } | Action::Stuck { joining: Some(thread) } => {
                other = thread_ends[thread]
            }
            _ => {}
        }
        let source = read(step).and_then(|read| read.from);
        causes.push([source, other, thread_ends[step.thread].replace(id)]);
    }

    let mut queue: VecDeque<_> = at_fault(fault).into();
    // A thread may be stuck because of what another, which has ended, left undone.
    if !matches!(fault, Fault::Panic { .. } | Fault::DataRace { .. } | Fault::UseAfterFree { .. }) {
        queue.extend(thread_ends.into_iter().flatten());
    }
    let mut seen = vec![false; trace.steps.len()];
    let mut nearest = Vec::new();
    while let Some(id) = queue.pop_front() {
        if std::mem::replace(&mut seen[id], true) {
            continue;
        }
        if eligible[id] {
            nearest.push(id);
        }
        for &cause in causes[id].iter().flatten().chain(&trace.steps[id].synchronizes_with) {
            if eligible[cause] {
                queue.push_back(cause);
            } else {
                queue.push_front(cause);
            }
        }
    }
    nearest
}
