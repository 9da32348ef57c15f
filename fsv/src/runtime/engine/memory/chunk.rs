//! Aligned slabs that small blocks are cut from. Any thread can tell whether an address is in one.

use crate::runtime::os::arena;
use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicIsize, AtomicPtr, AtomicU64, AtomicUsize, Ordering::*};

const BITS: u32 = 18;
pub const BYTES: usize = 1 << BITS;
const LAYOUT: Layout = match Layout::from_size_align(BYTES, BYTES) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

/// What the owning heap adds to a chunk's count, so that it outweighs any number of blocks.
const OWNED: isize = isize::MAX / 2;

/// Large, so that the table of pages adds little to the statics that a spin is checked against.
const PAGE_BITS: u32 = 24;
type Page = [AtomicU64; (1 << PAGE_BITS) / 64];

/// One bit for each chunk-sized piece of a 48-bit address space.
static PAGES: [AtomicPtr<Page>; 1 << (48 - BITS - PAGE_BITS)] =
    [const { AtomicPtr::new(null_mut()) }; _];

#[repr(C, align(64))]
pub struct Header {
    /// Blocks that outlived their run, plus `OWNED` while a heap allocates from the chunk.
    count: AtomicIsize,
    /// The heap that allocates from it, or 0, and which of that heap's regions it is.
    pub owner: AtomicUsize,
    pub region: AtomicUsize,
    /// In a slot of the arena, which all heaps share, the end of the blocks that outlived their runs.
    pub floor: AtomicUsize,
}

#[derive(Clone, Copy)]
pub struct Chunk(NonNull<Header>);

/// The page of an address, and its word and bit there.
#[inline]
fn place(address: usize) -> Option<(&'static AtomicPtr<Page>, usize, u64)> {
    let number = address >> BITS;
    Some((PAGES.get(number >> PAGE_BITS)?, number % (1 << PAGE_BITS) / 64, 1 << (number % 64)))
}

#[inline]
pub fn containing(address: usize) -> Option<Chunk> {
    if let Some(slot) = arena::slot_of(address) {
        return Some(Chunk::at_slot(slot));
    }
    let (page, word, bit) = place(address)?;
    // SAFETY: pages are never freed.
    let page = unsafe { page.load(Acquire).as_ref() }?;
    let base = std::ptr::with_exposed_provenance_mut(address & !(BYTES - 1));
    NonNull::new(base).filter(|_| page[word].load(Acquire) & bit != 0).map(Chunk)
}

fn register(address: usize, present: bool) {
    let (slot, word, bit) = place(address).expect("the system allocates below 2^48");
    // SAFETY: zeroed memory is an empty page, and a page that has been published is never freed.
    let page = unsafe {
        if slot.load(Acquire).is_null() {
            let page = System.alloc_zeroed(Layout::new::<Page>());
            if page.is_null() {
                handle_alloc_error(Layout::new::<Page>());
            } else if slot.compare_exchange(null_mut(), page.cast(), AcqRel, Acquire).is_err() {
                System.dealloc(page, Layout::new::<Page>());
            }
        }
        &*slot.load(Acquire)
    };
    match present {
        true => page[word].fetch_or(bit, AcqRel),
        false => page[word].fetch_and(!bit, AcqRel),
    };
}

impl Chunk {
    pub fn new(owner: usize) -> Self {
        // SAFETY: the layout is not empty.
        let base = NonNull::new(unsafe { System.alloc(LAYOUT) })
            .unwrap_or_else(|| handle_alloc_error(LAYOUT));
        let header =
            Header { count: OWNED.into(), owner: owner.into(), region: 0.into(), floor: 0.into() };
        // SAFETY: the memory is new, and aligned for a header.
        unsafe { base.cast().write(header) };
        register(base.as_ptr().expose_provenance(), true);
        Self(base.cast())
    }

    #[inline]
    fn at_slot(slot: usize) -> Self {
        let base = std::ptr::with_exposed_provenance_mut(arena::heap(slot).start);
        Self(NonNull::new(base).expect("the arena is not at 0"))
    }

    /// The heap of a slot of the arena, which is never given up.
    ///
    /// # Safety
    /// The arena is reserved.
    pub unsafe fn of_slot(slot: usize) -> Self {
        let chunk = Self::at_slot(slot);
        // SAFETY: by the caller's promise, and zeros are a header.
        unsafe { chunk.header() }.count.store(OWNED, Relaxed);
        chunk
    }

    #[inline]
    pub fn base(self) -> usize {
        self.0.addr().get()
    }

    /// # Safety
    /// The caller owns the chunk, or a block in it.
    #[inline]
    pub unsafe fn header<'a>(self) -> &'a Header {
        // SAFETY: the chunk is alive, by the caller's promise.
        unsafe { self.0.as_ref() }
    }

    /// # Safety
    /// As for `header`. A negative number keeps blocks; a positive one gives up as many.
    pub unsafe fn release_blocks(self, blocks: isize) {
        // SAFETY: the chunk is alive until its count is 0, and then nobody else can reach it.
        unsafe {
            if self.header().count.fetch_sub(blocks, AcqRel) == blocks {
                register(self.base(), false);
                System.dealloc(self.0.as_ptr().cast(), LAYOUT);
            }
        }
    }

    /// # Safety
    /// The caller owns the chunk, and does not use it again.
    pub unsafe fn disown(self) {
        // SAFETY: by the caller's promise.
        unsafe {
            self.header().owner.store(0, Relaxed);
            self.release_blocks(OWNED);
        }
    }
}
