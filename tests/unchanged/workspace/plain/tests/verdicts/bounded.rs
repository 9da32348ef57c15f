use crate::{Slot, twice};
use std::sync::atomic::{AtomicU32, Ordering::*};

#[test]
fn a_stress_test() {
    let count = AtomicU32::new(0);
    twice(|| (0..100).for_each(|_| drop(count.fetch_add(1, Relaxed))));
    assert_eq!(count.into_inner(), 200);
}

#[test]
fn assembly_on_shared_memory() {
    let count = Slot::new(0u32);
    twice(|| unsafe { std::arch::asm!("inc dword ptr [{}]", in(reg) count.get()) });
}
