//! The set of visited states. States are numbered in the order of their arrival.

use super::pack::with_width;

/// The parent of an initial state.
pub const NONE: u32 = u32::MAX;

#[inline(always)]
pub fn hash(state: &[u64]) -> u64 {
    hash_of(state.iter().copied())
}

#[inline(always)]
pub fn hash_of(words: impl Iterator<Item = u64>) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        (product >> 64) as u64 ^ product as u64
    };
    let mixed =
        words.fold(0x243f_6a88_85a3_08d3, |hash, word| fold(hash ^ word, 0x9e37_79b9_7f4a_7c15));
    fold(mixed, 0xd6e8_feb8_6659_fd93)
}

pub struct Store {
    words: usize,
    states: Vec<u64>,
    pub parents: Vec<u32>,
    /// Open addressing. The low `bits` of an entry are a state's number plus one, and the rest
    /// are bits of its hash, which spare most comparisons with other states.
    table: Vec<u32>,
    bits: u32,
}

impl Store {
    pub fn new(words: usize) -> Store {
        Store { words, states: Vec::new(), parents: Vec::new(), table: vec![0; 1 << 10], bits: 10 }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    #[inline(always)]
    pub fn state(&self, number: u32) -> &[u64] {
        &self.states[number as usize * self.words..][..self.words]
    }

    /// The memory in use, counting ahead a table that is about to double. Past the last number
    /// that a state can have, no budget is enough.
    pub fn bytes(&self) -> usize {
        let growth = if self.len() * 16 > self.table.len() * 9 { 2 } else { 1 };
        if self.len() >= 1 << 30 {
            usize::MAX >> 16
        } else {
            self.states.len() * 8 + (self.len() + self.table.len() * growth) * 4
        }
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> (u64::BITS - self.bits)) as usize
    }

    #[inline(always)]
    fn entry(&self, hash: u64, number: usize) -> u32 {
        (hash as u32 >> self.bits << self.bits) | (number as u32 + 1)
    }

    /// The number of `state`, or else the free place where it belongs.
    #[inline(always)]
    fn probe(&self, state: &[u64], hash: u64) -> Result<u32, usize> {
        let (mask, mut at) = (self.table.len() - 1, self.home(hash));
        loop {
            let entry = self.table[at];
            if entry == 0 {
                return Err(at);
            }
            if (entry ^ hash as u32) >> self.bits == 0 {
                let number = (entry as usize & mask) - 1;
                if self.states[number * state.len()..][..state.len()]
                    .iter()
                    .zip(state)
                    .all(|(a, b)| a == b)
                {
                    return Ok(number as u32);
                }
            }
            at = (at + 1) & mask;
        }
    }

    pub fn find(&self, state: &[u64]) -> Option<u32> {
        self.probe(state, hash(state)).ok()
    }

    #[inline(always)]
    fn add(&mut self, state: &[u64], hash: u64, parent: u32) -> (u32, bool) {
        match self.probe(state, hash) {
            Ok(number) => (number, false),
            Err(at) => {
                self.table[at] = self.entry(hash, self.len());
                self.states.extend_from_slice(state);
                self.parents.push(parent);
                (self.len() as u32 - 1, true)
            }
        }
    }

    /// The number of `state`, and whether it is new.
    pub fn insert(&mut self, state: &[u64], parent: u32) -> (u32, bool) {
        self.reserve(1);
        with_width!(self.words, |words| self.add(&state[..words], hash(&state[..words]), parent))
    }

    /// Inserts many states. A first pass reads the memory that the second will need: its loads do
    /// not depend on each other, so their cache misses overlap.
    pub fn insert_all(&mut self, states: &[u64], parents: &[u32]) {
        const BATCH: usize = 256;
        let mut hashes = [0; BATCH];
        with_width!(self.words, |words| {
            for (states, parents) in states.chunks(BATCH * words).zip(parents.chunks(BATCH)) {
                self.reserve(BATCH);
                hashes
                    .iter_mut()
                    .zip(states.chunks_exact(words))
                    .for_each(|(slot, state)| *slot = hash(state));
                self.warm(&hashes[..parents.len()]);
                for ((state, &hash), &parent) in
                    states.chunks_exact(words).zip(&hashes).zip(parents)
                {
                    self.add(state, hash, parent);
                }
            }
        });
    }

    #[inline(always)]
    fn warm(&self, hashes: &[u64]) {
        std::hint::black_box(
            hashes.iter().fold(0, |seen, &hash| seen ^ self.table[self.home(hash)]),
        );
        let stored = |hash: u64| {
            let entry = self.table[self.home(hash)];
            let number = if (entry ^ hash as u32) >> self.bits == 0 {
                entry as usize & (self.table.len() - 1)
            } else {
                0
            };
            self.states.get(number.saturating_sub(1) * self.words).copied().unwrap_or(0)
        };
        std::hint::black_box(hashes.iter().fold(0, |seen, &hash| seen ^ stored(hash)));
    }

    #[inline(always)]
    fn reserve(&mut self, more: usize) {
        if (self.len() + more) * 8 > self.table.len() * 5 {
            self.grow();
        }
    }

    fn grow(&mut self) {
        self.bits += 1;
        // The states are enough to rebuild from, so the two tables never coexist.
        self.table = Vec::new();
        self.table.resize(1 << self.bits, 0);
        let (mask, mut number, mut hashes) = (self.table.len() - 1, 0, Vec::new());
        for states in self.states.chunks(256 * self.words) {
            hashes.clear();
            hashes.extend(states.chunks_exact(self.words).map(hash));
            std::hint::black_box(
                hashes.iter().fold(0, |seen, &hash| seen ^ self.table[self.home(hash)]),
            );
            for &hash in &hashes {
                let mut at = self.home(hash);
                while self.table[at] != 0 {
                    at = (at + 1) & mask;
                }
                self.table[at] = self.entry(hash, number);
                number += 1;
            }
        }
    }

    /// The states from an initial one to this one.
    pub fn trail(&self, number: u32) -> Vec<Vec<u64>> {
        trail(number, |number| (self.state(number), self.parents[number as usize]))
    }
}

/// Follows parents back to an initial state, and lists the states from there.
pub fn trail<'a>(mut number: u32, lookup: impl Fn(u32) -> (&'a [u64], u32)) -> Vec<Vec<u64>> {
    let mut states = Vec::new();
    while number != NONE {
        let (state, parent) = lookup(number);
        states.push(state.to_vec());
        number = parent;
    }
    states.reverse();
    states
}
