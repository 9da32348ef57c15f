//! Runs the code in the manual as tests.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/models.md")]
mod models {}

#[doc = include_str!("../docs/loom.md")]
mod loom {}
