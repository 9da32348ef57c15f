//! What stands for `std::sync::atomic`: types with std's layout, whose operations name themselves.
//!
//! Instrumenting std's own would not do. The compiler's hook for a compare-exchange cannot fail
//! spuriously, and it has none for a maximum.

use super::atomics::{self, Call};
use crate::graph::Kind;
use crate::parts::Op;
use crate::sync::atomic::boolean::boolean_methods;
use crate::sync::atomic::common::prelude::*;
use crate::sync::atomic::integer::integer_methods;
use crate::sync::atomic::pointer::pointer_methods;
use std::sync::atomic as real;

macro_rules! in_place {
    ($atomic:ident $(<$param:ident>)?, $value:ty) => {
        #[doc = concat!("[`std::sync::atomic::", stringify!($atomic), "`].")]
        #[repr(transparent)]
        pub struct $atomic$(<$param>)?(real::$atomic$(<$param>)?);

        impl$(<$param>)? Raw for real::$atomic$(<$param>)? {
            #[inline(always)]
            fn perform(&self, kind: Kind, op: Op, operands: [u64; 2], orders: [Ordering; 2], site: Site) -> Result<u64, u64> {
                let (address, size) = (self.as_ptr().expose_provenance(), size_of::<$value>());
                // SAFETY: this is such an integer.
                unsafe { atomics::make(&Call::new(address, size, kind, op, operands, orders), site) }
            }
        }

        common_methods!($atomic$(<$param>)?, $value);

        impl$(<$param>)? $atomic$(<$param>)? {
            /// Creates an atomic.
            #[inline]
            pub const fn new(value: $value) -> Self {
                Self(real::$atomic::new(value))
            }

            /// Views an existing value as an atomic.
            ///
            /// # Safety
            /// As for std's `from_ptr`.
            #[inline]
            pub const unsafe fn from_ptr<'a>(ptr: *mut $value) -> &'a Self {
                // SAFETY: the caller vouches for `ptr`, and `Self` is laid out as std's atomic.
                unsafe { &*ptr.cast() }
            }

            /// Views a borrowed value as an atomic.
            #[inline]
            pub fn from_mut(v: &mut $value) -> &mut Self {
                &mut Self::from_mut_slice(std::slice::from_mut(v))[0]
            }

            /// Views borrowed values as atomics.
            #[inline]
            pub fn from_mut_slice(v: &mut [$value]) -> &mut [Self] {
                // SAFETY: `Self` is laid out as std's atomic.
                unsafe { &mut *(std::ptr::from_mut(real::$atomic::from_mut_slice(v)) as *mut [Self]) }
            }

            /// Borrows the values.
            #[inline]
            pub fn get_mut_slice(this: &mut [Self]) -> &mut [$value] {
                // SAFETY: `Self` is laid out as its value, and nothing else can use these.
                unsafe { &mut *(std::ptr::from_mut(this) as *mut [$value]) }
            }

            /// A pointer to the value.
            #[inline]
            pub const fn as_ptr(&self) -> *mut $value {
                self.0.as_ptr()
            }

            /// Borrows the value.
            #[inline]
            pub fn get_mut(&mut self) -> &mut $value {
                self.0.get_mut()
            }

            /// Returns the value.
            #[inline]
            pub const fn into_inner(self) -> $value {
                self.0.into_inner()
            }
        }

        /// For the methods of a later std.
        impl$(<$param>)? std::ops::Deref for $atomic$(<$param>)? {
            type Target = real::$atomic$(<$param>)?;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}

macro_rules! integers {
    ($($atomic:ident $value:ident)*) => {$(
        in_place!($atomic, $value);

        impl $atomic {
            integer_methods!($value);
        }
    )*};
}

integers! {
    AtomicU8 u8 AtomicU16 u16 AtomicU32 u32 AtomicU64 u64 AtomicUsize usize
    AtomicI8 i8 AtomicI16 i16 AtomicI32 i32 AtomicI64 i64 AtomicIsize isize
}

in_place!(AtomicBool, bool);

impl AtomicBool {
    boolean_methods!();
}

in_place!(AtomicPtr<T>, *mut T);
pointer_methods!();

macro_rules! initial {
    ($($name:ident $atomic:ident $value:literal)*) => {$(
        /// The old form of `new`.
        #[expect(clippy::declare_interior_mutable_const, reason = "std has it so")]
        pub const $name: $atomic = $atomic::new($value);
    )*};
}

initial!(ATOMIC_BOOL_INIT AtomicBool false ATOMIC_ISIZE_INIT AtomicIsize 0 ATOMIC_USIZE_INIT AtomicUsize 0);

pub use crate::sync::atomic::{fence, spin_loop_hint};
