//! Runs of a design, as users see them.

use std::fmt;
use std::sync::Arc;

use dashu_int::UBig;

use super::calls::{self, Line};
use super::drawing::listing;
use super::lang::model::{Jump, Model};
use super::lang::path::Path;
use super::lang::semantics::Semantics;
use super::lang::value::Value;
use super::state::State;
use fsv_report::{Link, Row, Timeline, words};

/// One step of a run.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) action: Option<usize>,
    /// The state after the step.
    pub state: State,
    /// If it stands for a whole call: how many calls that makes in turn, and the call as it is written.
    pub(super) folded: Option<(UBig, String)>,
}

/// The call of a procedure that has just been entered.
fn call_text(entered: &State, callee: usize) -> String {
    let callee = &entered.model.procedures[callee];
    let arguments = callee
        .variables
        .clone()
        .skip(2)
        .take(callee.parameters)
        .map(|it| entered.variable(it).to_string());
    format!("{}({})", callee.name, arguments.collect::<Vec<_>>().join(", "))
}

impl Step {
    fn jump(&self) -> Option<Jump> {
        self.state.model.actions[self.action?].jump
    }

    /// Whether it stands for a whole call, up to and with its return, in a trace that is too long
    /// to show every step.
    pub fn is_folded(&self) -> bool {
        self.folded.is_some()
    }

    /// What it does, after the state before it.
    fn text(&self, before: &State) -> String {
        let model = &self.state.model;
        let jump = match (self.jump(), &self.folded) {
            (_, Some((inner, call))) if inner.is_zero() => format!("calls {call}, which returns"),
            (_, Some((inner, call))) if inner.is_one() => {
                format!("calls {call}, which returns after 1 more call")
            }
            (_, Some((inner, call))) => {
                format!("calls {call}, which returns after {} more calls", magnitude(inner))
            }
            (Some(Jump::Call { callee, .. }), _) => {
                format!("calls {}", call_text(&self.state, callee))
            }
            (Some(Jump::Return(own)), _) => {
                match self.state.variable(model.procedures[own].variables.start) {
                    Value::Tuple(unit) if unit.is_empty() => "returns".to_owned(),
                    result => format!("returns {result}"),
                }
            }
            (None, _) => return self.state.effects(before, true),
        };
        match self.state.effects(before, false) {
            effects if effects.is_empty() => jump,
            effects => format!("{jump}; {effects}"),
        }
    }

    /// The name of the action. It is empty where the run rests, and its state repeats.
    pub fn action(&self) -> &'static str {
        self.action.map_or("", |action| self.state.model.actions[action].name)
    }

    /// The name of the process, such as `diner[2]`.
    pub fn process(&self) -> &str {
        let model = &self.state.model;
        self.action.map_or("", |action| &model.processes[model.actions[action].process].name)
    }

    /// The index of the process, if it is one of a family, then the action's own arguments.
    pub fn values(&self) -> &[Value] {
        self.action.map_or(&[], |action| &self.state.model.actions[action].values)
    }

    /// The same as [`values`](Self::values), as numbers. A value with fields gives several.
    pub fn arguments(&self) -> &[i64] {
        self.action.map_or(&[], |action| &self.state.model.actions[action].arguments)
    }
}

/// A number in full, or if it is very long as a power of ten.
pub(super) fn magnitude(number: &UBig) -> String {
    match number.to_string() {
        digits if digits.len() > 24 => {
            format!("about {}.{}e{}", &digits[..1], &digits[1..2], digits.len() - 1)
        }
        digits => words::grouped(digits),
    }
}

/// A run of a design: a counterexample, a witness or a test case.
#[derive(Clone, Debug)]
pub struct Trace {
    pub initial: State,
    pub steps: Vec<Step>,
    /// If the run is infinite, the index of the first of the steps that repeat for ever.
    pub loop_start: Option<usize>,
}

impl Trace {
    pub(super) fn new(model: &Arc<Model>, path: &Path) -> Trace {
        let state = |position: usize, values: &Vec<i64>| {
            let later = path.later.get(position).filter(|&later| later != values);
            State {
                later: later.map(|it| Box::new(State::new(model, it.clone()))),
                ..State::new(model, values.clone())
            }
        };
        let (lines, counts) = (calls::unfolded(path), calls::inner_calls(model, path));
        let steps =
            lines.iter().zip(1..).map(|(&Line { action, state: values, call, .. }, position)| {
                let folded = call.zip(action).and_then(|(call, action)| {
                    let Jump::Call { callee, .. } = model.actions[action].jump? else {
                        return None;
                    };
                    Some((
                        counts[call].clone(),
                        call_text(&State::new(model, path.calls[call].states[0].clone()), callee),
                    ))
                });
                Step { action, state: state(position, values), folded }
            });
        Trace {
            initial: state(0, &path.states[0]),
            steps: steps.collect(),
            loop_start: lines.iter().position(|line| line.repeats),
        }
    }

    /// The state in which it ends.
    pub fn last(&self) -> &State {
        self.after_last_step().later()
    }

    pub(super) fn after_last_step(&self) -> &State {
        self.steps.last().map_or(&self.initial, |step| &step.state)
    }

    pub(super) fn count_calls(&self) -> UBig {
        let calls = self.steps.iter().filter(|step| matches!(step.jump(), Some(Jump::Call { .. })));
        calls
            .map(|step| step.folded.as_ref().map_or(UBig::ONE, |folded| &folded.0 + UBig::ONE))
            .sum()
    }

    /// How many calls of procedures it makes, with those inside folded steps. It is in decimal,
    /// since it may have hundreds of digits.
    pub fn calls(&self) -> String {
        self.count_calls().to_string()
    }

    /// Its length, in calls if the design has procedures and otherwise in steps.
    pub(super) fn length(&self) -> String {
        match self.count_calls() {
            _ if self.initial.model.procedures.is_empty() => {
                words::count(self.steps.len() as u64, "step")
            }
            calls if calls.is_one() => "1 call".to_owned(),
            calls => format!("{} calls", magnitude(&calls)),
        }
    }

    /// What happens after the last step, if anything does.
    pub(super) fn ending(&self) -> Option<String> {
        self.after_last_step().drift().map(|drift| format!("{drift}: {}", self.last()))
    }

    pub(super) fn timeline(&self) -> Timeline {
        let (model, mut timeline, mut before) =
            (&self.initial.model, Timeline::default(), &self.initial);
        let (mut depth, ends) = (0, calls::MAX_STEPS / 4);
        for (index, step) in self.steps.iter().enumerate() {
            let (effects, drift) = (step.text(before.later()), before.drift());
            let may_fold = index + 1 < self.steps.len() && Some(index) != self.loop_start;
            let mut row = match step.action {
                Some(action) if effects.is_empty() => Row {
                    folded: may_fold && drift.is_none(),
                    ..action_row(model, &mut timeline, action, "no change")
                },
                Some(action) => action_row(model, &mut timeline, action, &effects),
                None => Row {
                    text: match Semantics::new(model)
                        .enabled_processes(&step.state.values)
                        .contains(&true)
                    {
                        true => "no enabled action has to be taken".to_owned(),
                        false => "no action is enabled".to_owned(),
                    },
                    lane: lane(&mut timeline, "(end)"),
                    ..Row::default()
                },
            };
            row.text.insert_str(0, &drift.map_or(String::new(), |drift| format!("{drift}, ")));
            row.text.insert_str(
                0,
                &if depth > 8 { format!("({depth} deep) ") } else { "> ".repeat(depth) },
            );
            // The calls that never return cannot be folded one by one, so their middle is.
            row.folded |= may_fold
                && !model.procedures.is_empty()
                && self.steps.len() > calls::MAX_STEPS
                && (ends..self.steps.len() - ends).contains(&index);
            match step.jump().filter(|_| !step.is_folded()) {
                Some(Jump::Call { .. }) => depth += 1,
                Some(Jump::Return(_)) => depth = depth.saturating_sub(1),
                None => {}
            }
            timeline.rows.push(row);
            before = &step.state;
        }
        if let Some(start) = self.loop_start {
            let last = timeline.rows.len() - 1;
            timeline.rows[last].remark =
                timeline.numbers()[start].map(|step| format!("back to step {step}"));
            timeline.rows[start].remark =
                Some(if start == last { "repeats for ever" } else { "the loop starts" }.to_owned());
            timeline.rows[start].links.push((Link::Repeats, last));
        }
        timeline
    }
}

fn lane(timeline: &mut Timeline, name: &str) -> usize {
    timeline.lanes.iter().position(|lane| lane == name).unwrap_or_else(|| {
        timeline.lanes.push(name.to_owned());
        timeline.lanes.len() - 1
    })
}

pub(super) fn action_row(
    model: &Model,
    timeline: &mut Timeline,
    action: usize,
    effect: &str,
) -> Row {
    let action = &model.actions[action];
    let process = &model.processes[action.process].name;
    let own = action.label.strip_prefix(&format!("{process}.")).unwrap_or(&action.label);
    Row {
        lane: lane(timeline, process),
        text: format!("{own}: {effect}"),
        place: Some(action.site.into()),
        ..Row::default()
    }
}

/// The initial state, then what each step changes.
impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.initial.model.is_relational() {
            return writeln!(f, "{}", listing(&self.initial.model, &self.initial.values));
        }
        writeln!(f, "initially {}", self.initial)?;
        f.write_str(&self.timeline().table(false))?;
        self.ending().into_iter().try_for_each(|ending| writeln!(f, "{ending}"))
    }
}
