//! Until the first spawn, an atomic operation has one result and comes before all that follows. So a long
//! set-up need not make an event, or an object, for each atomic that it fills in.

use super::places::Places;
use crate::graph::ThreadId;
use std::ops::Range;

/// So many operations are events first, so that a report shows them.
const SHOWN: u64 = 1 << 8;

#[derive(Clone, Default)]
pub struct SetUp {
    operations: u64,
    /// The live block or the stack that the last one was in.
    home: Range<usize>,
}

impl SetUp {
    /// Whether an operation on an atomic that has had no event is made in place. Some later ones are events too,
    /// so that an endless loop is still found.
    #[inline]
    pub fn skips_event(&mut self, places: &mut Places, address: usize) -> bool {
        self.operations += 1;
        if self.operations <= SHOWN || self.operations.is_power_of_two() {
            return false;
        } else if !self.home.contains(&address) {
            let block = places.heap.find(address).filter(|block| block.freed.is_none());
            self.home =
                block.map(|block| block.bytes()).unwrap_or_else(|| places.stack(ThreadId::MAIN));
        }
        self.home.contains(&address)
    }

    #[inline(always)]
    pub fn note_free(&mut self) {
        self.home.end = 0;
    }
}
