//! What a check found.

use super::{Change, Kind, Verdict};
use crate::graph::trace::{Fault, Trace};
use crate::orderings::Advice;
use crate::report::{Explanation, command, json, narrate, progress, words};
use std::{fmt, sync::Arc, time::Duration};

/// The result of [`Builder::explore`](super::Builder::explore).
///
/// It displays as the text that [`Builder::check`](super::Builder::check) prints: a failure's whole
/// report, or else a line that says what was covered.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "`explore` does not panic on a failure; look at the verdict, or use `check`"]
pub struct Report {
    /// The name of the model.
    pub model: String,
    /// What was established.
    pub verdict: Verdict,
    /// What sort of failure was found, if any.
    pub kind: Option<Kind>,
    /// The token that replays the failure. `unreached` and `nondeterminism` have none.
    pub replay: Option<String>,
    /// Distinct complete executions.
    pub executions: u64,
    /// Times that the closure was entered.
    pub runs: u64,
    /// How long the check took.
    pub elapsed: Duration,
    /// The seed of a random search.
    pub seed: Option<u64>,
    /// What the search left out or noticed.
    pub notes: Vec<String>,
    /// What was covered, in words.
    pub(super) coverage: String,
    /// Whether the search left out executions although no option asked it to.
    pub(super) restricted: bool,
    /// Whether it is an ordinary test that does something that fsv cannot follow.
    pub(super) unchecked: bool,
    pub(super) failure: Option<Arc<Failure>>,
}

pub(super) struct Failure {
    pub fault: Fault,
    pub trace: Trace,
    pub detail: Option<String>,
    pub advice: Option<Advice>,
    pub test: Option<String>,
    pub unfolded: bool,
}

/// A trace can have a million steps.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fault.fmt(f)
    }
}

impl Report {
    /// The message of a `panic` failure.
    pub fn panic_message(&self) -> Option<&str> {
        match &self.failure.as_ref()?.fault {
            Fault::Panic { message, .. } => Some(message),
            _ => None,
        }
    }

    /// Whether the failing execution is one that no interleaving of the threads explains.
    pub fn needs_weak_memory(&self) -> bool {
        (self.failure.as_ref()).is_some_and(|failure| failure.trace.needs_weak_memory)
    }

    /// Stronger orderings with which the model passes, if it failed and some were found.
    pub fn advice(&self) -> &[Change] {
        match self.failure.as_ref().and_then(|it| it.advice.as_ref()) {
            Some(Advice::Strengthen { changes, .. }) => changes,
            _ => &[],
        }
    }

    /// The failure as a self-contained page.
    pub fn html(&self) -> Option<String> {
        Some(self.explanation()?.html())
    }

    /// The failing execution as a Graphviz graph.
    pub fn dot(&self) -> Option<String> {
        Some(self.explanation()?.dot())
    }

    /// The line that `FSV_JSON` gets, without its line break.
    pub fn json(&self) -> String {
        self.json_line().finish()
    }

    /// Prints this as `check` would, and writes a failure's page.
    pub fn print(&self) {
        match self.explanation() {
            Some(explanation) => explanation.print(),
            None => eprintln!("{self}"),
        }
    }

    pub(super) fn json_line(&self) -> json::Line {
        let summary = json::Summary {
            model: &self.model,
            verdict: self.verdict,
            kind: self.kind.map(Kind::as_str),
            replay: self.replay.as_deref(),
            executions: self.executions,
            runs: self.runs,
            elapsed: self.elapsed,
        };
        let notes = (!self.notes.is_empty()).then(|| self.notes.join(" "));
        json::Line::new(&summary)
            .number("seed", self.seed)
            .text("coverage", Some(&self.coverage))
            .text("notes", notes.as_deref())
    }

    pub(super) fn explanation(&self) -> Option<Explanation> {
        let failure = self.failure.as_ref()?;
        let mut explanation = narrate::explain(&failure.fault, &failure.trace, failure.unfolded);
        explanation.model.clone_from(&self.model);
        explanation.details.splice(..0, failure.detail.clone());
        explanation.notes.extend_from_slice(&self.notes);
        let seed = self.seed.map(|seed| format!("found by sampling with `seed = {seed}`"));
        explanation.notes.extend(seed);
        explanation.help.extend(failure.advice.as_ref().map(Advice::help));
        let command = |token: &String| command::replay(token, failure.test.as_deref());
        explanation.replay = self.replay.as_ref().map(command);
        Some(explanation)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(explanation) = self.explanation() {
            return f.write_str(&explanation.text(false, None));
        }
        let time = words::time(self.elapsed);
        let status = format!("{}: {} ({time})", self.verdict, self.coverage);
        let notes = self.notes.iter().map(|note| format!("\nnote: {note}"));
        f.write_str(progress::line(&self.model, &(status + &notes.collect::<String>())).trim_end())
    }
}
