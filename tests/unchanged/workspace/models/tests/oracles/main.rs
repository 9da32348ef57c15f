//! The oracles of `tests/engine` and `tests/primitives`, which are copied here, on std's types and raw memory.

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
mod loops;
mod oracle;
mod shortcuts;

use fsv::model::{Builder, Memory};
use interpret::explore;

/// The specifications of primitives interleave, while std reads the counts of an `Arc` as `Relaxed`.
fn explore_primitive<T: Ord + Send + 'static>(
    builder: &Builder,
    model: impl Fn() -> T + Sync,
) -> (fsv::model::Report, Vec<T>) {
    let mut builder = builder.clone();
    builder.memory = Memory::Sc;
    explore(&builder, model)
}

fn builder() -> Builder {
    interpret::builder(Memory::Rc11)
}

mod interpret {
    pub use crate::copied::{Run, builder};
    pub use explore as by_schedule;
    use fsv::model::{Builder, Report};

    /// Here a list that the model has captured is put back after each run, so it cannot collect outcomes.
    pub fn explore<T: Ord + Send + 'static>(builder: &Builder, model: impl Fn() -> T + Sync) -> (Report, Vec<T>) {
        let report = builder.explore(|| drop(model()));
        let outcomes = report.kind.is_none().then(|| builder.outcomes(model));
        (report, outcomes.into_iter().flatten().collect())
    }
}
