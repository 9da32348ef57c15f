//! Runs a model's closure along a graph, and extends the graph as a strategy directs.
//!
//! The files here are what the fronts call; each works outside a model too, unless it says not.
//! `engine` holds the state of a run, and `memory` knows where objects live.

mod allocator;
mod context;
mod control;
mod data;
mod engine;
mod memory;
mod native;
mod panics;
mod runner;
mod tally;
mod threads;
mod word;

pub use crate::graph::operation::{Apply, Effect, Format, Operation, Role, Site, Style};
pub use allocator::{Tracking, check_environment};
pub use context::{in_model, outside};
pub use control::*;
pub use data::{Data, Snapshot};
pub use engine::{
    Act, Condition, Ending, EndlessLoops, Extension, Failure, Knowledge, Lesson, MAX_THREADS,
    OnSpin, Options, Point, Remarks, Reorder, Span, Strategy, Threads,
};
pub use memory::Table;
pub use panics::panicking;
pub use runner::Runner;
pub use tally::{Lease, Mark, Tally};
pub use threads::*;
pub use word::{Word, fence};

type Op = &'static Operation;
