//! Runs the code in the manual as tests. `tests/manual` fails if a page with Rust code is missing here.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/linearizability.md")]
mod linearizability {}

#[doc = include_str!("../docs/loom.md")]
mod loom {}

#[doc = include_str!("../docs/models.md")]
mod models {}

#[doc = include_str!("../docs/options.md")]
mod options {}

#[doc = include_str!("../docs/orderings.md")]
mod orderings {}

// The blocks of this page are one program, so the build script joins them.
#[cfg(feature = "design")]
#[doc = include_str!(concat!(env!("OUT_DIR"), "/docs/design-tutorial.md"))]
mod design_tutorial {}

#[cfg(feature = "design")]
#[doc = include_str!("../docs/design-language.md")]
mod design_language {}

#[cfg(feature = "design")]
#[doc = include_str!("../docs/designs.md")]
mod designs {}

#[cfg(feature = "design")]
#[doc = include_str!("../docs/unbounded-designs.md")]
mod unbounded_designs {}
