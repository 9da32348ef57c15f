use super::{Arc, Block, Counts, DEREF};
use crate::runtime::{self, Site};
use std::fmt;
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::ptr::{self, NonNull};

/// The address in a handle that has no block.
const DANGLING: NonZero<usize> = NonZero::<usize>::MAX;

/// [`std::sync::Weak`].
pub struct Weak<T: ?Sized> {
    pub(super) block: NonNull<Block<T>>,
}

// SAFETY: it is no more than an `Arc` that may be gone.
unsafe impl<T: ?Sized + Send + Sync> Send for Weak<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Send + Sync> Sync for Weak<T> {}

impl<T> Weak<T> {
    /// Creates a handle that never upgrades.
    pub const fn new() -> Self {
        Self { block: NonNull::without_provenance(DANGLING) }
    }
}

impl<T: ?Sized> Weak<T> {
    pub(super) fn counts(&self) -> Option<&Counts> {
        // SAFETY: a handle keeps its block allocated, if it has one.
        (self.block.addr() != DANGLING).then(|| unsafe { Block::counts(self.block) })
    }

    /// A strong handle, if the value is still there.
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        runtime::use_handle(self, DEREF, Site::caller());
        self.counts()?.upgrade(Site::caller()).then(|| Arc::at(self.block))
    }

    /// The number of strong handles.
    #[track_caller]
    pub fn strong_count(&self) -> usize {
        let site = Site::caller();
        self.counts().map_or(0, |counts| counts.read(site).0)
    }

    /// The number of weak handles, or 0 if no strong one is left.
    #[track_caller]
    pub fn weak_count(&self) -> usize {
        let site = Site::caller();
        self.counts().map_or(0, |counts| counts.read(site).1)
    }

    /// Whether both are handles to one allocation, or to none.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        ptr::addr_eq(self.block.as_ptr(), other.block.as_ptr())
    }

    /// The address of the value, which may be gone.
    pub fn as_ptr(&self) -> *const T {
        match self.counts() {
            // SAFETY: the block is allocated.
            Some(_) => unsafe { Block::value(self.block) },
            None => self.block.as_ptr() as *const T,
        }
    }

    /// Turns the handle into a pointer, which keeps its count.
    #[must_use = "losing the pointer will leak memory"]
    pub fn into_raw(self) -> *const T {
        ManuallyDrop::new(self).as_ptr()
    }

    /// Undoes [`into_raw`](Self::into_raw).
    ///
    /// # Safety
    /// `ptr` must come from `into_raw`, and its count must not have been given up.
    pub unsafe fn from_raw(ptr: *const T) -> Self {
        // SAFETY: it is either the dangling address, or its count keeps its block allocated.
        let block = unsafe {
            if ptr.addr() == DANGLING.get() {
                NonNull::new_unchecked(ptr as *mut Block<T>)
            } else {
                Block::of_value(ptr)
            }
        };
        Self { block }
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        runtime::use_handle(self, DEREF, Site::caller());
        if let Some(counts) = self.counts() {
            counts.add_weak(Site::caller());
        }
        Self { block: self.block }
    }
}

impl<T: ?Sized> Drop for Weak<T> {
    fn drop(&mut self) {
        if self.counts().is_some_and(Counts::drop_weak) {
            // SAFETY: the strong handles gave up their weak count after the value, and this was the last.
            unsafe { Block::free(self.block) };
        }
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(Weak)")
    }
}
