//! An allocator of the user's own, which notices a block that it did not make.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Marking(pub AtomicUsize);

const MARK: u64 = 0x1234_5678_9abc_def0;

/// The layout with room for the mark after it.
fn padded(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size() + size_of_val(&MARK), layout.align()).unwrap()
}

// SAFETY: each block is the system's, with a mark in the bytes that were added at its end.
unsafe impl GlobalAlloc for Marking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(1, Relaxed);
        // SAFETY: the layout is not empty, and has room for the mark.
        unsafe {
            let block = System.alloc(padded(layout));
            if !block.is_null() {
                block.add(layout.size()).cast::<u64>().write_unaligned(MARK);
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller promises that `alloc` made the block, for this layout.
        unsafe {
            if block.add(layout.size()).cast::<u64>().read_unaligned() != MARK {
                std::process::abort();
            }
            System.dealloc(block, padded(layout));
        }
    }
}

impl Marking {
    /// Checks that this serves the process, and that fsv still sees the heap.
    pub fn assert_installed(&self) {
        let before = self.0.load(Relaxed);
        drop(std::hint::black_box(Box::new(1)));
        assert!(before > 0 && self.0.load(Relaxed) > before);
        fsv::model(|| {
            let mut grown = vec![0u8; 8];
            grown.resize(1 << 20, 1);
            fsv::thread::spawn(move || drop(grown)).join().unwrap();
        });
    }
}
