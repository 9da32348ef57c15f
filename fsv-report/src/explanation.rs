//! A failure in words, ready to be rendered.

use super::{Drawing, Place};

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// The name of the model or design.
    pub model: String,
    /// The word in `error[..]`.
    pub kind: String,
    pub headline: String,
    /// The source lines at fault.
    pub labels: Vec<Label>,
    /// Preformatted blocks above the steps, such as a panic's message.
    pub details: Vec<String>,
    /// A graph for the page, in place of steps.
    pub drawing: Option<Drawing>,
    pub timeline: Timeline,
    /// What the model printed.
    pub output: String,
    pub notes: Vec<String>,
    pub help: Vec<Help>,
    /// The shell command that replays the failure.
    pub replay: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub place: Place,
    pub text: String,
    /// Whether this is the fault itself, rather than its context.
    pub primary: bool,
}

impl Label {
    pub fn primary(place: impl Into<Place>, text: impl Into<String>) -> Self {
        Self { place: place.into(), text: text.into(), primary: true }
    }

    pub fn context(place: impl Into<Place>, text: impl Into<String>) -> Self {
        Self { primary: false, ..Self::primary(place, text) }
    }
}

#[derive(Clone, Debug)]
pub struct Help {
    pub text: String,
    pub edits: Vec<Edit>,
}

/// A suggested change to the source.
#[derive(Clone, Debug)]
pub struct Edit {
    pub place: Place,
    /// The bytes of the file to replace, and with what, if they could be found.
    pub patch: Option<(std::ops::Range<usize>, String)>,
    /// The same change in words, shown when there is no patch.
    pub text: String,
}

/// Steps in order, each in the lane of its thread or process.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub lanes: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub lane: usize,
    pub text: String,
    /// Set off after the text, such as "stale: missed step 2".
    pub remark: Option<String>,
    pub place: Option<Place>,
    pub tone: Tone,
    /// Has no bearing on the failure: it gets no number, and only the page can unfold it.
    pub folded: bool,
    /// How many steps just before this one have no row at all.
    pub omitted: usize,
    /// Arrows that end here, each with the index of the row where it starts.
    pub links: Vec<(Link, usize)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    /// Surprising, as a stale read is.
    Notable,
    Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    ReadsFrom,
    Synchronizes,
    Missed,
    Conflicts,
    /// The last step of a cycle leads back to this one.
    Repeats,
}

impl Link {
    pub(super) const ALL: [Self; 5] =
        [Self::ReadsFrom, Self::Synchronizes, Self::Missed, Self::Conflicts, Self::Repeats];

    /// Its caption, and a colour that shows on both light and dark.
    pub(super) fn look(self) -> (&'static str, &'static str) {
        match self {
            Self::ReadsFrom => ("is read by", "#3b82f6"),
            Self::Synchronizes => ("synchronises with", "#16a34a"),
            Self::Missed => ("is missed by", "#d97706"),
            Self::Conflicts => ("conflicts with", "#ef4444"),
            Self::Repeats => ("loops back to", "#a855f7"),
        }
    }
}

impl Timeline {
    /// The number that each row is shown with, from 1. Folded rows have none.
    pub fn numbers(&self) -> Vec<Option<usize>> {
        let mut shown = 0;
        let number = |row: &Row| {
            shown += usize::from(!row.folded);
            (!row.folded).then_some(shown)
        };
        self.rows.iter().map(number).collect()
    }
}
