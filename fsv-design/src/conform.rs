//! From design to code: drive an implementation along a design's traces.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::check::{Design, Error, or_refuse};
use super::lang::value::Value;
use super::trace::{State, Step, Trace};
use super::{explain, generate};
use fsv_report::{Explanation, Kind, Label, text};

/// Which traces to generate.
#[derive(Clone, Copy, Debug)]
pub enum Cover<'a> {
    /// The witness or counterexample of the property with this name.
    Goal(&'a str),
    /// Every action of every process that can fire, at least once.
    Actions,
    /// Every step from every reachable state, at least once.
    Transitions,
}

/// Real code that is meant to behave as a design does.
pub trait Implementation {
    /// Does what the step's action stands for. Where the design had a choice, `step.state` shows
    /// which way it went.
    fn step(&mut self, step: &Step);

    /// The values of those of the design's variables that the code has a counterpart of.
    fn observe(&self) -> Vec<(&'static str, Value)>;
}

/// How much a conformance test ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conformance {
    pub traces: usize,
    pub steps: usize,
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

/// How `code` differs from `state`, if it does.
fn difference(code: &impl Implementation, state: &State) -> Option<String> {
    let observed = code.observe();
    if observed.is_empty() {
        return Some("`observe` returns no variable, so nothing would be compared".to_owned());
    }
    let differences = observed.into_iter().filter_map(|(name, actual)| match state.get(name) {
        Some(expected) if expected == actual => None,
        Some(expected) => {
            Some(format!("`{name}` is {expected} in the design, but {actual} in the code"))
        }
        None => Some(format!("the design has no variable `{name}`")),
    });
    Some(differences.collect::<Vec<_>>().join("; ")).filter(|all| !all.is_empty())
}

/// The steps taken when the code departs from the trace, and how it does.
fn departure<T: Implementation>(
    trace: &Trace,
    start: &mut impl FnMut(&State) -> T,
) -> Option<(usize, String)> {
    let mut taken = 0;
    let run = AssertUnwindSafe(|| {
        let mut code = start(&trace.initial);
        difference(&code, &trace.initial).or_else(|| {
            trace.steps.iter().filter(|step| !step.action().is_empty()).find_map(|step| {
                taken += 1;
                code.step(step);
                difference(&code, &step.state)
            })
        })
    });
    let problem = catch_unwind(run).unwrap_or_else(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        Some(format!("the code panicked: {}", message.unwrap_or("(no message)")))
    });
    problem.map(|problem| (taken, problem))
}

impl Design {
    fn each_trace<B>(
        &self,
        cover: Cover,
        mut visit: impl FnMut(Trace) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>, Error> {
        let (model, megabytes) = (self.model()?, self.settings()?.megabytes());
        let title = model.title();
        let faulty = || Error(format!("{title} can fail by itself, as `check` will show"));
        if let Cover::Goal(name) = cover {
            let mut report = self.clone().property(name).run(false)?;
            let outcome = report
                .properties
                .pop()
                .filter(|_| report.failures().next().is_none())
                .ok_or_else(faulty)?;
            return Ok(visit(outcome.trace.ok_or_else(|| {
                Error(format!(
                    "`{name}` is {} in {title}, with no trace to show for it",
                    outcome.verdict
                ))
            })?));
        }
        let visited = generate::with_graph(
            model,
            |_, bytes| bytes >> 20 >= megabytes,
            |system| match system.initial {
                0 => Err(Error(format!("{title} has no initial state"))),
                _ if generate::has_fault(system) => Err(faulty()),
                _ => Ok(generate::cover(system, matches!(cover, Cover::Actions), |path| {
                    visit(Trace::new(model, &path))
                })),
            },
        );
        visited.unwrap_or_else(|| {
            Err(Error(format!("the state graph of {title} does not fit in {megabytes} megabytes")))
        })
    }

    /// Traces from the initial states that together meet `cover`.
    pub fn traces(&self, cover: Cover) -> Result<Vec<Trace>, Error> {
        let mut traces = Vec::new();
        let _ = self.each_trace::<()>(cover, |trace| {
            traces.push(trace);
            ControlFlow::Continue(())
        })?;
        Ok(traces)
    }

    /// Starts an implementation for each trace of `cover`, takes it through the steps, and
    /// compares it with the design before the first and after each.
    ///
    /// # Panics
    ///
    /// With a report of the trace, if they differ or the code panics.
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
        let mut done = Conformance::default();
        let ended = or_refuse(self.each_trace(cover, |mut trace| {
            let Some((taken, problem)) = departure(&trace, &mut start) else {
                done =
                    Conformance { traces: done.traces + 1, steps: done.steps + trace.steps.len() };
                return ControlFlow::Continue(());
            };
            trace.steps.truncate(taken);
            trace.loop_start = None;
            let (title, site) = (trace.initial.model.title(), trace.initial.model.site);
            let mut explanation = explain::along(
                &trace,
                Kind::Panic,
                format!("the code departs from {title}: {problem}"),
            );
            explanation.model += " conformance";
            let place = explanation.timeline.rows.last().and_then(|row| row.place);
            explanation.labels.push(
                place.map_or(Label::primary(site, "they differ from the start"), |place| {
                    Label::primary(place, "they differ after this action")
                }),
            );
            ControlFlow::Break(Box::new(Mismatch { trace, explanation }))
        }));
        ended.break_value().map_or(Ok(done), Err)
    }
}
