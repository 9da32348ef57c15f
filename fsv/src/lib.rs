//! Finite-state verification for Rust.

#[allow(dead_code)]
mod graph;
#[allow(dead_code, unused_imports)]
mod report;
#[allow(dead_code, unused_imports)]
mod runtime;
#[allow(dead_code, unused_imports)]
mod search;
