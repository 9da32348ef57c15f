//! Why the memory model allowed what happened.

use super::Story;
use super::fold::{early_source, is_spurious, read, unordered};
use crate::graph::operation::{BARS, REUSED, Role};
use crate::graph::trace::{Action, Fault, StepId, Trace};
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

/// More stale reads than this are marked in the table, but get no sentence.
const MAX_SENTENCES: usize = 4;

/// A write and a read of it that would have ordered `first` before `second`, had they synchronised.
pub fn bridge(trace: &Trace, first: StepId, second: StepId) -> Option<[StepId; 2]> {
    let steps = &trace.steps;
    let (from, to) = (steps[first].thread, steps[second].thread);
    let follows_first = |write: StepId| match steps[write].thread == from {
        true => write >= first,
        false => steps[write].after.get(from).is_some_and(|&known| known > first),
    };
    (first..second).rev().find_map(|id| {
        let step = &steps[id];
        let write = read(step)?.from?;
        let crosses = step.thread == to && steps[write].thread != to;
        (crosses && step.operation.role == Role::Atomic && follows_first(write))
            .then_some([write, id])
    })
}

impl Story<'_> {
    pub(super) fn causes(&self) -> Vec<String> {
        let steps = &self.trace.steps;
        let mut notes = Vec::new();
        let stale = self.shown.iter().filter_map(|&id| self.stale_read(id));
        notes.extend(stale.take(MAX_SENTENCES));
        notes.extend(self.shown.iter().filter_map(|&id| self.early_read(id)).take(MAX_SENTENCES));
        for &id in self.shown.iter().filter(|&&id| is_spurious(&steps[id])) {
            let (step, name) = (self.step(id), steps[id].operation.name);
            notes.push(match steps[id].action {
                Action::Spurious if name == REUSED => {
                    format!("at {step}, a new block gets the address of one that was freed, as it may. An old pointer then equals the new one.")
                }
                Action::Spurious if name == BARS => {
                    format!("at {step}, `downgrade` lets no new reader in. std's does that if its writer had to wait.")
                }
                Action::Spurious => {
                    format!("at {step}, `{name}` returns for no reason, as it may.")
                }
                _ => format!("at {step}, `{name}` fails though the value matches, as it may."),
            });
        }
        if let Some((first, second)) = unordered(self.fault) {
            let (earlier, later) = (self.step(first), self.step(second));
            let why = self.why_unordered(first, second);
            notes.push(format!("nothing orders {earlier} before {later}: {why}."));
        }
        notes.extend(self.memory_note());
        notes
    }

    fn stale_read(&self, id: StepId) -> Option<String> {
        let step = &self.trace.steps[id];
        let (read, missed) = read(step).and_then(|read| Some((read, read.missed?)))?;
        let old = match self.names.value(step, read.value) {
            Some(value) => format!("the old value {value}"),
            None => "an old state".into(),
        };
        Some(format!(
            "{} may read {old} of {}, because {} does not happen before it: {}.",
            self.step(id),
            self.names.object_of(id),
            self.step(missed),
            self.why_unordered(missed, id)
        ))
    }

    fn early_read(&self, id: StepId) -> Option<String> {
        let (write, read) = (early_source(&self.trace.steps[id])?, self.step(id));
        Some(format!(
            "{read} may read what {} writes later, because {read} does not happen before it, and {} makes the same write when it has read an older value. This is load buffering: a compiler or processor may move a write ahead of a read that it does not depend on.",
            self.step(write),
            self.thread_of(write),
        ))
    }

    fn why_unordered(&self, first: StepId, second: StepId) -> String {
        let Some([write, read]) = bridge(self.trace, first, second) else {
            return format!(
                "no lock, join or Release-Acquire pair leads from {} to {} in between",
                self.thread_of(first),
                self.thread_of(second)
            );
        };
        let order = |id: StepId| self.trace.steps[id].order.unwrap_or(Ordering::Relaxed);
        let (wrote, got) = (order(write), order(read));
        let releases = matches!(wrote, Release | AcqRel | SeqCst);
        let flaw = match (releases, matches!(got, Acquire | AcqRel | SeqCst)) {
            (true, false) => format!("the read is {got:?}, and it takes Acquire to synchronise"),
            (false, true) => format!("the write is {wrote:?}, and it takes Release to synchronise"),
            _ => "only a Release write and an Acquire read synchronise".into(),
        };
        format!("{} reads what {} wrote, but {flaw}", self.step(read), self.step(write))
    }

    fn memory_note(&self) -> Option<String> {
        let note = match self.fault {
            _ if self.trace.threads.len() < 2 => return None,
            Fault::Unreached { .. } | Fault::Nondeterminism { .. } | Fault::Limit { .. } => {
                return None;
            }
            _ if self.trace.needs_weak_memory => {
                "this execution needs weak memory: no interleaving of the threads reads these values."
            }
            Fault::DataRace { .. } => {
                "these values do not need weak memory, but the race is undefined behaviour, so a \
                 compiler or processor may reorder the two accesses."
            }
            _ => "this execution does not need weak memory: it is a plain interleaving.",
        };
        Some(note.into())
    }
}
