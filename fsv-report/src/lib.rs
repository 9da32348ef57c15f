//! What users of fsv read: verdicts, progress, and failures as text, HTML, DOT and JSON.
//!
//! An [`Explanation`] holds a failure in words, whichever engine found it. This crate serves `fsv`
//! and `fsv-design`, and its interface may change in any release.

pub mod artifacts;
pub mod command;
pub mod dot;
mod drawing;
pub mod exit;
mod explanation;
pub mod json;
pub mod nextest;
mod page;
pub mod progress;
pub mod replay;
pub mod sorted;
pub mod source;
mod table;
pub mod terminal;
pub mod text;
pub mod words;

pub use drawing::Drawing;
pub use explanation::{Edit, Explanation, Help, Label, Link, Row, Timeline, Tone};
pub use fsv_options::{Kind, Verdict};
pub use source::Place;
