use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Counting;

static LARGE_BLOCKS: AtomicUsize = AtomicUsize::new(0);

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGE_BLOCKS.fetch_add((layout.size() == 12_345).into(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn the_crates_own_allocator_sees_each_block() {
    let make = || drop(std::hint::black_box(Vec::<u8>::with_capacity(12_345)));
    std::thread::scope(|scope| drop((scope.spawn(make), scope.spawn(make))));
    assert_eq!(LARGE_BLOCKS.load(Relaxed), 2);
}
