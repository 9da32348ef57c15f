//! A cache of fixed size, of what threads have been seen to do next.

use super::{Habits, Next};
use crate::graph::Request;

const MIN_ENTRIES: usize = 1 << 6;
const MAX_ENTRIES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Step {
    pub key: u64,
    pub next: Next,
    /// The source of a sync is an index among the events of its `peer`.
    pub request: Request,
    /// The name of its location, or 0.
    pub name: u64,
    /// The first value there. For a reference count, what the threads' changes are added to.
    pub initial: u64,
    pub habits: Habits,
}

impl Step {
    /// Whether a thread could do both from one state. Whether it spins is fsv's doing.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let gist = |Step { next, request: it, name, initial, habits, .. }: Self| {
            let request = (it.kind, it.site.id(), it.operands, it.peer, it.source, name, initial);
            (habits, (next != Next::Ends).then_some(request))
        };
        gist(*self) == gist(*other)
    }
}

#[derive(Default)]
pub struct Steps {
    entries: Vec<Option<Step>>,
    insertions: usize,
}

impl Steps {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.insertions = 0;
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<&Step> {
        let slot = self.entries.get(key as usize & self.entries.len().wrapping_sub(1))?;
        slot.as_ref().filter(|step| step.key == key)
    }

    #[inline]
    pub fn insert(&mut self, step: Step) {
        self.insertions += 1;
        if 2 * self.insertions > self.entries.len() && self.entries.len() < MAX_ENTRIES {
            self.grow();
        }
        let mask = self.entries.len() - 1;
        self.entries[step.key as usize & mask] = Some(step);
    }

    #[cold]
    fn grow(&mut self) {
        let size = (self.entries.len() * 4).max(MIN_ENTRIES);
        for old in std::mem::replace(&mut self.entries, vec![None; size]).into_iter().flatten() {
            self.entries[old.key as usize & (size - 1)] = Some(old);
        }
    }
}
