//! The storage of an `AtomicCell` that fits no atomic. The original has a sequence lock, so a load
//! acquires a write, which may be stale, and releases nothing.

use crate::parts::Op;
use crate::runtime::{self, Operation, Role, Site, Word};
use crate::sync::{Mutex, MutexGuard, PoisonError};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Release};

const LOAD: Op = &Operation::new("AtomicCell", "load", Role::Primitive);
const PUBLISH: Op = &Operation::new("AtomicCell", "store", Role::Internal);

struct Values<T> {
    latest: T,
    /// In a model, the bytes of each earlier one.
    earlier: Vec<MaybeUninit<T>>,
}

pub struct Wide<T> {
    values: Mutex<Values<T>>,
    /// How many writes there have been.
    version: Word,
}

impl<T> Wide<T> {
    pub const fn new(value: T) -> Self {
        Self {
            values: Mutex::new(Values { latest: value, earlier: Vec::new() }),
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
            // SAFETY: the copy is never dropped, and is read only if `T` is `Copy`.
            let bytes = unsafe { (&raw const old).cast::<MaybeUninit<T>>().read() };
            runtime::privately(|| values.earlier.push(bytes));
            self.version.store(PUBLISH, values.earlier.len() as u64, Release, Site::caller());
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
        // SAFETY: a model's threads take turns, and a writer makes no event while it changes these.
        let Values { latest, earlier } = unsafe { &*self.values.data_at(Site::caller()) };
        // SAFETY: each of them was a value.
        earlier.get(version).map_or(*latest, |value| unsafe { value.assume_init() })
    }
}
