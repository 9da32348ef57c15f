//! A cache of fixed size, of the states whose subtrees have been explored. Two schedules often
//! reach the same graph, and only the first need go on, unless the second has spent less.
//!
//! An entry also keeps the reasons that its subtree found for earlier events, since a schedule that
//! skips the subtree still needs them.

use super::reasons::{self, Reasons};
use crate::graph::{Graph, Stamp};
use crate::search::fingerprint::Names;

const MIN_ENTRIES: usize = 1 << 8;
const MAX_ENTRIES: usize = 1 << 19;
const SUMMARY_WORDS: usize = 6;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Entry {
    key: u64,
    preemptions: u32,
    /// A Bloom filter of events and reasons. A false one only costs runs.
    summary: [u64; SUMMARY_WORDS],
}

/// A state whose subtree is being explored.
struct Open {
    key: u64,
    preemptions: u32,
    len: Stamp,
    /// Its subtree is done when no more alternatives than this are waiting.
    items: usize,
    opened_at: u64,
}

#[derive(Default)]
pub struct Visited {
    entries: Vec<Entry>,
    /// A byte of each key. These fit in the processor's cache, and so answer most misses quickly.
    tags: Vec<u8>,
    insertions: usize,
    open: Vec<Open>,
    pub names: Names,
}

fn tag(key: u64) -> u8 {
    (key >> 56) as u8
}

#[inline]
fn bit(name: u64, reason: u8) -> (usize, u64) {
    let place = (name + u64::from(reason) * 107) % (64 * SUMMARY_WORDS as u64);
    (place as usize / 64, 1 << (place % 64))
}

impl Visited {
    /// Whether the state that `key` stands for is new. `names` must be fresh.
    pub fn enter(
        &mut self,
        graph: &Graph,
        reasons: &mut Reasons,
        key: u64,
        preemptions: u32,
        items: usize,
    ) -> bool {
        let slot = key as usize & self.entries.len().wrapping_sub(1);
        let known = (self.tags.get(slot) == Some(&tag(key))).then(|| &self.entries[slot]);
        let Some(entry) =
            known.filter(|entry| entry.key == key && entry.preemptions <= preemptions)
        else {
            reasons.now += 1;
            self.open.push(Open {
                key,
                preemptions,
                len: graph.len(),
                items,
                opened_at: reasons.now,
            });
            return true;
        };
        for stamp in graph.stamps().filter(|_| entry.summary != [0; SUMMARY_WORDS]) {
            let conceivable = reasons::conceivable(&graph[stamp]);
            if conceivable == 0 {
                continue;
            }
            let name = self.names.of_event(graph, stamp);
            let has = |&reason: &u8| entry.summary[bit(name, reason).0] & bit(name, reason).1 != 0;
            let found = reasons::ALL.into_iter().filter(has).sum::<u8>() & conceivable;
            if found != 0 {
                reasons.add(stamp, found);
            }
        }
        false
    }

    /// Closes the subtrees that have no alternatives left, now that `items` are waiting.
    #[inline]
    pub fn close(&mut self, graph: &Graph, reasons: &Reasons, items: usize) {
        if self.open.last().is_some_and(|open| open.items >= items) {
            self.close_some(graph, reasons, items);
        }
    }

    fn close_some(&mut self, graph: &Graph, reasons: &Reasons, items: usize) {
        self.names.refresh(graph);
        while let Some(Open { key, preemptions, len, opened_at, .. }) =
            self.open.pop_if(|open| open.items >= items)
        {
            let mut summary = [0; SUMMARY_WORDS];
            for (stamp, found) in reasons.since(opened_at, len) {
                for reason in reasons::ALL.into_iter().filter(|reason| found & reason != 0) {
                    let (word, bit) = bit(self.names.of_event(graph, stamp), reason);
                    summary[word] |= bit;
                }
            }
            self.insert(Entry { key, preemptions, summary });
        }
    }

    fn insert(&mut self, entry: Entry) {
        self.insertions += 1;
        if self.insertions > self.entries.len() && self.entries.len() < MAX_ENTRIES {
            let size = (self.entries.len() * 2).max(MIN_ENTRIES);
            for old in std::mem::replace(&mut self.entries, vec![Entry::default(); size]) {
                self.entries[old.key as usize & (size - 1)] = old;
            }
            self.tags = self.entries.iter().map(|entry| tag(entry.key)).collect();
        }
        let mask = self.entries.len() - 1;
        self.entries[entry.key as usize & mask] = entry;
        self.tags[entry.key as usize & mask] = tag(entry.key);
    }

    /// Another worker has taken the oldest alternative, so subtrees that held it stay unfinished here.
    pub fn lose_oldest(&mut self) {
        self.open.retain(|open| open.items > 0);
        self.open.iter_mut().for_each(|open| open.items -= 1);
    }
}
