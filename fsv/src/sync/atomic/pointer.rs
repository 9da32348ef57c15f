use super::common::prelude::*;
use std::marker::PhantomData;

/// [`std::sync::atomic::AtomicPtr`].
#[repr(transparent)]
pub struct AtomicPtr<T>(Word, PhantomData<std::sync::atomic::AtomicPtr<T>>);

impl<T> Bits for *mut T {
    const NOUN: &'static str = "AtomicPtr";
    const FORMAT: Format = Format::Pointer;

    fn into_bits(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn from_bits(bits: u64) -> Self {
        std::ptr::with_exposed_provenance_mut(bits as usize)
    }
}

macro_rules! pointer_methods {
    () => {
        impl<T> AtomicPtr<T> {
            fetch_methods! { *mut T, usize;
                fetch_byte_add "Moves the address up by bytes" usize::wrapping_add;
                fetch_byte_sub "Moves the address down by bytes" usize::wrapping_sub;
                fetch_and "Applies bitwise and to the address" |a, b| a & b;
                fetch_or "Applies bitwise or to the address" |a, b| a | b;
                fetch_xor "Applies bitwise xor to the address" |a, b| a ^ b;
            }

            /// Moves the address up by elements, and returns the old value.
            #[track_caller]
            pub fn fetch_ptr_add(&self, count: usize, order: Ordering) -> *mut T {
                self.fetch_byte_add(count.wrapping_mul(size_of::<T>()), order)
            }

            /// Moves the address down by elements, and returns the old value.
            #[track_caller]
            pub fn fetch_ptr_sub(&self, count: usize, order: Ordering) -> *mut T {
                self.fetch_byte_sub(count.wrapping_mul(size_of::<T>()), order)
            }
        }

        impl<T> std::fmt::Pointer for AtomicPtr<T> {
            #[track_caller]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Pointer::fmt(&self.load(Ordering::Relaxed), f)
            }
        }
    };
}
#[cfg(feature = "instrumented")]
pub(crate) use pointer_methods;

common_methods!(AtomicPtr<T>, *mut T);
word_methods!(AtomicPtr<T>, *mut T);
pointer_methods!();

impl<T> AtomicPtr<T> {
    /// Creates an atomic.
    pub const fn new(value: *mut T) -> Self {
        Self(Word::from_pointer(value.cast()), PhantomData)
    }
}
