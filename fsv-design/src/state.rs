//! States of a design, as users see them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lang::model::{Model, Variable};
use super::lang::shape::Shape;
use super::lang::tail::{self, Times, Values};
use super::lang::value::Value;

/// The values of all variables at one moment.
#[derive(Clone)]
pub struct State {
    pub(super) model: Arc<Model>,
    pub(super) values: Values,
    pub(super) later: Option<Box<State>>,
}

impl State {
    pub(super) fn new(model: &Arc<Model>, values: Values) -> State {
        State { model: model.clone(), values, later: None }
    }

    /// What it has become before the next step or the end of the trace, as time passed or messages
    /// were lost from channels with no capacity.
    pub fn later(&self) -> &State {
        self.later.as_deref().unwrap_or(self)
    }

    /// The time since the run began, if time passes in the design.
    pub fn time(&self) -> Option<Value> {
        let times = self.model.is_timed.then(|| Times::of(&self.model, &self.values))?;
        Some(Value::time(times.now, times.scale))
    }

    fn read(&self, shape: &Shape, base: usize) -> Value {
        let model = &*self.model;
        match shape {
            _ if self.values.len() == model.slots.len() => Value::read(shape, &self.values[base..]),
            Shape::Array { item, len, .. } => {
                (0..*len).map(|at| self.read(item, base + at * item.slots())).collect()
            }
            Shape::Scalar(_) if let Some(clock) = model.clocks().position(|slot| slot == base) => {
                let times = Times::of(model, &self.values);
                Value::time(times.clocks[clock], times.scale)
            }
            Shape::Channel { message, capacity: 0, .. } => {
                let content = tail::contents(model, &self.values).swap_remove(model.queue_at(base));
                content.iter().map(|scalars| Value::read(message, scalars)).collect()
            }
            _ => Value::read(shape, &self.values[base..]),
        }
    }

    /// The variables of the design, and the parameters and locals of the innermost call.
    fn live(&self) -> impl Iterator<Item = &Variable> {
        let is_live = |index: usize| match self
            .model
            .procedures
            .iter()
            .find(|it| it.variables.contains(&index))
        {
            Some(own) => {
                index >= own.variables.start + 2
                    && self.values[own.frame.start] < self.model.slots[own.frame.start].domain.high
            }
            None => true,
        };
        self.model.variables.iter().enumerate().filter(move |it| is_live(it.0)).map(|it| it.1)
    }

    /// The value of the variable with this index.
    pub(super) fn variable(&self, index: usize) -> Value {
        self.read(&self.model.variables[index].shape, self.model.variables[index].base)
    }

    /// The value of a variable, such as `fork`, or of one of its smallest parts, such as `fork[2]`
    /// or `node[0].term`. The own variable of a process is `process.name`, or in a family
    /// `process[2].name`.
    pub fn get(&self, name: &str) -> Option<Value> {
        let variable = self.live().find(|variable| variable.public_name() == name);
        (variable.map(|it| self.read(&it.shape, it.base)))
            .or_else(|| Some(self.elements(|_| true).into_iter().find(|it| it.0 == name)?.1))
    }

    /// Each variable with its value, in the order of their declaration.
    pub fn variables(&self) -> impl Iterator<Item = (String, Value)> + '_ {
        self.live()
            .map(|variable| (variable.public_name(), self.read(&variable.shape, variable.base)))
    }

    /// The elements whose range of slots is `wanted`.
    fn elements(&self, wanted: impl Fn(Range<usize>) -> bool) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        for variable in self
            .live()
            .filter(|variable| wanted(variable.base..variable.base + variable.shape.slots()))
        {
            variable.shape.elements(variable.name, variable.base, &mut |name, base, shape| {
                found.extend(
                    wanted(base..base + shape.slots()).then(|| (name, self.read(shape, base))),
                );
            });
        }
        found
    }

    /// The elements that differ from those of `before`, with their new values.
    pub fn changes(&self, before: &State) -> Vec<(String, Value)> {
        self.differences(before).into_iter().map(|(name, _, new)| (name, new)).collect()
    }

    /// Each element that both states have and that differs, with its old and its new value.
    fn differences(&self, before: &State) -> Vec<(String, Value, Value)> {
        let has_tail = self.values.len() > self.model.slots.len();
        let may_differ =
            |slots: Range<usize>| has_tail || self.values[slots.clone()] != before.values[slots];
        let mut old: FxHashMap<String, Value> = before.elements(may_differ).into_iter().collect();
        let pairs = self
            .elements(may_differ)
            .into_iter()
            .filter_map(|(name, new)| Some((old.remove(&name)?, name, new)));
        pairs.filter(|(old, _, new)| old != new).map(|(old, name, new)| (name, old, new)).collect()
    }

    /// What happens on the way to [`later`](Self::later), if anything does.
    pub(super) fn drift(&self) -> Option<String> {
        let later = self.later.as_deref()?;
        if self.model.is_timed {
            let [from, to] = [self, later].map(|state| Times::of(&self.model, &state.values));
            return Some(format!("after a delay of {}", Value::time(to.now - from.now, to.scale)));
        }
        let left =
            later.changes(self).into_iter().map(|(name, content)| format!("{name} = {content}"));
        Some(format!("after losses that leave {}", left.collect::<Vec<_>>().join(", ")))
    }

    /// The state, with these texts for what its channels with no capacity hold.
    pub(super) fn with_contents(&self, contents: &[String]) -> String {
        let queues = &self.model.queues;
        let others = self
            .elements(|_| true)
            .into_iter()
            .filter(|it| queues.iter().all(|queue| queue.name != it.0));
        let contents =
            queues.iter().zip(contents).map(|(queue, text)| format!("{} = {text}", queue.name));
        format!("{}; {}", assignments(others), contents.collect::<Vec<_>>().join(", "))
    }

    /// What has changed since `before`, as statements. Collections show only what came and went.
    /// The variables of procedures are shown only `with_locals`.
    pub(super) fn effects(&self, before: &State, with_locals: bool) -> String {
        let is_local = |name: &str| {
            self.model.procedures.iter().any(|it| name.split('.').next() == Some(it.name))
        };
        let mut effects = Vec::new();
        for (name, old, new) in
            self.differences(before).into_iter().filter(|it| with_locals || !is_local(&it.0))
        {
            match (old, new) {
                (Value::Set(old), Value::Set(new)) => {
                    effects.extend(surplus(&old, &new).map(|gone| format!("{name} -= {gone}")));
                    effects.extend(surplus(&new, &old).map(|come| format!("{name} += {come}")));
                }
                (Value::Map(old), Value::Map(new)) => {
                    let gone = old.keys().filter(|key| !new.contains_key(key));
                    effects.extend(gone.map(|key| {
                        match self.model.populations().any(|it| it.name == name) {
                            true => format!("{name}[{key}] = 0"),
                            false => format!("{name} -= {key}"),
                        }
                    }));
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
