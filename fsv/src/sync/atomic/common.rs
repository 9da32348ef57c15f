//! The methods that all atomic types share.

/// Implements them for a tuple struct whose first field is `Raw`.
macro_rules! common_methods {
    ($atomic:ident $(<$param:ident>)?, $value:ty) => {
        impl$(<$param>)? $atomic$(<$param>)? {
            /// Loads the value.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                Bits::from_bits(Raw::load(&self.0, &const { access::<$value>("load") }, order))
            }

            /// Stores a value.
            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                Raw::store(&self.0, &const { access::<$value>("store") }, value.into_bits(), order);
            }

            /// Stores a value, and returns the old one.
            #[track_caller]
            pub fn swap(&self, value: $value, order: Ordering) -> $value {
                let op = &const { update::<$value>("swap", |_, new, _| Effect::Write(new)) };
                Bits::from_bits(Raw::update(&self.0, op, value.into_bits(), order))
            }

            /// The old form of [`compare_exchange`](Self::compare_exchange).
            #[track_caller]
            pub fn compare_and_swap(&self, current: $value, new: $value, order: Ordering) -> $value {
                let (Ok(old) | Err(old)) = self.compare_exchange(current, new, order, load_order(order));
                old
            }

            /// Stores `new` if the value is `current`, and returns the old value.
            #[track_caller]
            pub fn compare_exchange(&self, current: $value, new: $value, success: Ordering, failure: Ordering) -> Result<$value, $value> {
                let op = &const { exchange::<$value>("compare_exchange", Style::Plain) };
                Self::decode(Raw::exchange(&self.0, op, [current.into_bits(), new.into_bits()], [success, failure]))
            }

            /// As [`compare_exchange`](Self::compare_exchange), but it may fail spuriously.
            #[track_caller]
            pub fn compare_exchange_weak(&self, current: $value, new: $value, success: Ordering, failure: Ordering) -> Result<$value, $value> {
                let op = &const { exchange::<$value>("compare_exchange_weak", Style::Weak) };
                Self::decode(Raw::exchange(&self.0, op, [current.into_bits(), new.into_bits()], [success, failure]))
            }

            /// Replaces the value by what `f` makes of it, unless that is `None`, and returns the old one.
            #[track_caller]
            pub fn fetch_update<F>(&self, set_order: Ordering, fetch_order: Ordering, mut f: F) -> Result<$value, $value>
            where
                F: FnMut($value) -> Option<$value>,
            {
                let op = &const { exchange::<$value>("fetch_update", Style::Confirming) };
                let next = &mut |old| f(Bits::from_bits(old)).map(Bits::into_bits);
                Self::decode(Raw::fetch_update(&self.0, op, [set_order, fetch_order], size_of::<F>() != 0, next))
            }

            /// The newer name of [`fetch_update`](Self::fetch_update).
            #[track_caller]
            pub fn try_update(&self, set_order: Ordering, fetch_order: Ordering, f: impl FnMut($value) -> Option<$value>) -> Result<$value, $value> {
                self.fetch_update(set_order, fetch_order, f)
            }

            /// Replaces the value by what `f` makes of it, and returns the old one.
            #[track_caller]
            pub fn update(&self, set_order: Ordering, fetch_order: Ordering, mut f: impl FnMut($value) -> $value) -> $value {
                let (Ok(old) | Err(old)) = self.fetch_update(set_order, fetch_order, move |old| Some(f(old)));
                old
            }

            fn decode(result: Result<u64, u64>) -> Result<$value, $value> {
                result.map(Bits::from_bits).map_err(Bits::from_bits)
            }
        }

        impl$(<$param>)? Default for $atomic$(<$param>)? {
            fn default() -> Self {
                Self::new(Bits::from_bits(0))
            }
        }

        impl$(<$param>)? From<$value> for $atomic$(<$param>)? {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        impl$(<$param>)? std::fmt::Debug for $atomic$(<$param>)? {
            #[track_caller]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.load(Ordering::Relaxed), f)
            }
        }

        impl$(<$param>)? std::panic::RefUnwindSafe for $atomic$(<$param>)? {}
    };
}

/// The ways to the value itself, for a tuple struct whose first field is a `Word`.
macro_rules! word_methods {
    ($atomic:ident $(<$param:ident>)?, $value:ty) => {
        impl$(<$param>)? $atomic$(<$param>)? {
            /// Views an existing value as an atomic.
            ///
            /// # Safety
            /// As for std's `from_ptr`.
            pub unsafe fn from_ptr<'a>(ptr: *mut $value) -> &'a Self {
                // SAFETY: the caller vouches for `ptr`, and `Self` is a transparent `Word`.
                unsafe {
                    let word = Word::from_ptr(ptr.cast(), size_of::<$value>());
                    &*std::ptr::from_ref(word).cast()
                }
            }

            /// A pointer to the value. A model does not see accesses through it.
            #[track_caller]
            pub fn as_ptr(&self) -> *mut $value {
                self.0.as_ptr(size_of::<$value>(), Site::caller()).cast()
            }

            /// Borrows the value. This counts as a non-atomic write.
            #[track_caller]
            pub fn get_mut(&mut self) -> &mut $value {
                let bytes = exclusive(&mut self.0, &const { access::<$value>("get_mut") }, size_of::<$value>());
                // SAFETY: the bytes hold a value, are aligned for one, and are borrowed with `self`.
                unsafe { &mut *bytes.cast() }
            }

            /// Calls `f` with [`get_mut`](Self::get_mut), as in loom.
            #[track_caller]
            pub fn with_mut<R>(&mut self, f: impl FnOnce(&mut $value) -> R) -> R {
                f(self.get_mut())
            }

            /// Returns the value.
            #[track_caller]
            pub fn into_inner(mut self) -> $value {
                *self.get_mut()
            }

            /// A non-atomic read, as in loom.
            ///
            /// # Safety
            /// No write may race with it. A model reports one that does.
            #[track_caller]
            pub unsafe fn unsync_load(&self) -> $value {
                Bits::from_bits(self.0.unsync_load(&const { access::<$value>("unsync_load") }, Site::caller()))
            }
        }
    };
}

/// Defines methods that combine the value with an operand, both seen as `$operand`.
macro_rules! fetch_methods {
    ($value:ty, $operand:ty; $($name:ident $doc:literal $combine:expr;)*) => {$(
        #[doc = concat!($doc, ", and returns the old value.")]
        #[track_caller]
        pub fn $name(&self, operand: $operand, order: Ordering) -> $value {
            let op = &const {
                update::<$value>(stringify!($name), |old, operand, _| {
                    let combine: fn($operand, $operand) -> $operand = $combine;
                    Effect::Write(combine(Bits::from_bits(old), Bits::from_bits(operand)).into_bits())
                })
            };
            Bits::from_bits(Raw::update(&self.0, op, operand.into_bits(), order))
        }
    )*};
}

pub(crate) use {common_methods, fetch_methods, word_methods};

/// What the macros' expansions name.
pub(crate) mod prelude {
    pub(crate) use super::super::raw::{
        Bits, Raw, access, exchange, exclusive, load_order, update,
    };
    pub(crate) use super::{common_methods, fetch_methods, word_methods};
    pub(crate) use crate::runtime::{Effect, Format, Site, Style, Word};
    pub(crate) use std::sync::atomic::Ordering;
}
