//! Runs a model's closure along a graph, and extends the graph as a strategy directs.
//!
//! `word`, `data`, `ownership`, `threads`, `clock` and `control` are what the fronts call; each works outside
//! a model too, unless it says not. They reach the run, in `engine`, through `context`.

mod allocator;
mod beacon;
mod captures;
mod clock;
pub(crate) mod context;
mod control;
mod copies;
mod data;
mod digest;
pub(crate) mod engine;
mod extents;
mod fiber;
pub(crate) mod integer;
mod native;
pub(crate) mod os;
mod outside;
mod ownership;
mod panics;
mod runner;
mod table;
mod thread_words;
mod threads;
mod watchdog;
mod word;

pub use crate::graph::operation::{Apply, Effect, Format, Operation, Role, Style};
pub use crate::graph::{Site, ThreadId};
pub use allocator::{Tracking, check_environment};
pub use captures::Captures;
pub use clock::*;
pub use context::{in_model, outside};
pub use control::*;
pub use data::{Data, Loan, keep, lastingly, privately};
pub use engine::host::host;
pub use engine::{
    Act, Budget, Condition, Drops, Ending, Exploring, Extension, Failure, Jumping, Knowledge,
    MAX_THREADS, ObjectId, Options, Point, Probe, Reading, Remarks, Reorder, Restart, Retrace,
    Scheduler, Strategy, Task, Touch, When, laps_after_jumps, retries,
};
pub use extents::OwnWork;
pub use os::machine::retarget;
pub use ownership::{Lease, Mark, RefCount, use_dropped_handle, use_handle};
pub use panics::{Hooked, keeping_panic, panicking, take_panic};
pub use runner::Runner;
pub use table::Table;
pub use thread_words::ThreadWords;
pub use threads::*;
pub use word::{Word, fence};

type Op = &'static Operation;
