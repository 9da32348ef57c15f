//! The runtime of `cargo fsv`. Not a public interface.
//!
//! Instrumented code calls `plain` before each access to memory, which `journal` writes down and `raw`
//! checks against the `shadow`. Its atomics are those of `in_place`, which `atomics` turns into events.
//! `system` stands in for libc, and `process` starts tests. `host` is what the engine sees of all this.
//! The crate `fsv-core` gives these functions the names that compiled code calls.

mod atomics;
mod blame;
mod code;
mod host;
pub mod in_place;
mod journal;
mod leaks;
mod observer;
mod operations;
pub mod panic_hook;
mod plain;
mod process;
mod pthread;
mod raw;
mod restore;
pub(crate) mod sections;
mod shadow;
mod solitude;
pub mod system;
mod tearing;
pub mod traces;
mod words;

pub use atomics::{fence_in_std, make_in_std};
pub use operations::Action;
pub use plain::{access, copy, forget};
pub use process::{ShouldPanic, run_main, run_test};
pub use pthread::JoinHandleExt;
