use crate::both;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::*};

#[test]
fn locks_in_two_orders() {
    let (first, second) = (Mutex::new(()), Mutex::new(()));
    both(
        || drop((first.lock(), second.lock())),
        || drop((second.lock(), first.lock())),
    );
}

#[test]
fn a_futex_is_woken_before_its_store() {
    let state = AtomicU32::new(0);
    let call = |command: i32, value: u32| unsafe {
        libc::syscall(libc::SYS_futex, state.as_ptr(), command, value, 0usize);
    };
    let wake = || {
        call(libc::FUTEX_WAKE, 1);
        state.store(1, Release);
    };
    both(wake, || call(libc::FUTEX_WAIT, 0));
}
