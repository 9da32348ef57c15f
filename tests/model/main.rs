//! Everything round the engine: options, reports, replay, linearizability and ordering advice.

mod attribute;
mod linearizability;
mod options;
mod orderings;
mod page;
mod process;
mod programs;
mod replay;
mod structures;
#[path = "../support/workspace.rs"]
mod support;
mod text;
mod workspace;
