//! The litmus tests of `tests/engine`, which are copied here, on std's atomics and raw memory.

#![allow(dead_code)]

#[path = "../support/with_std.rs"]
mod replaced;

mod with_std {
    pub use crate::replaced::*;

    pub mod cell {
        pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

        impl<T> UnsafeCell<T> {
            pub fn new(value: T) -> Self {
                Self(value.into())
            }

            pub fn with<R>(&self, f: impl FnOnce(*const T) -> R) -> R {
                f(self.0.get())
            }

            pub fn with_mut<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
                f(self.0.get())
            }

            pub fn into_inner(self) -> T {
                self.0.into_inner()
            }
        }
    }
}

#[path = "interpret.rs"]
mod copied;
mod litmus;

mod interpret {
    pub use crate::copied::{Run, builder};
    use fsv::model::{Builder, Report};

    /// Here a list that the model has captured is put back after each run, so it cannot collect outcomes.
    pub fn explore<T: Ord + Send + 'static>(builder: &Builder, model: impl Fn() -> T + Sync) -> (Report, Vec<T>) {
        let report = builder.explore(|| drop(model()));
        let outcomes = report.kind.is_none().then(|| builder.outcomes(model));
        (report, outcomes.into_iter().flatten().collect())
    }
}
