#![forbid(unsafe_code)]
#![deny(warnings)]

use own_allocator::Marking;
use std::sync::atomic::AtomicUsize;

fsv::global_allocator!(static ALLOCATOR: Marking = Marking(AtomicUsize::new(0)));

// An attribute applies to the installation too.
fsv::global_allocator! {
    #[cfg(not(test))]
    pub static OTHER: std::alloc::System = std::alloc::System;
}

#[test]
fn the_declared_allocator_serves() {
    ALLOCATOR.assert_installed();
}
