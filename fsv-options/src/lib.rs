//! The options of fsv and the words of its results. Use them through the `fsv` crate.
//!
//! They have a crate of their own so that the attribute, at compile time, and the builder and the
//! environment, at run time, all read one table.

pub mod design;
mod table;
pub mod value;
mod words;

pub use table::{Entry, Setting, TABLE, environment, find};
pub use words::{Kind, Memory, Retries, Timeouts, Verdict};
