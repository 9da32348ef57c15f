use fsv::alloc::Tracking;
use own_allocator::Marking;
use std::sync::atomic::AtomicUsize;

#[global_allocator]
static ALLOCATOR: Tracking<Marking> = Tracking(Marking(AtomicUsize::new(0)));

#[test]
fn the_wrapped_allocator_serves() {
    ALLOCATOR.0.assert_installed();
}
