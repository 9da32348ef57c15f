//! The heap of a run. Each thread bumps through chunks of its own and nothing is reused unless the
//! search asks for that, so addresses repeat from run to run, and a freed block can still be recognised.

use super::super::ending::{BacktraceId, When};
use super::super::uses::Uses;
use super::chunk::{self, Chunk, Header};
use crate::graph::{ThreadId, mix};
use crate::runtime::os::{arena, bytes::Bytes};
use crate::runtime::{Table, extents, host};
use std::alloc::Layout;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Large blocks are freed at once when this much of them is waiting for the end of the run.
const MAX_DELAYED_BYTES: usize = 256 << 20;

#[inline]
pub fn is_small(layout: Layout) -> bool {
    layout.size() <= chunk::BYTES / 8 && layout.align() <= 4096
}

#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    pub size: usize,
    pub made: When,
    pub freed: Option<When>,
    pub born: BacktraceId,
    /// The newest of the objects that were seen in it, plus one.
    pub objects: u32,
    /// The uses of the handles that are kept in it.
    pub uses: Uses,
}

impl Block {
    #[inline]
    fn new(start: usize, size: usize, made: When) -> Self {
        Self {
            start,
            size,
            made,
            freed: None,
            born: BacktraceId::NONE,
            objects: 0,
            uses: Uses::NONE,
        }
    }

    pub fn bytes(&self) -> std::ops::Range<usize> {
        self.start..self.start + self.size
    }

    #[inline]
    fn holds(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size
    }
}

struct Region {
    chunk: Chunk,
    lane: usize,
    /// Below this are blocks that outlived earlier runs.
    start: usize,
    top: usize,
    end: usize,
    live: usize,
    /// Each is preceded in memory by its index here.
    blocks: Vec<Block>,
    blocks_of_last_run: Vec<Block>,
    /// One more than the index of the block that was last looked for.
    last_found: usize,
}

/// The regions that one thread allocates from for one purpose.
#[derive(Clone, Copy)]
struct Lane {
    number: usize,
    first: usize,
    current: usize,
}

pub struct Heap {
    id: usize,
    regions: Vec<Region>,
    /// For each thread, the lane in use and then the other. One is for blocks that will outlive the
    /// run, so that they keep no garbage between them.
    lanes: Vec<[Lane; 2]>,
    large: Table<usize, (Block, Layout)>,
    delayed_bytes: usize,
    /// The large blocks that a copy needs, and whether a block has outlived a run since that was made.
    kept: Table<usize, Layout>,
    has_leaked: bool,
}

/// A heap in the middle of a run.
pub struct HeapCopy {
    /// For each region, its top, how many of its blocks are live, and all of them.
    regions: Vec<(usize, usize, Vec<Block>)>,
    lanes: Vec<[Lane; 2]>,
    large: Vec<(Block, Layout)>,
    delayed_bytes: usize,
    pub bytes: Vec<Bytes>,
}

const SLOT_STEP: usize = 16 << 20;
const NO_REGION: usize = usize::MAX;

impl Heap {
    pub fn new() -> Self {
        static IDS: AtomicUsize = AtomicUsize::new(1);
        let id = IDS.fetch_add(1, Relaxed);
        Self {
            id,
            regions: Vec::new(),
            lanes: Vec::new(),
            large: Table::default(),
            delayed_bytes: 0,
            kept: Table::default(),
            has_leaked: false,
        }
    }

    pub fn id(&self) -> usize {
        self.id
    }

    /// A hash of where the regions begin, and of where the large blocks are.
    #[inline]
    pub fn layout(&self) -> u64 {
        let starts =
            self.regions.iter().map(|region| region.start).chain(self.large.keys().copied());
        starts.map(|start| mix(start as u64, 0)).fold(0, u64::wrapping_add)
    }

    pub fn bytes(&self) -> usize {
        if host().is_some() {
            let used = |it: &Region| it.top - it.start + size_of_val(&*it.blocks);
            return self.regions.iter().map(used).sum();
        }
        self.delayed_bytes + self.regions.len() * chunk::BYTES
    }

    /// `None` if the thread needs to `grow` first.
    #[inline(always)]
    pub fn allocate(&mut self, layout: Layout, made: When) -> Option<*mut u8> {
        let region = self.regions.get_mut(self.lanes.get(made.thread.index())?[0].current)?;
        let mask = (layout.align() - 1) | 15;
        let start = (region.top + size_of::<u32>() + mask) & !mask;
        if start + layout.size() > region.end {
            return None;
        }
        let block = with_exposed_provenance_mut::<u32>(start);
        // SAFETY: those four bytes are in the chunk, aligned, and belong to no block.
        unsafe { block.sub(1).write(region.blocks.len() as u32) };
        region.blocks.push(Block::new(start, layout.size(), made));
        region.top = start + layout.size();
        region.live += 1;
        Some(block.cast())
    }

    fn lanes_of(&mut self, thread: ThreadId) -> &mut [Lane; 2] {
        let lane = |number| Lane { number, first: NO_REGION, current: NO_REGION };
        let missing = self.lanes.len()..=thread.index();
        self.lanes.extend(missing.map(|thread| [lane(2 * thread), lane(2 * thread + 1)]));
        &mut self.lanes[thread.index()]
    }

    /// Says whether the thread's next blocks will outlive the run. Returns what was said before.
    pub fn set_lasting(&mut self, thread: ThreadId, lasting: bool) -> bool {
        let lanes = self.lanes_of(thread);
        let before = lanes[0].number > lanes[1].number;
        if before != lasting && host().is_none() {
            lanes.swap(0, 1);
        }
        before
    }

    /// Moves a thread on to its next region.
    #[cold]
    pub fn grow(&mut self, thread: ThreadId) {
        let Lane { number, first, current } = self.lanes_of(thread)[0];
        if host().is_some() && current != NO_REGION {
            // A slot is one region. Its end moves in steps, so that the heap's size is looked at.
            let region = &mut self.regions[current];
            region.end = (region.end + SLOT_STEP).min(arena::heap(thread.index()).end);
            return;
        }
        let spare = (current.wrapping_add(1)..self.regions.len())
            .find(|&index| self.regions[index].lane == number);
        let current = spare.unwrap_or(self.regions.len());
        self.lanes[thread.index()][0] = Lane { number, first: first.min(current), current };
        if spare.is_none() {
            self.regions.push(Region::new(self.id, current, number));
        }
    }

    pub fn adopt(&mut self, start: usize, layout: Layout, made: When) {
        self.large.insert(start, (Block::new(start, layout.size(), made), layout));
    }

    /// The region in which this run allocated `address`.
    ///
    /// # Safety
    /// The address is that of a block or object, which keeps its chunk alive.
    #[inline]
    unsafe fn region(&self, chunk: Chunk, address: usize) -> Option<usize> {
        // SAFETY: by the caller's promise.
        let header = unsafe { chunk.header() };
        let region = header.region.load(Relaxed);
        (header.owner.load(Relaxed) == self.id && address >= self.regions[region].start)
            .then_some(region)
    }

    /// Frees a small block of this run in which no object has been seen, and that no other thread
    /// has used a handle in. Says whether it was one.
    #[inline(always)]
    pub fn free_plain(&mut self, chunk: Chunk, address: usize, when: When) -> bool {
        let Some((block, live)) = self.small_block(chunk, address) else {
            return false;
        };
        let plain = block.objects == 0 && block.freed.is_none() && block.uses.are_by(when.thread);
        if plain {
            block.freed = Some(when);
            *live -= 1;
        }
        plain
    }

    /// The block that starts at `address`, and the count of live ones beside it.
    #[inline(always)]
    fn small_block(&mut self, chunk: Chunk, address: usize) -> Option<(&mut Block, &mut usize)> {
        // SAFETY: the address is a block's, and so is preceded by its index.
        let (region, index) = unsafe {
            (self.region(chunk, address)?, with_exposed_provenance::<u32>(address).sub(1).read())
        };
        let region = &mut self.regions[region];
        Some((region.blocks.get_mut(index as usize)?, &mut region.live))
    }

    /// Frees the block that starts at `address`, if this run made it, and returns it as it was.
    #[inline]
    pub fn free(&mut self, address: usize, when: When) -> Option<Block> {
        let Some(chunk) = chunk::containing(address) else {
            return self.free_large(address, when);
        };
        let (block, live) = self.small_block(chunk, address)?;
        let before = *block;
        *live -= usize::from(block.freed.is_none());
        block.freed.get_or_insert(when);
        Some(before)
    }

    fn free_large(&mut self, address: usize, when: When) -> Option<Block> {
        let (block, layout) = self.large.get_mut(&address)?;
        let (before, layout) = (*block, *layout);
        block.freed.get_or_insert(when);
        if self.delayed_bytes + before.size <= MAX_DELAYED_BYTES
            || before.freed.is_some()
            || self.kept.contains_key(&address)
        {
            self.delayed_bytes += before.size;
        } else {
            self.large.remove(&address);
            // SAFETY: the program has freed it, and no model is current, so this reaches the
            // wrapped allocator.
            unsafe { std::alloc::dealloc(with_exposed_provenance_mut(address), layout) };
        }
        Some(before)
    }

    /// The block of this run that holds the object at `address`.
    #[inline]
    pub fn find(&mut self, address: usize) -> Option<&mut Block> {
        let Some(chunk) = chunk::containing(address) else {
            return self
                .large
                .values_mut()
                .map(|(block, _)| block)
                .find(|block| block.holds(address));
        };
        // SAFETY: the address is an object's.
        let region = unsafe { self.region(chunk, address) }?;
        let Region { blocks, last_found, .. } = &mut self.regions[region];
        if !blocks.get(last_found.wrapping_sub(1)).is_some_and(|block| block.holds(address)) {
            *last_found = blocks.partition_point(|block| block.start <= address);
        }
        blocks[..*last_found].last_mut().filter(|block| block.holds(address))
    }

    /// The block, live or not, that holds `word` or ends at it. It need not be an address at all.
    pub fn around(&self, word: usize) -> Option<&Block> {
        let near = |block: &&Block| word.wrapping_sub(block.start) <= block.size;
        match self.regions.iter().find(|region| (region.start..=region.top).contains(&word)) {
            Some(Region { blocks, .. }) => {
                blocks[..blocks.partition_point(|block| block.start <= word)].last().filter(near)
            }
            None => self.large.values().map(|(block, _)| block).find(near),
        }
    }

    /// If `word` points into a small block, a number that does not depend on where that is.
    #[inline]
    pub fn name_of(&self, word: usize) -> Option<usize> {
        chunk::containing(word)?;
        let index = self.regions.iter().position(|it| (it.start..=it.top).contains(&word))?;
        let Region { blocks, lane, .. } = &self.regions[index];
        let number = blocks.partition_point(|block| block.start <= word).checked_sub(1)?;
        let earlier = self.regions[..index].iter().filter(|it| it.lane == *lane);
        let before: usize = earlier.map(|region| region.blocks.len()).sum();
        Some(
            (mix(*lane as u64 + 1, ((before + number) as u64) << 32) as usize)
                .wrapping_add(word - blocks[number].start),
        )
    }

    /// The thread that allocated the small block at `address`, and a place that says which of its blocks
    /// that is, in which lane, and where in it.
    pub fn place_in_last_run(&self, address: usize) -> Option<(ThreadId, u64)> {
        (0..2 * self.lanes.len()).find_map(|lane| {
            let regions = self.regions.iter().filter(|region| region.lane == lane);
            let mut blocks = regions.flat_map(|region| &region.blocks_of_last_run).enumerate();
            let (number, block) =
                blocks.find(|(_, it)| address.wrapping_sub(it.start) <= it.size)?;
            let place = ((2 * number + lane % 2) as u64) << 32 | (address - block.start) as u64;
            Some((ThreadId::new(lane / 2), place))
        })
    }

    pub fn address_of(&self, thread: ThreadId, place: u64) -> Option<usize> {
        let (number, lane) =
            ((place >> 33) as usize, 2 * thread.index() + (place >> 32) as usize % 2);
        let regions = self.regions.iter().filter(|region| region.lane == lane);
        Some(regions.flat_map(|region| &region.blocks).nth(number)?.start + place as u32 as usize)
    }

    /// How many blocks the run has allocated, freed or not.
    pub fn allocations(&self) -> usize {
        self.regions.iter().map(|region| region.blocks.len()).sum::<usize>() + self.large.len()
    }

    pub fn live_blocks(&self) -> impl Iterator<Item = &Block> {
        let small = self.regions.iter().flat_map(|region| &region.blocks);
        small.chain(self.large.values().map(|(block, _)| block)).filter(|it| it.freed.is_none())
    }

    /// The small blocks that have been freed.
    pub fn freed_blocks(&self) -> impl Iterator<Item = &Block> {
        self.regions.iter().flat_map(|region| &region.blocks).filter(|it| it.freed.is_some())
    }

    /// Makes a new block of a small one that has been freed.
    pub fn revive(&mut self, address: usize, made: When) {
        let found = chunk::containing(address).and_then(|chunk| self.small_block(chunk, address));
        let (block, live) = found.expect("the block is this run's");
        *block = Block::new(address, block.size, made);
        *live += 1;
    }

    /// Takes the slots of the arena back from whichever heap had the last run.
    pub fn claim_slots(&mut self) {
        for (index, region) in self.regions.iter_mut().enumerate() {
            region.claim(self.id, index);
        }
    }

    /// The parts of the slots that this run has used.
    #[cfg(feature = "instrumented")]
    pub fn used(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.regions.iter().map(|region| region.start..region.top)
    }

    /// Lets a block in a slot outlive the run. The others do not, freed or not.
    #[cfg(feature = "instrumented")]
    pub fn keep(&self, block: &Block) {
        if let Some(chunk) = chunk::containing(block.start) {
            // SAFETY: the arena stays mapped.
            unsafe { chunk.header() }.floor.fetch_max(block.bytes().end, Relaxed);
        }
    }

    /// Keeps what the copy needs until `forget_copy`.
    pub fn copy(&mut self) -> HeapCopy {
        let large = Vec::from_iter(self.large.values().copied());
        self.kept.extend(large.iter().map(|(block, layout)| (block.start, *layout)));
        self.has_leaked = false;
        let live = large.iter().filter(|it| it.0.freed.is_none()).map(|it| it.0.bytes());
        let used = self.regions.iter().map(|it| it.start..it.top).filter(|it| !it.is_empty());
        HeapCopy {
            regions: self.regions.iter().map(|it| (it.top, it.live, it.blocks.clone())).collect(),
            lanes: self.lanes.clone(),
            // SAFETY: they are in chunks, or are live blocks.
            bytes: used.chain(live).map(|bytes| unsafe { Bytes::copy(bytes) }).collect(),
            large,
            delayed_bytes: self.delayed_bytes,
        }
    }

    /// Whether the last copy can be restored.
    #[inline]
    pub fn is_as_copied(&self) -> bool {
        !self.has_leaked
    }

    /// # Safety
    /// It is the last copy, the heap `is_as_copied`, and a run has just begun.
    #[inline]
    pub unsafe fn restore(&mut self, copy: &HeapCopy) {
        for (region, (top, live, blocks)) in self.regions.iter_mut().zip(&copy.regions) {
            (region.top, region.live) = (*top, *live);
            region.blocks.clone_from(blocks);
        }
        for (lanes, copy) in self.lanes.iter_mut().zip(&copy.lanes) {
            if copy[0].current != NO_REGION {
                lanes[0].current = copy[0].current;
            }
        }
        self.large.extend(copy.large.iter().map(|large| (large.0.start, *large)));
        self.delayed_bytes = copy.delayed_bytes;
        // SAFETY: no block is live, and the chunks and the large blocks have been kept.
        copy.bytes.iter().for_each(|bytes| unsafe { bytes.restore() });
    }

    pub fn forget_copy(&mut self) {
        for (start, layout) in
            self.kept.drain().filter(|(start, _)| !self.large.contains_key(start))
        {
            // SAFETY: the last run has freed it.
            unsafe { std::alloc::dealloc(with_exposed_provenance_mut(start), layout) };
        }
    }

    /// Whether some thread allocates blocks that are to outlive the run.
    pub fn has_lasting_blocks(&self) -> bool {
        self.regions.iter().any(|region| region.lane % 2 == 1 && !region.blocks.is_empty())
            || self.lanes.iter().any(|lanes| lanes[0].number > lanes[1].number)
    }

    /// Takes back what the run freed. What it did not free stays where it is.
    #[inline]
    pub fn reset(&mut self) {
        for (index, region) in self.regions.iter_mut().enumerate() {
            if host().is_some() {
                region.claim(self.id, index);
                // SAFETY: nothing above the floor is in use any more.
                unsafe { arena::wipe(region.start..region.top.max(region.start)) };
                region.live = 0;
            } else if region.live > 0 {
                region.keep_survivors(self.id, index);
                self.has_leaked = true;
            }
            region.top = region.start;
            std::mem::swap(&mut region.blocks, &mut region.blocks_of_last_run);
            region.blocks.clear();
        }
        for lanes in &mut self.lanes {
            if lanes[0].number > lanes[1].number {
                lanes.swap(0, 1);
            }
            lanes.iter_mut().for_each(|lane| lane.current = lane.first);
        }
        if !self.large.is_empty() {
            for (start, (block, layout)) in self.large.drain() {
                if block.freed.is_none() {
                    extents::note_lasting(start, block.size);
                    self.kept.remove(&start);
                    self.has_leaked = true;
                } else if !self.kept.contains_key(&start) {
                    // SAFETY: as in `free_large`.
                    unsafe { std::alloc::dealloc(with_exposed_provenance_mut(start), layout) };
                }
            }
            self.delayed_bytes = 0;
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.forget_copy();
    }
}

impl Region {
    fn new(heap: usize, index: usize, lane: usize) -> Self {
        let chunk = match host() {
            // SAFETY: a host reserves the arena before any run.
            Some(_) => unsafe { Chunk::of_slot(lane / 2) },
            None => Chunk::new(heap),
        };
        // SAFETY: the chunk is ours.
        unsafe { chunk.header() }.region.store(index, Relaxed);
        // Staggered, so that the threads' first blocks fall into different cache sets.
        let start = chunk.base() + size_of::<Header>() + lane / 2 % 16 * 256;
        let end = chunk.base() + chunk::BYTES;
        let mut region = Self {
            chunk,
            lane,
            start,
            top: start,
            end,
            live: 0,
            blocks: Vec::new(),
            blocks_of_last_run: Vec::new(),
            last_found: 0,
        };
        if host().is_some() {
            region.claim(heap, index);
        }
        region
    }

    fn claim(&mut self, heap: usize, index: usize) {
        // SAFETY: the arena stays mapped.
        let header = unsafe { self.chunk.header() };
        header.owner.store(heap, Relaxed);
        header.region.store(index, Relaxed);
        self.start = self.start.max(header.floor.load(Relaxed));
        (self.top, self.end) = (self.top.max(self.start), self.start + SLOT_STEP);
    }

    #[cold]
    fn keep_survivors(&mut self, heap: usize, index: usize) {
        let last = self.blocks.iter().rfind(|block| block.freed.is_none());
        self.start =
            last.map_or(self.start, |block| block.bytes().end.next_multiple_of(size_of::<usize>()));
        // SAFETY: the chunk is ours.
        unsafe { self.chunk.release_blocks(-(std::mem::take(&mut self.live) as isize)) };
        if self.start > self.chunk.base() + chunk::BYTES / 4 * 3 {
            let blocks = std::mem::take(&mut self.blocks);
            *self = Self::new(heap, index, self.lane);
            self.blocks = blocks;
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if host().is_none() {
            // SAFETY: the chunk is ours, and the region is going away.
            unsafe { self.chunk.disown() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allocate(heap: &mut Heap) -> usize {
        let layout = Layout::new::<[u8; 100]>();
        let block = heap.allocate(layout, When::START).or_else(|| {
            heap.grow(ThreadId::MAIN);
            heap.allocate(layout, When::START)
        });
        block.unwrap().addr()
    }

    #[test]
    fn a_block_is_reused_only_in_the_next_run() {
        let mut heap = Heap::new();
        let first = allocate(&mut heap);
        heap.free(first, When::START);
        let second = allocate(&mut heap);
        assert!(second != first && heap.find(first + 50).unwrap().freed.is_some());
        heap.free(second, When::START);
        heap.reset();
        assert_eq!(allocate(&mut heap), first);
    }

    #[test]
    fn a_lasting_block_does_not_shift_the_others() {
        let (mut heap, mut addresses) = (Heap::new(), Vec::new());
        for _ in 0..2 {
            let passing = allocate(&mut heap);
            heap.set_lasting(ThreadId::MAIN, true);
            addresses.push((passing, allocate(&mut heap)));
            heap.free(passing, When::START);
            heap.reset();
        }
        assert!(addresses[0].0 == addresses[1].0 && addresses[0].1 != addresses[1].1);
    }
}
