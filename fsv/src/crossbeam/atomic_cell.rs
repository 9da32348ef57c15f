use super::wide::Wide;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use crate::sync::atomic::*;
use std::convert::Infallible;
use std::mem::{ManuallyDrop, needs_drop, transmute, transmute_copy};
use std::{fmt, ptr};

/// `crossbeam::atomic::AtomicCell`.
///
/// As in the original, a value that fits an atomic integer is one, with Acquire loads and Release
/// stores. Any other has the same orderings, though writers take a lock.
pub struct AtomicCell<T>(Storage<T>);

enum Storage<T> {
    /// Owns a `T`, as its zero-extended bits.
    Atomic(AtomicU64),
    Wide(Wide<T>),
}

/// Where a value lies among the bytes of its zero-extended bits.
const fn offset<T>() -> usize {
    if cfg!(target_endian = "big") { size_of::<u64>().saturating_sub(size_of::<T>()) } else { 0 }
}

/// `T` must be lock-free.
const fn into_bits<T>(value: T) -> u64 {
    let mut bits = 0_u64;
    // SAFETY: a lock-free `T` fits there, and is aligned.
    unsafe { (&raw mut bits).byte_add(offset::<T>()).cast::<T>().write(value) };
    bits
}

/// # Safety
/// The bits must come from `into_bits`, and be used once unless `T` is `Copy`.
unsafe fn from_bits<T>(bits: u64) -> T {
    // SAFETY: by the caller's promise.
    unsafe { (&raw const bits).byte_add(offset::<T>()).cast::<T>().read() }
}

#[track_caller]
fn replace<T>(wide: &Wide<T>, f: impl FnOnce(&T) -> T) -> T {
    let Ok(old) = wide.update(|old| Ok::<_, Infallible>(f(old)));
    old
}

impl<T> AtomicCell<T> {
    /// Creates a cell.
    pub const fn new(value: T) -> Self {
        if !Self::is_lock_free() {
            return Self(Storage::Wide(Wide::new(value)));
        }
        if size_of::<T>() != size_of::<usize>() {
            return Self(Storage::Atomic(AtomicU64::new(into_bits(value))));
        }
        // SAFETY: it has a pointer's size, and may be one, which a constant cannot turn into bits.
        // All atomics are one transparent word.
        Self(Storage::Atomic(unsafe {
            transmute::<AtomicPtr<()>, AtomicU64>(AtomicPtr::new(transmute_copy(
                &ManuallyDrop::new(value),
            )))
        }))
    }

    /// Whether `T` fits an atomic integer.
    pub const fn is_lock_free() -> bool {
        size_of::<T>() == align_of::<T>() && size_of::<T>() <= size_of::<u64>()
    }

    /// Returns the value.
    #[track_caller]
    pub fn into_inner(self) -> T {
        // SAFETY: the storage is moved out of a cell that is not dropped.
        match unsafe { ptr::read(&ManuallyDrop::new(self).0) } {
            // SAFETY: the atomic owned the value.
            Storage::Atomic(atomic) => unsafe { from_bits(atomic.into_inner()) },
            Storage::Wide(wide) => wide.into_inner(),
        }
    }

    /// A pointer to the value. A model does not see accesses through it.
    #[track_caller]
    pub fn as_ptr(&self) -> *mut T {
        match &self.0 {
            Storage::Atomic(atomic) => atomic.as_ptr().wrapping_byte_add(offset::<T>()).cast(),
            Storage::Wide(wide) => wide.as_ptr(),
        }
    }

    /// Stores a value, and drops the old one.
    #[track_caller]
    pub fn store(&self, value: T) {
        match &self.0 {
            Storage::Atomic(atomic) if !needs_drop::<T>() => {
                atomic.store(into_bits(value), Release)
            }
            _ => drop(self.swap(value)),
        }
    }

    /// Stores a value, and returns the old one.
    #[track_caller]
    pub fn swap(&self, value: T) -> T {
        match &self.0 {
            // SAFETY: the swap took the old value out.
            Storage::Atomic(atomic) => unsafe { from_bits(atomic.swap(into_bits(value), AcqRel)) },
            Storage::Wide(wide) => replace(wide, |_| value),
        }
    }

    /// Stores the default value, and returns the old one.
    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.swap(T::default())
    }
}

impl<T: Copy> AtomicCell<T> {
    /// Loads the value.
    #[track_caller]
    pub fn load(&self) -> T {
        match &self.0 {
            // SAFETY: it is `Copy`.
            Storage::Atomic(atomic) => unsafe { from_bits(atomic.load(Acquire)) },
            Storage::Wide(wide) => wide.load(),
        }
    }
}

impl<T: Copy + Eq> AtomicCell<T> {
    /// Stores `new` if the value equals `current`, and returns the old value.
    #[track_caller]
    pub fn compare_exchange(&self, mut current: T, new: T) -> Result<T, T> {
        let atomic = match &self.0 {
            Storage::Atomic(atomic) => atomic,
            Storage::Wide(wide) => {
                return wide.update(|&old| if old == current { Ok(new) } else { Err(old) });
            }
        };
        // Equal values may differ in their bits.
        while let Err(found) =
            atomic.compare_exchange(into_bits(current), into_bits(new), AcqRel, Acquire)
        {
            // SAFETY: it is `Copy`.
            let found = unsafe { from_bits(found) };
            if found != current {
                return Err(found);
            }
            current = found;
        }
        Ok(current)
    }

    /// Replaces the value by what `f` makes of it, unless that is `None`, and returns the old one.
    #[track_caller]
    pub fn fetch_update<F: FnMut(T) -> Option<T>>(&self, mut f: F) -> Result<T, T> {
        let mut old = self.load();
        while let Some(new) = f(old) {
            match self.compare_exchange(old, new) {
                Ok(old) => return Ok(old),
                Err(found) => old = found,
            }
        }
        Err(old)
    }
}

/// Defines a method that is the atomic's own, or else `$combine` under the lock.
macro_rules! fetch_method {
    ($name:ident, $value:ty, [$($atomic:ty)?], $combine:expr) => {
        #[doc = concat!("As `", stringify!($name), "` of an atomic, with AcqRel.")]
        #[track_caller]
        pub fn $name(&self, operand: $value) -> $value {
            $(if let Storage::Atomic(atomic) = &self.0 {
                // SAFETY: all atomics are one transparent word of zero-extended bits.
                return unsafe { &*ptr::from_ref(atomic).cast::<$atomic>() }.$name(operand, AcqRel);
            })?
            let combine: fn($value, $value) -> $value = $combine;
            let Storage::Wide(wide) = &self.0 else { unreachable!("the value is too wide for an atomic") };
            replace(wide, |&old| combine(old, operand))
        }
    };
}

macro_rules! bitwise {
    ($value:ty, $atomic:tt) => {
        fetch_method!(fetch_and, $value, $atomic, |a, b| a & b);
        fetch_method!(fetch_nand, $value, $atomic, |a, b| !(a & b));
        fetch_method!(fetch_or, $value, $atomic, |a, b| a | b);
        fetch_method!(fetch_xor, $value, $atomic, |a, b| a ^ b);
    };
}

macro_rules! integers {
    ($($value:ident $atomic:tt)*) => {$(
        impl AtomicCell<$value> {
            bitwise!($value, $atomic);
            fetch_method!(fetch_add, $value, $atomic, <$value>::wrapping_add);
            fetch_method!(fetch_sub, $value, $atomic, <$value>::wrapping_sub);
            fetch_method!(fetch_max, $value, $atomic, Ord::max);
            fetch_method!(fetch_min, $value, $atomic, Ord::min);
        }
    )*};
}

integers! {
    u8 [AtomicU8] u16 [AtomicU16] u32 [AtomicU32] u64 [AtomicU64] usize [AtomicUsize] u128 []
    i8 [AtomicI8] i16 [AtomicI16] i32 [AtomicI32] i64 [AtomicI64] isize [AtomicIsize] i128 []
}

impl AtomicCell<bool> {
    bitwise!(bool, [AtomicBool]);
}

impl<T> Drop for AtomicCell<T> {
    fn drop(&mut self) {
        if let Storage::Atomic(atomic) = &mut self.0
            && needs_drop::<T>()
        {
            // SAFETY: the atomic owns the value, and is not used again.
            drop(unsafe { from_bits::<T>(*atomic.get_mut()) });
        }
    }
}

impl<T: Default> Default for AtomicCell<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for AtomicCell<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for AtomicCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AtomicCell").field("value", &self.load()).finish()
    }
}
