//! What LLVM's thread sanitizer calls in place of each atomic operation of std's own code.

use fsv::instrumented::{Action, fence_in_std, make_in_std, system};
use std::ffi::c_int;
use std::sync::atomic::Ordering::{self, *};

#[inline(always)]
fn ordering(number: c_int) -> Ordering {
    [Relaxed, Acquire, Acquire, Release, AcqRel, SeqCst][number as usize]
}

/// The orderings of an update that always writes.
#[inline(always)]
fn both(number: c_int) -> [Ordering; 2] {
    [ordering(number), [Relaxed, Acquire, Acquire, Relaxed, Acquire, SeqCst][number as usize]]
}

macro_rules! atomics {
    ($($bits:literal $type:ident)*) => {$(
        hook!(concat!("__tsan_atomic", $bits, "_load"), |address: usize, order: c_int; caller| -> $type {
            // SAFETY: the compiler has put this in place of an operation on such an atomic.
            unsafe { make_in_std(address, $bits / 8, Action::Load, [0; 2], [ordering(order); 2], caller) as $type }
        });
        hook!(concat!("__tsan_atomic", $bits, "_store"), |address: usize, value: $type, order: c_int; caller| {
            // SAFETY: as for a load.
            unsafe { make_in_std(address, $bits / 8, Action::Store, [value.into(), 0], [ordering(order); 2], caller) };
        });
        hook!(
            concat!("__tsan_atomic", $bits, "_compare_exchange_val"),
            |address: usize, expected: $type, new: $type, success: c_int, failure: c_int; caller| -> $type {
                let (operands, orders) = ([expected.into(), new.into()], [success, failure].map(ordering));
                // SAFETY: as for a load.
                unsafe { make_in_std(address, $bits / 8, Action::CompareExchange, operands, orders, caller) as $type }
            }
        );
        atomics!(@ $bits $type: "exchange" Swap, "fetch_add" Add, "fetch_sub" Sub, "fetch_and" And,
            "fetch_or" Or, "fetch_xor" Xor, "fetch_nand" Nand);
    )*};
    (@ $bits:literal $type:ident: $($name:literal $action:ident),*) => {$(
        hook!(concat!("__tsan_atomic", $bits, "_", $name), |address: usize, value: $type, order: c_int; caller| -> $type {
            // SAFETY: as for a load.
            unsafe { make_in_std(address, $bits / 8, Action::$action, [value.into(), 0], both(order), caller) as $type }
        });
    )*};
}

atomics!(8 u8 16 u16 32 u32 64 u64);

hook!("__tsan_atomic_thread_fence", |order: c_int; caller| { fence_in_std(ordering(order), caller) });

/// It orders nothing between threads.
#[unsafe(no_mangle)]
extern "C" fn __tsan_atomic_signal_fence(_order: c_int) {}

/// The one operation on 16 bytes that stable Rust has.
#[unsafe(no_mangle)]
#[target_feature(enable = "cmpxchg16b")]
unsafe extern "C" fn __tsan_atomic128_compare_exchange_val(
    address: *mut u128,
    expected: u128,
    new: u128,
) -> u128 {
    system::give_up("uses an atomic of 128 bits");
    // SAFETY: the compiler has put this in place of that instruction.
    unsafe { std::arch::x86_64::cmpxchg16b(address, expected, new, SeqCst, SeqCst) }
}
