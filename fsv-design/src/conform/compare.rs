//! Takes an implementation along one trace, and compares it with the design.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::lang::semantics::Semantics;
use crate::lang::value::Value;
use crate::state::State;
use crate::trace::{Step, Trace};

/// What the code did with an action that the design does not allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Refused,
    Taken,
    /// The code is not the one to enforce this, so it was not asked.
    NotAsked,
}

/// Real code that is meant to behave as a design does.
pub trait Implementation {
    /// Does what the step's action stands for. Where the design had a choice, `step.state` shows
    /// which way it went.
    fn step(&mut self, step: &Step);

    /// The values of those of the design's variables that the code has a counterpart of.
    fn observe(&self) -> Vec<(&'static str, Value)>;

    /// Asks the code for an action that is not enabled in `step.state`, which is the present state.
    /// The code must refuse it, and stay as it is. By default nothing is asked.
    fn attempt(&mut self, step: &Step) -> Reply {
        let _ = step;
        Reply::NotAsked
    }
}

/// A trace after whose last step the code is not as the design says.
pub struct Departure {
    pub trace: Trace,
    pub problem: String,
    /// Whether the last step is one that the design does not allow.
    pub forbidden: bool,
}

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

/// The actions that can be tried in a state, and that the design does not allow there.
fn forbidden(state: &State) -> Vec<Step> {
    let (model, mut semantics) = (&state.model, Semantics::new(&state.model));
    let mut holds = |expr| semantics.holds(expr, &state.values);
    let actions = model.actions.iter().enumerate().filter(|(_, action)| {
        !model.is_environment(action)
            && holds(model.constraint)
            && holds(action.exists)
            && !holds(action.enabled)
    });
    actions
        .map(|(action, _)| Step { action: Some(action), state: state.clone(), folded: None })
        .collect()
}

/// Runs the code along `trace`, and counts its refusals. It attempts what is forbidden in the
/// states that `probes` picks, which is given the number of steps so far too.
pub fn follow<T: Implementation>(
    trace: &Trace,
    start: &mut impl FnMut(&State) -> T,
    mut probes: impl FnMut(usize, &State) -> bool,
) -> Result<usize, Box<Departure>> {
    let (mut taken, mut attempted, mut refusals) = (0, None, 0);
    let run = AssertUnwindSafe(|| {
        let (mut code, mut state) = (start(&trace.initial), &trace.initial);
        loop {
            difference(&code, state).map_or(Ok(()), Err)?;
            for step in if probes(taken, state) { forbidden(state) } else { Vec::new() } {
                match code.attempt(attempted.insert(step)) {
                    Reply::NotAsked => {}
                    Reply::Taken => {
                        return Err("it takes a step that the design forbids".to_owned());
                    }
                    Reply::Refused => {
                        let changed = difference(&code, state);
                        changed
                            .map_or(Ok(()), |how| Err(format!("it refuses a step, yet {how}")))?;
                        refusals += 1;
                    }
                }
            }
            attempted = None;
            let Some(step) = trace.steps.get(taken) else { return Ok(()) };
            (taken, state) = (taken + 1, &step.state);
            if step.action.is_some() {
                code.step(step);
            }
        }
    });
    let result = catch_unwind(run).unwrap_or_else(|payload| {
        let message = (payload.downcast_ref::<String>().map(String::as_str))
            .or(payload.downcast_ref::<&str>().copied());
        Err(format!("the code panicked: {}", message.unwrap_or("(no message)")))
    });
    result.map(|()| refusals).map_err(|problem| {
        let forbidden = attempted.is_some();
        let steps = trace.steps[..taken].iter().cloned().chain(attempted).collect();
        let trace = Trace { initial: trace.initial.clone(), steps, loop_start: None };
        Box::new(Departure { trace, problem, forbidden })
    })
}
