//! Support for [`lazy_static!`](crate::lazy_static!).

use crate::sync::LazyLock;
use std::fmt;

pub use crate::thread::{AccessError, panicking, yield_now};

/// The storage of one lazy static.
pub struct Lazy<T>(LazyLock<T>);

// SAFETY: it is not, in general. `lazy_static!` accepts what loom's does, and says so.
unsafe impl<T> Sync for Lazy<T> {}

impl<T: 'static> Lazy<T> {
    #[doc(hidden)]
    pub const fn new(init: fn() -> T) -> Self {
        Self(LazyLock::new(init))
    }

    /// The value, made now if need be.
    #[track_caller]
    pub fn get(&'static self) -> &'static T {
        &self.0
    }
}

impl<T> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").finish_non_exhaustive()
    }
}

/// Declares statics that are made on first use, as the `lazy_static` crate does. In a model each
/// is made again in every execution, and dropped at its end.
///
/// As in loom, the type need not be `Sync`. Outside a model real threads share it all the same.
#[macro_export]
macro_rules! lazy_static {
    ($($(#[$attribute:meta])* $visibility:vis static ref $name:ident: $type:ty = $init:expr;)*) => {$(
        $(#[$attribute])*
        #[allow(non_camel_case_types, dead_code, missing_copy_implementations, missing_debug_implementations)]
        #[allow(clippy::upper_case_acronyms)]
        $visibility struct $name {
            private: (),
        }

        #[doc(hidden)]
        #[allow(non_upper_case_globals)]
        $visibility static $name: $name = $name { private: () };

        impl ::core::ops::Deref for $name {
            type Target = $type;

            #[track_caller]
            fn deref(&self) -> &$type {
                static __LAZY: $crate::lazy_static::Lazy<$type> = $crate::lazy_static::Lazy::new(|| $init);
                __LAZY.get()
            }
        }
    )*};
}
