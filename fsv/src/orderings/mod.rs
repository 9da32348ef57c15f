//! Which orderings a model needs, found by checking it with others.
//!
//! A stronger ordering only takes executions away. So a model that passes with some orderings
//! passes with any that are stronger, and one pass over the call sites finds a minimal set.

mod advice;
mod audit;
mod change;
mod joint;
mod plan;
mod record;

pub use advice::{Advice, advise};
pub use audit::{Audit, audit};
pub use change::Change;

use crate::report::narrate::Brief;
use crate::search::Reorder;
use std::time::Duration;

pub enum Trial {
    /// `proved` is false if the model's options leave some executions out.
    Passes {
        proved: bool,
    },
    Fails(Brief),
    OutOfTime,
}

/// A model that can be checked again with other orderings.
pub trait Trials {
    fn run(&self, reorder: Reorder, budget: Option<Duration>) -> Result<Trial, String>;
    /// Whether orderings matter at all.
    fn is_weak(&self) -> bool;
}
