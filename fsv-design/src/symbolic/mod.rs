//! The symbolic engines. Both read the model through one circuit of and-gates.

pub mod bdd;
mod circuit;
mod encode;
pub mod sat;
mod tableau;
mod words;
