//! Tells an async program in terms of its tasks: each has a lane, and tokio's insides are folded.

use super::names::Written;
use super::{Story, fold, locks};
use crate::graph::Site;
use crate::graph::operation::{Operation, Role};
use crate::graph::trace::{
    Action, Deed, Fault, IDLE, Outcome, Step, StepId, TaskKind, ThreadInfo, Trace,
};
use crate::report::{Explanation, Label, Place};
use std::collections::HashMap;

/// So many of the last cancellations are always shown.
const CANCELLATIONS: usize = 4;

/// Only a failure comes here.
fn leak(operation: Operation) -> &'static Operation {
    Box::leak(Box::new(operation))
}

fn hide(step: &mut Step) {
    const FOLDED: &Operation = &Operation::new("task", "", Role::Internal);
    (step.action, step.operation, step.object) = (Action::Task(Deed::Folded), FOLDED, None);
}

/// The lane of each task, which is that of its thread if it has one to itself.
fn give_lanes(trace: &mut Trace) -> HashMap<u64, usize> {
    let (mut lanes, mut counts, mut unstarted) = (HashMap::new(), HashMap::new(), HashMap::new());
    for step in &mut trace.steps {
        match step.action {
            Action::Task(Deed::Hire(task)) => _ = unstarted.insert(step.thread, task),
            Action::Spawn { thread } if let Some(task) = unstarted.remove(&step.thread) => {
                lanes.insert(task, thread);
                hide(step);
            }
            _ => {}
        }
    }
    for step in &trace.steps {
        let Action::Task(Deed::Spawn(task, kind)) = step.action else { continue };
        let word = match kind {
            TaskKind::Async => "task",
            TaskKind::Blocking => "blocking task",
            TaskKind::Timer => "timer",
        };
        let number = counts.entry(word).and_modify(|it| *it += 1).or_insert(1);
        let info = ThreadInfo {
            name: Some(format!("{word} {number}")),
            spawned_at: users_site(step),
            is_task: true,
        };
        let lane = *lanes.entry(task).or_insert(trace.threads.len());
        if lane == trace.threads.len() {
            trace.threads.push(info)
        } else {
            trace.threads[lane] = info
        }
    }
    lanes
}

fn users_site(step: &Step) -> Option<Site> {
    let sites = || step.site.iter().chain(&step.calls).copied();
    sites()
        .find(|it| it.is_in_workspace())
        .or_else(|| step.calls.iter().copied().find(|it| !it.is_in_tokio()))
}

/// tokio's locks and its bounded channel are all made of one semaphore.
fn name_call(step: &Step, noun: &'static str, outcome: Outcome) -> &'static Operation {
    const USERS: [(&str, &str); 4] = [
        ("/sync/mutex", "Mutex"),
        ("/sync/rwlock", "RwLock"),
        ("/sync/semaphore", "Semaphore"),
        ("/sync/mpsc/", "mpsc"),
    ];
    let user =
        |site: &Site| USERS.iter().find(|it| site.is_in_tokio() && site.file().contains(it.0));
    let noun =
        step.calls.iter().find_map(user).filter(|_| noun == "Semaphore").map_or(noun, |it| it.1);
    let role = match outcome {
        Outcome::Acquired if noun != "mpsc" => Role::Lock,
        Outcome::Released if noun != "mpsc" => Role::Unlock,
        _ => Role::Primitive,
    };
    leak(Operation::new(noun, "", role))
}

/// `None` if the program has no tasks.
pub fn recast(fault: &Fault, trace: &Trace) -> Option<(Fault, Trace)> {
    trace
        .steps
        .iter()
        .find(|it| matches!(it.action, Action::Task(Deed::Enter(_) | Deed::Spawn(..))))?;
    let (mut fault, mut trace) = (fault.clone(), trace.clone());
    let mut stacks = Vec::from_iter((0..trace.threads.len()).map(|thread| vec![(thread, 0)]));
    let (lanes, faults) = (give_lanes(&mut trace), fold::at_fault(&fault));
    let first_object = trace.steps.iter().filter_map(|it| it.object).max().map_or(0, |it| it + 1);
    let mut objects = HashMap::new();
    for (id, step) in trace.steps.iter_mut().enumerate() {
        let stack = &mut stacks[step.thread];
        // The calls that led to the poll of a task are not the task's.
        let (depth, (lane, foreign)) = (step.calls.len(), stack[stack.len() - 1]);
        step.thread = lane;
        step.calls.truncate(depth.saturating_sub(foreign));
        step.calls.retain(|it| {
            !(it.is_in_tokio()
                && ["/coop", "/__fsv.rs"].iter().any(|part| it.file().contains(part)))
        });
        match &mut step.action {
            Action::Task(deed) => {
                match deed {
                    Deed::Enter(task) => {
                        step.thread =
                            task.and_then(|it| lanes.get(&it).copied()).unwrap_or(step.thread);
                        stack.push((step.thread, if task.is_some() { depth } else { foreign }));
                    }
                    Deed::Return => stack.truncate(stack.len().max(2) - 1),
                    Deed::Spawn(task, _) | Deed::Abort(task) | Deed::Join { task, .. } => {
                        *task = lanes.get(task).map_or(0, |&it| it as u64);
                    }
                    _ => {}
                }
                if let Deed::Call { primitive, noun, outcome, is_nested } = *deed {
                    let next = first_object + objects.len();
                    step.object = Some(*objects.entry(primitive).or_insert(next));
                    step.operation = name_call(step, noun, outcome);
                    if is_nested && step.operation.role != Role::Unlock {
                        hide(step);
                    }
                }
                step.site = users_site(step);
            }
            Action::Join { thread } if trace.threads[*thread].is_task && !faults.contains(&id) => {
                hide(step)
            }
            Action::Stuck { joining: Some(_) } => step.site = users_site(step),
            Action::Tick if step.operation.name == IDLE => hide(step),
            _ if step.site.is_some_and(Site::is_in_tokio) && !faults.contains(&id) => {
                step.operation = leak(Operation { role: Role::Internal, ..*step.operation });
            }
            _ => {}
        }
    }
    fold_repeats(&mut trace);
    if let Fault::Deadlock { stuck } | Fault::Livelock { stuck, .. } = &mut fault {
        for idle in
            Vec::from_iter(stuck.extract_if(.., |id| trace.steps[*id].operation.name == IDLE))
        {
            hide(&mut trace.steps[idle]);
        }
        for step in suspended(&trace) {
            stuck.push(trace.steps.len());
            trace.steps.push(step);
        }
    }
    if let Fault::Livelock { turns, .. } = &mut fault {
        let is_visible = |id: &StepId| fold::is_visible(&trace.steps[*id]);
        turns
            .iter_mut()
            .filter(|turn| turn.iter().any(is_visible))
            .for_each(|turn| turn.retain(is_visible));
    }
    Some((fault, trace))
}

/// One call of the user's may be several of tokio's, and the last stands for them all.
fn fold_repeats(trace: &mut Trace) {
    let visible =
        Vec::from_iter((0..trace.steps.len()).filter(|&id| fold::is_visible(&trace.steps[id])));
    for pair in visible.windows(2) {
        let [first, second] = [0, 1].map(|it| &trace.steps[pair[it]]);
        let is_call = |step: &Step| matches!(step.action, Action::Task(Deed::Call { .. }));
        let is_same = (first.thread, first.site, first.operation.noun)
            == (second.thread, second.site, second.operation.noun);
        if is_same
            && is_call(first)
            && is_call(second)
            && first.operation.role == Role::Primitive
            && !is_wait(first)
        {
            hide(&mut trace.steps[pair[0]]);
        }
    }
}

/// A step for each task that is pending, which says what it waits for.
fn suspended(trace: &Trace) -> Vec<Step> {
    let held = locks::held(trace);
    let is_held = |step: &&Step| held.iter().any(|&it| trace.steps[it].object == step.object);
    let last_poll = |lane: usize| {
        let own = trace.steps.iter().rev().filter(move |it| it.thread == lane);
        let mut own = own.filter(|it| matches!(it.action, Action::Task(deed) if !matches!(deed, Deed::Return | Deed::Folded)));
        let last = own.next().filter(|it| matches!(it.action, Action::Task(Deed::Suspend)))?;
        let poll =
            Vec::from_iter(own.take_while(|it| !matches!(it.action, Action::Task(Deed::Enter(_)))));
        // The future of a `LocalSet` is pending inside that of `block_on`.
        let inner =
            poll.iter().copied().find(|it| matches!(it.action, Action::Task(Deed::Suspend)));
        let waits = poll.iter().copied().take_while(|it| !is_progress(it));
        let waits = Vec::from_iter(waits.filter(|it| is_wait(it)));
        let awaited = waits
            .iter()
            .copied()
            .find(is_held)
            .or(waits.first().copied().filter(|_| waits.len() == 1));
        let joining = awaited.and_then(|it| match it.action {
            Action::Task(Deed::Join { task, .. }) => Some(task as usize),
            _ => None,
        });
        Some(Step {
            action: Action::Stuck { joining },
            object: awaited.and_then(|it| it.object),
            operation: leak(Operation::new(
                awaited.map_or("task", |it| it.operation.noun),
                AWAIT,
                Role::Primitive,
            )),
            synchronizes_with: Vec::new(),
            ..inner.unwrap_or(last).clone()
        })
    };
    (0..trace.threads.len()).filter_map(last_poll).collect()
}

pub const AWAIT: &str = "await";

fn is_wait(step: &Step) -> bool {
    use Deed::{Call, Join, JoinAny};
    matches!(
        step.action,
        Action::Task(
            Call { outcome: Outcome::Pending, .. } | Join { is_ready: false, .. } | JoinAny
        )
    )
}

fn is_progress(step: &Step) -> bool {
    matches!(
        step.action,
        Action::Task(
            Deed::Call { outcome: Outcome::Acquired, .. } | Deed::Join { is_ready: true, .. }
        )
    )
}

pub fn is_visible(deed: Deed, trace_step: &Step) -> bool {
    match deed {
        Deed::Hire(_)
        | Deed::Enter(_)
        | Deed::Return
        | Deed::Folded
        | Deed::Suspend
        | Deed::Finish => false,
        Deed::Call { .. } => trace_step.object.is_some(),
        _ => true,
    }
}

/// The last cancellations and panics of tasks that come before the fault.
pub fn mishaps(fault: &Fault, trace: &Trace) -> Vec<StepId> {
    let end = fold::at_fault(fault).into_iter().max().unwrap_or(trace.steps.len());
    let is_mishap = |&id: &StepId| {
        matches!(trace.steps[id].action, Action::Task(Deed::Cancel | Deed::Abandon | Deed::Panic))
    };
    (0..end).rev().filter(is_mishap).take(CANCELLATIONS).collect()
}

impl Story<'_> {
    pub(super) fn deed(&self, step: &Step, deed: Deed) -> String {
        let task = |lane: u64| &self.names.threads[lane as usize];
        let call = || self.names.call(step).filter(Written::is_method_or_await).map(|it| it.text());
        match deed {
            Deed::Spawn(lane, _) => format!("spawns {}", task(lane)),
            Deed::Abort(lane) => format!("aborts {}", task(lane)),
            Deed::Join { task: lane, is_ready: true } => format!("joins {}", task(lane)),
            Deed::Join { task: lane, is_ready: false } => format!("waits for {}", task(lane)),
            Deed::JoinAny => "waits for a task of its set".into(),
            Deed::Cancel if step.site.is_none() => "is cancelled before it begins".into(),
            Deed::Cancel => "is cancelled at this .await".into(),
            Deed::Abandon => format!("cancels {}", call().unwrap_or("a future".into())),
            Deed::Panic => "panics".into(),
            Deed::Select(branch) => format!("select! takes branch {}", branch + 1),
            Deed::Expire => "its timer expires".into(),
            Deed::ShutDown => "shuts the runtime down".into(),
            Deed::Call { .. } if step.operation.role == Role::Unlock => {
                format!("releases {}", self.names.object(step))
            }
            Deed::Call { outcome, .. } => {
                let is_poll = outcome == Outcome::Pending
                    || self.names.call(step).is_some_and(|it| it.name.ends_with("select"));
                let verb = if is_poll { "polls" } else { "lets go of" };
                let text = call().unwrap_or_else(|| format!("{verb} {}", self.names.object(step)));
                let is_vague = step.operation.role == Role::Lock && self.names.is_numbered(step);
                let object = if is_vague {
                    format!(" [{}]", self.names.object(step))
                } else {
                    String::new()
                };
                format!(
                    "{text}{object}{}",
                    if outcome == Outcome::Pending { " is pending" } else { "" }
                )
            }
            _ => String::new(),
        }
    }

    pub(super) fn awaited_call(&self, step: &Step) -> String {
        self.names
            .call(step)
            .filter(Written::is_method_or_await)
            .map_or(".await".into(), |it| it.text())
    }

    /// Shows where futures were cancelled, and where the tasks that take part were spawned.
    pub(super) fn describe_tasks(&self, out: &mut Explanation) {
        let steps = &self.trace.steps;
        for id in mishaps(self.fault, self.trace).into_iter().rev() {
            let what = match steps[id].action {
                Action::Task(Deed::Panic) => "panics here",
                Action::Task(Deed::Cancel) => "is cancelled at this `.await`",
                _ => "drops a future that is pending here",
            };
            let text = format!("{}: {} {what}", self.step(id), self.thread_of(id));
            out.labels.extend(steps[id].site.map(|site| Label::context(site, text)));
        }
        let takes_part = |&(lane, info): &(usize, &ThreadInfo)| {
            info.is_task && self.shown.iter().any(|&id| steps[id].thread == lane)
        };
        let line = |(lane, info): (usize, &ThreadInfo)| {
            Some(format!(
                "{} was spawned at {}\n",
                self.thread(lane),
                Place::from(info.spawned_at?)
            ))
        };
        let lines: String =
            self.trace.threads.iter().enumerate().filter(takes_part).filter_map(line).collect();
        out.details.extend((!lines.is_empty()).then_some(lines));
    }
}
