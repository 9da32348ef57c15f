//! What joins a `lock_api` lock to a model.
//!
//! The lock sits in a `Data`, so that a static one is fresh in each execution, and its raw lock
//! is told where the data is, so that a loop that only polls it counts as a spin.

use crate::runtime::Snapshot;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Where the data of a raw lock lies, relative to this field, so that both may move.
pub struct Watch {
    /// Zero if it is not known.
    offset: AtomicUsize,
    size: AtomicUsize,
}

impl Watch {
    pub const fn new() -> Self {
        Self { offset: AtomicUsize::new(0), size: AtomicUsize::new(0) }
    }

    fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// # Safety
    /// `data` must be part of the same value as `self`.
    pub unsafe fn point_at<T: ?Sized>(&self, data: *const T, size: usize) {
        self.size.store(size, Relaxed);
        self.offset.store(data.expose_provenance().wrapping_sub(self.address()), Relaxed);
    }

    fn bytes(&self) -> Option<*const [u8]> {
        let offset = Some(self.offset.load(Relaxed)).filter(|&offset| offset != 0)?;
        let start = ptr::with_exposed_provenance(self.address().wrapping_add(offset));
        Some(ptr::slice_from_raw_parts(start, self.size.load(Relaxed)))
    }

    /// The lock must be held.
    pub fn snapshot(&self) -> Option<Snapshot> {
        // SAFETY: the data lives as long as `self`, and the lock keeps writers out.
        self.bytes().map(|bytes| unsafe { Snapshot::take(bytes) })
    }

    /// The lock must be held.
    pub fn changed(&self, before: Option<Snapshot>) -> bool {
        // SAFETY: as above.
        before.zip(self.bytes()).is_none_or(|(before, bytes)| unsafe { before.changed(bytes) })
    }
}

/// Defines a lock that dereferences to `lock_api`'s. `$watch` finds the `Watch` of that one.
macro_rules! wrapper {
    ($(#[$doc:meta])* $name:ident, $constructor:ident, $inner:ty, $watch:expr) => {
        $(#[$doc])*
        ///
        /// It dereferences to `lock_api`'s lock, which has the rest of its methods.
        pub struct $name<T: ?Sized>(Data<$inner>);

        // SAFETY: shared access only ever reaches the inner lock.
        unsafe impl<T: ?Sized> Sync for $name<T> where $inner: Sync {}

        #[doc = concat!("[`", stringify!($name), "::new`].")]
        pub const fn $constructor<T>(value: T) -> $name<T> {
            $name::new(value)
        }

        impl<T> $name<T> {
            /// Creates an unlocked lock. A static one is fresh in each execution.
            pub const fn new(value: T) -> Self {
                Self(Data::new(<$inner>::new(value)))
            }

            /// Returns the data.
            pub fn into_inner(self) -> T {
                self.0.into_inner().into_inner()
            }
        }

        impl<T: ?Sized> std::ops::Deref for $name<T> {
            type Target = $inner;

            #[track_caller]
            fn deref(&self) -> &$inner {
                // SAFETY: nothing borrows it mutably, and the watch and the data are parts of it.
                unsafe {
                    let inner = &*self.0.get(Location::caller());
                    let watch: fn(&$inner) -> &Watch = $watch;
                    if crate::runtime::in_model() {
                        let data = inner.data_ptr();
                        watch(inner).point_at(data, size_of_val(&*(data as *const std::cell::UnsafeCell<T>)));
                    }
                    inner
                }
            }
        }

        impl<T: ?Sized> std::ops::DerefMut for $name<T> {
            #[track_caller]
            fn deref_mut(&mut self) -> &mut $inner {
                // SAFETY: `self` is borrowed exclusively.
                unsafe { &mut *self.0.get(Location::caller()) }
            }
        }

        impl<T: Default> Default for $name<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $name<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}
pub(super) use wrapper;
