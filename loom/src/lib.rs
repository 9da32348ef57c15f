//! fsv under loom's name, for crates that reach loom through their dependencies.

pub use fsv::*;
