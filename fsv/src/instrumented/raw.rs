//! Raw memory: whose each address is, and whether an access to it is sound.

use super::blame::{Blame, POLLING, TEARING, Touch};
use super::code::{Code, Place, Statics};
use super::journal::{Entry, Journal};
use super::restore::{HashKeys, Originals};
use super::shadow::{Access, Kind, Mark, Shadow, Trouble};
use super::solitude::Solitude;
use crate::runtime::engine::memory::statics::is_among;
use crate::runtime::engine::{Execution, State, Step, key_of, present};
use crate::runtime::os::{arena, image};
use crate::runtime::{Restart, ThreadId, When};
use std::cell::RefCell;
use std::ops::Range;

/// A thread's stack becomes shared in pieces of this size.
const STACK_PIECE: usize = 64;
const FIRST_PATIENCE: u64 = 256;

/// What becomes of an access to the private part of a stack.
#[derive(Clone, Copy, PartialEq)]
enum Stacks {
    /// It is checked like any other.
    Checked,
    /// It stays in the journal, and is checked if that part becomes shared.
    Kept,
    /// The search starts again if that part becomes shared.
    Skipped,
}

pub struct Raw {
    pub shadow: Shadow,
    pub journal: Journal,
    stacks: Stacks,
    /// Runs since a part of a stack last became shared, and how many it takes to skip the private parts.
    calm_runs: u64,
    patience: u64,
    pub originals: Originals,
    pub thread_locals: Range<usize>,
    blame: Blame,
    statics: &'static Statics,
    all_statics: Range<usize>,
    hash_keys: HashKeys,
    pub solitude: Solitude,
    /// Whether some reads may tear in this search.
    pub tears: bool,
}

impl Raw {
    pub fn new(
        shadow: Shadow,
        journal: Journal,
        code: &'static RefCell<Code>,
        statics: &'static Statics,
    ) -> Self {
        Self {
            shadow,
            journal,
            stacks: Stacks::Kept,
            calm_runs: 0,
            patience: FIRST_PATIENCE,
            originals: Originals::default(),
            thread_locals: 0..0,
            blame: Blame { code, statics },
            statics,
            all_statics: image::statics(),
            hash_keys: HashKeys::new(statics.hash_keys.clone()),
            solitude: Solitude::default(),
            tears: false,
        }
    }

    pub fn begin_check(&mut self) {
        (self.calm_runs, self.patience) = (0, FIRST_PATIENCE);
    }

    pub fn begin_run(&mut self, run: &Execution) {
        thread_local!(static THREAD_LOCALS: Range<usize> = image::thread_locals());
        self.thread_locals = THREAD_LOCALS.with(Range::clone);
        let precise = &run.options.knowledge.precise;
        self.tears = !precise.is_empty()
            && [TEARING, POLLING].iter().any(|it| precise.contains(&key_of(it)));
        self.calm_runs += 1;
        self.stacks = match () {
            // A report needs each access's backtrace.
            _ if self.tears || run.options.record => Stacks::Checked,
            _ if self.calm_runs > self.patience => Stacks::Skipped,
            _ => Stacks::Kept,
        };
        let (start, keys) = (self.thread_locals.start, &self.statics.hash_keys);
        let ranges = [
            self.all_statics.clone(),
            self.thread_locals.clone(),
            start + keys.start..start + keys.end,
        ];
        self.journal.begin_run(self.stacks != Stacks::Checked, ranges);
        self.note_spawn();
    }

    pub fn note_spawn(&mut self) {
        self.solitude = Solitude::default();
        self.journal.skip_private(self.stacks == Stacks::Skipped);
    }

    pub fn end_run(&mut self, run: &mut Execution) {
        self.hash_keys.restore();
        self.shadow.reset(run.memory.heap().used());
        // The run is over, so it no longer matters whether this is too much.
        let _ = run.spend(self.originals.restore(run.scheduler.unfinished() > 0) as u64 / 32);
    }

    #[inline(always)]
    pub fn is_alone(&mut self, run: &Execution) -> bool {
        self.solitude.is_alone(run)
    }

    /// Checks the running thread's accesses since it last entered fsv.
    #[inline]
    pub fn catch_up(&mut self, run: &mut Execution) -> Step {
        let (when, is_alone) = (run.scheduler.now(), self.is_alone(run));
        let (news, slot) = (self.journal.take_news(when), when.thread.index());
        let private = self.private(slot);
        let mut effort = news.len() as u64;
        if run.loops.is_watching() {
            let entries = news.clone().map(|number| self.journal.entry(number));
            let (trail, writes) = entries.fold((0u64, false), |(trail, writes), entry| {
                (trail.wrapping_add(entry.address_of_code.into()), writes | entry.writes())
            });
            run.loops.note(&run.scheduler, trail as usize, writes);
            for entry in news.clone().map(|number| self.journal.entry(number)) {
                probe(run, &private, entry.address, entry.writes());
            }
        }
        // A volatile read that polls must be an event, or no other thread would get to run.
        let is_volatile = |read: Entry| self.place(read.address_of_code as usize).is_volatile;
        if !is_alone && self.journal.repeated_reads(news.clone()).any(is_volatile) {
            return Err(Restart::Precise(key_of(POLLING)).into());
        }
        for number in news {
            let entry = self.journal.entry(number);
            let mut bytes = entry.bytes();
            if private.contains(&bytes.start) {
                if bytes.end <= private.end {
                    continue;
                }
                bytes.start = private.end;
            }
            if is_alone
                && self.shadow.is_blank(bytes.clone())
                && !arena::is_on_other_stack(bytes.start, slot)
            {
                continue;
            }
            effort += 3 + bytes.len() as u64 / 4;
            let kind = if entry.writes() { Kind::Write } else { Kind::Read };
            let touch =
                Touch { bytes, kind, address_of_code: entry.address_of_code as usize, when };
            if self.admit(run, &touch, entry.writes())? {
                self.add(run, &touch)?;
            }
        }
        if !is_alone && self.stacks == Stacks::Kept && self.journal.is_full() {
            (0..run.graph.threads.len())
                .for_each(|slot| self.recall(slot, arena::stack(slot).start));
            self.stacks = Stacks::Checked;
        }
        if is_alone || self.stacks != Stacks::Kept {
            self.journal.clear();
        }
        if is_alone && self.stacks == Stacks::Kept {
            self.journal.skip_private(true);
        }
        run.spend(effort)
    }

    #[inline(always)]
    pub fn private(&mut self, slot: usize) -> Range<usize> {
        if self.stacks == Stacks::Checked { 0..0 } else { self.journal.private(slot) }
    }

    /// Leaves an access to the journal if it is to the private part of the thread's stack.
    pub fn keep(&mut self, touch: &Touch) -> bool {
        let slot = touch.when.thread.index();
        self.private(slot).contains(&touch.bytes.start)
            && self.journal.add(
                touch.bytes.clone(),
                touch.kind == Kind::Write,
                touch.address_of_code,
            )
    }

    #[cold]
    fn share(&mut self, slot: usize, from: usize) -> Step {
        self.recall(slot, from);
        self.journal.share(slot, from);
        self.calm_runs = 0;
        if self.stacks == Stacks::Skipped {
            self.patience *= 64;
            return Err(Restart::Again.into());
        }
        Ok(())
    }

    /// Enters what a thread has done to its stack from this address up to the shared part.
    #[cold]
    fn recall(&mut self, slot: usize, from: usize) {
        let end = self.journal.private(slot).end;
        for (entry, when) in self.journal.kept().filter(|(_, when)| when.thread.index() == slot) {
            let bytes = entry.address.max(from)..entry.bytes().end.min(end);
            let kind = if entry.writes() { Kind::Write } else { Kind::Read };
            let access = Access {
                time: when.time,
                origin: entry.address_of_code,
                thread: slot as u16,
                kind,
            };
            if !bytes.is_empty() {
                // No other thread has used these bytes.
                let _ = self.shadow.add(bytes, access, |_| false);
            }
        }
    }

    #[inline]
    pub fn place(&self, address_of_code: usize) -> &'static Place {
        self.blame.place(address_of_code)
    }

    /// Whether the memory is part of the model. If so, it is made ready for the access.
    #[inline(always)]
    pub fn admit(&mut self, run: &Execution, touch: &Touch, writes: bool) -> Step<bool> {
        let address = touch.bytes.start;
        let Some(slot) = arena::slot_of(address) else {
            return Ok(self.admit_outside(touch, writes));
        };
        if address < arena::stack(slot).start {
            return Ok(true);
        } else if address < self.private(slot).end {
            self.share(slot, address / STACK_PIECE * STACK_PIECE)?;
        }
        let owner = ThreadId::new(slot);
        let is_gone = owner != touch.when.thread
            && slot < run.graph.threads.len()
            && run.scheduler.state(owner) == State::Finished;
        if is_gone {
            Err(self.blame.failure(run, touch, Trouble::Freed(address)))
        } else {
            Ok(true)
        }
    }

    fn admit_outside(&mut self, touch: &Touch, writes: bool) -> bool {
        let address = touch.bytes.start;
        if address < self.all_statics.start {
            return false;
        } else if is_among(&self.statics.users, address) {
            return true;
        } else if self.thread_locals.contains(&address) {
            let start = self.thread_locals.start;
            self.hash_keys.note_access(touch.when.thread, start, address - start);
            return false;
        }
        // SAFETY: it only gives an address.
        let errno = unsafe { libc::__errno_location() }.addr();
        let is_modelled = address != errno && !is_among(&self.statics.own, address);
        if is_modelled && writes {
            self.originals.note_write(touch.bytes.clone());
        }
        is_modelled
    }

    #[inline(always)]
    fn access_of(run: &mut Execution, touch: &Touch) -> Access {
        let origin =
            if run.options.record { run.output.backtrace().index() } else { touch.address_of_code };
        let When { thread, time } = touch.when;
        Access { time, origin: origin as u32, thread: thread.index() as u16, kind: touch.kind }
    }

    /// Checks an access that has been admitted, and remembers it.
    #[inline(always)]
    pub fn add(&mut self, run: &mut Execution, touch: &Touch) -> Step {
        let result = if self.is_alone(run) {
            self.shadow.pass(touch.bytes.clone(), touch.kind)
        } else {
            let new = Self::access_of(run, touch);
            self.shadow.add(touch.bytes.clone(), new, |old| !present!(run).follows(old.when()))
        };
        result.map_err(|trouble| self.blame.failure(run, touch, trouble))
    }

    /// As `add`, and remembers nothing.
    #[inline]
    pub fn check(&mut self, run: &mut Execution, touch: &Touch) -> Step {
        let new = Self::access_of(run, touch);
        let result =
            self.shadow.check(touch.bytes.clone(), new, |old| !present!(run).follows(old.when()));
        result.map_err(|trouble| self.blame.failure(run, touch, trouble))
    }

    /// A free is a write to its block. Its touch has no address of code.
    #[inline]
    pub fn free(&mut self, run: &mut Execution, bytes: Range<usize>) -> Step {
        let touch =
            Touch { bytes, kind: Kind::Write, address_of_code: 0, when: run.scheduler.now() };
        if !self.is_alone(run) {
            self.check(run, &touch)?;
        }
        self.shadow.mark(touch.bytes, Mark::Freed);
        Ok(())
    }
}

/// Tells the proof of a retry loop about an access, unless that is to the `private` part of the thread's stack.
#[inline]
pub fn probe(run: &mut Execution, private: &Range<usize>, address: usize, writes: bool) {
    if !private.contains(&address) {
        run.loops.touch(&run.scheduler, crate::runtime::Touch::new(address, writes));
    }
}
