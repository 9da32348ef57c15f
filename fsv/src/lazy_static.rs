//! Support for [`lazy_static!`](crate::lazy_static!).

use crate::sync::LazyLock;
use std::fmt;

pub use crate::thread::{AccessError, panicking, yield_now};

/// The storage of one lazy static.
pub struct Lazy<T>(LazyLock<T>);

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

    /// For the `loom` package: the value is dropped when the execution ends.
    ///
    /// # Safety
    /// No reference to it is used after that.
    #[doc(hidden)]
    #[track_caller]
    pub unsafe fn __get_in_model(&'static self) -> &'static T {
        assert!(crate::runtime::in_model(), "loom's `lazy_static!` works only inside a model");
        // SAFETY: by the caller's promise.
        unsafe { LazyLock::initialise(&self.0, false) }
    }
}

impl<T> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").finish_non_exhaustive()
    }
}

/// Declares statics that are made on first use, as the `lazy_static` crate does. In a model each
/// is made again in every execution. As any static, it is never dropped.
#[macro_export]
macro_rules! lazy_static {
    ($($items:tt)*) => { $crate::__lazy_static! { $crate $($items)* } };
}

/// As [`lazy_static!`], with the `Lazy` of that package.
#[doc(hidden)]
#[macro_export]
macro_rules! __lazy_static {
    ($package:tt $($(#[$attribute:meta])* $visibility:vis static ref $name:ident: $type:ty = $init:expr;)*) => {$(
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
                static __LAZY: $package::lazy_static::Lazy<$type> = $package::lazy_static::Lazy::new(|| $init);
                __LAZY.get()
            }
        }
    )*};
}
