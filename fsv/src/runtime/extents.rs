//! Where the blocks that the program allocates outside any check begin and end, so that those which
//! a model captures can be found. A table has one mark for each word of memory.

use super::os::machine::WORD;
use super::os::sparse::Sparse;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::*};

const FIRST: u8 = 1;
const LAST: u8 = 2;
/// On a first word: some check has read the block, and may do so again.
const PINNED: u8 = 4;
/// A block is found from a pointer that is at most this far into it.
const MAX_OFFSET: usize = 16 << 10;

// SAFETY: zero is a mark.
static MARKS: Sparse<AtomicU8> = unsafe { Sparse::new() };
static PINS: AtomicUsize = AtomicUsize::new(0);

thread_local!(static OWN_WORK: Cell<u32> = const { Cell::new(0) });

/// While this lives, what its OS thread allocates is fsv's own, and so no part of a model's state.
pub struct OwnWork(PhantomData<*const ()>);

impl OwnWork {
    pub fn begin() -> Self {
        OWN_WORK.set(OWN_WORK.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for OwnWork {
    fn drop(&mut self) {
        OWN_WORK.set(OWN_WORK.get() - 1);
    }
}

#[inline]
pub fn note(block: *mut u8, size: usize) {
    if OWN_WORK.get() == 0 && !block.is_null() {
        note_lasting(block.expose_provenance(), size);
    }
}

/// Notes a block of the program's, such as one that has outlived its run.
#[inline]
pub fn note_lasting(start: usize, size: usize) {
    let (first, last) = (start / WORD, (start + size - 1) / WORD);
    MARKS.entry(last).store(LAST, Relaxed);
    MARKS.entry(first).store(if first == last { FIRST | LAST } else { FIRST }, Release);
}

/// Comes before a block is freed. Returns false if a check may still read it, so that it must stay.
#[inline]
pub fn forget(block: *mut u8, size: usize) -> bool {
    let first = MARKS.get(block.addr() / WORD).filter(|mark| mark.load(Relaxed) != 0);
    let Some(mark) = first.map(|mark| mark.swap(0, SeqCst)) else {
        return true;
    };
    let may_go = mark & PINNED == 0 || PINS.load(SeqCst) == 0;
    if may_go {
        MARKS.entry((block.addr() + size - 1) / WORD).store(0, Relaxed);
    }
    may_go
}

/// Keeps the blocks that it finds readable for as long as it lives.
#[derive(Debug)]
pub struct Pins(());

impl Pins {
    pub fn new() -> Self {
        PINS.fetch_add(1, SeqCst);
        Self(())
    }

    /// The words of the block that `address` is in. It need not be an address at all.
    pub fn block_around(&self, address: usize) -> Option<Range<usize>> {
        let (word, mark) = (address / WORD, |word| MARKS.get(word).map(|it| it.load(Acquire)));
        let earlier = (word.saturating_sub(MAX_OFFSET / WORD)..=word).rev();
        let (first, _) = earlier
            .map_while(|it| Some((it, mark(it)?)))
            .take_while(|&(it, mark)| it == word || mark & LAST == 0)
            .find(|(_, mark)| mark & FIRST != 0)?;
        let pin = |mark: u8| (mark & FIRST != 0).then_some(mark | PINNED);
        MARKS.entry(first).try_update(SeqCst, SeqCst, pin).ok()?;
        let last = (first..).find(|&it| mark(it).is_some_and(|mark| mark & LAST != 0))?;
        Some(first * WORD..(last + 1) * WORD)
    }
}

impl Drop for Pins {
    fn drop(&mut self) {
        PINS.fetch_sub(1, SeqCst);
    }
}

#[cfg(all(test, feature = "allocator"))]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_found_from_within_unless_it_is_fsvs_own() {
        let (theirs, pins) = (std::hint::black_box(vec![0usize; 9]), Pins::new());
        let words = theirs.as_ptr_range();
        let words = words.start.addr()..words.end.addr();
        assert_eq!(pins.block_around(words.end - 1), Some(words.clone()));
        assert_eq!(pins.block_around(words.end), None);
        let _own_work = OwnWork::begin();
        let ours = std::hint::black_box(vec![0usize; 9]);
        assert_eq!(pins.block_around(ours.as_ptr().addr()), None);
    }
}
