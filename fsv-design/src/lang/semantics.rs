//! What a model means: its initial states and its steps, by plain evaluation.
//!
//! The engines use faster forms of the same tree. Whatever they find is replayed here.

use std::ops::ControlFlow;

use super::eval::Evaluator;
use super::expr::{Expr, Node};
use super::model::{Action, Fairness, Fault, Jump, Model};
use super::path::Path;
use super::tail::{self, Values};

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
        state.len() >= slots.len()
            && tail::is_initial(self.model, state)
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
        let (model, action) = (self.model, &self.model.actions[action]);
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
            tail::carry(model, action, eval, state, &mut next);
            visit(&next)
        })
    }

    /// Extends the path by the first of these actions that can be taken with choices that meet
    /// its condition, if there is one.
    pub fn take_one(&mut self, steps: &[(usize, Expr)], path: &mut Path) {
        let (model, state) = (self.model, path.end().clone());
        let taken = steps.iter().find_map(|&(index, condition)| {
            let (action, mut next) = (&model.actions[index], state.clone());
            self.each_choice(action, &state, |eval| {
                if !eval.holds(condition, &state[..]) {
                    return ControlFlow::Continue(());
                }
                action.updates.iter().for_each(|&(at, new)| next[at] = eval.value(new, &state[..]));
                tail::carry(model, action, eval, &state, &mut next);
                ControlFlow::Break(())
            })?;
            Some((index, next))
        });
        taken.into_iter().for_each(|(action, next)| path.push(Some(action), next));
    }

    /// Whether `action` leads from one state to the other.
    pub fn leads(&mut self, action: usize, from: &[i64], to: &[i64]) -> bool {
        if from.len() > self.model.slots.len() {
            let arrives = |next: &[i64]| match next == to {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            };
            return self.outcomes(action, from, arrives).is_some();
        }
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
            && (path.states.iter().zip(&path.later))
                .all(|(state, later)| tail::drifts(self.model, &mut self.eval, state, later))
            && self.takes_real_steps(path, &path.calls, false)
            && (path.calls.iter().enumerate())
                .all(|(index, call)| self.takes_real_steps(call, &path.calls[..index], true))
    }

    /// Whether every step is one of the model, and only the last of a call's body returns.
    fn takes_real_steps(&mut self, path: &Path, calls: &[Path], is_call: bool) -> bool {
        let model = self.model;
        path.actions.iter().enumerate().all(|(step, &action)| {
            let (from, to) = (path.before_step(step), &path.states[step + 1]);
            let jump = action.and_then(|action| model.actions[action].jump);
            matches!(jump, Some(Jump::Return(_))) == (is_call && step + 1 == path.actions.len())
                && match (action, path.folded.get(&step), jump) {
                    (None, ..) => from == to && self.holds(model.may_rest, from),
                    (Some(action), None, _) => self.leads(action, from, to),
                    (Some(action), Some(&call), Some(Jump::Call { pc, waiting, .. })) => {
                        let Some(body) = calls.get(call) else { return false };
                        let mut resumed = body.last().clone();
                        for frame in model.procedures.iter().map(|it| it.frame.clone()) {
                            resumed[frame.clone()].copy_from_slice(&from[frame]);
                        }
                        resumed[pc] = waiting;
                        self.leads(action, from, &body.states[0]) && resumed == *to
                    }
                    _ => false,
                }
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
