//! A readers-writer lock in which a waiting writer keeps new readers out.
//!
//! It has two forms. [`Lanes`] hides the order among readers, but can only block. The first
//! operation that needs more restarts the search with [`Counted`], which is also the native form.

mod counted;
mod lanes;

pub use counted::{Access, Counted};

use super::Op;
use super::lock::Summary;
use crate::runtime::{self, Site};
use lanes::Lanes;

const KEY: &str = "RwLock";

/// What a writer must hand back to unlock.
#[derive(Clone, Copy, Default)]
pub struct Writer {
    pub summary: Summary,
    turn: u64,
}

impl From<Summary> for Writer {
    fn from(summary: Summary) -> Self {
        Self { summary, turn: 0 }
    }
}

pub struct RawRwLock {
    lanes: Lanes,
    counted: Counted,
}

impl RawRwLock {
    pub const fn new() -> Self {
        Self { lanes: Lanes::new(), counted: Counted::new() }
    }

    fn in_use(&self) -> Option<&Counted> {
        runtime::is_precise(KEY).then_some(&self.counted)
    }

    /// The form that offers every operation.
    pub fn counted(&self) -> &Counted {
        self.in_use().unwrap_or_else(|| runtime::need_precise(KEY))
    }

    pub fn read(&self, site: Site) -> Summary {
        match self.in_use() {
            Some(counted) => counted.lock(Access::Read, site),
            None => self.lanes.read(site),
        }
    }

    /// Must be called by the thread that locked.
    pub fn unlock_read(&self, site: Site) {
        match self.in_use() {
            Some(counted) => counted.convert(Access::Read, None, site),
            None => self.lanes.unlock_read(site),
        }
    }

    pub fn write(&self, site: Site) -> Writer {
        match self.in_use() {
            Some(counted) => counted.lock(Access::Write, site).into(),
            None => self.lanes.write(site),
        }
    }

    /// Unlocks, or with `downgrade` keeps a read lock.
    pub fn unlock_write(&self, writer: Writer, downgrade: bool, site: Site) {
        match self.in_use() {
            Some(counted) => {
                counted.unlock_write(writer.summary, downgrade.then_some(Access::Read), site);
            }
            None => self.lanes.unlock_write(writer, downgrade, site),
        }
    }

    /// Whether it is free once every thread of a model has ended.
    pub fn ends_free(&self) -> bool {
        self.in_use().map_or_else(|| self.lanes.ends_free(), Counted::ends_free)
    }

    /// An access through `&mut`, which races with any use that is not ordered before it.
    pub fn exclusive(&mut self, op: Op, site: Site) -> Summary {
        if runtime::is_precise(KEY) {
            self.counted.exclusive(op, site)
        } else {
            self.lanes.exclusive(op, site)
        }
    }
}
