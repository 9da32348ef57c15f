//! What `cargo fsv` compiles in place of the `fsv` that a crate depends on, so that there is only one.

pub use fsv_runtime::*;

#[cfg(feature = "design")]
pub use fsv_design::{self as design, design};
