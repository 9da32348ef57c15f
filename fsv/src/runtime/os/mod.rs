//! What depends on the processor or the operating system. Nothing here knows of runs or graphs.

pub mod arena;
pub mod backtrace;
pub mod bytes;
pub mod image;
pub mod machine;
#[cfg(all(feature = "instrumented", target_os = "linux"))]
pub mod process;
pub mod resources;
pub mod signals;
pub mod sparse;
