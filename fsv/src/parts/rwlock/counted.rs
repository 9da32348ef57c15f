//! A readers-writer lock in one word, with attempts, timeouts and upgrades.

use crate::graph::operation::BARS;
use crate::parts::lock::Summary;
use crate::parts::{Deadline, Op, within};
use crate::runtime::{self, Apply, Effect, Operation, Role, Site, Style, Word};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

// The lock's state takes the place of a summary's held bit and second flag, and of the bits below
// its version.
/// A writer holds the lock, or waits for the readers to leave.
const WRITER: u64 = 1;
const UPGRADABLE: u64 = 4;
const READER: u64 = 8;
const READERS: u64 = BARRED - READER;
/// No reader gets in until those that hold the lock have left.
const BARRED: u64 = 1 << 23;
const STATE: u64 = WRITER | UPGRADABLE | READERS | BARRED;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A read that passes a waiting writer.
    Recursive,
    Upgradable,
    Write,
}

impl Access {
    fn share(self) -> u64 {
        match self {
            Self::Read | Self::Recursive => READER,
            Self::Upgradable => UPGRADABLE,
            Self::Write => WRITER,
        }
    }

    /// The bits that keep this access out, and what it adds to the word.
    fn operands(self) -> [u64; 2] {
        let obstacles = match self {
            Self::Read => WRITER | BARRED,
            Self::Recursive => WRITER | UNLESS_READ,
            Self::Upgradable | Self::Write => WRITER | UPGRADABLE,
        };
        [obstacles, self.share()]
    }

    /// The blocking operation and the attempt.
    fn operations(self) -> &'static [Operation; 2] {
        const fn pair(name: &'static str, attempt: &'static str) -> [Operation; 2] {
            [blocking(name, Role::Lock), attempting(attempt)]
        }
        const fn shared([blocking, attempt]: [Operation; 2]) -> [Operation; 2] {
            [blocking.of_readers(), attempt.of_readers()]
        }
        match self {
            Self::Read | Self::Recursive => &const { shared(pair("read", "try_read")) },
            Self::Upgradable => &const { shared(pair("upgradable_read", "try_upgradable_read")) },
            Self::Write => &const { pair("write", "try_write") },
        }
    }
}

/// Among the obstacles: they do not count while there are readers.
const UNLESS_READ: u64 = 1 << 63;

fn admits(word: u64, obstacles: u64) -> bool {
    word & obstacles & STATE == 0 || (obstacles & UNLESS_READ != 0 && word & READERS != 0)
}

const fn blocking(name: &'static str, role: Role) -> Operation {
    Operation::new("RwLock", name, role).updating(Style::Guarded, |word, obstacles, change| {
        if admits(word, obstacles) {
            Effect::Write(word.wrapping_add(change))
        } else {
            Effect::Wait
        }
    })
}

const ATTEMPT: Apply = |word, obstacles, change| {
    if admits(word, obstacles) { Effect::Write(word.wrapping_add(change)) } else { Effect::Read }
};

const fn attempting(name: &'static str) -> Operation {
    Operation::new("RwLock", name, Role::Lock).updating(Style::Plain, ATTEMPT)
}

const DRAIN: Op = &blocking("write", Role::Internal);
const TRY_DRAIN: Op =
    &Operation::new("RwLock", "write", Role::Internal).updating(Style::Plain, ATTEMPT);
const UPGRADE: Op = &attempting("upgrade");
const UNLOCK: Op =
    &Operation::new("RwLock", "unlock", Role::Unlock).updating(Style::Plain, ATTEMPT);
const UNLOCK_READ: Op = &UNLOCK.of_readers().updating(Style::Plain, |word, _, change| {
    let word = word.wrapping_add(change);
    Effect::Write(if word & READERS == 0 { word & !BARRED } else { word })
});
const BAR: Op = &Operation::new("RwLock", BARS, Role::Internal)
    .updating(Style::Plain, |word, _, _| Effect::Write(word | BARRED));
const UNLOCK_WRITE: Op = &Operation::new("RwLock", "unlock", Role::Unlock)
    .updating(Style::Plain, |_, word, _| Effect::Write(word));
const INSPECT: Op = &Operation::new("RwLock", "is_locked", Role::Primitive);

pub struct Counted(Word);

impl Counted {
    pub const fn new() -> Self {
        Self(Word::new(0))
    }

    fn enter(&self, op: Op, operands: [u64; 2], site: Site) -> Option<u64> {
        self.0.update(op, operands, [Acquire, Relaxed], site).ok()
    }

    fn enter_within(
        &self,
        [blocking, attempt]: [Op; 2],
        operands: [u64; 2],
        timeout: Duration,
        site: Site,
    ) -> Option<u64> {
        let wait = || self.enter(blocking, operands, site).unwrap_or_default();
        within(timeout, &self.0, &|word| admits(word, operands[0]), wait, || {
            self.enter(attempt, operands, site)
        })
    }

    pub fn lock(&self, access: Access, site: Site) -> Summary {
        let old = self.enter(&access.operations()[0], access.operands(), site).unwrap_or_default();
        if access == Access::Write {
            self.drain(old, site);
        }
        summary(old)
    }

    fn drain(&self, word: u64, site: Site) {
        if word & READERS != 0 {
            self.enter(DRAIN, [READERS, 0], site);
        }
    }

    /// As `drain`, but on a timeout the writer goes back to holding `before`.
    fn drain_within(
        &self,
        word: u64,
        before: Option<Access>,
        timeout: Duration,
        site: Site,
    ) -> Option<Summary> {
        if word & READERS != 0
            && self.enter_within([DRAIN, TRY_DRAIN], [READERS, 0], timeout, site).is_none()
        {
            self.convert(Access::Write, before, site);
            return None;
        }
        Some(summary(word))
    }

    pub fn try_lock(&self, access: Access, site: Site) -> Option<Summary> {
        let operands = if access == Access::Write { [STATE, WRITER] } else { access.operands() };
        self.enter(&access.operations()[1], operands, site).map(summary)
    }

    pub fn try_lock_for(&self, access: Access, timeout: Duration, site: Site) -> Option<Summary> {
        let deadline = Deadline::after(timeout);
        let old =
            self.enter_within(access.operations().each_ref(), access.operands(), timeout, site)?;
        match access {
            Access::Write => self.drain_within(old, None, deadline.remaining(), site),
            _ => Some(summary(old)),
        }
    }

    fn begin_upgrade(&self, obstacles: u64, site: Site) -> Option<u64> {
        self.enter(UPGRADE, [obstacles, WRITER.wrapping_sub(UPGRADABLE)], site)
    }

    pub fn upgrade(&self, site: Site) -> Summary {
        let old = self.begin_upgrade(0, site).unwrap_or_default();
        self.drain(old, site);
        summary(old)
    }

    pub fn try_upgrade(&self, site: Site) -> Option<Summary> {
        self.begin_upgrade(READERS, site).map(summary)
    }

    pub fn try_upgrade_for(&self, timeout: Duration, site: Site) -> Option<Summary> {
        self.drain_within(self.begin_upgrade(0, site)?, Some(Access::Upgradable), timeout, site)
    }

    /// Gives up `held` for a weaker access, or for none.
    pub fn convert(&self, held: Access, kept: Option<Access>, site: Site) {
        let change = kept.map_or(0, Access::share).wrapping_sub(held.share());
        let op =
            if matches!(held, Access::Read | Access::Recursive) { UNLOCK_READ } else { UNLOCK };
        let _ = self.0.update(op, [0, change], [Release, Relaxed], site);
    }

    pub fn unlock_write(&self, summary: Summary, kept: Option<Access>, site: Site) {
        let word = summary.0 | kept.map_or(0, Access::share);
        let _ = self.0.update(UNLOCK_WRITE, [word, 0], [Release, Relaxed], site);
    }

    /// As a spurious step, keeps new readers out. The caller has just downgraded, and may have waited to write.
    pub fn may_bar_readers(&self, site: Site) {
        if runtime::may_have_waited() && runtime::spurious(BAR, site) {
            let _ = self.0.update(BAR, [0; 2], [Relaxed; 2], site);
        }
    }

    /// Whether it is locked at all, and whether by a writer.
    pub fn inspect(&self, site: Site) -> (bool, bool) {
        let word = self.0.load(INSPECT, Relaxed, site);
        (word & STATE != 0, word & WRITER != 0)
    }

    pub fn ends_free(&self) -> bool {
        self.0.last_value() & STATE == 0
    }

    pub fn exclusive(&mut self, op: Op, site: Site) -> Summary {
        summary(*self.0.exclusive(op, site))
    }
}

fn summary(word: u64) -> Summary {
    Summary(word & !STATE)
}
