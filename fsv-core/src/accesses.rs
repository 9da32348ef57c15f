//! What LLVM's address sanitizer calls before each plain access.

use fsv::instrumented::{access, copy};
use std::ffi::c_int;

macro_rules! sized {
    ($($size:literal)*) => {$(
        hook!(concat!("__asan_load", $size), |address: usize; caller| { access(address, $size, false, caller) });
        hook!(concat!("__asan_store", $size), |address: usize; caller| { access(address, $size, true, caller) });
    )*};
}

sized!(1 2 4 8 16);
hook!("__asan_loadN", |address: usize, size: usize; caller| { access(address, size, false, caller) });
hook!("__asan_storeN", |address: usize, size: usize; caller| { access(address, size, true, caller) });

macro_rules! copying {
    ($($name:literal)*) => {$(
        hook!($name, |target: *mut u8, source: *const u8, size: usize; caller| -> *mut u8 {
            // SAFETY: the compiler has put this in place of such a copy.
            unsafe { copy(target, source, size, caller) };
            target
        });
    )*};
}

copying!("__asan_memcpy" "__asan_memmove");

hook!("__asan_memset", |target: *mut u8, value: c_int, size: usize; caller| -> *mut u8 {
    access(target.addr(), size, true, caller);
    // SAFETY: the compiler has put this in place of such a fill.
    unsafe { target.write_bytes(value as u8, size) };
    target
});

unsafe extern "C" {
    fn __real_memcmp(first: *const u8, second: *const u8, size: usize) -> c_int;
}

macro_rules! comparing {
    ($($name:literal)*) => {$(
        hook!($name, |first: *const u8, second: *const u8, size: usize; caller| -> c_int {
            access(first.addr(), size, false, caller);
            access(second.addr(), size, false, caller);
            // SAFETY: the caller's promise is passed on.
            unsafe { __real_memcmp(first, second, size) }
        });
    )*};
}

comparing!("__wrap_memcmp" "__wrap_bcmp");

#[unsafe(no_mangle)]
extern "C" fn __asan_handle_no_return() {}
