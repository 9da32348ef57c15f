//! The procedural macros of fsv. Use them through the `fsv` crate.
