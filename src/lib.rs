//! Runs the code in the manual as tests.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/models.md")]
mod models {}

#[doc = include_str!("../docs/loom.md")]
mod loom {}

#[cfg(feature = "design")]
#[doc = include_str!("../docs/design-language.md")]
mod design_language {}

#[cfg(feature = "design")]
#[doc = include_str!("../docs/designs.md")]
mod designs {}
