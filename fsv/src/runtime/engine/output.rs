//! What a run keeps only for a report: plain accesses, printed text, and where things were dropped.

use super::ending::{Act, BacktraceId, Point, When};
use crate::graph::trace::Deed;
use crate::graph::{Site, ThreadId};
use crate::runtime::os::backtrace::user_site;
use crate::runtime::os::machine;
use crate::runtime::{Table, host};
use std::backtrace::Backtrace;
use std::ops::Range;

/// Later drops are shown at the nearest step, as they are in a binary without line tables.
const MAX_BACKTRACES: usize = 20_000;

#[derive(Clone)]
pub enum Entry {
    Access(Point),
    Text(When, String),
    #[cfg_attr(
        not(feature = "instrumented"),
        expect(dead_code, reason = "only `cargo fsv` has tasks")
    )]
    Deed(When, Deed, Option<Site>, BacktraceId),
}

#[derive(Default)]
pub struct Output {
    records: bool,
    locates_drops: bool,
    entries: Vec<Entry>,
    backtraces: Vec<Backtrace>,
    /// Under a host, backtraces are lists of return addresses: all of them, and the running thread's.
    returns: Vec<Vec<usize>>,
    numbers: Table<Vec<usize>, BacktraceId>,
    latest: Option<BacktraceId>,
    suspended: Table<ThreadId, BacktraceId>,
    /// Those of each event or attempt, and of each panic.
    of_events: Table<When, BacktraceId>,
    of_panics: Table<When, BacktraceId>,
    /// Those of the writes of one byte since a poll began.
    #[cfg(feature = "instrumented")]
    byte_writes: Vec<BacktraceId>,
}

#[cfg(feature = "instrumented")]
impl Output {
    pub fn note_deed(
        &mut self,
        when: When,
        deed: Deed,
        site: Option<Site>,
        backtrace: BacktraceId,
    ) {
        self.entries.push(Entry::Deed(when, deed, site, backtrace));
    }

    #[inline]
    pub fn note_byte_write(&mut self) {
        self.byte_writes.extend(self.latest);
    }

    pub fn forget_byte_writes(&mut self) {
        self.byte_writes.clear();
    }

    /// Where a future that has just been polled is pending. The last thing that each `async` body does
    /// is to write its state, in one byte, at its `.await`, and the innermost does so first.
    pub fn last_await(&self) -> BacktraceId {
        let lines =
            |id| Vec::from_iter(self.calls(id).into_iter().map(|it| (it.file(), it.line())));
        let (mut chain, mut found) = (lines(self.latest()), self.latest());
        for &write in self.byte_writes.iter().rev() {
            match lines(write) {
                deeper if deeper.ends_with(&chain) => (chain, found) = (deeper, write),
                _ => break,
            }
        }
        found
    }
}

impl Output {
    pub(super) fn new(records: bool, locates_drops: bool) -> Self {
        Self { records, locates_drops, ..Self::default() }
    }

    #[inline]
    pub(super) fn reset(&mut self) {
        if self.records {
            *self = Self::new(self.records, self.locates_drops);
        }
    }

    #[inline]
    pub(super) fn note_access(&mut self, point: Point) {
        let repeats = |last: &Entry| matches!(last, Entry::Access(last) if last.is(&point));
        if self.records && point.act != Act::Drop && !self.entries.last().is_some_and(repeats) {
            self.entries.push(Entry::Access(point));
        }
    }

    pub fn note_text(&mut self, when: When, text: &str) {
        if self.records {
            self.entries.push(Entry::Text(when, text.to_owned()));
        }
    }

    /// The running thread has entered fsv, and its registers are at `bottom` on this stack.
    pub(super) fn note_frames(&mut self, stack: Range<usize>, bottom: usize) {
        // SAFETY: that is a thread's stack, and a host's code keeps frame pointers.
        let returns =
            unsafe { machine::return_addresses(machine::frame_above(bottom), stack) }.collect();
        self.latest = Some(*self.numbers.entry(returns).or_insert_with_key(|returns| {
            self.returns.push(returns.clone());
            BacktraceId::new(self.returns.len() - 1)
        }));
    }

    /// Other threads enter fsv while this one waits there.
    #[inline]
    pub(super) fn switch(&mut self, thread: ThreadId, resumed: bool) {
        match self.latest {
            Some(_) if resumed => self.latest = self.suspended.remove(&thread),
            Some(latest) => _ = self.suspended.insert(thread, latest),
            None => {}
        }
    }

    #[inline]
    pub(super) fn note_event(&mut self, when: When) {
        if let Some(latest) = self.latest {
            self.of_events.insert(when, latest);
        }
    }

    pub fn note_panic(&mut self, when: When) {
        self.of_panics.extend(self.latest.map(|latest| (when, latest)));
    }

    /// The user's calls that led to something, innermost first. Only a host knows them.
    pub fn calls(&self, backtrace: BacktraceId) -> Vec<Site> {
        host().map(|host| host.calls(self.returns(backtrace))).unwrap_or_default()
    }

    pub fn returns(&self, backtrace: BacktraceId) -> &[usize] {
        self.returns.get(backtrace.index()).map_or(&[], Vec::as_slice)
    }

    /// Under a host, where the current thread is.
    #[inline]
    pub fn latest(&self) -> BacktraceId {
        self.latest.unwrap_or(BacktraceId::NONE)
    }

    pub(super) fn calls_at(&self, when: When, act: Act) -> Vec<Site> {
        let table = if act == Act::Panic { &self.of_panics } else { &self.of_events };
        table.get(&when).map(|&backtrace| self.calls(backtrace)).unwrap_or_default()
    }

    /// Where the current thread is.
    #[inline]
    pub fn backtrace(&mut self) -> BacktraceId {
        if host().is_some() {
            return self.latest();
        }
        if !self.locates_drops || self.backtraces.len() == MAX_BACKTRACES {
            return BacktraceId::NONE;
        }
        self.capture()
    }

    #[cold]
    fn capture(&mut self) -> BacktraceId {
        self.backtraces.push(Backtrace::force_capture());
        BacktraceId::new(self.backtraces.len() - 1)
    }

    pub(super) fn site_of(&self, point: &Point) -> Option<Site> {
        point.site.or_else(|| user_site(self.backtraces.get(point.backtrace.index())?))
    }

    pub(super) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(super) fn accesses(&self) -> impl Iterator<Item = &Point> {
        (self.entries.iter())
            .filter_map(|entry| if let Entry::Access(point) = entry { Some(point) } else { None })
    }
}

#[cfg(test)]
mod tests {
    use super::super::ending::ObjectId;
    use super::*;

    #[test]
    fn an_access_that_is_checked_twice_is_told_once() {
        let point = Point { act: Act::Read, ..Point::creation(When::START, ObjectId::new(0)) };
        for (records, told) in [(true, 1), (false, 0)] {
            let mut output = Output::new(records, false);
            output.note_access(point);
            output.note_access(point);
            assert_eq!(output.accesses().count(), told);
        }
    }
}
