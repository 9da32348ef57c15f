//! A readers-writer lock whose readers write to different words, so their order is not explored.
//!
//! Writers take numbered turns. A writer stamps every lane with its turn, and awaits the readers
//! who entered before the stamp. A reader awaits the end of the turn stamped on its lane.

use super::{KEY, Writer};
use crate::parts::Op;
use crate::parts::lock::{Lock, Summary, Until, acquiring};
use crate::runtime::{self, Effect, Operation, Role, Site, Style, Word};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const LANES: usize = 8;
/// A reader has entered since the last stamp.
const VISITED: u64 = 1;
const READER: u64 = 2;
const TURN: u64 = 1 << 32;

const fn bookkeeping(name: &'static str) -> Operation {
    Operation::new(KEY, name, Role::Internal).counting()
}

const fn reaching(name: &'static str) -> Operation {
    bookkeeping(name).updating(Style::Await, |count, goal, _| {
        if count >= goal { Effect::Read } else { Effect::Wait }
    })
}

const ENTER: Op = &bookkeeping("read")
    .updating(Style::Plain, |lane, _, _| Effect::Write((lane + READER) | VISITED));
const LEAVE: Op =
    &bookkeeping("unlock").updating(Style::Plain, |left, _, _| Effect::Write(left + 1));
const STAMP: Op = &bookkeeping("write")
    .updating(Style::Plain, |lane, _, _| Effect::Write((lane + TURN) & !VISITED));
const AWAIT_WRITER: Op = &reaching("read");
const AWAIT_READERS: Op = &reaching("write");
const END_TURN: Op = &bookkeeping("unlock");
const READ: Op = &Operation::new("RwLock", "read", Role::Primitive);
const PUBLISH: Op = &Operation::new("RwLock", "unlock", Role::Internal);
const WRITE: Op = &acquiring("RwLock", "write", Role::Lock);
const UNLOCK: Op = &Operation::new("RwLock", "unlock", Role::Unlock);

pub struct Lanes {
    writers: Lock,
    /// The last turn that has ended.
    ended: Word,
    /// The summary in `writers`, where readers can load it without racing the next writer.
    summary: Word,
    entered: [Word; LANES],
    left: [Word; LANES],
}

impl Lanes {
    pub const fn new() -> Self {
        Self {
            writers: Lock::new(),
            ended: Word::new(0),
            summary: Word::new(0),
            entered: [const { Word::new(0) }; LANES],
            left: [const { Word::new(0) }; LANES],
        }
    }

    /// Returns the turn stamped on this thread's lane.
    fn enter(&self, site: Site) -> u64 {
        let lane = &self.entered[runtime::lane() % LANES];
        let (Ok(old) | Err(old)) = lane.update(ENTER, [0; 2], [Relaxed; 2], site);
        old / TURN
    }

    pub fn read(&self, site: Site) -> Summary {
        let turn = self.enter(site);
        let _ = self.ended.update(AWAIT_WRITER, [turn, 0], [Acquire; 2], site);
        Summary(self.summary.load(READ, Relaxed, site))
    }

    pub fn unlock_read(&self, site: Site) {
        let _ = self.left[runtime::lane() % LANES].update(LEAVE, [0; 2], [Release, Relaxed], site);
    }

    pub fn write(&self, site: Site) -> Writer {
        let summary = self.writers.acquire(WRITE, Until::Free, Acquire, site);
        let lanes = self.entered.each_ref().map(|lane| {
            let (Ok(old) | Err(old)) = lane.update(STAMP, [0; 2], [Relaxed; 2], site);
            old
        });
        for (lane, left) in lanes.iter().zip(&self.left) {
            if lane & VISITED != 0 {
                let _ = left.update(AWAIT_READERS, [lane % TURN / READER, 0], [Acquire; 2], site);
            }
        }
        Writer { summary, turn: lanes[0] / TURN + 1 }
    }

    pub fn unlock_write(&self, writer: Writer, downgrade: bool, site: Site) {
        if downgrade {
            self.enter(site);
        }
        self.summary.store(PUBLISH, writer.summary.0, Relaxed, site);
        self.ended.store(END_TURN, writer.turn, Release, site);
        self.writers.release(UNLOCK, writer.summary, Release, site);
    }

    pub fn ends_free(&self) -> bool {
        let mut lanes = self.entered.iter().zip(&self.left);
        self.writers.ends_free()
            && lanes
                .all(|(entered, left)| entered.last_value() % TURN / READER == left.last_value())
    }

    pub fn exclusive(&mut self, op: Op, site: Site) -> Summary {
        Summary(*self.summary.exclusive(op, site))
    }
}
