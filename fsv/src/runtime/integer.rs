//! Real atomic operations on an integer in memory, and real blocking until it changes.

use super::{Effect, Op, Role};
use std::sync::atomic::Ordering::{self, *};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, fence};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// An integer in memory, of 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Integer {
    address: usize,
    size: usize,
}

macro_rules! by_size {
    ($integer:expr, |$atomic:ident| $body:expr) => {{
        let pointer = std::ptr::with_exposed_provenance_mut::<u8>($integer.address);
        // SAFETY: `Integer::new` was promised such an atomic.
        #[allow(clippy::useless_conversion)]
        unsafe {
            match $integer.size {
                1 => (|$atomic: &AtomicU8| $body)(AtomicU8::from_ptr(pointer)),
                2 => (|$atomic: &AtomicU16| $body)(AtomicU16::from_ptr(pointer.cast())),
                4 => (|$atomic: &AtomicU32| $body)(AtomicU32::from_ptr(pointer.cast())),
                _ => (|$atomic: &AtomicU64| $body)(AtomicU64::from_ptr(pointer.cast())),
            }
        }
    }};
}

struct Bucket {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    changed: Condvar,
}

static BUCKETS: [Bucket; 31] = [const {
    Bucket { sleepers: AtomicUsize::new(0), lock: Mutex::new(()), changed: Condvar::new() }
}; _];

impl Integer {
    /// # Safety
    /// While this is in use, `pointer` is valid as an atomic of `size` bytes.
    #[inline]
    pub unsafe fn new(pointer: *mut u8, size: usize) -> Self {
        Self { address: pointer.expose_provenance(), size }
    }

    /// The `size` bytes of a word that hold a value of that size.
    #[inline]
    pub fn low_bytes(word: &AtomicU64, size: usize) -> *mut u8 {
        word.as_ptr().cast::<u8>().wrapping_add(if cfg!(target_endian = "big") {
            8 - size
        } else {
            0
        })
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.address < other.address + other.size && other.address < self.address + self.size
    }

    pub fn pointer(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    pub fn load(self, order: Ordering) -> u64 {
        by_size!(self, |atomic| atomic.load(order).into())
    }

    pub fn set(self, value: u64, order: Ordering) {
        by_size!(self, |atomic| atomic.store(value as _, order));
    }

    pub fn store(self, op: Op, value: u64, order: Ordering) {
        self.set(value, order);
        self.wake(op);
    }

    pub fn update(self, op: Op, operands: [u64; 2], orders: [Ordering; 2]) -> Result<u64, u64> {
        self.update_quietly(op, operands, orders).inspect(|_| self.wake(op))
    }

    /// As `update`, and wakes nobody.
    pub fn update_quietly(
        self,
        op: Op,
        [a, b]: [u64; 2],
        [success, failure]: [Ordering; 2],
    ) -> Result<u64, u64> {
        let failure = match failure {
            Release => Relaxed,
            AcqRel => Acquire,
            other => other,
        };
        loop {
            let old = self.load(failure);
            match (op.apply)(old, a, b) {
                Effect::Read => return Err(old),
                Effect::Wait => {
                    self.wait(&|value| (op.apply)(value, a, b) != Effect::Wait, Duration::MAX)
                }
                Effect::Write(new) => {
                    if by_size!(self, |atomic| atomic
                        .compare_exchange(old as _, new as _, success, Relaxed)
                        .is_ok())
                    {
                        return Ok(old);
                    }
                }
            }
        }
    }

    fn bucket(self) -> &'static Bucket {
        &BUCKETS[self.address / 8 % BUCKETS.len()]
    }

    pub fn wait(self, ready: &dyn Fn(u64) -> bool, timeout: Duration) {
        let bucket = self.bucket();
        bucket.sleepers.fetch_add(1, Relaxed);
        fence(SeqCst);
        let guard = bucket.lock.lock().unwrap();
        drop(bucket.changed.wait_timeout_while(guard, timeout, |()| !ready(self.load(Relaxed))));
        bucket.sleepers.fetch_sub(1, Relaxed);
    }

    /// Uses only the address, since the word may be gone by now.
    fn wake(self, op: Op) {
        if op.role == Role::Atomic {
            return;
        }
        let bucket = self.bucket();
        fence(SeqCst);
        if bucket.sleepers.load(Relaxed) > 0 {
            drop(bucket.lock.lock());
            bucket.changed.notify_all();
        }
    }
}
