//! The language: one expression tree, the model made of it, and what a model means.

mod actions;
mod bits;
pub mod builder;
mod channels;
mod collections;
pub mod datum;
mod declare;
pub mod eval;
pub mod expr;
pub mod model;
mod operators;
mod place;
mod refinement;
mod relations;
pub mod renaming;
pub mod semantics;
pub mod shape;
mod simplify;
mod slots;
mod steps;
mod tables;
mod term;
mod translate;
mod types;
pub mod value;

pub use actions::Heading;
pub use declare::Initial;
pub use operators::Op;
pub use place::Place;
pub use refinement::Mapped;
pub use term::Term;
