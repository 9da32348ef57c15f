//! Lock-free structures for the linearizability tests.

use fsv::cell::Cell;
use fsv::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::*, fence};

pub const CAPACITY: usize = 2;

/// A bounded queue for many producers and consumers. Each slot's stamp says whose turn it is.
pub struct Ring {
    /// Whether to say "empty" or "full" when another call has claimed a slot but not yet finished.
    hasty: bool,
    head: AtomicUsize,
    tail: AtomicUsize,
    slots: [(AtomicUsize, Cell<usize>); CAPACITY],
}

// SAFETY: a slot's stamp gives its value to one thread at a time.
unsafe impl Sync for Ring {}

impl Ring {
    pub fn new(hasty: bool) -> Self {
        Self {
            hasty,
            head: AtomicUsize::new(0),
            tail: AtomicUsize::new(0),
            slots: std::array::from_fn(|index| (AtomicUsize::new(index), Cell::new(0))),
        }
    }

    pub fn push(&self, value: usize) -> bool {
        loop {
            let tail = self.tail.load(SeqCst);
            let (stamp, cell) = &self.slots[tail % CAPACITY];
            if stamp.load(Acquire) == tail {
                if self
                    .tail
                    .compare_exchange(tail, tail + 1, SeqCst, Relaxed)
                    .is_ok()
                {
                    cell.set(value);
                    stamp.store(tail + 1, Release);
                    return true;
                }
            } else if self.hasty || self.head.load(SeqCst) + CAPACITY == tail {
                return false;
            }
        }
    }

    pub fn pop(&self) -> Option<usize> {
        loop {
            let head = self.head.load(SeqCst);
            let (stamp, cell) = &self.slots[head % CAPACITY];
            if stamp.load(Acquire) == head + 1 {
                if self
                    .head
                    .compare_exchange(head, head + 1, SeqCst, Relaxed)
                    .is_ok()
                {
                    let value = cell.get();
                    stamp.store(head + CAPACITY, Release);
                    return Some(value);
                }
            } else if self.hasty || self.tail.load(SeqCst) == head {
                return None;
            }
        }
    }
}

/// A Chase-Lev work-stealing deque that never grows. One thread pushes and takes; others steal.
#[derive(Default)]
pub struct Deque {
    fenced: bool,
    top: AtomicIsize,
    bottom: AtomicIsize,
    items: [AtomicUsize; 8],
}

impl Deque {
    pub fn new(fenced: bool) -> Self {
        Self {
            fenced,
            ..Self::default()
        }
    }

    pub fn push(&self, value: usize) {
        let bottom = self.bottom.load(Relaxed);
        self.items[bottom as usize].store(value, Relaxed);
        self.bottom.store(bottom + 1, Release);
    }

    pub fn take(&self) -> Option<usize> {
        let bottom = self.bottom.load(Relaxed) - 1;
        self.bottom.store(bottom, Release);
        fence(if self.fenced { SeqCst } else { AcqRel });
        let top = self.top.load(Relaxed);
        let won = top < bottom || top == bottom && self.claim(top);
        if top >= bottom {
            self.bottom.store(bottom + 1, Release);
        }
        won.then(|| self.items[bottom as usize].load(Relaxed))
    }

    pub fn steal(&self) -> Option<usize> {
        loop {
            let top = self.top.load(Acquire);
            fence(SeqCst);
            if top >= self.bottom.load(Acquire) {
                return None;
            }
            let value = self.items[top as usize].load(Relaxed);
            if self.claim(top) {
                return Some(value);
            }
        }
    }

    fn claim(&self, top: isize) -> bool {
        self.top
            .compare_exchange(top, top + 1, SeqCst, Relaxed)
            .is_ok()
    }
}
