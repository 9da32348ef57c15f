//! Finite-state verification for Rust.

#[allow(dead_code)]
mod graph;
