//! Which threads unwind, and why.
//!
//! A panic inside a destructor that runs for another panic would abort the process. std allocates
//! an exception right after it calls the panic hook, and frees it where the panic is caught. So the
//! allocator can tell whether a first panic is still in flight, and can halt the thread before a
//! second one is thrown.

use super::ending::{Act, Failure, ObjectId, Point, Step, When};
use super::memory::Heap;
use super::per_thread::PerThread;
use crate::graph::operation::{Operation, Role};
use crate::graph::{Site, ThreadId};
use crate::runtime::Op;
use crate::runtime::os::machine;

/// The payload's box, and the exception.
const THROW_BLOCKS: usize = 2;
const PANIC: Op = &Operation::new("thread", "panic", Role::Primitive);
const NOT_TEXT: &str = "a payload that is not text";

#[derive(Default)]
struct Panic {
    /// The time, place and message of the thread's latest panic.
    latest: Option<(u32, Option<Site>, String)>,
    /// The blocks that std has allocated to throw it, while it is in flight.
    blocks: Vec<usize>,
    in_flight: bool,
    doubled: bool,
    /// Whether the thread was unwinding when it was last suspended.
    unwinding: bool,
    /// Whether it has been told to unwind out of a dropped execution.
    dismissed: bool,
}

#[derive(Default)]
pub struct Unwinding(PerThread<Panic>);

impl Unwinding {
    #[inline]
    pub(super) fn reset(&mut self) {
        self.0.clear();
    }

    /// Whether no thread has panicked in this run, so that allocations need no closer look.
    #[inline(always)]
    pub fn is_quiet(&self) -> bool {
        self.0.is_empty()
    }

    /// `anyone_unwinds` is std's answer, which all model threads share.
    #[inline]
    pub fn suspend(&mut self, thread: ThreadId, anyone_unwinds: bool, heap: &Heap) {
        if anyone_unwinds || !self.is_quiet() {
            self.0.entry(thread).unwinding = anyone_unwinds && self.is_unwinding(thread, heap);
        }
    }

    /// Given that some thread unwinds, whether this one, which runs, does.
    pub fn is_unwinding(&self, thread: ThreadId, heap: &Heap) -> bool {
        self.0.get(thread).is_some_and(|own| own.in_flight || (own.unwinding && !cfg!(unix)))
            || !self.0.iter().any(|(other, panic)| other != thread && panic.unwinding)
            || has_exception(heap, thread)
    }

    #[inline]
    pub(super) fn end_thread(&mut self, thread: ThreadId) {
        if let Some(panic) = self.0.get_mut(thread) {
            panic.unwinding = false;
        }
    }

    pub fn expect_exception(&mut self, thread: ThreadId) {
        let panic = self.0.entry(thread);
        panic.in_flight = true;
        panic.blocks.clear();
    }

    pub fn note_panic(&mut self, now: When, site: Option<Site>, message: Option<&str>) {
        let (panic, message) = (self.0.entry(now.thread), message.unwrap_or(NOT_TEXT));
        panic.doubled = panic.in_flight;
        match &mut panic.latest {
            Some((.., first)) if panic.doubled => {
                *first = format!("{first}\nand while that unwound: {message}")
            }
            latest => *latest = Some((now.time, site, message.to_owned())),
        }
        self.expect_exception(now.thread);
    }

    pub(super) fn note_allocation(&mut self, now: When, address: usize) -> Step {
        match self.0.get_mut(now.thread) {
            Some(panic) if panic.doubled => return Err(self.failure(now, None).into()),
            Some(panic) if panic.in_flight && panic.blocks.len() < THROW_BLOCKS => {
                panic.blocks.push(address)
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn note_free(&mut self, thread: ThreadId, address: usize) {
        if let Some(panic) = self.0.get_mut(thread)
            && panic.in_flight
            && (panic.blocks.contains(&address) || !std::thread::panicking())
        {
            (panic.in_flight, panic.unwinding) = (false, false);
        }
    }

    /// Where the thread last panicked.
    #[cfg(feature = "instrumented")]
    pub fn latest_site(&self, thread: ThreadId) -> Option<Site> {
        self.0.get(thread)?.latest.as_ref()?.1
    }

    /// The failure of a thread whose panic has reached its top.
    pub fn failure(&self, now: When, payload: Option<&str>) -> Failure {
        // `resume_unwind` calls no hook, so the latest panic may be another one.
        let latest = self.0.get(now.thread).and_then(|panic| panic.latest.as_ref());
        let (time, site, message) = match latest {
            Some((time, site, message)) if payload.is_none_or(|text| text == message) => {
                (*time, *site, message.as_str())
            }
            _ => (now.time, None, payload.unwrap_or(NOT_TEXT)),
        };
        let point = Point::new(When { time, ..now }, Act::Panic, PANIC, site, ObjectId::NONE);
        Failure::Panic(point, message.to_owned())
    }

    /// The failure of a thread that would end the process. A panic that it has begun tells why.
    pub(super) fn crash(&self, now: When, site: Option<Site>, message: String) -> Failure {
        match self.0.get(now.thread) {
            Some(panic) if panic.in_flight && panic.latest.is_some() => self.failure(now, None),
            _ => Failure::Panic(Point::new(now, Act::Panic, PANIC, site, ObjectId::NONE), message),
        }
    }

    /// A panic that cannot reach the top of its thread, which waits for ever on the way.
    /// `joins_at` gives the time at which a thread waits in a join.
    pub(super) fn interrupted(
        &self,
        joins_at: impl Fn(ThreadId) -> Option<u32>,
    ) -> Option<Failure> {
        self.0.iter().find_map(|(thread, panic)| {
            let time = panic.latest.as_ref()?.0;
            (panic.in_flight || joins_at(thread) == Some(time))
                .then(|| self.failure(When { thread, time }, None))
        })
    }

    pub fn dismiss(&mut self, thread: ThreadId) {
        self.0.entry(thread).dismissed = true;
    }

    pub(super) fn is_dismissed(&self, thread: ThreadId) -> bool {
        self.0.get(thread).is_some_and(|panic| panic.dismissed)
    }

    pub(super) fn was_unwinding(&self, thread: ThreadId) -> bool {
        self.0.get(thread).is_some_and(|panic| panic.unwinding)
    }
}

/// `resume_unwind` calls no hook. On Unix, the exception that it allocates begins with Rust's mark.
#[cold]
fn has_exception(heap: &Heap, thread: ThreadId) -> bool {
    let mark =
        usize::from_ne_bytes(*b"MOZ\0RUST".first_chunk().expect("a word has at most 8 bytes"));
    let mut own = heap.live_blocks().filter(|block| block.made.thread == thread);
    // SAFETY: the block is live.
    own.any(|block| unsafe { machine::words(block.bytes()) }.next().is_some_and(|it| it.1 == mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_panic_ends_the_run_only_while_the_first_is_in_flight() {
        for caught in [false, true] {
            let mut unwinding = Unwinding::default();
            unwinding.note_panic(When::START, None, Some("first"));
            assert!(unwinding.note_allocation(When::START, 16).is_ok());
            if caught {
                unwinding.note_free(ThreadId::MAIN, 16);
            }
            unwinding.note_panic(When::START, None, Some("second"));
            assert_eq!(unwinding.note_allocation(When::START, 32).is_ok(), caught);
        }
    }
}
