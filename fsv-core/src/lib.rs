//! `core`, with fsv's atomics, a `#[test]` that checks a model, and an `asm!` that says when it runs.
//!
//! Every instrumented crate links this, so it also has the symbols that their code calls.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

#[macro_use]
mod hook;

mod accesses;
mod atomics;
mod libc_calls;
mod start;

pub use ::core::*;

/// Defines a `prelude` that is that of `$real`, with these names replaced.
#[macro_export]
#[doc(hidden)]
macro_rules! __prelude {
    ($real:ident: $($path:path),*) => {
        $crate::__prelude!(@ $real [v1 rust_2015 rust_2018 rust_2021 rust_2024] { $(pub use $path;)* });
    };
    (@ $real:ident [$($edition:ident)*] $replacements:tt) => {
        pub mod prelude {
            $($crate::__prelude!(@ $real $edition $replacements);)*
        }
    };
    (@ $real:ident $edition:ident { $($replacements:item)* }) => {
        pub mod $edition {
            pub use ::$real::prelude::$edition::*;
            $($replacements)*
        }
    };
}

__prelude!(core: crate::__private::test, crate::__private::global_allocator);

pub mod arch {
    pub use ::core::arch::*;
    pub use fsv_macros::watched_asm as asm;
}

pub mod hint {
    pub use ::core::hint::*;
    pub use fsv::hint::spin_loop;
}

pub mod sync {
    pub use ::core::sync::*;

    pub mod atomic {
        pub use ::core::sync::atomic::{Ordering, compiler_fence};
        pub use fsv::instrumented::in_place::*;
    }
}

/// What macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use ::core::arch::asm as real_asm;
    pub use ::core::prelude::v1::test as real_test;
    pub use fsv::global_allocator as plug_allocator;
    pub use fsv::instrumented::run_test;
    pub use fsv::instrumented::system::{leave_model, note_assembly};
    pub use fsv::tokio;
    pub use fsv_macros::{observed_allocator as global_allocator, ordinary_test as test};
}
