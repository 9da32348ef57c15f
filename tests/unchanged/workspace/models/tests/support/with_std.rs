//! What the project's other tests call `fsv` when they are copied here.

pub use fsv::*;
pub use std::{hint, sync, thread};
