//! [`std::hint`].

use crate::runtime::{self, Site};

pub use std::hint::*;

/// Says that the thread is spinning. A model finds spin loops with or without it.
#[track_caller]
pub fn spin_loop() {
    runtime::spin_loop(Site::caller());
}

/// [`std::hint::unreachable_unchecked`], which panics instead of being undefined.
///
/// # Safety
/// It must never be reached.
#[track_caller]
pub unsafe fn unreachable_unchecked() -> ! {
    unreachable!("unreachable_unchecked was reached")
}

/// [`std::hint::assert_unchecked`], which panics instead of being undefined.
///
/// # Safety
/// `condition` must hold.
#[track_caller]
pub const unsafe fn assert_unchecked(condition: bool) {
    assert!(condition, "the condition of assert_unchecked does not hold");
}
