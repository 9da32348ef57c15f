//! Puts back what a run has changed outside its own heap and stacks.

use super::code::Statics;
use crate::runtime::engine::memory::statics::is_among;
use crate::runtime::os::{image, machine};
use crate::runtime::{Captures, Table, ThreadId};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

/// Some memory as it was.
struct Copy {
    start: usize,
    bytes: Vec<MaybeUninit<u8>>,
}

impl Copy {
    /// # Safety
    /// The bytes are mapped, and no other OS thread writes them.
    unsafe fn of(bytes: Range<usize>) -> Self {
        // SAFETY: by the caller's promise.
        let copy = unsafe {
            std::slice::from_raw_parts(with_exposed_provenance_mut(bytes.start), bytes.len())
        };
        Self { start: bytes.start, bytes: copy.to_vec() }
    }

    /// # Safety
    /// The memory at `start` is as large, and is the caller's to change.
    unsafe fn write_to(&self, start: usize) {
        // SAFETY: by the caller's promise.
        unsafe {
            self.bytes
                .as_ptr()
                .copy_to_nonoverlapping(with_exposed_provenance_mut(start), self.bytes.len())
        };
    }
}

/// The user's statics are copied whole, since std's own code may write to them unseen. Other memory
/// is put back where instrumented code has written it.
#[derive(Default)]
pub struct Originals {
    statics: Vec<Copy>,
    locks: Vec<Copy>,
    captures: Option<Captures>,
    /// In order.
    captured: Vec<Range<usize>>,
    written: Vec<Copy>,
    logged: Table<(usize, usize), ()>,
}

impl Originals {
    /// No other OS thread uses the user's statics or std's locks during a check.
    pub fn new(statics: &Statics, captures: Captures) -> Self {
        let mut joined: Vec<Range<usize>> = Vec::new();
        for bytes in &statics.users {
            match joined.last_mut().filter(|last| last.end >= bytes.start) {
                Some(last) => last.end = bytes.end.max(last.end),
                None => joined.push(bytes.clone()),
            }
        }
        let mut captured: Vec<_> = captures.ranges().collect();
        captured.sort_by_key(|bytes| (bytes.start, usize::MAX - bytes.end));
        captured.dedup_by(|later, earlier| later.end <= earlier.end);
        // SAFETY: statics stay mapped.
        let copy =
            |all: &[Range<usize>]| all.iter().map(|it| unsafe { Copy::of(it.clone()) }).collect();
        Self {
            statics: copy(&joined),
            locks: copy(&statics.locks),
            captured,
            captures: Some(captures),
            ..Self::default()
        }
    }

    /// Comes before a write to memory that is neither the run's nor the user's statics.
    pub fn note_write(&mut self, bytes: Range<usize>) {
        let outlives_the_run =
            is_among(&self.captured, bytes.start) || image::statics().contains(&bytes.start);
        if outlives_the_run && self.logged.insert((bytes.start, bytes.end), ()).is_none() {
            // SAFETY: the model is about to write there.
            self.written.push(unsafe { Copy::of(bytes) });
        }
    }

    /// What the model has captured, and can keep pointers in.
    pub fn captured_words(&self) -> impl Iterator<Item = usize> {
        let ranges = self.captures.iter().flat_map(Captures::ranges);
        // SAFETY: they can be read while the captures live.
        ranges.flat_map(|bytes| unsafe { machine::words(bytes) }).map(|(_, word)| word)
    }

    /// Returns how many bytes that took. A thread that `was_halted` may hold one of std's locks.
    pub fn restore(&mut self, was_halted: bool) -> usize {
        if !self.written.is_empty() {
            self.logged.clear();
        }
        let all = self
            .written
            .iter()
            .rev()
            .chain(&self.statics)
            .chain(self.locks.iter().filter(|_| was_halted));
        // SAFETY: statics stay mapped, captures are pinned, and the run has ended.
        let bytes =
            all.inspect(|copy| unsafe { copy.write_to(copy.start) }).map(|it| it.bytes.len()).sum();
        self.written.clear();
        bytes
    }
}

/// The thread-local of std's from which `RandomState` takes its keys. Each model thread gets its own,
/// which starts unset.
pub struct HashKeys {
    offsets: Range<usize>,
    unset: Copy,
    /// Whose keys are in place, and what was there before the run.
    owner: Option<(ThreadId, Copy)>,
    others: Table<ThreadId, Copy>,
}

impl HashKeys {
    pub fn new(offsets: Range<usize>) -> Self {
        let copy = || {
            let start = image::thread_locals().start;
            // SAFETY: those are thread-locals of the calling thread.
            unsafe { Copy::of(start + offsets.start..start + offsets.end) }
        };
        let unset = std::thread::scope(|scope| scope.spawn(copy).join()).expect("it only copies");
        Self { offsets, unset, owner: None, others: Table::default() }
    }

    /// Comes before a thread's access at this offset into the thread-locals that begin at `start`.
    pub fn note_access(&mut self, thread: ThreadId, start: usize, offset: usize) {
        if !self.offsets.contains(&offset) || self.owner.as_ref().is_some_and(|it| it.0 == thread) {
            return;
        }
        let keys = start + self.offsets.start..start + self.offsets.end;
        // SAFETY: those are thread-locals of this OS thread, and no other model thread is using them.
        unsafe {
            let current = Copy::of(keys.clone());
            self.others.get(&thread).unwrap_or(&self.unset).write_to(keys.start);
            match &mut self.owner {
                Some((owner, _)) => {
                    drop(self.others.insert(std::mem::replace(owner, thread), current))
                }
                None => self.owner = Some((thread, current)),
            }
        }
    }

    pub fn restore(&mut self) {
        if let Some((_, before)) = self.owner.take() {
            // SAFETY: a run ends on the OS thread on which it began.
            unsafe { before.write_to(before.start) };
            self.others.clear();
        }
    }
}
