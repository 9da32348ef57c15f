//! The global allocator that fsv installs, and the way to put the user's own under it.
//!
//! Cargo may turn the feature `allocator` on for a package that did not ask for it, so
//! [`global_allocator!`](crate::global_allocator!) must work either way.

use std::alloc::{GlobalAlloc, Layout};

/// Declares a `static`, and makes it the allocator that fsv's wraps.
///
/// It works whether or not the feature `allocator` is on. Use it once in a binary, in place of
/// `#[global_allocator]`.
///
/// ```
/// use std::alloc::System;
///
/// fsv::global_allocator!(static ALLOCATOR: System = System);
/// # fn main() { fsv::model(|| {}) }
/// ```
#[macro_export]
macro_rules! global_allocator {
    ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $init:expr $(;)?) => {
        $(#[$attribute])*
        $visibility static $name: $type = {
            // In here, a `cfg` on the static applies to it too.
            $crate::__install_allocator!($name);
            $init
        };
    };
}

#[cfg(not(feature = "allocator"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __install_allocator {
    ($name:ident) => {
        #[global_allocator]
        static __FSV_GLOBAL: $crate::alloc::Tracking<$crate::__private::Plug> =
            $crate::alloc::Tracking($crate::__private::Plug(&$name));
    };
}

#[cfg(feature = "allocator")]
#[doc(hidden)]
#[macro_export]
macro_rules! __install_allocator {
    ($name:ident) => {
        // The loader calls what these sections list before `main`. Where there is an order, they
        // come before the sections of other crates' constructors, which may allocate.
        #[used]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCT"))]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(
            not(any(windows, target_vendor = "apple")),
            unsafe(link_section = ".init_array.00098")
        )]
        static __FSV_CONSTRUCTOR: extern "C" fn() = {
            extern "C" fn __fsv_install() {
                static __FSV_PLUG: $crate::__private::Plug = $crate::__private::Plug(&$name);
                __FSV_PLUG.install();
            }
            __fsv_install
        };
    };
}

/// An allocator of any type.
pub struct Plug(pub &'static (dyn GlobalAlloc + Sync));

/// Implements [`GlobalAlloc`] by passing each call on to `$target`.
macro_rules! forward {
    ($type:ty, |$this:ident| $target:expr) => {
        // SAFETY: for each type, the target is an allocator, and is the same in every call.
        unsafe impl GlobalAlloc for $type {
            #[inline]
            unsafe fn alloc(&$this, layout: Layout) -> *mut u8 {
                // SAFETY: the caller's promise is passed on.
                unsafe { $target.alloc(layout) }
            }

            #[inline]
            unsafe fn alloc_zeroed(&$this, layout: Layout) -> *mut u8 {
                // SAFETY: the caller's promise is passed on.
                unsafe { $target.alloc_zeroed(layout) }
            }

            #[inline]
            unsafe fn dealloc(&$this, block: *mut u8, layout: Layout) {
                // SAFETY: the caller's promise is passed on, to the allocator that made the block.
                unsafe { $target.dealloc(block, layout) }
            }

            #[inline]
            unsafe fn realloc(&$this, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
                // SAFETY: the caller's promise is passed on, to the allocator that made the block.
                unsafe { $target.realloc(block, layout, size) }
            }
        }
    };
}

forward!(Plug, |self| self.0);

#[cfg(feature = "allocator")]
mod installed {
    use super::{GlobalAlloc, Layout, Plug};
    use crate::alloc::{System, Tracking};
    use crate::report::terminal;
    use std::sync::OnceLock;

    #[global_allocator]
    static ALLOCATOR: Tracking<Socket> = Tracking(Socket(OnceLock::new()));

    /// The first allocation settles it for good, so every block goes back to where it came from.
    struct Socket(OnceLock<&'static Plug>);

    forward!(Socket, |self| self.0.get_or_init(|| &Plug(&System)));

    impl Plug {
        pub fn install(&'static self) {
            if let Some(host) = crate::runtime::host() {
                host.observe(self.0);
            } else if ALLOCATOR.0.0.set(self).is_err() {
                terminal::write(
                    "error: `fsv::global_allocator!` cannot install its allocator: the binary uses \
                     the macro twice, or has allocated before `main`\n",
                );
                std::process::abort();
            }
        }
    }
}
