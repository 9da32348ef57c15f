//! Remembers where long decisions ended, by the bits of the state that they read.
//!
//! A guard over a set of messages reads many flags, but few combinations of them are reachable.

use super::store::hash_of;

const ENTRIES: usize = 1 << 12;

/// A rule earns 1 for a hit and pays this for a miss. Once it has paid its credit, it is not looked up.
const MISS: i64 = 8;
const CREDIT: i64 = MISS * ENTRIES as i64;

pub struct Memo {
    /// A direct-mapped cache. An entry is a rule and its result in one word, and then the bits read.
    entries: Vec<u64>,
    credits: Vec<i64>,
}

impl Memo {
    /// For each rule, `masks` has the bits that it reads, or nothing if it is not to be remembered.
    pub fn new(masks: &[Vec<u64>]) -> Memo {
        let credits = masks.iter().map(|mask| if mask.is_empty() { 0 } else { CREDIT }).collect();
        let size = masks.iter().find(|mask| !mask.is_empty()).map_or(0, |mask| mask.len() + 1);
        Memo { entries: vec![0; ENTRIES * size], credits }
    }

    #[inline(always)]
    pub fn is_kept(&self, rule: usize) -> bool {
        self.credits[rule] > 0
    }

    /// The rule's result in this state, or else the entry that must be filled with it.
    #[inline(always)]
    pub fn find(&mut self, rule: usize, mask: &[u64], state: &[u64]) -> Result<u32, usize> {
        let (size, tag) = (state.len() + 1, rule as u64 + 1);
        let read = || state.iter().zip(&mask[..state.len()]).map(|(word, mask)| word & mask);
        let start = hash_of(read().chain([tag])) as usize % ENTRIES * size;
        let entry = &mut self.entries[start..][..size];
        if entry[0] >> 32 == tag && read().zip(&entry[1..]).all(|(a, &b)| a == b) {
            self.credits[rule] += 1;
            return Ok(entry[0] as u32);
        }
        self.credits[rule] -= MISS;
        entry[0] = tag << 32;
        entry[1..].iter_mut().zip(read()).for_each(|(kept, word)| *kept = word);
        Err(start)
    }

    pub fn fill(&mut self, entry: usize, result: u32) {
        self.entries[entry] |= u64::from(result);
    }
}
