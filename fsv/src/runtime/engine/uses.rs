//! Reads that are too frequent to check as accesses to cells are, such as each use of an `Arc`.
//! They are only listed, and checked when what they read is dropped.

use super::ending::{Act, BacktraceId, ObjectId, Point, Step, When};
use super::view::{Present, race};
use crate::graph::{Site, ThreadId};
use crate::runtime::Op;

/// The uses of one thing, as a list in a [`UsePool`].
#[derive(Clone, Copy)]
pub struct Uses {
    newest: u32,
    /// The thread that made them all, or `NONE` if there are several.
    only: ThreadId,
}

impl Uses {
    pub const NONE: Self = Self { newest: u32::MAX, only: ThreadId::NONE };

    #[inline(always)]
    pub fn are_by(self, thread: ThreadId) -> bool {
        self.only == thread || self.newest == u32::MAX
    }
}

#[derive(Clone, Copy)]
pub struct Use {
    pub when: When,
    pub operation: Op,
    pub site: Site,
    /// That of the handle, where a list has the uses of several.
    pub address: usize,
}

impl Use {
    pub fn point(&self) -> Point {
        Point::new(self.when, Act::Read, self.operation, Some(self.site), ObjectId::NONE)
    }
}

#[derive(Clone, Default)]
pub struct UsePool(Vec<(Use, u32)>);

impl UsePool {
    #[inline]
    pub fn reset(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn add(&mut self, uses: &mut Uses, new: Use) {
        match self.0.get_mut(uses.newest as usize) {
            Some((old, _)) if (old.when.thread, old.address) == (new.when.thread, new.address) => {
                *old = new
            }
            _ => {
                let only =
                    if uses.are_by(new.when.thread) { new.when.thread } else { ThreadId::NONE };
                self.0.push((new, uses.newest));
                *uses = Uses { newest: self.0.len() as u32 - 1, only };
            }
        }
    }

    /// Checks a drop against the uses at `address`, or against all.
    #[inline]
    pub fn check_drop(
        &self,
        (present, inherited): (Present<'_>, &[u32]),
        uses: Uses,
        address: Option<usize>,
        backtrace: BacktraceId,
    ) -> Step {
        let mut next = if uses.are_by(present.thread()) { u32::MAX } else { uses.newest };
        while let Some((earlier, following)) = self.0.get(next as usize) {
            if address.is_none_or(|it| it == earlier.address) && !present.follows(earlier.when) {
                let drop = Point::drop(present.when(), ObjectId::NONE, backtrace);
                let operation = earlier.operation;
                race(inherited, earlier.point(), Point { operation, ..drop })?;
            }
            next = *following;
        }
        Ok(())
    }
}
