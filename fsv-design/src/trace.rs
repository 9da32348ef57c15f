//! Runs of a design, as users see them.

use std::fmt;
use std::sync::Arc;

use super::drawing::listing;
use super::lang::model::Model;
use super::lang::semantics::{Path, Semantics, Values};
use super::lang::value::Value;
use fsv_report::{Link, Row, Timeline};

/// The values of all variables at one moment.
#[derive(Clone)]
pub struct State {
    pub(super) model: Arc<Model>,
    pub(super) values: Values,
}

impl State {
    /// The value of a variable, such as `fork`, or of one of its smallest parts, such as `fork[2]`
    /// or `node[0].term`. The own variable of a process is `process.name`, or in a family
    /// `process[2].name`.
    pub fn get(&self, name: &str) -> Option<Value> {
        let variable = self.model.variables.iter().find(|variable| variable.public_name() == name);
        (variable.map(|it| Value::read(&it.shape, &self.values[it.base..])))
            .or_else(|| Some(self.elements(|_| true).into_iter().find(|it| it.0 == name)?.1))
    }

    /// Each variable with its value, in the order of their declaration.
    pub fn variables(&self) -> impl Iterator<Item = (String, Value)> + '_ {
        self.model.variables.iter().map(|variable| {
            (variable.public_name(), Value::read(&variable.shape, &self.values[variable.base..]))
        })
    }

    /// The elements whose range of slots is `wanted`.
    fn elements(&self, wanted: impl Fn(std::ops::Range<usize>) -> bool) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        for variable in self
            .model
            .variables
            .iter()
            .filter(|variable| wanted(variable.base..variable.base + variable.shape.slots()))
        {
            variable.shape.elements(variable.name, variable.base, &mut |name, base, shape| {
                found.extend(
                    wanted(base..base + shape.slots())
                        .then(|| (name, Value::read(shape, &self.values[base..]))),
                );
            });
        }
        found
    }

    /// The elements that differ from those of `before`, with their new values.
    pub fn changes(&self, before: &State) -> Vec<(String, Value)> {
        self.elements(|slots| self.values[slots.clone()] != before.values[slots])
    }

    /// What has changed since `before`, as statements. Collections show only what came and went.
    pub(super) fn effects(&self, before: &State) -> String {
        let mut effects = Vec::new();
        for ((name, new), (_, old)) in self.changes(before).into_iter().zip(before.changes(self)) {
            match (old, new) {
                (Value::Set(old), Value::Set(new)) => {
                    effects.extend(surplus(&old, &new).map(|gone| format!("{name} -= {gone}")));
                    effects.extend(surplus(&new, &old).map(|come| format!("{name} += {come}")));
                }
                (Value::Map(old), Value::Map(new)) => {
                    let gone = old.keys().filter(|key| !new.contains_key(key));
                    effects.extend(gone.map(|key| format!("{name} -= {key}")));
                    let set = new.iter().filter(|&(key, value)| old.get(key) != Some(value));
                    effects.extend(set.map(|(key, value)| format!("{name}[{key}] = {value}")));
                }
                (_, new) => effects.push(assignments([(name, new)])),
            }
        }
        effects.join(", ")
    }
}

/// The copies in one sorted list that another lacks.
fn surplus<'a>(more: &'a [Value], fewer: &'a [Value]) -> impl Iterator<Item = &'a Value> {
    more.chunk_by(Value::eq)
        .flat_map(|copies| copies.iter().skip(fewer.iter().filter(|&it| *it == copies[0]).count()))
}

fn assignments(pairs: impl IntoIterator<Item = (String, Value)>) -> String {
    let shown = pairs.into_iter().map(|(name, value)| match &value {
        Value::List(items) if items.len() > 4 && items.iter().all(|item| *item == items[0]) => {
            format!("{name} = [{}; {}]", items[0], items.len())
        }
        _ => format!("{name} = {value}"),
    });
    shown.collect::<Vec<_>>().join(", ")
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&assignments(self.variables()))
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "State({self})")
    }
}

/// One step of a run.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) action: Option<usize>,
    /// The state after the step.
    pub state: State,
}

impl Step {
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
        let state = |values: &Values| State { model: model.clone(), values: values.clone() };
        let steps = path
            .actions
            .iter()
            .zip(&path.states[1..])
            .map(|(&action, values)| Step { action, state: state(values) });
        Trace {
            initial: state(&path.states[0]),
            steps: steps.collect(),
            loop_start: path.loop_start,
        }
    }

    /// The state in which it ends.
    pub fn last(&self) -> &State {
        self.steps.last().map_or(&self.initial, |step| &step.state)
    }

    pub(super) fn timeline(&self) -> Timeline {
        let (model, mut timeline, mut before) =
            (&self.initial.model, Timeline::default(), &self.initial);
        for (index, step) in self.steps.iter().enumerate() {
            let effects = step.state.effects(before);
            let row = match step.action {
                Some(action) if effects.is_empty() => Row {
                    folded: index + 1 < self.steps.len() && Some(index) != self.loop_start,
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
        if self.steps.is_empty() { Ok(()) } else { f.write_str(&self.timeline().table(false)) }
    }
}
