//! Puts a failed property into words.

use super::board::Remarks;
use super::drawing;
use super::lang::expr::Expr;
use super::lang::model::{Claim, Model};
use super::lang::semantics::Semantics;
use super::query::{Purpose, Query};
use super::state::State;
use super::trace::{Trace, action_row};
use fsv_report::words::{count, list};
use fsv_report::{Explanation, Help, Kind, Label, Row, Tone};

/// The most processes that one note names.
const MAX_NAMES: usize = 6;

pub fn kind(purpose: Purpose) -> Kind {
    match purpose {
        Purpose::InRange => Kind::Panic,
        Purpose::Deadlock | Purpose::TimeLock => Kind::Deadlock,
        Purpose::Property(Claim::Invariant | Claim::Step | Claim::Refinement) => Kind::Invariant,
        Purpose::Property(Claim::Ltl | Claim::Ctl | Claim::FairCtl | Claim::Response { .. }) => {
            Kind::Temporal
        }
        _ => Kind::Unreached,
    }
}

/// A report with the steps of a trace, the last of them marked as the fault.
pub fn along(trace: &Trace, kind: Kind, headline: String) -> Explanation {
    if trace.initial.model.is_relational() {
        return drawing::explanation(
            &trace.initial.model,
            &trace.initial.values,
            kind.to_string(),
            headline,
        );
    }
    let mut timeline = trace.timeline();
    let marked = trace.loop_start.unwrap_or(trace.steps.len().saturating_sub(1));
    timeline.rows[marked..].iter_mut().for_each(|row| {
        row.tone = if trace.loop_start.is_some() { Tone::Notable } else { Tone::Fault }
    });
    let mut details = vec![format!("initially: {}", trace.initial)];
    if let Some(start) = trace.loop_start.unwrap_or(trace.steps.len()).checked_sub(1) {
        let number = timeline.numbers()[..=start].iter().flatten().count();
        details.extend(
            (number > 0).then(|| format!("after step {number}: {}", trace.steps[start].state)),
        );
    }
    details.extend(trace.ending());
    Explanation {
        model: trace.initial.model.title(),
        kind: kind.to_string(),
        headline,
        details,
        timeline,
        ..Explanation::default()
    }
}

/// The page of what a `find` has found.
pub fn instance(query: &Query, trace: &Trace) -> Explanation {
    let (title, name) = (trace.initial.model.title(), &query.name);
    Explanation {
        model: format!("{title} {name}"),
        labels: vec![Label::context(query.site, "true in this instance")],
        ..drawing::explanation(
            &trace.initial.model,
            &trace.initial.values,
            "instance".to_owned(),
            format!("`{name}` has an instance in {title}"),
        )
    }
}

pub fn failure(
    model: &Model,
    query: &Query,
    trace: Option<&Trace>,
    shortest: bool,
    remarks: &Remarks,
) -> Explanation {
    let (title, name, kind) = (model.title(), &query.name, kind(query.purpose));
    let Some(trace) = trace else {
        let (headline, label) = match query.purpose {
            Purpose::RunsExist if model.is_relational() => (
                format!("the facts of {title} have no instance"),
                "every check would hold vacuously",
            ),
            _ if model.is_relational() => (
                format!("`{name}` has no instance in {title}"),
                "false in every instance of this scope",
            ),
            Purpose::RunsExist if query.site == model.site => {
                (format!("{title} has no initial state"), "every property would hold vacuously")
            }
            Purpose::RunsExist => (
                format!("no fair run of {title} satisfies its assumptions"),
                "every LTL property would hold vacuously",
            ),
            _ if model.constraint != Expr::TRUE => (
                format!("`{name}` is never reached in {title}"),
                "false in every state that is reached within the constraint",
            ),
            _ => {
                (format!("`{name}` is never reached in {title}"), "false in every reachable state")
            }
        };
        return Explanation {
            model: format!("{title} {name}"),
            kind: kind.to_string(),
            headline,
            labels: vec![Label::primary(query.site, label)],
            ..Explanation::default()
        };
    };
    let steps = trace.length();
    let mut out = along(trace, kind, format!("`{name}` does not hold in {title}"));
    out.model = format!("{title} {name}");
    match query.purpose {
        Purpose::InRange => fault(model, trace, &mut out),
        _ if model.is_relational() => {
            out.labels.push(Label::primary(query.site, "false in this instance"))
        }
        Purpose::Deadlock => {
            out.headline = format!("{title} deadlocks after {steps}");
            out.labels
                .push(Label::primary(query.site, "no action is enabled, and this is no valid end"));
            if model.is_timed {
                out.notes.push("no delay that the design allows enables one".to_owned());
            } else if Semantics::new(model).enabled_processes(&trace.last().values).contains(&true)
            {
                out.notes
                    .push("a message could still be lost here, but it never has to be".to_owned());
            }
            out.help.push(Help {
                text: "if stopping there is intended, say so with `end <condition>;`".to_owned(),
                edits: Vec::new(),
            });
        }
        Purpose::TimeLock => {
            out.headline = format!("time stops in {title} after {steps}");
            out.labels.push(Label::primary(
                query.site,
                "no run from this state lets a whole unit of time pass",
            ));
            let text = "look for a `stay` that no action can leave in time, or for urgent actions that never end";
            out.help.push(Help { text: text.to_owned(), edits: Vec::new() });
        }
        Purpose::Property(Claim::Response { within, .. }) => {
            out.labels.push(Label::primary(
                query.site,
                format!("the response has not come within {within} at the end of this run"),
            ));
        }
        Purpose::Property(Claim::Invariant) => {
            out.labels.push(Label::primary(
                query.site,
                if trace.steps.is_empty() && trace.ending().is_none() {
                    "false in an initial state".to_owned()
                } else {
                    format!("false after {steps}")
                },
            ));
        }
        Purpose::Property(Claim::Refinement) => refinement(model, query, trace, &mut out),
        Purpose::Property(Claim::Step) => {
            out.labels.push(Label::primary(query.site, "false of the last step of this run"));
        }
        _ if trace.loop_start.is_some() => {
            out.labels.push(Label::primary(query.site, "false on this run, which loops for ever"));
            starved(model, trace, query.purpose, &mut out);
        }
        _ => out.labels.push(Label::primary(
            query.site,
            if trace.steps.is_empty() {
                "false in this initial state"
            } else {
                "false, because of the state that this run reaches"
            },
        )),
    }
    let length = match (shortest, &model.procedures[..]) {
        (true, []) => "no shorter run fails",
        (true, _) => "no run with fewer calls fails",
        (false, _) => "a shorter run may fail too",
    };
    if let Some(least) = remarks.least {
        let what = if model.populations().next().is_some() {
            "number of processes"
        } else {
            "start of the counters"
        };
        out.notes
            .push(format!("the least {what} that fails is N = {least}, and with that {length}"));
        out.notes.extend(remarks.shortcut.map(|(more, steps)| {
            format!("with N = {more}, a run of {} fails", count(steps, "step"))
        }));
    } else if matches!(kind, Kind::Panic | Kind::Deadlock | Kind::Invariant)
        && !trace.steps.is_empty()
    {
        out.notes.push(length.to_owned());
    }
    out
}

/// Shows the end of the trace as the specification sees it.
fn refinement(model: &Model, query: &Query, trace: &Trace, out: &mut Explanation) {
    let mut own = model.properties.iter().filter(|property| property.name == query.name);
    let Some((spec, slots)) = own.find_map(|property| property.view.as_ref()) else { return };
    let (title, mut semantics) = (spec.title(), Semantics::new(model));
    let mut seen = |state: &State| {
        let values = slots.iter().map(|&slot| semantics.value(slot, &state.values)).collect();
        State::new(spec, values)
    };
    let label = match &trace.steps[..] {
        [] => {
            out.details.push(format!("{title} would start at: {}", seen(&trace.initial)));
            "it has no such initial state"
        }
        [earlier @ .., last] => {
            let before = seen(earlier.last().map_or(&trace.initial, |step| &step.state));
            out.details.push(format!("before the last step, {title} is at: {before}"));
            out.details.push(format!(
                "the last step does this to it: {}",
                seen(&last.state).effects(&before, true)
            ));
            "none of its actions does what the last step does"
        }
    };
    out.headline = format!("{} does not refine {title}", model.title());
    out.labels.push(Label::primary(query.site, label));
}

fn fault(model: &Model, trace: &Trace, out: &mut Explanation) {
    let Some((fault, message)) = Semantics::new(model).fault(&trace.last().values) else {
        return;
    };
    out.headline = format!("{message}, in {}", model.title());
    out.labels.push(Label::primary(fault.site, message));
    if let Some(action) = fault.action {
        out.timeline.rows.iter_mut().for_each(|row| row.tone = Tone::Plain);
        let row = action_row(model, &mut out.timeline, action, "fails");
        out.timeline.rows.push(Row { tone: Tone::Fault, place: Some(fault.site.into()), ..row });
    }
}

/// Names the processes that could move in the loop and never do, since fairness may be what is missing.
fn starved(model: &Model, trace: &Trace, purpose: Purpose, out: &mut Explanation) {
    let (cycle, mut semantics) =
        (&trace.steps[trace.loop_start.unwrap_or(0)..], Semantics::new(model));
    let enabled: Vec<Vec<bool>> =
        cycle.iter().map(|step| semantics.enabled_processes(&step.state.values)).collect();
    for (always, when, remedy) in
        [(true, "stays enabled", "`fair`"), (false, "is enabled now and then", "`strongly fair`")]
    {
        let passed_over = model.processes.iter().enumerate().filter(|&(index, process)| {
            let times = enabled.iter().filter(|enabled| enabled[index]).count();
            !process.environment
                && times > 0
                && (times == cycle.len()) == always
                && cycle.iter().all(|step| step.process() != process.name)
        });
        let mut names: Vec<String> =
            passed_over.map(|(_, process)| format!("`{}`", process.name)).collect();
        if names.len() > MAX_NAMES {
            let more = names.split_off(MAX_NAMES - 1).len();
            names.push(format!("{more} more"));
        }
        if !names.is_empty() {
            let each = if names.len() > 1 { "each of " } else { "" };
            let hint = if purpose == Purpose::Property(Claim::Ctl) {
                format!("a {remedy} process under `fair ctl`")
            } else {
                format!("declaring it {remedy}")
            };
            out.notes.push(format!(
                "{each}{} {when} in the loop but never moves; {hint} rules out this run",
                list(&names)
            ));
        }
    }
}
