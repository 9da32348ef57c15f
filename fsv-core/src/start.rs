//! The start of an instrumented program.

use std::panic::RefUnwindSafe;

type Main<'a> = &'a (dyn Fn() -> i32 + Sync + RefUnwindSafe);

unsafe extern "Rust" {
    #[link_name = concat!("__real_", env!("FSV_START"))]
    safe fn real_start(
        main: Main<'_>,
        count: isize,
        arguments: *const *const u8,
        sigpipe: u8,
    ) -> isize;
}

/// The linker puts this in place of std's function that calls `main`.
#[unsafe(export_name = concat!("__wrap_", env!("FSV_START")))]
fn start(main: Main<'_>, count: isize, arguments: *const *const u8, sigpipe: u8) -> isize {
    real_start(&|| fsv::instrumented::run_main(main), count, arguments, sigpipe)
}
