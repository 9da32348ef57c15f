use std::sync::atomic::{AtomicPtr, Ordering::*};

#[test]
fn the_loser_forgets_its_block() {
    let slot = AtomicPtr::<u64>::default();
    crate::twice(|| {
        if slot.load(Acquire).is_null() {
            slot.swap(Box::into_raw(Box::new(1)), AcqRel);
        }
    });
    drop(unsafe { Box::from_raw(slot.into_inner()) });
}
