//! Executions as graphs, and the memory model. Pure data: no threads and no I/O.

pub mod operation;
pub mod trace;
