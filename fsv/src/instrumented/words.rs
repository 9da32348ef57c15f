//! The engine's words for atomics in raw memory. An atomic is one word until a plain write covers it.

use crate::graph::Stamp;
use crate::parts::lock::Lock;
use crate::runtime::engine::Execution;
use crate::runtime::engine::memory::Stand;
use crate::runtime::{ObjectId, Table, When};
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub struct Word {
    /// It stays in place for good, so a thread can hold it while others add words.
    pub stand: &'static Stand,
    pub object: ObjectId,
    /// The last, in coherence order, of the writes that have run.
    pub latest: Stamp,
    /// What fsv last left in memory. Anything else there was written by code that is not instrumented.
    pub value: u64,
    /// For the count of an `Arc` whose changes have no order, the key of that reduction.
    pub tally: Option<u16>,
}

#[derive(Default)]
pub struct Words {
    all: Vec<Word>,
    stands: Vec<&'static Stand>,
    /// By the address of a futex or of one of tokio's primitives, the word of fsv's lock on it.
    locks: Table<usize, u32>,
    /// The time of the latest look at a tally, and how many there have been at that time.
    looks: Option<(When, u32)>,
}

impl Words {
    pub fn reset(&mut self) {
        self.all.clear();
        self.looks = None;
        if !self.locks.is_empty() {
            self.locks.clear();
        }
    }

    pub fn add(&mut self, run: &mut Execution, value: u64, tally: Option<u16>) -> u32 {
        if self.stands.len() == self.all.len() {
            self.stands.push(Box::leak(Stand::new(0)));
        }
        let stand = self.stands[self.all.len()];
        stand.value.store(value, Relaxed);
        let object = run.memory.admit(stand, run.scheduler.current());
        self.all.push(Word { stand, object, latest: Stamp::NONE, value, tally });
        self.all.len() as u32 - 1
    }

    #[inline(always)]
    pub fn get(&mut self, number: u32) -> &mut Word {
        &mut self.all[number as usize]
    }

    /// Counts a look at a tally. A thread that makes many, and no event, may be waiting for it to change.
    pub fn is_polled(&mut self, now: When) -> bool {
        let earlier = self.looks.filter(|looks| looks.0 == now).map_or(0, |looks| looks.1);
        self.looks = Some((now, earlier + 1));
        earlier == 1 << 10
    }

    pub fn lock(&mut self, run: &mut Execution, address: usize) -> &'static Lock {
        let number = self.locks.get(&address).copied().unwrap_or_else(|| self.add(run, 0, None));
        self.locks.insert(address, number);
        // SAFETY: a stand is laid out as a word, and so is a lock.
        unsafe { &*std::ptr::from_ref(self.get(number).stand).cast() }
    }
}
