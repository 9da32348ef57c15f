//! What LLVM's address sanitizer calls before each plain access.

use fsv::instrumented::{access, copy, system::in_model};
use std::ffi::c_int;

/// Defines the hooks whose names begin with `$prefix`. They do nothing unless `$applies`.
macro_rules! hooks {
    ($prefix:literal if $applies:expr) => {
        hooks!($prefix if $applies, "load" false, 1 2 4 8 16);
        hooks!($prefix if $applies, "store" true, 1 2 4 8 16);
        hooks!($prefix if $applies, "memcpy");
        hooks!($prefix if $applies, "memmove");
        hook!(concat!($prefix, "memset"), |target: *mut u8, value: c_int, size: usize; caller| -> *mut u8 {
            if $applies {
                access(target.addr(), size, true, caller);
            }
            // SAFETY: the compiler has put this in place of such a fill.
            unsafe { target.write_bytes(value as u8, size) };
            target
        });
    };
    ($prefix:literal if $applies:expr, $verb:literal $writes:literal, $($size:literal)*) => {
        $(hook!(concat!($prefix, $verb, $size), |address: usize; caller| {
            if $applies {
                access(address, $size, $writes, caller);
            }
        });)*
        hook!(concat!($prefix, $verb, "N"), |address: usize, size: usize; caller| {
            if $applies {
                access(address, size, $writes, caller);
            }
        });
    };
    ($prefix:literal if $applies:expr, $name:literal) => {
        hook!(concat!($prefix, $name), |target: *mut u8, source: *const u8, size: usize; caller| -> *mut u8 {
            // SAFETY: the compiler has put this in place of such a copy.
            unsafe {
                if $applies { copy(target, source, size, caller) } else { target.copy_from(source, size) }
            }
            target
        });
    };
}

hooks!("__asan_" if true);
// The engine calls the precompiled functions of `core` and `alloc` too.
hooks!("__asan_core_" if in_model());

unsafe extern "C" {
    fn __real_memcmp(first: *const u8, second: *const u8, size: usize) -> c_int;
}

macro_rules! comparing {
    ($($name:literal)*) => {$(
        hook!($name, |first: *const u8, second: *const u8, size: usize; caller| -> c_int {
            if in_model() {
                access(first.addr(), size, false, caller);
                access(second.addr(), size, false, caller);
            }
            // SAFETY: the caller's promise is passed on.
            unsafe { __real_memcmp(first, second, size) }
        });
    )*};
}

comparing!("__wrap_memcmp" "__wrap_bcmp");

#[unsafe(no_mangle)]
extern "C" fn __asan_handle_no_return() {}
