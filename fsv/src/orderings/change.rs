//! An ordering to change, and the edit that does it.

use super::plan::{Slot, Strength, has_two_orderings};
use crate::report::source::{Sources, is_word};
use crate::report::{Edit, Place};
use std::{ops::Range, sync::atomic::Ordering};

/// An `Ordering` argument in the source, and what it should or may become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The file of the call.
    pub file: &'static str,
    /// The line of the call.
    pub line: u32,
    /// The column of the call.
    pub column: u32,
    /// Such as `load`, `compare_exchange` or `fence`.
    pub operation: &'static str,
    /// Whether this is the call's second ordering, which applies when it only reads.
    pub on_failure: bool,
    /// What the source has.
    pub from: Ordering,
    /// What to use. For a fence, `Relaxed` means no fence.
    pub to: Ordering,
}

impl Change {
    pub(super) fn new(slot: &Slot, to: Strength) -> Self {
        Self {
            file: slot.place.file,
            line: slot.place.line,
            column: slot.place.column,
            operation: slot.operation,
            on_failure: slot.on_failure,
            from: slot.written.ordering(),
            to: to.ordering(),
        }
    }

    pub(super) fn place(&self) -> Place {
        let Self { file, line, column, .. } = *self;
        Place { file, line, column }
    }

    /// Such as "SeqCst on failure".
    pub(super) fn naming(&self, ordering: Ordering) -> String {
        match (has_two_orderings(self.operation), self.on_failure) {
            (false, _) => format!("{ordering:?}"),
            (true, false) => format!("{ordering:?} on success"),
            (true, true) => format!("{ordering:?} on failure"),
        }
    }

    fn removes_fence(&self) -> bool {
        self.operation == "fence" && self.to == Ordering::Relaxed
    }

    pub(super) fn edit(&self, sources: &mut Sources) -> Edit {
        Edit {
            place: self.place(),
            patch: self.patch(sources),
            text: match self.removes_fence() {
                true => "remove this fence".into(),
                false => format!("use {} in place of {:?}", self.naming(self.to), self.from),
            },
        }
    }

    /// `None` unless the call spells its ordering out.
    fn patch(&self, sources: &mut Sources) -> Option<(Range<usize>, String)> {
        let source = sources.get(self.file)?;
        let call = source.call(self.place())?;
        let arguments = &call.arguments;
        let index = match (has_two_orderings(self.operation), self.operation.ends_with("update")) {
            (true, true) => usize::from(self.on_failure),
            (true, false) => arguments.len().checked_sub(2)? + usize::from(self.on_failure),
            (false, _) => arguments.len().checked_sub(1)?,
        };
        let argument = arguments.get(index)?;
        let path = source.text[argument.clone()].strip_suffix(&format!("{:?}", self.from))?;
        if path.ends_with(is_word) {
            None
        } else if self.removes_fence() {
            let semicolon = usize::from(source.text[call.end..].starts_with(';'));
            Some((call.name.start..call.end + semicolon, String::new()))
        } else {
            Some((argument.start + path.len()..argument.end, format!("{:?}", self.to)))
        }
    }
}

pub fn edits(changes: &[Change]) -> Vec<Edit> {
    let mut sources = Sources::default();
    changes.iter().map(|change| change.edit(&mut sources)).collect()
}
