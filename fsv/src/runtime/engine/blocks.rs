//! What the allocator asks of a run.

use super::{Act, Execution, Point};
use crate::runtime::memory::{Block, chunk};
use std::alloc::Layout;

const MAX_HEAP_BYTES: u64 = 4 << 30;

impl Execution {
    #[inline(always)]
    pub fn allocate_quickly(&mut self, layout: Layout) -> Option<*mut u8> {
        if self.unusual { None } else { self.heap.allocate(layout, self.now()) }
    }

    #[inline(always)]
    pub fn free_quickly(&mut self, chunk: chunk::Chunk, address: usize) -> bool {
        !self.unusual && self.heap.free_plain(chunk, address, self.now())
    }

    pub fn allocate(&mut self, layout: Layout) -> Option<*mut u8> {
        let block = match self.heap.allocate(layout, self.now()) {
            Some(block) => block,
            None => self.allocate_slowly(layout)?,
        };
        self.arcs.note_block(block, layout, self.options.knowledge.watch_arcs);
        self.note_exception_block(block.addr())?;
        Some(block)
    }

    #[cold]
    fn allocate_slowly(&mut self, layout: Layout) -> Option<*mut u8> {
        if self.heap.bytes() as u64 >= MAX_HEAP_BYTES {
            let message = "one execution has allocated 4 GiB, and freed memory is not reused before it ends. Test with smaller data";
            self.exceed_in_loop(self.current, message.into())?;
        }
        self.heap.grow(self.current);
        self.heap.allocate(layout, self.now()).or_else(|| self.allocate_slowly(layout))
    }

    pub fn adopt(&mut self, block: *mut u8, layout: Layout) {
        self.heap.adopt(block.expose_provenance(), layout, self.now());
    }

    pub fn owns(&mut self, address: usize) -> bool {
        chunk::containing(address).is_none() && self.heap.find(address).is_some()
    }

    /// Returns whether the block is this run's.
    #[inline]
    pub fn free(&mut self, address: usize) -> Option<bool> {
        if self.unusual {
            self.scan_arcs();
            self.note_freed_block(address);
        }
        let Some(block) = self.heap.free(address, self.now()) else {
            return Some(false);
        };
        if block.objects != 0 || block.freed.is_some() {
            self.evict(block)?;
        }
        Some(true)
    }

    /// Freeing a block ends the objects that are still in it, dropped or not.
    fn evict(&mut self, block: Block) -> Option<()> {
        let now = self.now();
        if block.freed.is_some() {
            let object = self.add_object(block.start, Some(block.made));
            return self.use_after_free(Point::unplaced(now, Act::Drop, object), block.freed);
        }
        let mut next = block.objects;
        while let Some(&(object, following)) =
            self.objects.residents.get((next as usize).wrapping_sub(1))
        {
            next = following;
            if self.objects[object].address.wrapping_sub(block.start) < block.size {
                self.objects[object].address = 0;
                self.check_all_accesses(Point::unplaced(now, Act::Drop, object))?;
            }
        }
        Some(())
    }
}
