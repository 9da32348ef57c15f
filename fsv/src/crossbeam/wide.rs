//! The storage of an `AtomicCell` that fits no atomic. The original has a sequence lock, so a load
//! acquires a write, which may be stale, and releases nothing.

use crate::parts::Op;
use crate::runtime::{self, Operation, Role, Site, Word};
use crate::sync::{Mutex, MutexGuard, PoisonError};
use std::mem::MaybeUninit;
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Release};

const LOAD: Op = &Operation::new("AtomicCell", "load", Role::Primitive);
const PUBLISH: Op = &Operation::new("AtomicCell", "store", Role::Internal);

struct Values<T> {
    latest: T,
    /// In a model, the bytes of each earlier one.
    earlier: Vec<MaybeUninit<u8>>,
    writes: u64,
}

/// Copies one version of a value. It is not generic, so `cargo fsv` does not take it for a race with a writer.
///
/// # Safety
/// `latest` has as many bytes as `copy`.
#[inline(never)]
#[expect(clippy::ptr_arg, reason = "the caller must not read the vector either")]
unsafe fn recall(
    earlier: &Vec<MaybeUninit<u8>>,
    latest: *const MaybeUninit<u8>,
    version: usize,
    copy: &mut [MaybeUninit<u8>],
) {
    let kept = earlier.get(version * copy.len()..).filter(|rest| !rest.is_empty());
    let source = kept.map_or(latest, <[_]>::as_ptr);
    // SAFETY: either has a whole value.
    unsafe { source.copy_to_nonoverlapping(copy.as_mut_ptr(), copy.len()) };
}

pub struct Wide<T> {
    values: Mutex<Values<T>>,
    /// How many writes there have been.
    version: Word,
}

impl<T> Wide<T> {
    pub const fn new(value: T) -> Self {
        Self {
            values: Mutex::new(Values { latest: value, earlier: Vec::new(), writes: 0 }),
            version: Word::new(0),
        }
    }

    #[track_caller]
    pub fn into_inner(self) -> T {
        self.values.into_inner().unwrap_or_else(PoisonError::into_inner).latest
    }

    #[track_caller]
    pub fn as_ptr(&self) -> *mut T {
        // SAFETY: the data is alive, and no reference is made.
        unsafe { &raw mut (*self.values.data_at(Site::caller())).latest }
    }

    #[track_caller]
    fn lock(&self) -> MutexGuard<'_, Values<T>> {
        self.values.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores what `f` makes of the value and returns the old one, unless `f` refuses.
    #[track_caller]
    pub fn update<E>(&self, f: impl FnOnce(&T) -> Result<T, E>) -> Result<T, E> {
        let mut values = self.lock();
        let new = f(&values.latest)?;
        let old = std::mem::replace(&mut values.latest, new);
        if runtime::in_model() {
            // SAFETY: those are the bytes of `old`. They become a value again only if `T` is `Copy`.
            let bytes = unsafe { slice::from_raw_parts((&raw const old).cast(), size_of::<T>()) };
            runtime::privately(|| values.earlier.extend_from_slice(bytes));
            values.writes += 1;
            self.version.store(PUBLISH, values.writes, Release, Site::caller());
        }
        Ok(old)
    }
}

impl<T: Copy> Wide<T> {
    #[track_caller]
    pub fn load(&self) -> T {
        if !runtime::in_model() {
            return self.lock().latest;
        }
        let version = self.version.load(LOAD, Acquire, Site::caller()) as usize;
        let mut copy = MaybeUninit::<T>::uninit();
        // SAFETY: a model's threads take turns, and a writer makes no event while it changes these. Each
        // version was a value.
        unsafe {
            let Values { latest, earlier, .. } = &*self.values.data_at(Site::caller());
            let bytes = slice::from_raw_parts_mut(copy.as_mut_ptr().cast(), size_of::<T>());
            recall(earlier, std::ptr::from_ref(latest).cast(), version, bytes);
            copy.assume_init()
        }
    }
}
