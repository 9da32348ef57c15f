//! Plain accesses are written down as they are made, and checked when their thread next enters fsv.
//! Until then no other thread runs, and no block is freed.
//!
//! Most are to a part of the thread's stack that no other has used. Those are only kept, in case one does,
//! or else are skipped.

use super::shadow;
use crate::runtime::os::{arena, machine};
use crate::runtime::{MAX_THREADS, When};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

/// So many stay in the processor's cache until they are checked.
const BATCH: usize = 1 << 10;
const CAPACITY: usize = 1 << 16;
/// It is not in a static, since the proof of a spin compares those.
pub const PAGES: Range<usize> = shadow::TABLE.end..shadow::TABLE.end + size_of::<Pages>();

#[repr(C)]
struct Pages {
    len: usize,
    checked: usize,
    /// An access that finds this many must be checked at once.
    limit: usize,
    statics: Range<usize>,
    thread_locals: Range<usize>,
    hash_keys: Range<usize>,
    /// Whether accesses to the private part of a stack are not even written down.
    skips: bool,
    /// For each thread, where that part ends: the lowest address that another has used in any run.
    shared_from: [usize; MAX_THREADS],
    entries: [Entry; CAPACITY],
}

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Entry {
    pub address: usize,
    pub address_of_code: u32,
    /// Twice the size, and one more for a write.
    shape: u32,
}

impl Entry {
    #[inline(always)]
    pub fn bytes(&self) -> Range<usize> {
        self.address..self.address + self.shape as usize / 2
    }

    #[inline(always)]
    pub fn writes(&self) -> bool {
        self.shape % 2 == 1
    }
}

#[inline(always)]
fn pages() -> *mut Pages {
    with_exposed_provenance_mut(PAGES.start)
}

/// Whether this is a model thread's own stack. Any other belongs to fsv or to another OS thread.
#[inline(always)]
pub fn is_on_model_stack() -> bool {
    arena::ALL.contains(&machine::current_frame())
}

/// Writes an access down, or passes over it. Returns false if it must be checked at once.
#[inline(always)]
pub fn note(address: usize, size: usize, writes: bool, address_of_code: usize) -> bool {
    let frame = machine::current_frame();
    let Some(slot) = arena::slot_of(frame) else {
        return true;
    };
    // SAFETY: the pages are reserved with the arena, and one OS thread at a time is on a stack there.
    let pages = unsafe { &mut *pages() };
    if pages.skips && frame <= address && address.wrapping_add(size) <= pages.shared_from[slot] {
        return true;
    } else if !arena::ALL.contains(&address) {
        if address < pages.statics.start {
            return true;
        } else if pages.thread_locals.contains(&address) {
            return !pages.hash_keys.contains(&address);
        } else if writes || address >= pages.statics.end {
            // It may have to be undone, or be fsv's own.
            return false;
        }
    }
    size == 0 || pages.add(address, size, writes, address_of_code)
}

impl Pages {
    #[inline(always)]
    fn add(&mut self, address: usize, size: usize, writes: bool, address_of_code: usize) -> bool {
        let (len, address_of_code) = (self.len, address_of_code as u32);
        let fits = len < self.limit && size < 1 << 30;
        if fits {
            let shape = 2 * size as u32 + u32::from(writes);
            self.entries[len % CAPACITY] = Entry { address, address_of_code, shape };
            self.len = len + 1;
        }
        fits
    }
}

/// # Safety
/// The pages are reserved, and this OS thread has the run.
#[inline(always)]
pub unsafe fn has_news() -> bool {
    // SAFETY: by the caller's promise.
    unsafe { (*pages()).len != (*pages()).checked }
}

pub struct Journal {
    /// The entries that may still be needed, and when each batch was made.
    batches: Vec<(Range<usize>, When)>,
    is_open: bool,
}

impl Journal {
    /// # Safety
    /// The pages are reserved, and are no other's.
    pub unsafe fn new() -> Self {
        let mut journal = Self { batches: Vec::new(), is_open: false };
        journal.pages().shared_from = std::array::from_fn(|slot| arena::stack(slot).end);
        journal
    }

    /// The part of a thread's stack that no other has used.
    #[inline(always)]
    pub fn private(&mut self, slot: usize) -> Range<usize> {
        arena::stack(slot).start..self.pages().shared_from[slot]
    }

    pub fn share(&mut self, slot: usize, from: usize) {
        self.pages().shared_from[slot] = from;
    }

    #[inline]
    pub fn skip_private(&mut self, skips: bool) {
        self.pages().skips = skips && self.is_open;
    }

    #[inline(always)]
    fn pages(&mut self) -> &mut Pages {
        // SAFETY: `new` was promised them, and no instrumented code runs while this is borrowed.
        unsafe { &mut *pages() }
    }

    /// Unless it `is_open`, each access of this run is checked at once.
    pub fn begin_run(
        &mut self,
        is_open: bool,
        [statics, thread_locals, hash_keys]: [Range<usize>; 3],
    ) {
        let pages = self.pages();
        (pages.statics, pages.thread_locals, pages.hash_keys) = (statics, thread_locals, hash_keys);
        self.is_open = is_open;
        self.clear();
    }

    #[inline]
    pub fn clear(&mut self) {
        self.batches.clear();
        let limit = if self.is_open { BATCH } else { 0 };
        let pages = self.pages();
        (pages.len, pages.checked, pages.limit) = (0, 0, limit);
    }

    /// Returns whether there was room.
    pub fn add(&mut self, bytes: Range<usize>, writes: bool, address_of_code: usize) -> bool {
        self.pages().add(bytes.start, bytes.len(), writes, address_of_code)
    }

    /// Forgets what fsv's own code has written down since the last check.
    #[inline]
    pub fn drop_news(&mut self) {
        self.pages().len = self.pages().checked;
    }

    /// The numbers of the entries that have yet to be checked, which were made at this time.
    #[inline]
    pub fn take_news(&mut self, when: When) -> Range<usize> {
        let pages = self.pages();
        let news = std::mem::replace(&mut pages.checked, pages.len)..pages.len;
        pages.limit = CAPACITY.min(pages.len + BATCH);
        self.batches.push((news.clone(), when));
        news
    }

    #[inline]
    pub fn is_full(&mut self) -> bool {
        self.pages().len + BATCH > CAPACITY
    }

    #[inline(always)]
    pub fn entry(&self, number: usize) -> Entry {
        // SAFETY: as in `pages`.
        unsafe { (*pages()).entries[number % CAPACITY] }
    }

    /// The last reads of a whole batch that were also made at its start, as those of a poll are.
    #[inline]
    pub fn repeated_reads(&self, news: Range<usize>) -> impl Iterator<Item = Entry> {
        let turn = if news.len() < BATCH { 0 } else { 8 };
        let entries = news.map(|number| self.entry(number));
        let first = entries.clone().take(turn);
        entries
            .rev()
            .take(turn)
            .filter(move |it| !it.writes() && first.clone().any(|old| old == *it))
    }

    /// The accesses that are kept, oldest first.
    pub fn kept(&self) -> impl Iterator<Item = (Entry, When)> {
        let batch =
            |(numbers, when): &(Range<usize>, When)| numbers.clone().zip(std::iter::repeat(*when));
        self.batches.iter().flat_map(batch).map(|(number, when)| (self.entry(number), when))
    }
}
