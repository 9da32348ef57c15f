//! Temporal logic, apart from any way of storing states.

pub mod buchi;
pub mod ctl;
pub mod ltl;
pub mod meaning;
