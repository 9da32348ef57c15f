//! Load buffering: executions with a cycle of program order and reads-from.
//!
//! A model has none unless one of its other executions has a *race*: a write that follows a read of its
//! location in those two, with nothing to make the read happen before it (Moiseenko, Kokologiannakis and
//! Vafeiadis, OOPSLA 2022). `race` finds these. `certify` then runs the model with the read taking that
//! write, which counts only if the writes that led there are made again. So no value comes out of thin air.

mod certify;
mod race;

pub use certify::Certifier;
pub use race::{Race, Races};
