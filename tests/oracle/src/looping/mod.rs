//! Programs with loops, and their meaning under sequential consistency.
//!
//! `naive` lists executions, so it cannot take a loop that has no end. This oracle lists states.

pub mod generate;
pub mod interleave;
pub mod program;
pub mod shrink;
