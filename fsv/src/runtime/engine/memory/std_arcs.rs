//! Watches the counts of `std::sync::Arc`, which make no events, to give its last drop the ordering
//! that std gives it.

use super::super::ending::When;
use super::super::per_thread::PerThread;
use super::super::view::Present;
use crate::graph::ThreadId;
use crate::runtime::os::machine::{WORD, peek};
use std::alloc::Layout;

const MAX_ARCS: usize = 256;

/// A block that begins as std's `Arc` does: with a strong count and a weak one.
struct Candidate {
    address: usize,
    strong: usize,
    /// What the threads that lowered the count had seen.
    released: Vec<u32>,
}

#[derive(Default)]
pub struct StdArcs {
    unexamined: Vec<usize>,
    candidates: Vec<Candidate>,
    /// Each thread that is dropping what a shared `Arc` held, its block, and the weak count there.
    destroying: Vec<(ThreadId, usize, usize)>,
    /// What each thread has seen by dropping the last of an `Arc`.
    inherited: PerThread<Vec<u32>>,
    /// Each such drop, and what it saw. Whoever sees a later event of its thread sees that too.
    last_drops: Vec<(When, Vec<u32>)>,
    /// For each thread, how many of the first of those it has inherited.
    heirs: PerThread<usize>,
}

fn join(into: &mut Vec<u32>, other: impl ExactSizeIterator<Item = u32>) {
    into.resize(into.len().max(other.len()), 0);
    into.iter_mut().zip(other).for_each(|(ours, theirs)| *ours = theirs.max(*ours));
}

/// The strong count and the weak one of a block that has been noted.
#[inline]
fn counts(address: usize) -> (usize, usize) {
    // SAFETY: `note_block` was promised that the memory stays.
    unsafe { (peek(address), peek(address + WORD)) }
}

impl StdArcs {
    #[inline]
    pub fn reset(&mut self) {
        self.unexamined.clear();
        self.candidates.clear();
        self.destroying.clear();
        self.inherited.clear();
        self.last_drops.clear();
        self.heirs.clear();
    }

    /// # Safety
    /// The block is new, and its memory stays until the run ends.
    pub unsafe fn note_block(&mut self, block: *mut u8, layout: Layout) {
        if layout.size() > 2 * WORD && layout.align() >= WORD {
            // SAFETY: the block is new, and that large. This wipes what an earlier run left.
            unsafe { block.write_bytes(0, 2 * WORD) };
            self.unexamined.push(block.expose_provenance());
        }
    }

    pub fn is_destroying(&self, thread: ThreadId) -> bool {
        self.destroying.iter().any(|entry| entry.0 == thread)
    }

    /// Whether some thread has dropped the last of an `Arc` that others had shared.
    pub fn have_ordered(&self) -> bool {
        !self.inherited.is_empty()
    }

    #[inline]
    pub fn inherited(&self, thread: ThreadId) -> &[u32] {
        self.inherited.get(thread).map_or(&[], Vec::as_slice)
    }

    /// Credits the running thread with every change to a strong count since the last scan.
    #[inline]
    pub fn scan(&mut self, present: Present<'_>) {
        let is_unchanged = |it: &Candidate| {
            let (strong, weak) = counts(it.address);
            (strong == it.strong) & (weak != 0)
        };
        let has_inherited = || self.heirs.get(present.thread()) == Some(&self.last_drops.len());
        let is_quiet = self.unexamined.is_empty()
            && self.destroying.is_empty()
            && (self.last_drops.is_empty() || has_inherited());
        if !is_quiet || !self.candidates.iter().all(is_unchanged) {
            self.take_changes(present);
        }
    }

    #[inline(never)]
    fn take_changes(&mut self, present: Present<'_>) {
        for address in self.unexamined.drain(..) {
            if let (strong @ 1..=1024, 1..=16) = counts(address)
                && self.candidates.len() < MAX_ARCS
            {
                self.candidates.push(Candidate { address, strong, released: Vec::new() });
            }
        }
        self.destroying.retain(|&(_, address, weak)| counts(address).1 >= weak);
        let (now, clock) = (present.when(), present.scheduler.position().clock);
        let mut inherited = self.last_drops.len();
        for (index, (dropped, seen)) in self.last_drops.iter().enumerate().rev() {
            let through_another = self.inherited(now.thread).get(dropped.thread.index());
            if through_another > Some(&dropped.time)
                || present.has_seen(dropped.thread, dropped.time + 1)
            {
                join(self.inherited.entry(now.thread), seen.iter().copied());
            } else {
                inherited = index;
            }
        }
        *self.heirs.entry(now.thread) = inherited;
        self.candidates.retain_mut(|Candidate { address, strong: before, released }| {
            let (strong, weak) = counts(*address);
            let mut others = ThreadId::first(released.len()).zip(&*released);
            if strong == 0 && others.any(|(thread, &count)| !present.has_seen(thread, count)) {
                join(self.inherited.entry(now.thread), released.iter().copied());
                self.last_drops.push((now, released.clone()));
                self.destroying.extend((weak > 0).then_some((now.thread, *address, weak)));
            } else if strong < *before {
                join(released, present.graph.clocks.row(clock).iter().map(|&seen| seen as u32));
                let inherited = self.inherited.get(now.thread).map_or(&[][..], Vec::as_slice);
                join(released, inherited.iter().copied());
                released[now.thread.index()] = now.time + 1;
            }
            *before = strong;
            strong != 0 && strong <= 1 << 20 && weak != 0
        });
    }
}
