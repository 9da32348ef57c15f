//! The seam for `cargo fsv`, whose code reports each access to memory.
//!
//! The *host* of such a process finds memory and sites by address. Its runs come one at a time, use
//! the same addresses as each other, and leave nothing behind.

use super::{Execution, Step};
use crate::graph::Site;
use std::alloc::{GlobalAlloc, Layout};
use std::ops::Range;

pub trait Host: Sync {
    /// Calls `check` once no other is under way. `caller` is as for `Captures::of`. What the first
    /// execution printed is shown if `check` returns true.
    fn admit(
        &self,
        model: &(dyn Fn() + Sync),
        caller: usize,
        check: &mut dyn FnMut() -> bool,
    ) -> Result<(), String>;

    /// Whether copies of this process could run beside it. They would share its files.
    #[cfg(feature = "instrumented")]
    fn can_be_copied(&self) -> bool;

    /// The program's own statics, which each run finds as they were before the first.
    fn statics(&self) -> &[Range<usize>];

    fn begin_run(&self, run: &mut Execution);

    /// Comes once every thread has ended.
    fn check_leaks(&self, run: &mut Execution) -> Step;

    fn end_run(&self, run: &mut Execution);

    /// Checks what the running thread has done since it last entered fsv.
    fn catch_up(&self, run: &mut Execution) -> Step;

    /// The running thread has been suspended.
    fn note_switch(&self);

    fn note_spawn(&self);

    fn note_block(&self, run: &mut Execution, address: usize, layout: Layout) -> Step;

    fn note_free(&self, run: &mut Execution, bytes: Range<usize>) -> Step;

    /// Takes the program's own allocator, which is shown each block of a run.
    fn observe(&self, allocator: &'static (dyn GlobalAlloc + Sync));

    /// Calls the hook that the model has set, which is user code.
    fn call_panic_hook(&self, info: &std::panic::PanicHookInfo<'_>);

    /// Finishes the running thread's last access. This may make events.
    fn settle(&self);

    /// What these bytes point to outlives the run.
    ///
    /// # Safety
    /// They are mapped.
    unsafe fn keep(&self, bytes: Range<usize>);

    /// The user's calls that these return addresses stand for, innermost first.
    fn calls(&self, returns: &[usize]) -> Vec<Site>;

    /// A test that checks models of its own must run outside any, so in one this does not return.
    fn leave_model(&self);
}

/// There is one in the build that `cargo fsv` makes.
#[inline(always)]
pub fn host() -> Option<&'static dyn Host> {
    cfg_select! {
        cargo_fsv => {
            unsafe extern "Rust" {
                safe static FSV_HOST: &'static dyn Host;
            }
            Some(FSV_HOST)
        }
        _ => None,
    }
}
