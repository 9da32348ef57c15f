//! What depends on the processor or the operating system. Nothing here knows of runs or graphs.

pub mod arena;
pub mod backtrace;
pub mod image;
pub mod machine;
pub mod signals;
pub mod sparse;
