//! Says what an address is part of, and which threads have used the handles there.

use super::super::ending::{BacktraceId, Failure, ObjectId, Point, Step, When};
use super::super::per_thread::PerThread;
use super::super::scheduler::State;
use super::super::uses::{Use, UsePool, Uses};
use super::heap::{Block, Heap, HeapCopy};
use super::objects::Seen;
use crate::graph::{ThreadId, mix};
use crate::runtime::Table;
use std::ops::Range;

/// The memory of one run: its heap, and the stacks of its threads.
pub struct Places {
    pub heap: Heap,
    stacks: Vec<(Range<usize>, Uses)>,
    stacks_of_last_run: Vec<(Range<usize>, Uses)>,
    /// For each slot, the top of the stack that it last had.
    tops: PerThread<usize>,
    /// Lists of the objects in a block: each with the next, plus one.
    residents: Vec<(ObjectId, u32)>,
    uses: UsePool,
    /// Where blocks were freed and handles dropped, if that is recorded. A handle may begin its
    /// block, so its key is one more than its address.
    ends: Table<usize, Point>,
}

pub struct PlacesCopy {
    pub heap: HeapCopy,
    stacks: Vec<(Range<usize>, Uses)>,
    residents: Vec<(ObjectId, u32)>,
    uses: UsePool,
}

/// The block or stack that an object is in.
pub struct Home {
    pub made: When,
    pub is_stack: bool,
    pub is_gone: bool,
    /// The end of a block that is gone.
    pub freed: Option<Point>,
}

impl Places {
    pub fn new() -> Self {
        Self {
            heap: Heap::new(),
            stacks: Vec::new(),
            stacks_of_last_run: Vec::new(),
            tops: PerThread::default(),
            residents: Vec::new(),
            uses: UsePool::default(),
            ends: Table::default(),
        }
    }

    #[inline]
    pub fn reset(&mut self) {
        self.heap.reset();
        std::mem::swap(&mut self.stacks, &mut self.stacks_of_last_run);
        self.stacks.clear();
        self.residents.clear();
        self.uses.reset();
        if !self.ends.is_empty() {
            self.ends.clear();
        }
    }

    pub fn copy(&mut self) -> PlacesCopy {
        let (stacks, residents) = (self.stacks.clone(), self.residents.clone());
        PlacesCopy { heap: self.heap.copy(), stacks, residents, uses: self.uses.clone() }
    }

    /// # Safety
    /// As for `Heap::restore`.
    #[inline]
    pub unsafe fn restore(&mut self, copy: &PlacesCopy) {
        // SAFETY: by the caller's promise.
        unsafe { self.heap.restore(&copy.heap) };
        self.stacks.clone_from(&copy.stacks);
        self.residents.clone_from(&copy.residents);
        self.uses.clone_from(&copy.uses);
    }

    #[inline]
    pub fn set_stack(&mut self, thread: ThreadId, stack: Range<usize>) {
        if self.stacks.len() <= thread.index() {
            self.stacks.resize(thread.index() + 1, (0..0, Uses::NONE));
        }
        *self.tops.entry(thread) = stack.end;
        self.stacks[thread.index()].0 = stack;
    }

    #[inline]
    pub fn layout(&self) -> u64 {
        self.tops.iter().fold(self.heap.layout(), |hash, (_, &top)| mix(hash, top as u64))
    }

    #[inline(always)]
    pub fn stack(&self, thread: ThreadId) -> Range<usize> {
        self.stacks.get(thread.index()).map_or(0..0, |stack| stack.0.clone())
    }

    #[inline]
    pub fn stack_owner(&self, address: usize) -> Option<ThreadId> {
        self.stacks.iter().position(|stack| stack.0.contains(&address)).map(ThreadId::new)
    }

    /// The thread whose stack had `address`, and how far below its top that was.
    pub fn depth_in_last_run(&self, address: usize) -> Option<(ThreadId, usize)> {
        let slot = self.stacks_of_last_run.iter().position(|stack| stack.0.contains(&address))?;
        Some((ThreadId::new(slot), self.stacks_of_last_run[slot].0.end - address))
    }

    fn end_of(ends: &Table<usize, Point>, block: &Block) -> Option<Point> {
        let unplaced = Point::drop(block.freed?, ObjectId::NONE, BacktraceId::NONE);
        Some(ends.get(&block.start).copied().unwrap_or(unplaced))
    }

    /// Finds the home of `object`, and lets a block know that it is there.
    #[inline]
    pub fn settle(&mut self, seen: Seen<'_>, address: usize, object: ObjectId) -> Option<Home> {
        if let Some(block) = self.heap.find(address) {
            let next = std::mem::replace(&mut block.objects, self.residents.len() as u32 + 1);
            self.residents.push((object, next));
            let freed = Self::end_of(&self.ends, block);
            return Some(Home {
                made: block.made,
                is_stack: false,
                is_gone: freed.is_some(),
                freed,
            });
        }
        if super::statics::is_restored(address) {
            return Some(Home { made: When::START, is_stack: false, is_gone: false, freed: None });
        }
        let thread = self.stack_owner(address)?;
        let is_gone = seen.0.scheduler.state(thread) == State::Finished;
        Some(Home { made: When { thread, time: 0 }, is_stack: true, is_gone, freed: None })
    }

    /// The objects that were ever seen in a block.
    pub fn residents(&self, block: &Block) -> impl Iterator<Item = ObjectId> {
        let resident = |number: u32| self.residents.get((number as usize).wrapping_sub(1));
        std::iter::successors(resident(block.objects), move |it| resident(it.1)).map(|it| it.0)
    }

    /// Frees a block, if it is this run's, and returns it as it was.
    #[inline]
    pub fn free(&mut self, seen: Seen<'_>, address: usize, drop: Point) -> Step<Option<Block>> {
        let Some(block) = self.heap.free(address, drop.when) else {
            return Ok(None);
        };
        if let Some(freed) = Self::end_of(&self.ends, &block) {
            return Err(gone(drop, Some(freed), Some(&block)).into());
        }
        if drop.backtrace.is_some() {
            self.ends.insert(address, drop);
        }
        self.uses.check_drop(seen, block.uses, None, drop.backtrace)?;
        Ok(Some(block))
    }

    pub fn revive(&mut self, address: usize, now: When) {
        self.heap.revive(address, now);
        self.ends.remove(&address);
    }

    /// Notes a use of the handle at `new.address`, unless that is on the thread's own stack.
    #[inline(always)]
    pub fn use_handle(&mut self, seen: Seen<'_>, new: Use) -> Step {
        if self.stack(new.when.thread).contains(&new.address) {
            return Ok(());
        }
        self.use_distant_handle(seen, new)
    }

    #[inline]
    fn use_distant_handle(&mut self, seen: Seen<'_>, new: Use) -> Step {
        if let Some(block) = self.heap.find(new.address) {
            if let Some(freed) = Self::end_of(&self.ends, block) {
                return Err(gone(new.point(), Some(freed), Some(block)).into());
            }
            self.uses.add(&mut block.uses, new);
        } else if let Some(owner) = self.stack_owner(new.address) {
            if seen.0.scheduler.state(owner) == State::Finished {
                return Err(gone(new.point(), None, None).into());
            }
            self.uses.add(&mut self.stacks[owner.index()].1, new);
        }
        Ok(())
    }

    /// Checks that every use of the handle at `address` happens before its drop.
    #[inline]
    pub fn drop_handle(&mut self, seen: Seen<'_>, address: usize, backtrace: BacktraceId) -> Step {
        let uses = match self.stack_owner(address) {
            Some(owner) => self.stacks[owner.index()].1,
            None => self.heap.find(address).map_or(Uses::NONE, |block| block.uses),
        };
        if backtrace.is_some() {
            self.ends.insert(address + 1, Point::drop(seen.0.when(), ObjectId::NONE, backtrace));
        }
        self.uses.check_drop(seen, uses, Some(address), backtrace)
    }

    /// The failure of using an address in a block that has been freed, or on a stack that has ended.
    #[cfg(feature = "instrumented")]
    #[cold]
    pub fn use_of_dead_memory(&self, used: Point, address: usize) -> Failure {
        let block = self.heap.around(address & !7);
        gone(used, block.and_then(|block| Self::end_of(&self.ends, block)), block)
    }

    /// The failure of using a handle that was `dropped`.
    #[cold]
    pub fn use_of_dropped_handle(&self, used: Use, dropped: When) -> Failure {
        let unplaced = Point::drop(dropped, ObjectId::NONE, BacktraceId::NONE);
        gone(
            used.point(),
            Some(self.ends.get(&(used.address + 1)).copied().unwrap_or(unplaced)),
            None,
        )
    }
}

#[cold]
fn gone(used: Point, freed: Option<Point>, block: Option<&Block>) -> Failure {
    let created =
        block.map(|it| Point { backtrace: it.born, ..Point::creation(it.made, ObjectId::NONE) });
    Failure::UseAfterFree { used, freed, created }
}
