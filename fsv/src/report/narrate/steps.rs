//! The steps of a trace as rows.

use super::Story;
use super::fold::{self, is_spurious, is_visible};
use super::tasks::AWAIT;
use crate::graph::operation::{BARS, REUSED, Role};
use crate::graph::trace::{Action, Fault, Step, StepId};
use crate::report::source::short_path;
use crate::report::{Link, Place, Row, Timeline, Tone};
use std::collections::HashMap;

/// The page can unfold this many of the last steps.
const MAX_FOLDED_ROWS: usize = 1_000;

impl Story<'_> {
    pub(super) fn timeline(&self) -> Timeline {
        let steps = &self.trace.steps;
        let is_shown = |id: &StepId| self.shown.binary_search(id).is_ok();
        let listed = (0..steps.len()).filter(|id| is_visible(&steps[*id]) || is_shown(id));
        let listed: Vec<_> = listed.collect();
        let faults = fold::at_fault(self.fault);

        let mut rows = Vec::new();
        let mut row_of = HashMap::new();
        let mut omitted = 0;
        for (index, &id) in listed.iter().enumerate() {
            if !is_shown(&id) && index + MAX_FOLDED_ROWS < listed.len() {
                omitted += 1;
                continue;
            }
            let step = &steps[id];
            let remark = self.remark(id);
            let row = |(link, from)| Some((link, *row_of.get(&from)?));
            rows.push(Row {
                lane: step.thread,
                text: match step.inner_site().map(Place::from) {
                    Some(inner) => {
                        format!("{} ({}:{})", self.text(step), short_path(inner.file), inner.line)
                    }
                    None => self.text(step),
                },
                tone: match (faults.contains(&id), &remark) {
                    (true, _) => Tone::Fault,
                    (false, Some(_)) => Tone::Notable,
                    (false, None) => Tone::Plain,
                },
                remark,
                place: step
                    .nearest_site()
                    .filter(|it| {
                        step.operation.name != REUSED
                            || it.is_in_workspace() && !step.calls.is_empty()
                    })
                    .map(Into::into),
                folded: !is_shown(&id),
                omitted: std::mem::take(&mut omitted),
                links: self.links(id).into_iter().filter_map(row).collect(),
            });
            row_of.insert(id, rows.len() - 1);
        }
        Timeline { lanes: self.names.threads.clone(), rows }
    }

    fn links(&self, id: StepId) -> Vec<(Link, StepId)> {
        let step = &self.trace.steps[id];
        let synchronized = &step.synchronizes_with;
        let mut links: Vec<_> = synchronized.iter().map(|&it| (Link::Synchronizes, it)).collect();
        if let Some(read) = fold::read(step) {
            let source = read.from.filter(|source| !synchronized.contains(source));
            let foreign = source.filter(|&source| self.trace.steps[source].thread != step.thread);
            links.extend(foreign.map(|source| (Link::ReadsFrom, source)));
            links.extend(read.missed.map(|missed| (Link::Missed, missed)));
        }
        links.extend(self.conflict(id).map(|earlier| (Link::Conflicts, earlier)));
        links
    }

    /// The earlier step that makes this one a fault.
    fn conflict(&self, id: StepId) -> Option<StepId> {
        match (fold::unordered(self.fault), self.fault) {
            (Some((earlier, later)), _) => (id == later).then_some(earlier),
            (None, Fault::UseAfterFree { used, freed, .. }) if id == *used => *freed,
            _ => None,
        }
    }

    fn remark(&self, id: StepId) -> Option<String> {
        let step = &self.trace.steps[id];
        if let Some(earlier) = self.conflict(id) {
            let relation = fold::unordered(self.fault).map_or("freed at", |_| "races with");
            return Some(format!("{relation} {}", self.step(earlier)));
        }
        if matches!(self.fault, Fault::Livelock { turns, .. } if turns.iter().any(|it| it.last() == Some(&id)))
        {
            return Some("repeats for ever".into());
        }
        if let Some(write) = fold::early_source(step) {
            return Some(format!("early: written at {}", self.step(write)));
        }
        match fold::read(step).and_then(|read| read.missed) {
            _ if is_spurious(step) => Some("spurious".into()),
            missed => missed.map(|missed| format!("stale: missed {}", self.step(missed))),
        }
    }

    fn text(&self, step: &Step) -> String {
        let object = || match *self.fault {
            // An allocation is no object to the engine, so only its use says what it was.
            Fault::UseAfterFree { used, .. } => self.names.object(&self.trace.steps[used]),
            _ => self.names.object(step),
        };
        match step.action {
            Action::Create if step.is_of_a_block() => format!("allocates {}", object()),
            Action::Create => format!("creates {}", object()),
            Action::Plain { write } if step.operation.name.is_empty() => {
                format!("{} {}", if write { "writes" } else { "reads" }, object())
            }
            Action::Drop if step.is_of_a_block() => {
                format!("frees {}", object())
            }
            Action::Drop => format!("drops {}", object()),
            Action::Spawn { thread } => format!("starts {}", self.names.threads[thread]),
            Action::Join { thread } => format!("joins {}", self.names.threads[thread]),
            Action::Stuck { joining: Some(thread) } => {
                format!("waits for {} to end", self.names.threads[thread])
            }

            Action::Task(deed) => self.deed(step, deed),
            Action::Stuck { .. } if step.operation.name == AWAIT => {
                format!("{} waits for ever", self.awaited_call(step))
            }
            Action::Spurious if step.operation.name == REUSED => {
                "allocates at a freed address".into()
            }
            Action::Spurious if step.operation.name == BARS => "keeps new readers out".into(),
            Action::Yield => "lets the others run".into(),
            Action::Decrement { last: true } => format!("drops the last {}", step.operation.noun),
            Action::Decrement { last: false } => format!("drops its {}", step.operation.noun),
            Action::Panic => match self
                .names
                .call(step)
                .filter(|call| !matches!(call.name.as_str(), "" | "panic"))
            {
                Some(call) => format!("panics in {}", call.head()),
                None => "panics".into(),
            },
            _ => self.operation(step),
        }
    }

    /// The call, what came of it, and its object if the call leaves that in doubt.
    fn operation(&self, step: &Step) -> String {
        let operation = step.operation;
        let mut own = self.names.own_call(step);
        let order = step.order.filter(|_| operation.role == Role::Atomic);
        let order = order.map(|order| format!("{order:?}")).unwrap_or_default();
        if let Some(call) = own.as_mut().filter(|_| !order.is_empty()) {
            call.spell_ordering(&order);
        }
        let mut text = match (&own, step.object) {
            (Some(call), _) if self.names.is_numbered(step) => {
                format!("{} [{}]", call.text(), self.names.object(step))
            }
            (Some(call), _) => call.text(),
            (None, Some(_)) => format!("{}.{}({order})", self.names.object(step), operation.name),
            (None, None) => format!("{}({order})", operation.name),
        };
        let first_argument = own.as_ref().and_then(|call| call.arguments.first());
        text += &self.result(step, first_argument.filter(|it| text.contains(&format!("({it},"))));
        text
    }

    fn result(&self, step: &Step, argument: Option<&String>) -> String {
        let value = |value: Option<u64>| self.names.value(step, value?);
        let name = step.operation.name;
        match &step.action {
            Action::Access { read, wrote, .. } => {
                let old = read.as_ref().map(|read| read.value);
                match (value(old), value(*wrote)) {
                    (Some(old), Some(new)) => format!(": {old} -> {new}"),
                    (Some(old), None) if name.starts_with("compare_") => format!(" fails on {old}"),
                    (Some(old), None) => format!(" reads {old}"),
                    (None, Some(new)) if Some(&new) != argument => format!(" writes {new}"),
                    (None, None) if super::locks::is_refusal(step) => " fails".into(),
                    _ => String::new(),
                }
            }
            Action::Plain { .. } if matches!(name, "get" | "set") => String::new(),
            Action::Plain { write: true } => " writes".into(),
            Action::Plain { write: false } => " reads".into(),
            Action::Choose { value } => {
                let range =
                    self.names.own_call(step).and_then(|call| call.arguments.into_iter().next());
                match range.and_then(|it| it.split_once("..")?.0.trim().parse::<i128>().ok()) {
                    Some(start) => format!(" gives {}", start.saturating_add((*value).into())),
                    None => format!(" gives its value at index {value}"),
                }
            }
            Action::Spurious => " returns early".into(),
            Action::Tick if name == "sleep" => " ends".into(),
            Action::Tick => " times out".into(),
            Action::Stuck { .. } => " waits for ever".into(),
            _ => String::new(),
        }
    }
}
