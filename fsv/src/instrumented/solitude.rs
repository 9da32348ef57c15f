//! A thread is *alone* when every other access so far happens before it, and it before all to come.
//! Its accesses then cannot race, and its atomic operations have one result each.

use crate::runtime::When;
use crate::runtime::engine::{Execution, present};

/// So many atomic operations in a row are events, at each power of two.
const WINDOW: u64 = 256;

#[derive(Default)]
pub struct Solitude {
    is_alone: bool,
    /// When that was last found not to be so.
    not_alone_at: Option<When>,
    operations: u64,
}

impl Solitude {
    #[inline(always)]
    pub fn is_alone(&mut self, run: &Execution) -> bool {
        if !self.is_alone
            && run.scheduler.unfinished() == 1
            && self.not_alone_at != Some(run.scheduler.now())
        {
            self.is_alone = present!(run).has_joined_all();
            self.not_alone_at = Some(run.scheduler.now());
        }
        self.is_alone
    }

    /// Whether an operation that cannot fail spuriously is made without an event. The first are events
    /// so that a report shows them, and some later ones so that a spin is still found.
    #[inline(always)]
    pub fn skips_event(&mut self, run: &Execution) -> bool {
        self.is_alone(run) && {
            self.operations += 1;
            self.operations - (1 << self.operations.ilog2()) >= WINDOW
        }
    }
}
