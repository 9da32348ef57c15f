//! The language: one expression tree, the model made of it, and what a model means.

mod actions;
pub mod builder;
mod declare;
pub mod eval;
pub mod expr;
pub mod model;
mod operators;
mod place;
pub mod semantics;
pub mod shape;
mod simplify;

pub use declare::Initial;
pub use operators::Op;
pub use place::Place;
