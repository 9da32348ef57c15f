//! An array with an element for each of 2^47 indices, of which only those in use cost memory.
//! It is safe to use inside an allocator.

use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::*};

const PAGE_BITS: u32 = 25;
const PAGES: usize = if usize::BITS == 64 { 1 << (47 - PAGE_BITS) } else { 1 << (32 - PAGE_BITS) };

/// The table of pages is not itself a static, since the proof of a spin reads all of those.
pub struct Sparse<T>(AtomicPtr<AtomicPtr<T>>);

/// The array in `slot`, which is made of zeros if there is none yet.
#[inline]
fn array<T>(slot: &AtomicPtr<T>, len: usize) -> *mut T {
    #[cold]
    fn make<T>(slot: &AtomicPtr<T>, len: usize) -> *mut T {
        let layout = Layout::array::<T>(len).expect("a page fits in memory");
        // SAFETY: the layout is not empty, and an array that lost the race was never shared.
        unsafe {
            let new = System.alloc_zeroed(layout);
            if new.is_null() {
                handle_alloc_error(layout);
            }
            let won = slot.compare_exchange(null_mut(), new.cast(), AcqRel, Acquire);
            won.map(|_| new.cast())
                .inspect_err(|_| System.dealloc(new, layout))
                .unwrap_or_else(|it| it)
        }
    }
    Some(slot.load(Acquire)).filter(|it| !it.is_null()).unwrap_or_else(|| make(slot, len))
}

impl<T: Sync> Sparse<T> {
    /// # Safety
    /// All zeros are a `T`.
    pub const unsafe fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    /// `None` stands for an element that is still zero.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        let pages =
            Some(self.0.load(Acquire)).filter(|it| !it.is_null() && index >> PAGE_BITS < PAGES)?;
        // SAFETY: both indices are within their arrays, which are never freed.
        unsafe {
            let page = (*pages.add(index >> PAGE_BITS)).load(Acquire);
            (!page.is_null()).then(|| &*page.add(index % (1 << PAGE_BITS)))
        }
    }

    #[inline]
    pub fn entry(&self, index: usize) -> &T {
        assert!(index >> PAGE_BITS < PAGES, "the system allocates below 2^48");
        // SAFETY: as in `get`.
        unsafe {
            let page = &*array(&self.0, PAGES).add(index >> PAGE_BITS);
            &*array(page, 1 << PAGE_BITS).add(index % (1 << PAGE_BITS))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicU8;

    #[test]
    fn only_an_entry_makes_a_page() {
        // SAFETY: zero is a byte.
        static BYTES: Sparse<AtomicU8> = unsafe { Sparse::new() };
        let read = |index| BYTES.get(index).map(|it| it.load(Relaxed));
        assert_eq!(read(5), None);
        BYTES.entry(5).store(7, Relaxed);
        assert_eq!([5, 6, 1 << PAGE_BITS, usize::MAX].map(read), [Some(7), Some(0), None, None]);
    }
}
