//! Finds exact times for a sequence of steps.

use super::automaton::{Location, Resets};
use super::zone::{Bound, Edge};
use crate::lang::model::Model;
use crate::lang::path::Path;
use crate::lang::tail::{Times, Values};

/// The time that a run spends in one control state.
pub struct Leg<'a> {
    pub slots: Values,
    pub location: &'a Location,
    /// What must hold when it ends.
    pub guard: Vec<Edge>,
    /// The action that ends it, unless it is the last.
    pub step: Option<(usize, Resets)>,
}

/// For each slot that is a clock, the moment at which it was last set, and the value that it got.
type Origins = Vec<(usize, i64)>;

/// Bounds on the differences of moments. Leg `k` lasts from moment `k` to moment `k + 1`.
fn constraints(legs: &[Leg]) -> (Vec<Edge>, Vec<Origins>) {
    let (mut edges, mut origins) = (Vec::new(), vec![vec![(0, 0); legs[0].slots.len()]]);
    for (start, Leg { location, guard, step, .. }) in legs.iter().enumerate() {
        let (end, mut set) = (start + 1, origins[start].clone());
        edges.push((start, end, 1));
        edges.extend(location.is_urgent.then_some((end, start, 1)));
        let origin = |clock: usize| if clock == 0 { (end, 0) } else { set[location.clocks[clock]] };
        edges.extend(guard.iter().chain(&location.stay).map(|&(i, j, bound)| {
            let ((a, plus), (b, minus)) = (origin(i), origin(j));
            (b, a, bound - 2 * (plus - minus))
        }));
        step.iter().flat_map(|step| &step.1).for_each(|&(slot, value)| set[slot] = (end, value));
        origins.push(set);
    }
    (edges, origins)
}

/// The earliest moments, each as an integer and a number of instants after it.
fn earliest(moments: usize, edges: &[Edge]) -> Option<Vec<(i128, i128)>> {
    let mut times = vec![(0, 0); moments];
    for _ in 0..=moments {
        let mut is_settled = true;
        for &(a, b, bound) in edges {
            let least = (times[a].0 - i128::from(bound >> 1), times[a].1 + i128::from(!bound & 1));
            is_settled &= least <= times[b];
            times[b] = times[b].max(least);
        }
        if is_settled {
            return Some(times);
        }
    }
    None
}

/// The run of `model` along the legs, with the simplest fractions that it finds, if there is one.
/// The legs may have more slots than the model.
pub fn run(model: &Model, legs: &[Leg]) -> Option<Path> {
    let (edges, origins) = constraints(legs);
    let times = earliest(legs.len() + 1, &edges)?;
    let at = |moment: usize, scale: i128| times[moment].0 * scale + times[moment].1;
    let fits = |&scale: &i128| {
        let limit = |bound: Bound| i128::from(bound >> 1) * scale - i128::from(!bound & 1);
        edges.iter().all(|&(a, b, bound)| at(a, scale) - at(b, scale) <= limit(bound))
    };
    let scale = (0..32).map(|power| 1 << power).find(fits)?;
    let mut path = Path::default();
    for (start, leg) in legs.iter().enumerate() {
        let state = |moment: usize| {
            let reading =
                |(since, value)| at(moment, scale) - at(since, scale) + i128::from(value) * scale;
            let clocks = model.clocks().map(|slot| reading(origins[start][slot]).try_into().ok());
            let (now, clocks) =
                (at(moment, scale).try_into().ok()?, clocks.collect::<Option<_>>()?);
            Some(Times { scale: scale as i64, now, clocks }.onto(model, &leg.slots))
        };
        path.states.push(state(start)?);
        path.later.push(state(start + 1)?);
        path.actions.extend(leg.step.iter().map(|step| Some(step.0)));
    }
    Some(path)
}
