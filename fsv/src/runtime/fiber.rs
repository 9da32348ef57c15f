//! Coroutines: one for each model thread, on stacks that are kept for reuse.

use super::beacon::Beacon;
use super::os::{arena, bytes::Bytes, machine};
use super::{context, host, threads};
use corosensei::stack::{DefaultStack, Stack, StackPointer};
use corosensei::{Coroutine, Yielder};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// As much as the main thread of a process usually has. Only the pages in use cost memory.
pub const STACK_BYTES: usize = 8 << 20;
/// For fsv's own work while loops are watched.
const SIDE_STACK_BYTES: usize = 1 << 20;
/// The hot ends of so many stacks are each this much further from their bases.
const SLOTS: usize = 16;
const PADDING: usize = 704;
const SPARE_STACKS_KEPT: usize = 64;

static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

/// A thread's own stack: a mapping, or under a host the end of its slot of the arena.
struct OwnStack(Option<DefaultStack>, Range<usize>);

// SAFETY: either has a guard at its start, and one fiber at a time uses a slot.
unsafe impl Stack for OwnStack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.1.end).expect("a stack is not at 0")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.1.start).expect("a stack is not at 0")
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.0.as_ref().expect("Windows has no host").teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, limit: usize, guaranteed: usize) {
        self.0.iter_mut().for_each(|stack| stack.update_teb_fields(limit, guaranteed));
    }
}

impl OwnStack {
    fn new(slot: usize, bytes: usize) -> std::io::Result<Self> {
        if host().is_none() {
            let stack = take_stack(bytes)?;
            let range = range(&stack);
            return Ok(Self(Some(stack), range));
        }
        if bytes > arena::STACK_BYTES {
            return Err(std::io::Error::other("`cargo fsv` gives a thread at most 256 MiB"));
        }
        static GUARDED: AtomicUsize = AtomicUsize::new(0);
        (GUARDED.fetch_max(slot + 1, Relaxed)..=slot).for_each(arena::guard);
        Ok(Self(None, arena::stack(slot)))
    }
}

fn range(stack: &DefaultStack) -> Range<usize> {
    stack.limit().get()..stack.base().get()
}

fn take_stack(bytes: usize) -> std::io::Result<DefaultStack> {
    let mut spare = SPARE_STACKS.lock().unwrap();
    let place = spare.iter().rposition(|stack| (bytes..2 * bytes).contains(&range(stack).len()));
    place.map_or_else(|| DefaultStack::new(bytes), |place| Ok(spare.swap_remove(place)))
}

fn give_back(stack: DefaultStack) {
    let mut spare = SPARE_STACKS.lock().unwrap();
    if spare.len() < SPARE_STACKS_KEPT && range(&stack).len() < 2 * STACK_BYTES {
        spare.push(stack);
    }
}

pub struct Fiber {
    coroutine: Option<Coroutine<(), (), (), OwnStack>>,
    stack: Range<usize>,
    side_stack: Option<DefaultStack>,
    beacon: Arc<Beacon>,
}

/// A fiber that is suspended.
pub struct FiberCopy {
    stack: Range<usize>,
    /// The coroutine keeps its stack pointer beside the stack.
    coroutine: MaybeUninit<Option<Coroutine<(), (), (), OwnStack>>>,
    frames: Bytes,
}

impl FiberCopy {
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.frames.words()
    }
}

impl Fiber {
    pub fn new(
        slot: usize,
        bytes: usize,
        aside: bool,
        beacon: Arc<Beacon>,
    ) -> std::io::Result<Self> {
        let side_stack = aside.then(|| take_stack(SIDE_STACK_BYTES)).transpose()?;
        // As in `serve`, each starts in other cache sets.
        let side = side_stack.as_ref().map_or(0, |stack| range(stack).end - slot % SLOTS * PADDING);
        let stack = OwnStack::new(slot, bytes)?;
        let range = stack.1.clone();
        beacon.claim_stack(range.clone());
        let coroutine =
            Coroutine::with_stack(stack, move |yielder, ()| serve(yielder, side, slot % SLOTS));
        Ok(Self { coroutine: Some(coroutine), stack: range, side_stack, beacon })
    }

    #[inline]
    pub fn stack(&self) -> Range<usize> {
        self.stack.clone()
    }

    pub fn has_side_stack(&self) -> bool {
        self.side_stack.is_some()
    }

    /// It has no side stack. The padding at the base of its stack never changes.
    pub fn copy(&self, slot: usize) -> FiberCopy {
        let (place, stack) = (&raw const self.coroutine, self.stack());
        // SAFETY: both are ours, and the copy is never used as a coroutine of its own.
        unsafe {
            let fields = machine::words(place.expose_provenance()..place.add(1).addr())
                .map(|(_, word)| word);
            let lowest = fields.filter(|&word| word > stack.start).fold(stack.end, usize::min);
            FiberCopy {
                coroutine: MaybeUninit::new(place.read()),
                frames: Bytes::copy(lowest..stack.end - slot % SLOTS * PADDING),
                stack,
            }
        }
    }

    pub fn fits(&self, copy: &FiberCopy) -> bool {
        self.stack == copy.stack
    }

    /// # Safety
    /// The copy `fits`, and all that it refers to is as it was. This fiber is between two threads.
    #[inline]
    pub unsafe fn restore(&mut self, copy: &FiberCopy) {
        // SAFETY: the two own the same stack, and what is on that needs no drop.
        unsafe {
            copy.frames.restore();
            (&raw mut self.coroutine).copy_from_nonoverlapping(copy.coroutine.as_ptr(), 1);
        }
    }

    #[inline]
    pub fn resume(&mut self) {
        self.coroutine.as_mut().map(|coroutine| coroutine.resume(()));
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        self.beacon.give_up_stack(&self.stack);
        self.side_stack.take().into_iter().for_each(give_back);
        if let Some(mut coroutine) = self.coroutine.take() {
            // SAFETY: this forgets what is on the stack. Only threads of the same run could borrow
            // it, and they never run again either.
            unsafe { coroutine.force_reset() };
            coroutine.into_stack().0.into_iter().for_each(give_back);
        }
    }
}

/// Runs one model thread after another. It first descends `offset` frames, so that the hot ends of
/// the stacks do not all compete for the same cache sets.
#[inline(never)]
fn serve(yielder: &Yielder<(), ()>, side_stack: usize, offset: usize) {
    if offset > 0 {
        let padding = std::hint::black_box([0u8; PADDING]);
        serve(yielder, side_stack, offset - 1);
        std::hint::black_box(&padding);
    }
    // `live` is not inlined, so its frame is below this.
    let top = (&raw const offset).addr();
    loop {
        context::set_fiber(context::Fiber { yielder, side_stack, top });
        clear_stack(context::glance(|run| run.options.cleared_stack));
        machine::clear_saved_registers();
        threads::live();
        yielder.suspend(());
    }
}

/// Overwrites what earlier threads have left below this frame.
#[inline(always)]
fn clear_stack(bytes: usize) {
    #[inline(never)]
    fn clear(bytes: usize) {
        let mut zeros = [0u8; 2048];
        std::hint::black_box(&mut zeros);
        clear_stack(bytes.saturating_sub(zeros.len()));
        std::hint::black_box(&zeros);
    }
    if bytes > 0 {
        clear(bytes);
    }
}
