//! What the engine is tested against. It is a crate of its own so that it cannot use the engine's
//! code, and so that it is optimised when the tests are not.

pub mod generate;
pub mod looping;
pub mod naive;
pub mod program;
