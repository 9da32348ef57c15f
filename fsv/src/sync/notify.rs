use crate::parts::flag::Flag;
use crate::runtime::{Site, Word};
use std::fmt;

static TOKEN: Flag = Flag::new("Notify", "notify", "wait");

/// A park token as a value, as in loom.
pub struct Notify(Word);

impl Notify {
    /// Creates one with no notification pending.
    pub const fn new() -> Self {
        Self(Word::new(0))
    }

    /// Ends the current wait, or else the next one, and happens before its return.
    #[track_caller]
    pub fn notify(&self) {
        TOKEN.raise(&self.0, Site::caller());
    }

    /// Waits for a notification and consumes it. Like `park`, it may return spuriously.
    #[track_caller]
    pub fn wait(&self) {
        TOKEN.take_or_wake_spuriously(&self.0, Site::caller());
    }
}

impl Default for Notify {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notify").finish_non_exhaustive()
    }
}
