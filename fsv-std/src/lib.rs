//! `std`, with fsv's atomics, threads, locks and channels in place of its own.
//!
//! Cells and `Arc` stay std's, since instrumented code reports their accesses. So does the
//! clock, whose calls of libc are taken over.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

pub use ::std::*;
pub use fsv::thread_local;
pub use fsv_core::hint;

fsv_core::__prelude!(std: fsv_core::__private::test, fsv_core::__private::global_allocator, fsv::thread_local);

pub mod arch {
    pub use ::std::arch::*;
    pub use fsv_core::arch::asm;
}

pub mod sync {
    pub use ::std::sync::*;
    #[expect(deprecated, reason = "std still has it")]
    pub use fsv::sync::ONCE_INIT;
    pub use fsv::sync::{
        Barrier, BarrierWaitResult, Condvar, LazyLock, Mutex, MutexGuard, Once, OnceLock,
        OnceState, RwLock, RwLockReadGuard, RwLockWriteGuard, WaitTimeoutResult, mpsc,
    };
    pub use fsv_core::sync::atomic;
}

pub mod thread {
    pub use fsv::thread::*;
}

pub mod panic {
    pub use ::std::panic::*;
    pub use fsv::instrumented::panic_hook::{set_hook, take_hook};
}

pub mod process {
    pub use ::std::process::*;

    /// In a model, any code but 0 is a failure.
    #[track_caller]
    pub fn exit(code: i32) -> ! {
        if fsv::instrumented::system::in_model() {
            fsv::instrumented::system::exit(code);
        }
        ::std::process::exit(code)
    }
}

pub mod os {
    pub use ::std::os::*;

    pub mod unix {
        pub use ::std::os::unix::*;

        pub mod prelude {
            pub use super::thread::JoinHandleExt;
            pub use ::std::os::unix::prelude::*;
        }

        pub mod thread {
            pub use ::std::os::unix::thread::*;
            pub use fsv::instrumented::JoinHandleExt;
        }
    }
}
