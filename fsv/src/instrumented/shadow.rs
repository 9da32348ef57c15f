//! What is known of each byte: the accesses that a later one could race with.
//!
//! Each word of memory has a *head*, which starts a list of entries or is a mark. An access drops the
//! entries that it makes redundant, so a list has a few for each thread at most.

use crate::runtime::os::arena;
use crate::runtime::{Table, ThreadId, When};
use std::ops::Range;

const WORD: usize = 8;
/// Heads of the addresses below this are in one table, and the others are hashed.
pub const DIRECT: usize = arena::ALL.end;
pub const TABLE: Range<usize> = 2 * DIRECT..2 * DIRECT + DIRECT / WORD * size_of::<u32>();

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Mark {
    Blank = 0,
    Freed = u32::MAX,
    /// fsv's own, and so not checked.
    Private = u32::MAX - 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    Load,
    /// An atomic access that writes.
    Store,
    /// A volatile read that may race, and a write that it may race with.
    TornRead,
    TornWrite,
    /// A change to a reference count that has no order, and a look at such a count.
    Tally,
    Peek,
    /// No access: these bytes are the word with the number in `time`.
    Word,
}

impl Kind {
    #[inline(always)]
    fn overwrites(self) -> bool {
        matches!(self, Self::Write | Self::TornWrite)
    }

    #[inline(always)]
    pub fn conflicts_with(self, other: Self) -> bool {
        use Kind::*;
        let one_way = |first, second| match first {
            Write => second != Word,
            TornWrite => !matches!(second, TornRead | Word),
            Store => second == Read,
            Tally => matches!(second, Read | Peek),
            _ => false,
        };
        one_way(self, other) || one_way(other, self)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub time: u32,
    /// The return address, or the number of the backtrace in a run that keeps those.
    pub origin: u32,
    pub thread: u16,
    pub kind: Kind,
}

impl Access {
    #[inline(always)]
    pub fn when(&self) -> When {
        When { thread: ThreadId::new(self.thread.into()), time: self.time }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    access: Access,
    /// One bit for each byte of the word.
    bytes: u8,
    next: u32,
}

pub enum Trouble {
    /// The address of a word that has been freed.
    Freed(usize),
    Race(Access),
}

pub struct Shadow {
    /// The first is never used, so that 0 ends a list.
    entries: Vec<Entry>,
    spare: u32,
    /// The words in the table whose heads may be set, other than those of the heap.
    touched: Vec<usize>,
    distant: Table<usize, u32>,
}

#[inline(always)]
fn place(word: usize) -> *mut u32 {
    std::ptr::with_exposed_provenance_mut(TABLE.start + word * size_of::<u32>())
}

/// Each word that the bytes overlap, with the bits of those in it.
#[inline(always)]
fn words(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
    (start / WORD..end.div_ceil(WORD)).map(move |word| {
        let (below, above) =
            (start.saturating_sub(word * WORD), (word * WORD + WORD).saturating_sub(end));
        (word, u8::MAX << below & u8::MAX >> above)
    })
}

impl Shadow {
    /// # Safety
    /// The table is reserved, and is no other's.
    pub unsafe fn new() -> Self {
        let access = Access { time: 0, origin: 0, thread: 0, kind: Kind::Word };
        let entries = vec![Entry { access, bytes: 0, next: 0 }];
        Self { entries, spare: 0, touched: Vec::new(), distant: Table::default() }
    }

    #[inline(always)]
    fn head(&self, word: usize) -> u32 {
        if word < DIRECT / WORD {
            // SAFETY: `new` was promised the table.
            unsafe { place(word).read() }
        } else {
            self.distant.get(&word).copied().unwrap_or(0)
        }
    }

    #[inline(always)]
    fn set_head(&mut self, word: usize, head: u32) {
        if word >= DIRECT / WORD {
            self.distant.insert(word, head);
            return;
        }
        // SAFETY: `new` was promised the table.
        let before = unsafe { place(word).replace(head) };
        if before == 0 && head != 0 && !arena::is_in_heap(word * WORD) {
            self.touched.push(word);
        }
    }

    #[inline(always)]
    fn push(&mut self, access: Access, bytes: u8, next: u32) -> u32 {
        let entry = Entry { access, bytes, next };
        let index = self.spare;
        if index == 0 {
            self.entries.push(entry);
            return self.entries.len() as u32 - 1;
        }
        self.spare = std::mem::replace(&mut self.entries[index as usize], entry).next;
        index
    }

    /// Takes `bytes` from the entries of a list that are `redundant`, and returns its new head.
    #[inline(always)]
    fn prune(&mut self, mut head: u32, bytes: u8, redundant: impl Fn(&Access) -> bool) -> u32 {
        let (mut previous, mut index) = (0, head);
        while index != 0 {
            let entry = &mut self.entries[index as usize];
            let next = entry.next;
            if redundant(&entry.access) {
                // A word is all of its bytes or none.
                let is_word = entry.access.kind == Kind::Word && entry.bytes & bytes != 0;
                entry.bytes &= if is_word { 0 } else { !bytes };
            }
            if entry.bytes == 0 {
                entry.next = std::mem::replace(&mut self.spare, index);
                *if previous == 0 {
                    &mut head
                } else {
                    &mut self.entries[previous as usize].next
                } = next;
            } else {
                previous = index;
            }
            index = next;
        }
        head
    }

    #[inline(always)]
    fn list(&self, head: u32) -> impl Iterator<Item = &Entry> {
        let entry = |index: u32| self.entries.get(index as usize).filter(|_| index != 0);
        std::iter::successors(entry(head), move |it| entry(it.next))
    }

    /// Checks an access as of kind `new.kind`, given which conflicting ones `race` with it.
    #[inline(always)]
    pub fn check(
        &self,
        bytes: Range<usize>,
        new: Access,
        mut races: impl FnMut(&Access) -> bool,
    ) -> Result<(), Trouble> {
        words(bytes).try_for_each(|(word, bytes)| self.check_word(word, bytes, new, &mut races))
    }

    #[inline(always)]
    fn check_word(
        &self,
        word: usize,
        bytes: u8,
        new: Access,
        races: &mut impl FnMut(&Access) -> bool,
    ) -> Result<(), Trouble> {
        let head = self.head(word);
        if head == Mark::Freed as u32 {
            return Err(Trouble::Freed(word * WORD));
        }
        let is_rival = |old: &&Entry| {
            old.access.thread != new.thread
                && old.bytes & bytes != 0
                && new.kind.conflicts_with(old.access.kind)
        };
        let rival = self.list(head).filter(is_rival).find(|old| races(&old.access));
        rival.map_or(Ok(()), |old| Err(Trouble::Race(old.access)))
    }

    /// Checks an access and remembers it.
    #[inline(always)]
    pub fn add(
        &mut self,
        bytes: Range<usize>,
        new: Access,
        mut races: impl FnMut(&Access) -> bool,
    ) -> Result<(), Trouble> {
        let (first, last) = (bytes.start / WORD, (bytes.end - 1) / WORD);
        if first == last {
            let bits = u8::MAX >> (WORD - bytes.len()) << (bytes.start % WORD);
            return self.add_to_word(first, bits, new, &mut races);
        }
        self.add_to_words(bytes, new, &mut races)
    }

    #[inline(never)]
    fn add_to_words(
        &mut self,
        bytes: Range<usize>,
        new: Access,
        races: &mut impl FnMut(&Access) -> bool,
    ) -> Result<(), Trouble> {
        words(bytes).try_for_each(|(word, bytes)| self.add_to_word(word, bytes, new, races))
    }

    #[inline(always)]
    fn add_to_word(
        &mut self,
        word: usize,
        bytes: u8,
        new: Access,
        races: &mut impl FnMut(&Access) -> bool,
    ) -> Result<(), Trouble> {
        let head = self.head(word);
        if head == 0 {
            let head = self.push(new, bytes, 0);
            self.set_head(word, head);
            return Ok(());
        }
        // Whatever this access could race with, the newest has been checked against.
        if let Some(newest) = self.entries.get_mut(head as usize)
            && newest.access.thread == new.thread
        {
            let old = newest.access;
            let stands_for_it =
                old.kind == new.kind || (old.kind, new.kind) == (Kind::Write, Kind::Read);
            if stands_for_it && old.time == new.time && newest.bytes & bytes == bytes {
                return Ok(());
            } else if old.kind == new.kind && newest.bytes == bytes {
                newest.access = new;
                return Ok(());
            }
        }
        self.add_to_list(word, bytes, new, races)
    }

    #[inline(never)]
    fn add_to_list(
        &mut self,
        word: usize,
        bytes: u8,
        new: Access,
        races: &mut impl FnMut(&Access) -> bool,
    ) -> Result<(), Trouble> {
        let head = self.head(word);
        if head == Mark::Private as u32 {
            return Ok(());
        }
        self.check_word(word, bytes, new, races)?;
        let rest = match new.kind {
            Kind::Write => self.prune(head, bytes, |_| true),
            Kind::TornWrite => self.prune(head, bytes, |old| new.kind.conflicts_with(old.kind)),
            _ => self.prune(head, bytes, |old| (old.thread, old.kind) == (new.thread, new.kind)),
        };
        let head = self.push(new, bytes, rest);
        self.set_head(word, head);
        Ok(())
    }

    /// For an access that comes after all others and before all that follow, and so needs no entry.
    #[inline]
    pub fn pass(&mut self, bytes: Range<usize>, kind: Kind) -> Result<(), Trouble> {
        for (word, bytes) in words(bytes) {
            match self.head(word) {
                head if head == Mark::Freed as u32 => return Err(Trouble::Freed(word * WORD)),
                head if head == 0 || head == Mark::Private as u32 => {}
                head => {
                    let head = self.prune(head, u8::MAX, |old| old.kind != Kind::Word);
                    let head = self.prune(head, bytes, |_| kind.overwrites());
                    self.set_head(word, head);
                }
            }
        }
        Ok(())
    }

    /// Whether nothing is known of these bytes, which are few.
    #[inline(always)]
    pub fn is_blank(&self, bytes: Range<usize>) -> bool {
        let (first, last) = (bytes.start / WORD, (bytes.end - 1) / WORD);
        last - first < 2 && self.head(first) | self.head(last) == 0
    }

    #[inline(always)]
    pub fn is_marked(&self, address: usize, mark: Mark) -> bool {
        self.head(address / WORD) == mark as u32
    }

    /// The number of the word that overlaps these bytes, and whether it is just those.
    #[inline]
    pub fn word_at(&self, bytes: Range<usize>) -> Option<(u32, bool)> {
        let (word, bytes) = words(bytes).next()?;
        let mut entries = self.list(self.head(word));
        let entry = entries.find(|it| it.access.kind == Kind::Word && it.bytes & bytes != 0)?;
        Some((entry.access.time, entry.bytes == bytes))
    }

    /// The bytes are aligned, and are this word from now on.
    pub fn set_word(&mut self, bytes: Range<usize>, number: u32) {
        for (word, bytes) in words(bytes).take(1) {
            let rest = self.prune(self.head(word), bytes, |old| old.kind == Kind::Word);
            let head = self.push(
                Access { time: number, origin: 0, thread: 0, kind: Kind::Word },
                bytes,
                rest,
            );
            self.set_head(word, head);
        }
    }

    /// Marks a block of the heap.
    #[inline]
    pub fn mark(&mut self, block: Range<usize>, mark: Mark) {
        assert!(block.end <= DIRECT);
        let words = block.start / WORD..block.end.div_ceil(WORD);
        // SAFETY: `new` was promised the table, and these heads are in it.
        unsafe { std::slice::from_raw_parts_mut(place(words.start), words.len()) }
            .fill(mark as u32);
    }

    /// Forgets memory that goes back to the system.
    pub fn forget(&mut self, bytes: Range<usize>) {
        let words = bytes.start / WORD..bytes.end.div_ceil(WORD);
        if words.len() > self.distant.len() + self.touched.len() {
            self.distant.retain(|word, _| !words.contains(word));
            let known: Vec<_> =
                self.touched.iter().copied().filter(|it| words.contains(it)).collect();
            known.into_iter().for_each(|word| self.set_head(word, 0));
        } else {
            words.for_each(|word| self.set_head(word, 0));
        }
    }

    /// `heap` has all the blocks that were marked.
    pub fn reset(&mut self, heap: impl Iterator<Item = Range<usize>>) {
        // SAFETY: `new` was promised the table, and these heads are in it.
        unsafe {
            self.touched.drain(..).for_each(|word| place(word).write(0));
            for used in heap.filter(|used| used.end <= DIRECT) {
                arena::wipe(place(used.start / WORD).addr()..place(used.end.div_ceil(WORD)).addr());
            }
        }
        self.entries.truncate(1);
        self.spare = 0;
        if !self.distant.is_empty() {
            self.distant.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    /// Against a list of every access so far, with clocks that threads pass to each other at random.
    #[test]
    fn a_race_is_found_exactly_if_some_earlier_access_has_one() {
        use Kind::*;
        let mut races = 0;
        for seed in 0..3000 {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            // SAFETY: no address here is in the table.
            let mut shadow = unsafe { Shadow::new() };
            let (mut clocks, mut all) = ([[0u32; 3]; 3], Vec::<(Range<usize>, Access)>::new());
            for _ in 0..40 {
                let (me, other) = (random.random_range(0..3), random.random_range(0..3));
                if random.random_bool(0.6) {
                    clocks[other][other] += 1;
                    clocks[me] = std::array::from_fn(|it| clocks[me][it].max(clocks[other][it]));
                }
                let kind = [Read, Read, Write, Load, Store, TornRead, TornWrite]
                    [random.random_range(0..7)];
                let start = DIRECT + random.random_range(0..24);
                let bytes = start..start + random.random_range(1..10);
                let new = Access { time: clocks[me][me], origin: 0, thread: me as u16, kind };
                let is_unseen = |old: &Access| {
                    old.thread != new.thread && clocks[me][old.thread as usize] <= old.time
                };
                let expected = all.iter().any(|(theirs, old)| {
                    theirs.start < bytes.end
                        && bytes.start < theirs.end
                        && kind.conflicts_with(old.kind)
                        && is_unseen(old)
                });
                let found = shadow.add(bytes.clone(), new, is_unseen).is_err();
                assert_eq!(found, expected, "seed {seed}: {new:?} at {bytes:?} after {all:?}");
                if found {
                    races += 1;
                    break;
                }
                all.push((bytes, new));
            }
        }
        assert!(races > 1000);
    }
}
