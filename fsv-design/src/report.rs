//! The result of a check.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::board::{Answer, Board, Finding, Invariant, Size};
use super::lang::model::{Claim, Model};
use super::lang::semantics::Semantics;
use super::options::Engine;
use super::query::{Purpose, Query, Question};
use super::trace::Trace;
use super::{explain, replay};
use fsv_report::words::{self, grouped};
use fsv_report::{Explanation, Kind, Verdict, json};

/// The most conditions of an invariant that a report prints.
const MAX_CONDITIONS: usize = 24;

/// What became of one property. The built-in ones are `deadlock`, `in_range` and `runs_exist`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    pub name: String,
    pub verdict: Verdict,
    /// Set if it failed.
    pub kind: Option<Kind>,
    /// The engine that answered.
    pub engine: Engine,
    /// How it did, such as "breadth-first search" or "IC3".
    pub method: &'static str,
    /// The counterexample of a failure, or the witness of a `reachable` or existential CTL property.
    pub trace: Option<Trace>,
    /// Whether no shorter trace exists. With procedures, length is measured in calls. If
    /// [`least`](Self::least) is set, only traces with that number of processes count.
    pub shortest: bool,
    /// With any number of processes, how many the trace has, if no smaller number has such a trace.
    /// A counter that starts at `any` adds its value.
    pub least: Option<i64>,
    /// For a proof by the engine `integers`, why the property holds.
    pub invariant: Option<Invariant>,
    /// For a verdict short of a proof, how far the check went.
    pub limit: Option<String>,
    /// For a `ctl` property, in how many reachable states its formula holds, in decimal.
    pub satisfying: Option<String>,
    /// For a failure, the token that replays it.
    pub replay: Option<String>,
    pub(super) explanation: Option<Explanation>,
    /// What a `find` has found.
    pub(super) instance: Option<Explanation>,
}

/// The result of [`Design::explore`](super::Design::explore).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The design's name with its parameters.
    pub name: String,
    /// The weakest verdict of any property.
    pub verdict: Verdict,
    pub properties: Vec<Outcome>,
    /// Actions that never fire, and implications that hold only vacuously.
    pub warnings: Vec<String>,
    /// Under `engine = auto`, each engine that gave up, with its reason.
    pub notes: Vec<String>,
    /// `None` if no engine counted, as the SAT engine never does.
    pub size: Option<Size>,
    pub elapsed: Duration,
    pub(super) replayed: bool,
    is_finite: bool,
    /// Whether every property holds, within the bounds that the design itself declares.
    pub(super) is_complete: bool,
    /// Whether some property was checked less far than the options asked.
    pub(super) falls_short: bool,
}

fn outcome(
    model: &Arc<Model>,
    query: &Query,
    Answer { finding, method: (engine, method), remarks }: Answer,
) -> Outcome {
    let certain = |found: bool| {
        if found == query.is_wanted() { Verdict::Verified } else { Verdict::Failed }
    };
    let (verdict, path, shortest, limit) = match finding {
        Finding::Found { path, shortest } => (certain(true), path, shortest, None),
        Finding::Absent { witness } => (certain(false), witness, false, None),
        Finding::Bounded(depth) => (
            Verdict::Bounded,
            None,
            false,
            Some(format!("nothing found within {}", words::count(depth as u64, "step"))),
        ),
        Finding::Sampled(share) => (
            Verdict::Sampled,
            None,
            false,
            Some(format!(
                "estimated coverage {:.2}% at best",
                (share * 1e4).floor().min(9999.0) / 100.0
            )),
        ),
        Finding::Open(reason) => (Verdict::Incomplete, None, false, Some(reason)),
    };
    let failed = verdict == Verdict::Failed;
    let trace = path.clone().map(|mut path| {
        // A property of steps fails in the state that the bad step starts from.
        let own = model.properties.iter().filter(|property| property.name == query.name);
        own.for_each(|property| Semantics::new(model).take_one(&property.steps, &mut path));
        Trace::new(model, &path)
    });
    // One run does not refute a CTL formula, so its token asks for the whole check. So does that of
    // a design with no bounds, whose engines find the same run again.
    let run = path
        .as_ref()
        .filter(|_| !matches!(query.question, Question::Refute { .. }) && model.is_finite());
    let is_find = model.is_relational() && query.purpose == Purpose::Property(Claim::Reachable);
    Outcome {
        instance: trace.as_ref().filter(|_| is_find).map(|trace| explain::instance(query, trace)),
        name: query.name.clone(),
        kind: failed.then(|| explain::kind(query.purpose)),
        replay: failed.then(|| replay::token(model, &query.name, run)),
        explanation: failed
            .then(|| explain::failure(model, query, trace.as_ref(), shortest, &remarks)),
        verdict,
        engine,
        method,
        trace,
        shortest,
        limit,
        least: remarks.least,
        invariant: remarks.invariant,
        satisfying: remarks.satisfying,
    }
}

impl Report {
    pub(super) fn new(
        model: &Arc<Model>,
        board: Board,
        replayed: bool,
        elapsed: Duration,
    ) -> Report {
        let (engine, depth) = (board.settings.engine, board.settings.requested_depth());
        let notes = board.setbacks();
        let (queries, answers, size) = board.into_results();
        let answered = || queries.iter().zip(&answers);
        let faulty = answered().any(|(query, answer)| {
            query.purpose == Purpose::InRange
                && matches!(answer, Some(Answer { finding: Finding::Found { .. }, .. }))
        });
        let unfinished = Answer {
            finding: Finding::Open("the check stopped at a failure".to_owned()),
            method: (engine, ""),
            remarks: Default::default(),
        };
        let cut = answered().any(|(query, answer)| {
            query.purpose == Purpose::Cut
                && !matches!(answer, Some(Answer { finding: Finding::Absent { .. }, .. }))
        });
        let scopes =
            model.scopes.iter().map(|scope| match (scope.sizes.start(), scope.sizes.end()) {
                (least, most) if least == most => format!("{most} of `{}`", scope.name),
                (least, most) => format!("{least} to {most} of `{}`", scope.name),
            });
        let bound = match model.is_relational() {
            true => {
                Some(format!("nothing found with {}", words::list(&scopes.collect::<Vec<_>>())))
            }
            false => cut.then(|| "nothing found within the constraint".to_owned()),
        };
        let mut is_complete = true;
        let properties: Vec<Outcome> = (answered().filter(|(query, _)| query.is_claim()))
            .map(|(query, answer)| {
                // Past a fault the design has no meaning, so nothing else is settled.
                let answer =
                    answer.clone().filter(|_| !faulty || query.purpose == Purpose::InRange);
                let own = outcome(model, query, answer.unwrap_or_else(|| unfinished.clone()));
                is_complete &= own.verdict == Verdict::Verified;
                match bound
                    .as_ref()
                    .filter(|_| own.verdict == Verdict::Verified && !query.is_wanted())
                {
                    Some(it) => {
                        Outcome { verdict: Verdict::Bounded, limit: Some(it.into()), ..own }
                    }
                    None => own,
                }
            })
            .collect();
        let holds = |name: &str| {
            properties
                .iter()
                .any(|outcome| outcome.name == name && outcome.verdict == Verdict::Verified)
        };
        let never = answered().filter(|(_, answer)| {
            !faulty
                && !cut
                && matches!(answer, Some(Answer { finding: Finding::Absent { .. }, .. }))
        });
        let warnings = never.filter_map(|(Query { name, site, purpose, .. }, _)| match purpose {
            Purpose::Fires => Some(format!("the action `{name}` never fires, at {site}")),
            Purpose::Antecedent if holds(name) => Some(format!(
                "`{name}` holds vacuously: the left side of `implies` is never true, at {site}"
            )),
            _ => None,
        });
        let verdict =
            properties.iter().map(|outcome| outcome.verdict).max().unwrap_or(Verdict::Verified);
        // A spent budget leaves `bounded` too, at less than the depth that was asked for.
        let shallow = answered().any(|(query, answer)| match answer {
            Some(Answer { finding: Finding::Bounded(reached), .. }) if !query.is_hint() => {
                depth.is_none_or(|depth| *reached < depth)
            }
            _ => false,
        });
        Report {
            replayed,
            is_finite: model.is_finite(),
            is_complete,
            falls_short: shallow || verdict == Verdict::Incomplete,
            name: model.title(),
            verdict,
            warnings: warnings.collect(),
            notes,
            properties,
            size,
            elapsed,
        }
    }

    /// The outcome of the property with this name.
    ///
    /// # Panics
    ///
    /// If no such property was checked.
    #[track_caller]
    pub fn property(&self, name: &str) -> &Outcome {
        match self.properties.iter().find(|outcome| outcome.name == name) {
            Some(outcome) => outcome,
            None => panic!("no property `{name}` of {} was checked", self.name),
        }
    }

    /// The properties that failed.
    pub fn failures(&self) -> impl Iterator<Item = &Outcome> {
        self.properties.iter().filter(|outcome| outcome.verdict == Verdict::Failed)
    }

    pub(super) fn json(&self) -> json::Line {
        let failure = self.failures().next();
        let summary = json::Summary {
            model: &self.name,
            verdict: self.verdict,
            kind: failure.and_then(|failure| failure.kind).map(Kind::as_str),
            replay: failure.and_then(|failure| failure.replay.as_deref()),
            executions: 0,
            runs: 0,
            elapsed: self.elapsed,
        };
        let property = |outcome: &Outcome| {
            let line = json::Line::default()
                .text("name", Some(&outcome.name))
                .text("verdict", Some(outcome.verdict.as_str()));
            let line = line
                .text("engine", Some(outcome.engine.as_str()))
                .number("steps", outcome.trace.as_ref().map(|trace| trace.steps.len()));
            let recursive =
                outcome.trace.as_ref().filter(|it| !it.initial.model.procedures.is_empty());
            match (recursive, outcome.least) {
                (Some(trace), _) => line.number("calls", Some(trace.calls())).finish(),
                (_, Some(least)) => line.number("least", Some(least)).finish(),
                _ => line.finish(),
            }
        };
        let properties: Vec<String> = self.properties.iter().map(property).collect();
        let line =
            json::Line::new(&summary).number("states", self.size.as_ref().map(|size| &size.states));
        line.number("exact", self.size.as_ref().map(|size| size.exact))
            .number("properties", Some(format!("[{}]", properties.join(","))))
    }
}

impl Outcome {
    /// The full report of a failure, as [`Design::check`](super::Design::check) prints it.
    pub fn explanation(&self) -> Option<String> {
        self.explanation.as_ref().map(|explanation| explanation.text(false, None))
    }

    /// The HTML page of a failure, or of the instance that a `find` has found.
    pub fn page(&self) -> Option<String> {
        self.explanation.as_ref().or(self.instance.as_ref()).map(Explanation::html)
    }
}

/// The verdict and the size, then a line for each property and each warning.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let size = self.size.as_ref().map(|size| {
            format!(
                "{} {}{}{} in ",
                grouped(&size.states),
                if size.orbits {
                    "orbit"
                } else if self.is_finite {
                    "state"
                } else {
                    "control state"
                },
                if size.states == "1" { "" } else { "s" },
                if size.exact { "" } else { " visited" }
            )
        });
        write!(
            f,
            "fsv: {}: {}, {}{}",
            self.name,
            self.verdict,
            size.unwrap_or_default(),
            words::time(self.elapsed)
        )?;
        let width =
            self.properties.iter().map(|outcome| words::width(&outcome.name)).max().unwrap_or(0);
        for Outcome {
            name,
            verdict,
            engine,
            method,
            trace,
            shortest,
            limit,
            least,
            invariant,
            ..
        } in &self.properties
        {
            let by = (!method.is_empty()).then(|| format!("{engine}: {method}"));
            let run = trace.as_ref().map(|trace @ Trace { initial, steps, loop_start }| {
                if initial.model.is_relational() {
                    return if *verdict == Verdict::Failed { "counterexample" } else { "instance" }
                        .to_owned();
                }
                let role = if *verdict == Verdict::Failed { "counterexample" } else { "witness" };
                let looping =
                    loop_start.map_or(String::new(), |start| match initial.model.procedures[..] {
                        [] => format!(", the last {} in a loop", steps.len() - start),
                        _ => ", ending in a loop".to_owned(),
                    });
                format!(
                    "{}{role} of {}{looping}",
                    if *shortest { "shortest " } else { "" },
                    trace.length()
                )
            });
            let least = least.map(|least| format!("least N = {least}"));
            let details: Vec<String> =
                [by, run, least, limit.clone()].into_iter().flatten().collect();
            write!(f, "\n  {name:width$}  {verdict:10}  {}", details.join("; "))?;
            let conditions = invariant.as_ref().map_or(&[][..], |it| &it.conditions);
            for (position, condition) in conditions.iter().enumerate().take(MAX_CONDITIONS) {
                write!(f, "\n    {:9} {condition}", if position == 0 { "because" } else { "and" })?;
            }
            if let Some(more @ 1..) = conditions.len().checked_sub(MAX_CONDITIONS) {
                write!(f, "\n    {:9} {} more", "and", grouped(more))?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\n  warning: {warning}"))
    }
}
