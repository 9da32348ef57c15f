//! What a model means: its initial states and its steps, by plain evaluation.
//!
//! The engines use faster forms of the same tree. Whatever they find is replayed here.

use std::ops::ControlFlow;

use super::eval::Evaluator;
use super::expr::{Expr, Node};
use super::model::{Action, Fairness, Fault, Model};

/// One value for each slot.
pub type Values = Vec<i64>;

/// A run, finite or ending in a loop.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    pub states: Vec<Values>,
    /// The action between each two states; `None` where the run rests.
    pub actions: Vec<Option<usize>>,
    /// The index of the earlier state that the last one equals, if the run loops.
    pub loop_start: Option<usize>,
}

impl Path {
    pub fn at(state: Values) -> Path {
        Path { states: vec![state], ..Path::default() }
    }

    pub fn push(&mut self, action: Option<usize>, state: Values) {
        self.actions.push(action);
        self.states.push(state);
    }

    pub fn last(&self) -> &Values {
        &self.states[self.actions.len()]
    }

    /// Keeps only the first steps.
    pub fn truncate(&mut self, steps: usize) {
        self.actions.truncate(steps);
        self.states.truncate(steps + 1);
        self.loop_start = None;
    }

    /// Appends a path that starts where this one ends.
    pub fn extend(&mut self, tail: Path) {
        self.loop_start = tail.loop_start.map(|start| start + self.actions.len());
        self.actions.extend(tail.actions);
        self.states.extend(tail.states.into_iter().skip(1));
    }

    /// Writes the same infinite run with the shortest loop and stem.
    pub fn tighten(&mut self) {
        let Some(mut start) = self.loop_start else {
            return;
        };
        let same = |path: &Path, i: usize, j: usize| {
            path.states[i] == path.states[j] && path.actions[i] == path.actions[j]
        };
        let len = self.actions.len() - start;
        let repeats = |&period: &usize| {
            len.is_multiple_of(period)
                && (start + period..start + len).all(|i| same(self, i, i - period))
        };
        let period = (1..len).find(repeats).unwrap_or(len);
        while start > 0 && same(self, start - 1, start - 1 + period) {
            start -= 1;
        }
        self.truncate(start + period);
        self.loop_start = Some(start);
    }
}

pub struct Semantics<'a> {
    pub model: &'a Model,
    eval: Evaluator<'a>,
}

impl<'a> Semantics<'a> {
    pub fn new(model: &'a Model) -> Self {
        Semantics { model, eval: Evaluator::new(&model.exprs) }
    }

    pub fn holds(&mut self, expr: Expr, state: &[i64]) -> bool {
        self.eval.holds(expr, state)
    }

    pub fn value(&mut self, expr: Expr, state: &[i64]) -> i64 {
        self.eval.value(expr, state)
    }

    pub fn is_initial(&mut self, state: &[i64]) -> bool {
        let slots = &self.model.slots;
        state.len() == slots.len()
            && slots.iter().zip(state).all(|(slot, value)| match slot.initial {
                Some(initial) => initial == *value,
                None => (slot.domain.low..=slot.domain.high).contains(value),
            })
            && self.holds(self.model.initially, state)
    }

    /// Visits each initial state, and `None` for each candidate rejected, so that `visit` can give up.
    pub fn initial_states<B>(
        &mut self,
        mut visit: impl FnMut(Option<&[i64]>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let Model { slots, exprs, .. } = self.model;
        let free: Vec<usize> =
            (0..slots.len()).filter(|&slot| slots[slot].initial.is_none()).collect();
        // Test each conjunct as soon as the free slots that it reads have values.
        let mut tests = vec![Vec::new(); free.len() + 1];
        for conjunct in exprs.conjuncts(self.model.initially) {
            let ranks = exprs
                .support([conjunct])
                .into_iter()
                .filter_map(|slot| free.binary_search(&slot).ok());
            tests[ranks.max().map_or(0, |rank| rank + 1)].push(conjunct);
        }
        let mut state: Values =
            slots.iter().map(|slot| slot.initial.unwrap_or(slot.domain.low)).collect();
        let mut fixed = 0;
        loop {
            let passed = tests[fixed].iter().all(|&test| self.holds(test, &state));
            if passed && fixed < free.len() {
                fixed += 1;
                continue;
            }
            visit(passed.then_some(&state))?;
            loop {
                let Some(&slot) = free[..fixed].last() else {
                    return ControlFlow::Continue(());
                };
                if state[slot] < slots[slot].domain.high {
                    state[slot] += 1;
                    break;
                }
                state[slot] = slots[slot].domain.low;
                fixed -= 1;
            }
        }
    }

    /// Tries every combination of the action's live choices, until `visit` breaks.
    fn each_choice<B>(
        &mut self,
        action: &Action,
        state: &[i64],
        mut visit: impl FnMut(&mut Evaluator) -> ControlFlow<B>,
    ) -> Option<B> {
        self.eval.choices.clear();
        self.eval.choices.resize(action.choices.len(), 0);
        'combinations: loop {
            if let ControlFlow::Break(result) = visit(&mut self.eval) {
                return Some(result);
            }
            for (index, choice) in action.choices.iter().enumerate().rev() {
                if self.eval.choices[index] + 1 < choice.values
                    && self.eval.holds(choice.live, state)
                {
                    self.eval.choices[index] += 1;
                    continue 'combinations;
                }
                self.eval.choices[index] = 0;
            }
            return None;
        }
    }

    /// Visits the state that each choice of `action` leads to. States may repeat.
    pub fn outcomes<B>(
        &mut self,
        action: usize,
        state: &[i64],
        mut visit: impl FnMut(&[i64]) -> ControlFlow<B>,
    ) -> Option<B> {
        let action = &self.model.actions[action];
        if !self.holds(action.enabled, state) {
            return None;
        }
        let mut next = state.to_vec();
        self.each_choice(action, state, |eval| {
            if !eval.holds(action.guard, state) {
                return ControlFlow::Continue(());
            }
            for &(slot, value) in &action.updates {
                next[slot] = eval.value(value, state);
            }
            visit(&next)
        })
    }

    /// Extends the path by the first of these actions that can be taken with choices that meet
    /// its condition, if there is one.
    pub fn take_one(&mut self, steps: &[(usize, Expr)], path: &mut Path) {
        let (model, state) = (self.model, path.last().clone());
        let taken = steps.iter().find_map(|&(index, condition)| {
            let (action, mut next) = (&model.actions[index], state.clone());
            self.each_choice(action, &state, |eval| {
                if !eval.holds(condition, &state[..]) {
                    return ControlFlow::Continue(());
                }
                action.updates.iter().for_each(|&(at, new)| next[at] = eval.value(new, &state[..]));
                ControlFlow::Break(())
            })?;
            Some((index, next))
        });
        taken.into_iter().for_each(|(action, next)| path.push(Some(action), next));
    }

    /// Whether `action` leads from one state to the other.
    pub fn leads(&mut self, action: usize, from: &[i64], to: &[i64]) -> bool {
        let action = &self.model.actions[action];
        let mut written = action.writes().peekable();
        if !(0..from.len())
            .all(|slot| written.next_if_eq(&slot).is_some() || from[slot] == to[slot])
        {
            return false;
        }
        // A wide synchronous step has too many outcomes to list, so test each part of it as soon
        // as the choices that it reads are made.
        let mut tests = vec![Vec::new(); action.choices.len() + 1];
        let guard =
            self.model.exprs.conjuncts(action.guard).into_iter().map(|conjunct| (conjunct, 1));
        for (expr, wanted) in
            guard.chain(action.updates.iter().map(|&(slot, value)| (value, to[slot])))
        {
            tests[self.model.exprs.choices_read(expr)].push((expr, wanted));
        }
        self.eval.choices.clear();
        self.eval.choices.resize(action.choices.len(), 0);
        let mut made = 0;
        loop {
            if tests[made].iter().all(|&(expr, wanted)| self.eval.value(expr, from) == wanted) {
                if made == action.choices.len() {
                    return true;
                }
                made += 1;
                continue;
            }
            loop {
                let Some(choice) = action.choices[..made].last() else {
                    return false;
                };
                if self.eval.choices[made - 1] + 1 < choice.values
                    && self.eval.holds(choice.live, from)
                {
                    self.eval.choices[made - 1] += 1;
                    break;
                }
                self.eval.choices[made - 1] = 0;
                made -= 1;
            }
        }
    }

    pub fn enabled_processes(&mut self, state: &[i64]) -> Vec<bool> {
        let mut enabled = vec![false; self.model.processes.len()];
        for action in &self.model.actions {
            enabled[action.process] |= self.holds(action.enabled, state);
        }
        enabled
    }

    /// Whether the path starts in an initial state, takes only real steps, and closes its loop.
    pub fn is_run(&mut self, path: &Path) -> bool {
        self.is_initial(&path.states[0])
            && path.loop_start.is_none_or(|start| {
                start < path.actions.len() && path.states[start] == *path.last()
            })
            && path.actions.iter().zip(path.states.windows(2)).all(|(action, pair)| match *action {
                Some(action) => self.leads(action, &pair[0], &pair[1]),
                None => pair[0] == pair[1] && self.holds(self.model.may_rest, &pair[0]),
            })
    }

    /// Whether the path's loop gives each fair set what it is owed.
    pub fn is_fair(&mut self, path: &Path) -> bool {
        let Some(start) = path.loop_start else {
            return false;
        };
        let (model, states) = (self.model, &path.states[start..]);
        model.fair_sets().all(|(_, set)| {
            let moves = path.actions[start..].iter().flatten().any(|a| set.actions.contains(a));
            let mut is_idle = |state: &[i64]| {
                !set.actions.iter().any(|&action| self.holds(model.actions[action].enabled, state))
            };
            let idle = states.iter().filter(|state| is_idle(state)).count();
            moves || idle == states.len() || (set.fairness == Fairness::Weak && idle > 0)
        })
    }

    /// The first fault that can happen in `state`, and its full message.
    pub fn fault(&mut self, state: &[i64]) -> Option<(&'a Fault, String)> {
        let model = self.model;
        model.faults.iter().find_map(|fault| {
            let test = |eval: &mut Evaluator| match (eval.holds(fault.condition, state), fault.value) {
                (false, _) => ControlFlow::Continue(()),
                (true, None) => ControlFlow::Break(fault.message.clone()),
                (true, Some(value)) => ControlFlow::Break(format!("{} {}", fault.message, eval.value(value, state))),
            };
            let Some(action) = fault.action else { return Some((fault, test(&mut self.eval).break_value()?)) };
            // Vary only the choices that the fault reads.
            let mut action = model.actions[action].clone();
            let read = model.exprs.cone(fault.value.into_iter().chain([fault.condition]));
            for (index, choice) in action.choices.iter_mut().enumerate() {
                if !read.iter().any(|&expr| matches!(model.exprs[expr], Node::Choice { index: i, .. } if i == index)) {
                    choice.values = 1;
                }
            }
            Some((fault, self.each_choice(&action, state, test)?))
        })
    }
}
