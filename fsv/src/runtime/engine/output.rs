//! What a run keeps only for a report: plain accesses, printed text, and where things were dropped.

use super::ending::{Act, BacktraceId, Point, When};
use crate::graph::Site;
use crate::runtime::os::backtrace::user_site;
use std::backtrace::Backtrace;

/// Later drops are shown at the nearest step, as they are in a binary without line tables.
const MAX_BACKTRACES: usize = 20_000;

pub enum Entry {
    Access(Point),
    Text(When, String),
}

#[derive(Default)]
pub struct Output {
    records: bool,
    locates_drops: bool,
    entries: Vec<Entry>,
    backtraces: Vec<Backtrace>,
}

impl Output {
    pub(super) fn new(records: bool, locates_drops: bool) -> Self {
        Self { records, locates_drops, ..Self::default() }
    }

    #[inline]
    pub(super) fn reset(&mut self) {
        self.entries.clear();
        self.backtraces.clear();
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

    /// Where the current thread is.
    #[inline]
    pub fn backtrace(&mut self) -> BacktraceId {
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
