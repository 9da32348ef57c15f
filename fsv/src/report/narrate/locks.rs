//! Who holds which lock, worked out from the steps.

use crate::graph::operation::Role;
use crate::graph::trace::{Action, Step, StepId, Trace};
use std::borrow::Cow;

/// The one lock that is many words to the engine, so that its readers need no order.
pub const RW_LOCK: &str = "RwLock";

/// The trace with one object for each readers-writer lock: the words that one call touches.
pub fn unified(trace: &Trace) -> Cow<'_, Trace> {
    let objects = trace.steps.iter().filter_map(|step| step.object).max();
    let mut parents: Vec<_> = (0..=objects.unwrap_or(0)).collect();
    let root = |parents: &[usize], mut object: usize| {
        while parents[object] != object {
            object = parents[object];
        }
        object
    };
    let mut calls: Vec<Option<&Step>> = vec![None; trace.threads.len()];
    for step in &trace.steps {
        // A call's first operation comes again only in another call.
        let continues = |first: &&Step| {
            let (a, b) = (first.operation, step.operation);
            (first.site, a.noun, a.name) == (step.site, b.noun, b.name) && !std::ptr::eq(a, b)
        };
        let call = &mut calls[step.thread];
        match call.filter(continues) {
            Some(first) => {
                if let Some((a, b)) = first.object.zip(step.object) {
                    let (a, b) = (root(&parents, a), root(&parents, b));
                    parents[a.max(b)] = a.min(b);
                }
            }
            None => *call = (step.operation.noun == RW_LOCK).then_some(step),
        }
    }
    if parents.iter().enumerate().all(|(object, &parent)| object == parent) {
        return Cow::Borrowed(trace);
    }
    let mut trace = trace.clone();
    for step in &mut trace.steps {
        step.object = step.object.map(|object| root(&parents, object));
    }
    Cow::Owned(trace)
}

/// Whether this step tried for a lock and left it as it was.
pub fn is_refusal(step: &Step) -> bool {
    let Action::Access { read: Some(read), wrote, .. } = &step.action else {
        return false;
    };
    step.operation.role == Role::Lock && wrote.is_none_or(|value| value == read.value)
}

/// Such a reader changes no word that others see, and its unlock is known only by its site.
fn is_unordered_reader(step: &Step) -> bool {
    let operation = step.operation;
    (operation.noun, operation.name, operation.role) == (RW_LOCK, "read", Role::Primitive)
}

/// The steps that took a lock which was never given back.
pub fn held(trace: &Trace) -> Vec<StepId> {
    let steps = &trace.steps;
    let mut held: Vec<StepId> = Vec::new();
    let mut under_way = vec![None; trace.threads.len()];
    for (id, step) in steps.iter().enumerate() {
        let find = |matches: &dyn Fn(&Step) -> bool| {
            let own = |&it: &StepId| matches(&steps[it]) && steps[it].thread == step.thread;
            // A guard may have been sent to another thread.
            (held.iter().rposition(own))
                .or_else(|| held.iter().rposition(|&it| matches(&steps[it])))
        };
        let (role, is_access) =
            (step.operation.role, matches!(step.action, Action::Access { .. } | Action::Task(_)));
        let goes_on =
            step.operation.counts || (step.operation.noun, role) == (RW_LOCK, Role::Internal);
        let same_call = |&lock: &StepId| goes_on && steps[lock].site == step.site;
        let taking = under_way[step.thread].filter(same_call);
        under_way[step.thread] = taking;
        let released = match role {
            Role::Unlock => find(&|lock| lock.object == step.object),
            // A writer that waits for readers to leave does not have the lock yet.
            _ if matches!(step.action, Action::Stuck { .. }) => {
                held.iter().position(|&it| Some(it) == taking)
            }
            _ if step.operation.name == "unlock" => {
                find(&|it| is_unordered_reader(it) && it.site == step.site)
            }
            _ => None,
        };
        if let Some(index) = released {
            held.remove(index);
        } else if is_access
            && (is_unordered_reader(step) || role == Role::Lock && !is_refusal(step))
        {
            held.push(id);
            under_way[step.thread] = (role == Role::Lock).then_some(id);
        }
    }
    held
}
