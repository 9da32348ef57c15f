use crate::{hint, thread};
use std::cell::Cell;

/// As in crossbeam: steps up to here spin, later ones yield, and after the last it is time to block.
const LAST_SPIN: u32 = 6;
const LAST_YIELD: u32 = 10;

/// `crossbeam::utils::Backoff`. It completes after as many steps as the original, so a model
/// reaches the code that follows.
#[derive(Debug, Default)]
pub struct Backoff {
    step: Cell<u32>,
}

impl Backoff {
    /// Starts at the first step.
    pub const fn new() -> Self {
        Self { step: Cell::new(0) }
    }

    /// Goes back to the first step.
    pub fn reset(&self) {
        self.step.set(0);
    }

    fn advance(&self, last: u32) {
        self.step.update(|step| if step <= last { step + 1 } else { step });
    }

    /// Backs off in a loop that retries because another thread made progress.
    #[track_caller]
    pub fn spin(&self) {
        hint::spin_loop();
        self.advance(LAST_SPIN);
    }

    /// Backs off in a loop that waits for another thread.
    #[track_caller]
    pub fn snooze(&self) {
        if self.step.get() <= LAST_SPIN {
            hint::spin_loop()
        } else {
            thread::yield_now()
        }
        self.advance(LAST_YIELD);
    }

    /// Whether it is time to block instead.
    pub fn is_completed(&self) -> bool {
        self.step.get() > LAST_YIELD
    }
}
