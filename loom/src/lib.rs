//! fsv under loom's name, for crates that reach loom through their dependencies.
//!
//! loom's `thread::spawn` and `lazy_static!` ask for neither `Send` nor `Sync`. That holds up only
//! while all threads share one OS thread, so these two work only inside a model.

pub use fsv::*;

/// [`fsv::thread`], with loom's `spawn`.
pub mod thread {
    pub use fsv::thread::*;

    /// Starts a thread of the model.
    ///
    /// # Panics
    /// Outside a model.
    #[track_caller]
    pub fn spawn<F, T>(f: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + 'static,
        T: 'static,
    {
        // SAFETY: loom leaves it to its tests to share only what their threads may.
        unsafe { __spawn_in_model(f) }
    }
}

/// Support for [`lazy_static!`].
pub mod lazy_static {
    pub use fsv::lazy_static::{AccessError, panicking, yield_now};

    /// The storage of one lazy static.
    #[derive(Debug)]
    pub struct Lazy<T>(fsv::lazy_static::Lazy<T>);

    // SAFETY: only a model can reach the value, and each has its own, on one OS thread.
    unsafe impl<T> Sync for Lazy<T> {}

    impl<T: 'static> Lazy<T> {
        #[doc(hidden)]
        pub const fn new(init: fn() -> T) -> Self {
            Self(fsv::lazy_static::Lazy::new(init))
        }

        /// The value, made now if need be.
        ///
        /// # Panics
        /// Outside a model.
        #[track_caller]
        pub fn get(&'static self) -> &'static T {
            // SAFETY: loom leaves it to its tests to keep no reference past their execution.
            unsafe { self.0.__get_in_model() }
        }
    }
}

/// Declares statics that are made on first use in each execution, and dropped at its end.
#[macro_export]
macro_rules! lazy_static {
    ($($items:tt)*) => { $crate::__lazy_static! { $crate $($items)* } };
}
