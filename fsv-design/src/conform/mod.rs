//! From design to code: drive an implementation along a design's traces.

mod compare;
mod shrink;
mod traces;

use std::ops::ControlFlow;

use fsv_report::{Explanation, Kind, Label, text};
use rustc_hash::FxHashSet;

use super::check::{Design, or_refuse};
use super::explain;
use super::state::State;
use super::trace::Trace;
use compare::{Departure, follow};
pub use compare::{Implementation, Reply};
use shrink::{Breadth, shrink};
pub use traces::Cover;

/// How much a conformance test ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conformance {
    pub traces: usize,
    pub steps: usize,
    /// The actions that the design does not allow, and that the code was asked for and refused.
    pub refusals: usize,
}

/// Where an implementation departed from its design. It prints as a full report.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// Ends with the step after which they differ.
    pub trace: Trace,
    explanation: Explanation,
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.explanation.text(false, None))
    }
}

impl std::error::Error for Mismatch {}

impl Mismatch {
    /// `note` says how sure it is that no shorter trace shows a difference.
    fn new(Departure { trace, problem, forbidden }: Departure, note: &str) -> Mismatch {
        let (title, site) = (trace.initial.model.title(), trace.initial.model.site);
        let headline = format!("the code departs from {title}: {problem}");
        let mut explanation = explain::along(&trace, Kind::Panic, headline);
        explanation.model += " conformance";
        explanation.labels.push(match explanation.timeline.rows.last_mut() {
            Some(row) if forbidden => {
                row.text = row.text.replace("no change", "not enabled");
                Label::primary(row.place.unwrap_or(site.into()), "this action is not enabled")
            }
            Some(row) => {
                Label::primary(row.place.unwrap_or(site.into()), "they differ after this action")
            }
            None => Label::primary(site, "they differ from the start"),
        });
        explanation.notes.extend((!trace.steps.is_empty()).then(|| note.to_owned()));
        Mismatch { trace, explanation }
    }
}

impl Design {
    /// Starts an implementation for each trace of `cover`, takes it through the steps, and
    /// compares it with the design before the first and after each. Once in each state, it also
    /// [attempts](Implementation::attempt) the actions that are not enabled.
    ///
    /// # Panics
    ///
    /// With a report of a shortest such trace, if they differ or the code panics.
    pub fn conform<T: Implementation>(
        &self,
        cover: Cover,
        start: impl FnMut(&State) -> T,
    ) -> Conformance {
        self.try_conform(cover, start).unwrap_or_else(|mismatch| {
            mismatch.explanation.print();
            text::fail(mismatch.explanation.headline)
        })
    }

    /// As [`conform`](Self::conform), but it returns a mismatch.
    ///
    /// # Panics
    ///
    /// If the traces cannot be generated.
    pub fn try_conform<T: Implementation>(
        &self,
        cover: Cover,
        mut start: impl FnMut(&State) -> T,
    ) -> Result<Conformance, Box<Mismatch>> {
        let (mut done, mut probed) = (Conformance::default(), FxHashSet::default());
        let ended = or_refuse(self.each_trace(cover, |trace| {
            let is_new = |_, state: &State| probed.insert(state.values.clone());
            done.refusals += follow(&trace, &mut start, is_new)
                .map_or_else(ControlFlow::Break, ControlFlow::Continue)?;
            done.traces += 1;
            done.steps += trace.steps.len();
            ControlFlow::Continue(())
        }));
        let Some(mut departure) = ended.break_value() else { return Ok(done) };
        let searches =
            [Breadth::States, Breadth::Paths].map(|it| shrink(&mut departure, &mut start, it));
        let note = match searches.map(|search| search.is_continue()) {
            [_, true] => "no shorter run shows a difference",
            [true, _] => {
                "no shorter run shows a difference, unless the code has state that the design lacks"
            }
            _ => "a shorter run may show a difference too",
        };
        Err(Box::new(Mismatch::new(*departure, note)))
    }
}
