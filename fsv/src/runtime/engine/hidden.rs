//! Looks into plain memory, for what makes no events: changes to polled data, and `std::sync::Arc`.

use super::Execution;
use crate::graph::mix;
use std::alloc::Layout;
use std::ptr::with_exposed_provenance;

const WORD: usize = size_of::<usize>();
const MAX_DIGEST_BYTES: usize = 256 << 10;
const MAX_ARCS: usize = 256;

/// # Safety
/// The bytes at `address` can be read. They may be padding, whose value only ever guides a guess.
unsafe fn peek<T: Copy>(address: usize) -> T {
    // SAFETY: by the caller's promise.
    unsafe { with_exposed_provenance::<T>(std::hint::black_box(address)).read_volatile() }
}

/// A block that begins as std's `Arc` does: with a strong count, and a weak count of one.
struct Candidate {
    address: usize,
    strong: usize,
    /// What the threads that lowered the count had seen.
    released: Vec<i32>,
}

#[derive(Default)]
pub struct Arcs {
    unexamined: Vec<usize>,
    candidates: Vec<Candidate>,
    /// Each thread that is dropping what a shared `Arc` held, its block, and the weak count there.
    destroying: Vec<(usize, usize, usize)>,
}

impl Arcs {
    #[inline]
    pub fn reset(&mut self) {
        self.unexamined.clear();
        self.candidates.clear();
        self.destroying.clear();
    }

    pub fn note_block(&mut self, block: *mut u8, layout: Layout, watching: bool) {
        if watching && layout.size() > 2 * WORD && layout.align() >= WORD {
            // SAFETY: the block is new, and that large. This wipes what an earlier run left.
            unsafe { block.write_bytes(0, 2 * WORD) };
            self.unexamined.push(block.expose_provenance());
        }
    }

    pub fn is_destroying(&self, thread: usize) -> bool {
        self.destroying.iter().any(|entry| entry.0 == thread)
    }
}

fn join(into: &mut Vec<i32>, other: &[i32]) {
    into.resize(into.len().max(other.len()), 0);
    into.iter_mut().zip(other).for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
}

impl Execution {
    /// Credits the current thread with every change to a strong count since the last scan. That
    /// gives the last drop of an `Arc` the ordering that std gives it.
    pub(super) fn scan_arcs(&mut self) {
        let (arcs, current) = (&mut self.arcs, self.current);
        // SAFETY: these are blocks of this run, whose memory stays until it ends.
        let counts =
            |address: usize| unsafe { (peek::<usize>(address), peek::<usize>(address + WORD)) };
        for address in arcs.unexamined.drain(..) {
            if let (strong @ 1..=1024, 1..=16) = counts(address)
                && arcs.candidates.len() < MAX_ARCS
            {
                arcs.candidates.push(Candidate { address, strong, released: Vec::new() });
            }
        }
        arcs.destroying.retain(|&(_, address, weak)| counts(address).1 >= weak);
        let thread = &mut self.threads[current];
        arcs.candidates.retain_mut(|candidate| {
            let (strong, weak) = counts(candidate.address);
            let shared = candidate.released.iter().enumerate().any(|(slot, &seen)| {
                slot != current && seen as u32 > self.graph.clocks.get(thread.clock, slot)
            });
            if strong == 0 && shared {
                join(&mut thread.extras().hidden, &candidate.released);
                arcs.destroying.extend((weak > 0).then_some((current, candidate.address, weak)));
                self.remarks.shared_std_arc = true;
            } else if strong < candidate.strong {
                join(&mut candidate.released, self.graph.clocks.row(thread.clock));
                join(&mut candidate.released, &thread.extras.hidden);
                candidate.released[current] = thread.time as i32 + 1;
            }
            candidate.strong = strong;
            strong != 0 && strong <= 1 << 20 && weak != 0
        });
    }

    /// A hash of `size` bytes and of the blocks that they lead to, if the thread is polling.
    ///
    /// # Safety
    /// The bytes can be read.
    #[inline]
    pub unsafe fn digest(&self, data: *const u8, size: usize) -> Option<u64> {
        // SAFETY: by the caller's promise.
        self.thread()
            .watching
            .then(|| unsafe { self.digest_deeply(data.expose_provenance(), size) })
    }

    #[cold]
    unsafe fn digest_deeply(&self, address: usize, size: usize) -> u64 {
        let (mut spans, mut next) = (vec![(address, size)], 0);
        let (mut hash, mut budget) = (0, MAX_DIGEST_BYTES);
        while let Some(&(start, size)) = spans.get(next) {
            let (mut at, end) = (start, start + size.min(budget));
            budget -= end - start;
            next += 1;
            while at < end {
                let whole = at.is_multiple_of(WORD) && at + WORD <= end;
                // SAFETY: the bytes are the caller's, or in a live block.
                let word = unsafe { if whole { peek::<usize>(at) } else { peek::<u8>(at).into() } };
                // An object gets its identity when it is first used, which changes nothing.
                let is_identity = (word as u64).wrapping_sub(self.first_id) >> 24 == 0;
                hash = mix(hash, if is_identity { 0 } else { word as u64 });
                at += if whole { WORD } else { 1 };
                if word > u16::MAX.into()
                    && let Some(block) = self.heap.guess(word)
                    && spans.len() < 1024
                    && !spans.contains(&(block.start, block.size))
                {
                    spans.push((block.start, block.size));
                }
            }
        }
        hash
    }

    /// Whether the bytes may differ from those that gave `before`.
    ///
    /// # Safety
    /// The bytes can be read.
    #[inline]
    pub unsafe fn compare_digest(
        &mut self,
        before: Option<u64>,
        data: *const u8,
        size: usize,
    ) -> bool {
        // SAFETY: by the caller's promise.
        let differs =
            |before| before != unsafe { self.digest_deeply(data.expose_provenance(), size) };
        let changed = self.thread().forward.is_none() && before.is_none_or(differs);
        self.thread_mut().changed |= changed;
        changed
    }
}
