//! Finite-state verification for Rust.
