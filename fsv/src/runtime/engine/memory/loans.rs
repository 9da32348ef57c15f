//! References into cells that the model holds while it makes other operations. No use of one is
//! announced, but a write shows in the bytes.

use super::super::ending::{ObjectId, Point};
use crate::graph::ThreadId;
use crate::runtime::digest::digest;
use std::ops::Range;

struct Loan {
    /// The write that a change stands for, but for its time.
    write: Point,
    bytes: Range<usize>,
    digest: u64,
}

#[derive(Default)]
pub struct Loans(Vec<Loan>);

impl Loans {
    #[inline]
    pub fn reset(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// # Safety
    /// The bytes can be read until the loan is ended, or the run is.
    pub unsafe fn begin(&mut self, write: Point, bytes: Range<usize>) {
        self.0.retain(|loan| {
            (loan.write.object, loan.write.when.thread) != (write.object, write.when.thread)
        });
        // SAFETY: by the caller's promise.
        self.0.push(Loan { write, digest: unsafe { digest(bytes.clone()) }, bytes });
    }

    /// Ends a thread's loan of an object, or everybody's.
    #[inline]
    pub fn end(&mut self, object: ObjectId, thread: Option<ThreadId>) {
        self.0.retain(|Loan { write, .. }| {
            write.object != object || thread.is_some_and(|thread| thread != write.when.thread)
        });
    }

    /// The thread's loans whose bytes have changed since the last call.
    #[inline]
    pub fn take_changes(&mut self, thread: ThreadId) -> Vec<Point> {
        if self.0.is_empty() { Vec::new() } else { self.compare(thread) }
    }

    #[inline(never)]
    fn compare(&mut self, thread: ThreadId) -> Vec<Point> {
        let own = self.0.iter_mut().filter(|loan| loan.write.when.thread == thread);
        own.filter_map(|loan| {
            // SAFETY: `begin` was promised as much.
            let now = unsafe { digest(loan.bytes.clone()) };
            (std::mem::replace(&mut loan.digest, now) != now).then_some(loan.write)
        })
        .collect()
    }
}
