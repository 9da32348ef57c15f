//! Work that must wait until every test of the process has run.

use std::ffi::c_int;

unsafe extern "C" {
    safe fn atexit(hook: extern "C" fn()) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

/// The test harness has no hook of its own for this.
pub fn at_exit(hook: extern "C" fn()) {
    atexit(hook);
}

/// Ends the process as a failed test run does. Unlike `process::exit`, a hook may call this.
pub fn fail() -> ! {
    _exit(101)
}

/// Ends the process without running its hooks.
pub fn now(code: i32) -> ! {
    _exit(code)
}
