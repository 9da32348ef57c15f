//! The global allocator wrapper, through which fsv sees a model's heap.

use super::engine::memory::{chunk, is_small};
use super::engine::reuse;
use super::os::resources::Resources;
use super::{Op, Operation, Role, Site, context, extents, host};
use crate::graph::operation::REUSED;
use crate::graph::{Kind, Request};
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Wraps a global allocator so that fsv can watch the memory of models.
///
/// The default feature `allocator` installs it around the system's. A test binary with an
/// allocator of its own declares it with [`global_allocator!`](crate::global_allocator). Where no
/// package of the build has that feature on, it can also wrap its own:
///
/// ```ignore
/// #[global_allocator]
/// static ALLOCATOR: fsv::alloc::Tracking<MyAllocator> = fsv::alloc::Tracking(MyAllocator);
/// ```
///
/// Outside models every call goes to the wrapped allocator, and fsv only notes where blocks are.
#[derive(Debug, Default)]
pub struct Tracking<A>(pub A);

static INSTALLED: AtomicBool = AtomicBool::new(false);

/// Whether a model can run here.
pub fn check_environment() -> Result<(), String> {
    if context::in_model() {
        return Err("a model cannot be checked inside another model".into());
    }
    if !INSTALLED.load(Relaxed) {
        drop(std::hint::black_box(Vec::<u8>::with_capacity(chunk::BYTES)));
    }
    let advice = "fsv needs its allocator: turn on its feature `allocator`, or wrap your own in `fsv::alloc::Tracking`";
    if INSTALLED.load(Relaxed) { Ok(()) } else { Err(advice.into()) }
}

#[inline(never)]
fn allocate_small(layout: Layout) -> Option<*mut u8> {
    if host().is_some() && context::in_model() {
        return allocate_slowly(layout);
    } else if !is_small(layout) {
        INSTALLED.store(true, Relaxed);
        return None;
    } else if !context::in_model() {
        return None;
    }
    let quickly = context::unwatched(|run| {
        (run.unwinding.is_quiet() && !run.reuses_addresses)
            .then(|| run.memory.allocate_quickly(layout, run.scheduler.now()))?
    });
    quickly.or_else(|| allocate_slowly(layout))
}

#[inline(never)]
fn allocate_slowly(layout: Layout) -> Option<*mut u8> {
    // std formats a panic's message before the hook can note it, and aborts if another thread unwinds meanwhile.
    let may_reuse = !std::thread::panicking()
        && context::glance(|run| {
            run.reuses_addresses && run.unwinding.is_quiet() && !run.is_private
        });
    let reused = may_reuse.then(|| reuse(layout)).flatten();
    reused.or_else(|| context::checked(|run| run.allocate(layout)))
}

/// The address of a freed block, as a spurious event. An allocator must not unwind, so a thread that is
/// told to goes on.
#[cold]
fn reuse(layout: Layout) -> Option<*mut u8> {
    const REUSE: Op = &Operation::new("allocator", REUSED, Role::Internal);
    context::enter(|entry| {
        let pick = |kind, count: usize| {
            let request = Request {
                operands: [0, count as u64],
                ..Request::new(kind, REUSE, Site::caller())
            };
            entry.perform(None, request).map(|(Ok(value) | Err(value))| value as usize)
        };
        // The list belongs to the engine, so it must not outlive a look at the run.
        let count = entry.check(|run| Ok(reuse::candidates(run, layout).len()));
        if count == 0 || pick(Kind::Spurious, 2)? == 0 {
            return None;
        }
        let index = if count > 1 { pick(Kind::Choose, count)? } else { 0 };
        entry.check(|run| {
            let address = reuse::candidates(run, layout).get(index).copied();
            address.map(|address| reuse::revive(run, address, layout)).transpose()
        })
    })?
}

/// Has the wrapped allocator make a block.
#[inline(always)]
fn adopt(layout: Layout, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if !context::in_model() {
        let block = allocate();
        extents::note(block, layout.size());
        return block;
    }
    // A copy of the run keeps this block, so it is not among what the run holds besides.
    let resources = || context::glance(|run| run.resources.and_then(|_| Resources::now()));
    let (before, block) = (resources(), allocate());
    let change = before.zip(resources());
    if !block.is_null() {
        context::try_with(|run| {
            run.resources =
                run.resources.zip(change).map(|(held, (before, after))| held.moved(before, after));
            run.memory.adopt(block, layout, run.scheduler.now());
            run.beacon().claim_block(block.addr()..block.addr() + layout.size());
        });
    }
    block
}

/// Whether fsv has taken care of the block.
#[inline(never)]
fn release(block: *mut u8, layout: Layout) -> bool {
    match chunk::containing(block.addr()) {
        chunk if host().is_some() && context::in_model() => release_slowly(block, layout, chunk),
        None if is_small(layout) => false,
        Some(chunk)
            if context::unwatched(|run| {
                let is_plain = run.unwinding.is_quiet() && !run.options.locate_drops;
                Some(is_plain && run.memory.free_quickly(chunk, block.addr(), run.scheduler.now()))
            }) == Some(true) =>
        {
            true
        }
        chunk => release_slowly(block, layout, chunk),
    }
}

#[inline(never)]
fn release_slowly(block: *mut u8, layout: Layout, chunk: Option<chunk::Chunk>) -> bool {
    if context::checked(|run| run.free(block.addr(), layout.size())) == Some(true) {
        return true;
    }
    // SAFETY: a block that has outlived its run keeps its chunk alive until this moment.
    chunk.map(|chunk| unsafe { chunk.release_blocks(1) }).is_some()
}

// SAFETY: each block comes from the wrapped allocator or from a chunk, and goes back to the same.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Tracking<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        allocate_small(layout).unwrap_or_else(|| adopt(layout, || unsafe { self.0.alloc(layout) }))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(block) = allocate_small(layout) else {
            // SAFETY: the caller's promise is passed on.
            return adopt(layout, || unsafe { self.0.alloc_zeroed(layout) });
        };
        // SAFETY: the block has that many bytes.
        unsafe { block.write_bytes(0, layout.size()) };
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !release(block, layout) && extents::forget(block, layout.size()) {
            // SAFETY: it is not from a chunk, so it is from the wrapped allocator.
            unsafe { self.0.dealloc(block, layout) };
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let tracked = chunk::containing(block.addr()).is_some()
            || (host().is_some() && context::in_model())
            || (!is_small(layout)
                && context::try_with(|run| run.memory.owns_large(block.addr())) == Some(true));
        // SAFETY: the caller promises a live block of that layout, and a valid new size.
        unsafe {
            if !tracked && extents::forget(block, layout.size()) {
                let moved = self.0.realloc(block, layout, size);
                let (block, size) =
                    if moved.is_null() { (block, layout.size()) } else { (moved, size) };
                extents::note(block, size);
                return moved;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                // Any other block is one that a check still reads.
                if tracked {
                    self.dealloc(block, layout);
                }
            }
            moved
        }
    }
}
