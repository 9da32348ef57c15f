//! The program's own global allocator. A run's blocks must come from the arena, so it is only shown
//! each request, and whatever it counts or asserts still works.

use crate::runtime::Table;
use std::alloc::{GlobalAlloc, Layout};
use std::sync::OnceLock;

pub static ALLOCATOR: OnceLock<&'static (dyn GlobalAlloc + Sync)> = OnceLock::new();

/// By the address of each live block of the run, the one that the allocator made for it.
#[derive(Default)]
pub struct Observer(Table<usize, (*mut u8, Layout)>);

impl Observer {
    #[inline]
    pub fn note_block(&mut self, address: usize, layout: Layout) {
        // SAFETY: the program has asked for this layout.
        let twin = ALLOCATOR.get().map(|allocator| unsafe { allocator.alloc(layout) });
        self.0.extend(twin.filter(|twin| !twin.is_null()).map(|twin| (address, (twin, layout))));
    }

    #[inline]
    pub fn note_free(&mut self, address: usize) {
        if !self.0.is_empty() {
            self.0.remove(&address).into_iter().for_each(free);
        }
    }

    /// Comes before the allocator's statics are restored.
    pub fn end_run(&mut self) {
        self.0.drain().map(|(_, twin)| twin).for_each(free);
    }
}

fn free((twin, layout): (*mut u8, Layout)) {
    // SAFETY: the allocator made it, with this layout.
    ALLOCATOR.get().inspect(|allocator| unsafe { allocator.dealloc(twin, layout) });
}
