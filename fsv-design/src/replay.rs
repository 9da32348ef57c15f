//! Replay tokens: a design, a property and a run, as one word.
//!
//! A token is `d<hash of the title>-<property>`, then `-<numbers>` if it holds a run. The numbers
//! are the loop's start plus one, the initial values that are free, and for each step its action
//! plus one, followed by the values that it wrote if it had a choice.

use std::ops::ControlFlow;

use super::lang::model::Model;
use super::lang::semantics::{Path, Semantics};
use fsv_report::artifacts::stable_hash;

/// A longer run is left out of the token, and is found again by searching.
const MAX_NUMBERS: usize = 400;

fn prefix(model: &Model) -> String {
    format!("d{:08x}-", stable_hash(&model.title()))
}

pub fn token(model: &Model, property: &str, path: Option<&Path>) -> String {
    let mut numbers = Vec::new();
    if let Some(path) = path {
        let offset =
            |state: &[i64], slot: usize| state[slot].abs_diff(model.slots[slot].domain.low);
        numbers.push(path.loop_start.map_or(0, |start| start as u64 + 1));
        numbers.extend(
            (0..model.slots.len())
                .filter(|&slot| model.slots[slot].initial.is_none())
                .map(|slot| offset(&path.states[0], slot)),
        );
        for (action, state) in path.actions.iter().zip(&path.states[1..]) {
            numbers.push(action.map_or(0, |action| action as u64 + 1));
            let choosing = action
                .iter()
                .map(|&action| &model.actions[action])
                .filter(|action| !action.choices.is_empty());
            numbers.extend(
                choosing.flat_map(|action| action.writes()).map(|slot| offset(state, slot)),
            );
        }
    }
    let run = (1..=MAX_NUMBERS)
        .contains(&numbers.len())
        .then(|| numbers.iter().map(u64::to_string).collect::<Vec<_>>().join("."));
    format!("{}{property}{}", prefix(model), run.map_or(String::new(), |run| format!("-{run}")))
}

/// The property that a token names and the text of its run, if the token is for this design.
pub fn split<'a>(model: &Model, token: &'a str) -> Option<(&'a str, Option<&'a str>)> {
    let rest = token.strip_prefix(&prefix(model))?;
    Some(rest.split_once('-').map_or((rest, None), |(property, run)| (property, Some(run))))
}

/// The run, if the model still has it.
pub fn path(model: &Model, run: &str) -> Option<Path> {
    let mut numbers = run
        .split('.')
        .map(|number| number.parse::<u32>().ok())
        .collect::<Option<Vec<_>>>()?
        .into_iter();
    let loop_start = (numbers.next()? as usize).checked_sub(1);
    let value = |slot: usize, offset: u32| {
        Some(model.slots[slot].domain.low + i64::from(offset))
            .filter(|&value| value <= model.slots[slot].domain.high)
    };
    let initial = (0..model.slots.len())
        .map(|slot| model.slots[slot].initial.or_else(|| value(slot, numbers.next()?)));
    let (mut path, mut semantics) =
        (Path { loop_start, ..Path::at(initial.collect::<Option<_>>()?) }, Semantics::new(model));
    while let Some(number) = numbers.next() {
        let (action, mut next) = ((number as usize).checked_sub(1), path.last().clone());
        match action {
            Some(action) if model.actions.get(action)?.choices.is_empty() => {
                next =
                    semantics.outcomes(action, &next, |next| ControlFlow::Break(next.to_vec()))?
            }
            Some(action) => model.actions[action].writes().try_for_each(|slot| {
                value(slot, numbers.next()?).map(|value| next[slot] = value)
            })?,
            None => {}
        }
        path.push(action, next);
    }
    semantics.is_run(&path).then_some(path)
}
