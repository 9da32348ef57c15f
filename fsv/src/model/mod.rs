//! Running a model, and the options for doing so.

#[doc(hidden)]
pub mod __attribute;
mod builder;
mod replay;
mod result;
mod session;
pub(crate) mod subject;

pub use crate::orderings::{Audit, Change};
pub use builder::Builder;
pub use fsv_options::{Kind, Memory, Retries, Timeouts, Verdict};
pub use result::Report;

use std::collections::BTreeSet;

/// Runs every execution of `model`, with the options of the environment.
///
/// # Panics
///
/// If an execution fails, after printing its report.
pub fn model(model: impl Fn() + Sync) {
    Builder::new().check(model);
}

/// Every value that `model` can return.
///
/// ```
/// assert_eq!(fsv::outcomes(|| 7), [7].into());
/// ```
///
/// # Panics
///
/// If an execution fails, after printing its report.
pub fn outcomes<T: Ord + Send + 'static>(model: impl Fn() -> T + Sync) -> BTreeSet<T> {
    Builder::new().outcomes(model)
}
