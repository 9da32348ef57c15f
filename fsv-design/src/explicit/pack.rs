//! States as a few machine words.

use crate::lang::eval::Valuation;
use crate::lang::model::Model;
use crate::lang::tail::Values;

/// Runs `$body` with `$width` as a compile-time constant for the common sizes of a state, so that
/// copying, hashing and comparing states are unrolled.
macro_rules! with_width {
    ($words:expr, |$width:ident| $body:expr) => {
        with_width!(@ $words, $width, $body, 1 2 3 4)
    };
    (@ $words:expr, $width:ident, $body:expr, $($small:literal)*) => {
        match $words {
            $($small => {
                let $width = $small;
                $body
            })*
            $width => $body,
        }
    };
}
pub(super) use with_width;

/// Some adjacent bits of one word.
#[derive(Clone, Copy)]
pub struct Field {
    pub word: u32,
    pub shift: u32,
    pub mask: u64,
}

impl Field {
    #[inline(always)]
    pub fn get(self, state: &[u64]) -> u64 {
        (state[self.word as usize] >> self.shift) & self.mask
    }

    #[inline(always)]
    pub fn set(self, state: &mut [u64], bits: u64) {
        let word = &mut state[self.word as usize];
        *word = (*word & !(self.mask << self.shift)) | ((bits & self.mask) << self.shift);
    }
}

/// Where each slot is kept, as its distance from the lowest value of its domain.
pub struct Layout {
    pub fields: Vec<Field>,
    pub lows: Vec<i64>,
    pub words: usize,
}

impl Layout {
    pub fn new(model: &Model) -> Layout {
        let (mut word, mut used) = (0, 0);
        let place = |bits: u32| {
            if used + bits > u64::BITS {
                (word, used) = (word + 1, 0);
            }
            used += bits;
            Field { word, shift: (used - bits) % u64::BITS, mask: (1 << bits) - 1 }
        };
        let fields = model.slots.iter().map(|slot| slot.domain.bits()).map(place).collect();
        Layout {
            fields,
            lows: model.slots.iter().map(|slot| slot.domain.low).collect(),
            words: word as usize + 1,
        }
    }

    pub fn set(&self, state: &mut [u64], slot: usize, value: i64) {
        self.fields[slot].set(state, value.wrapping_sub(self.lows[slot]) as u64);
    }

    pub fn pack(&self, values: &[i64]) -> Vec<u64> {
        let mut state = vec![0; self.words];
        values.iter().enumerate().for_each(|(slot, &value)| self.set(&mut state, slot, value));
        state
    }

    pub fn unpack(&self, state: &[u64]) -> Values {
        (0..self.fields.len()).map(|slot| Packed(self, state).slot(slot)).collect()
    }
}

pub struct Packed<'a>(pub &'a Layout, pub &'a [u64]);

impl Valuation for Packed<'_> {
    fn slot(&self, slot: usize) -> i64 {
        self.0.fields[slot].get(self.1) as i64 + self.0.lows[slot]
    }
}

/// Steps out of one state: each an action and the state that it leads to.
#[derive(Default)]
pub struct Steps {
    pub actions: Vec<u32>,
    pub states: Vec<u64>,
}

impl Steps {
    pub fn clear(&mut self) {
        self.actions.clear();
        self.states.clear();
    }

    pub fn iter(&self, words: usize) -> impl DoubleEndedIterator<Item = (u32, &[u64])> {
        self.actions.iter().copied().zip(self.states.chunks_exact(words))
    }

    /// Drops the steps that lead back to `state`, which are common where a message may be handled again.
    #[inline]
    pub fn drop_loops(&mut self, state: &[u64]) {
        with_width!(state.len(), |words| {
            let differs = |next: &[u64]| {
                next.iter().zip(&state[..words]).fold(0, |any, (a, b)| any | a ^ b) != 0
            };
            let Some(mut kept) = self.states.chunks_exact(words).position(|next| !differs(next))
            else {
                return;
            };
            for at in kept + 1..self.actions.len() {
                self.actions[kept] = self.actions[at];
                self.states.copy_within(at * words..(at + 1) * words, kept * words);
                kept += usize::from(differs(&self.states[at * words..][..words]));
            }
            self.actions.truncate(kept);
            self.states.truncate(kept * words);
        })
    }

    pub fn retain(&mut self, words: usize, mut keep: impl FnMut(u32) -> bool) {
        let mut kept = 0;
        for at in 0..self.actions.len() {
            if keep(self.actions[at]) {
                self.actions[kept] = self.actions[at];
                self.states.copy_within(at * words..(at + 1) * words, kept * words);
                kept += 1;
            }
        }
        self.actions.truncate(kept);
        self.states.truncate(kept * words);
    }
}
