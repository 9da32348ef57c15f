//! Replay tokens: a design, a property and a run, as one word.
//!
//! The numbers of a [`DesignToken`]'s run are the loop's start plus one, the initial values that are
//! free, and for each step its action plus one, followed by the values that it wrote if it had a choice.

use std::ops::ControlFlow;

use super::lang::model::Model;
use super::lang::path::Path;
use super::lang::semantics::Semantics;
use fsv_report::replay::{self, DesignToken, Offer};
use fsv_report::{artifacts::stable_hash, command};

/// A longer run is left out of the token, and is found again by searching.
const MAX_NUMBERS: usize = 400;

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
    if numbers.len() > MAX_NUMBERS {
        numbers.clear();
    }
    let token = DesignToken {
        design: stable_hash(&model.title()),
        test: command::test_name().map(|test| replay::test_number(&test)),
        property: property.to_owned(),
        run: numbers,
    };
    token.to_string()
}

/// The token to replay: the one in `FSV_REPLAY` if it is for this design, or else the code's.
pub fn chosen(model: &Model, written: Option<&str>) -> Result<Option<DesignToken>, String> {
    let fits = |token: &DesignToken| token.design == stable_hash(&model.title());
    if let Some(Offer::Design(token)) = replay::offer()? {
        if fits(&token) {
            replay::claim();
            return Ok(Some(token));
        }
        token.test.into_iter().for_each(replay::note_origin);
    }
    let read = |text| {
        let token = DesignToken::parse(text).filter(fits);
        token.ok_or_else(|| format!("the replay token `{text}` is not for {}", model.title()))
    };
    written.map(read).transpose()
}

/// The run, if the model still has it.
pub fn path(model: &Model, run: &[u64]) -> Option<Path> {
    let numbers =
        model.is_finite().then_some(run)?.iter().map(|&number| u32::try_from(number).ok());
    let mut numbers = numbers.collect::<Option<Vec<_>>>()?.into_iter();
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
