//! A static order for the BDD variables: what one action touches is kept close together.

use super::super::circuit::Wire;
use super::super::encode::Encoding;
use crate::lang::expr::Node;
use crate::lang::model::{Model, Variable};
use crate::lang::renaming::Seat;
use crate::lang::shape::Shape;

/// Words of more bits than this are interleaved with the others that their actions touch, since
/// adding or comparing two of them takes exponential space if one lies wholly above the other.
const NARROW: usize = 5;

/// The sets of slots that belong together: those of an action, or of one update of a synchronous step.
fn groups(model: &Model) -> Vec<Vec<usize>> {
    let mut groups = Vec::new();
    for action in &model.actions {
        if model.actions.len() > 1 {
            groups.push(
                model.exprs.support(action.roots()).into_iter().chain(action.writes()).collect(),
            );
        } else {
            groups.extend(action.updates.iter().map(|&(slot, value)| {
                model.exprs.support([value]).into_iter().chain([slot]).collect::<Vec<_>>()
            }));
        }
    }
    for group in &mut groups {
        group.sort_unstable();
        group.dedup();
    }
    groups.retain(|group| !group.is_empty());
    groups
}

fn positions(order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &slot)| positions[slot] = position);
    positions
}

/// How far apart the members of groups lie. A large group is spread out in any order, so it counts for less.
fn cost(order: &[usize], groups: &[Vec<usize>]) -> usize {
    let positions = positions(order);
    let span = |group: &Vec<usize>| {
        let places = || group.iter().map(|&slot| positions[slot]);
        (places().max().unwrap_or(0) - places().min().unwrap_or(0)) * 64 / group.len()
    };
    groups.iter().map(span).sum()
}

/// One round of FORCE (Aloul, Markov and Sakallah, 2003): each slot moves to the centre of its groups.
fn pull(order: &[usize], groups: &[Vec<usize>]) -> Vec<usize> {
    let positions = positions(order);
    let mut pulls: Vec<(f64, f64)> =
        positions.iter().map(|&position| (position as f64 * 1e-9, 1e-9)).collect();
    for group in groups {
        let weight = 1.0 / group.len() as f64;
        let centre = group.iter().map(|&slot| positions[slot] as f64).sum::<f64>() * weight;
        group.iter().for_each(|&slot| {
            pulls[slot] = (pulls[slot].0 + centre * weight, pulls[slot].1 + weight)
        });
    }
    let mut order = order.to_vec();
    order.sort_by(|&a, &b| (pulls[a].0 / pulls[a].1).total_cmp(&(pulls[b].0 / pulls[b].1)));
    order
}

fn slot_order(model: &Model, mut groups: Vec<Vec<usize>>) -> Vec<usize> {
    let declared: Vec<usize> = (0..model.slots.len()).collect();
    if model.is_relational() {
        // All that leads to one atom stays together.
        let (seats, mut order) = (Seat::all(model), declared);
        order.sort_by_key(|&slot| seats[slot].atoms.iter().rev().collect::<Vec<_>>());
        return order;
    }
    let (mut degree, mut first_group, mut index) =
        (vec![0; declared.len()], vec![usize::MAX; declared.len()], vec![0; declared.len()]);
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&slot| {
            (degree[slot], first_group[slot]) = (degree[slot] + 1, first_group[slot].min(number))
        });
    }
    for Variable { base, shape, .. } in &model.variables {
        let Shape::Array { item, first, .. } = shape else {
            continue;
        };
        (0..shape.slots())
            .for_each(|offset| index[base + offset] = 1 + first + (offset / item.slots()) as i64);
    }
    // A slot that far more actions share than most is near to none of them. Those go on top.
    let mut degrees = degree.clone();
    degrees.sort_unstable();
    let is_hub = |slot: usize| degree[slot] > 2 * degrees[degrees.len() / 2] + 4;
    groups.iter_mut().for_each(|group| group.retain(|&slot| !is_hub(slot)));
    groups.retain(|group| group.len() > 1);

    let [mut by_index, mut by_action] = [declared.clone(), declared.clone()];
    by_index.sort_by_key(|&slot| index[slot]);
    by_action.sort_by_key(|&slot| first_group[slot]);
    let pulled = [by_index, by_action, declared].into_iter().flat_map(|start| {
        std::iter::successors(Some(start), |order| Some(pull(order, &groups))).take(12)
    });
    let candidates = pulled.map(|mut order| {
        order.sort_by_key(|&slot| !is_hub(slot));
        order
    });
    candidates.min_by_key(|order| cost(order, &groups)).unwrap_or_default()
}

/// The inputs for the state and the choices, from the top of the order to the bottom.
pub fn inputs(encoding: &mut Encoding) -> Vec<Wire> {
    let (model, groups) = (encoding.model, groups(encoding.model));
    let order = slot_order(model, groups.clone());
    let positions = positions(&order);

    // Wide slots that meet in an action or a comparison share the place of the first of them.
    let exprs = &model.exprs;
    let properties = model
        .properties
        .iter()
        .map(|property| property.formula)
        .chain([model.initially, model.valid_end]);
    let compared = exprs
        .cone(properties)
        .into_iter()
        .filter(|&expr| matches!(exprs[expr], Node::Eq(..) | Node::Lt(..)))
        .map(|expr| exprs.support([expr]));
    let mut place = positions.clone();
    for group in groups.into_iter().chain(compared) {
        let joined: Vec<usize> = group
            .into_iter()
            .filter(|&slot| encoding.slots[slot].len() > NARROW)
            .map(|slot| place[slot])
            .collect();
        if let Some(&first) =
            joined.iter().min().filter(|&first| joined.iter().any(|other| other != first))
        {
            place
                .iter_mut()
                .filter(|place| joined.contains(place))
                .for_each(|place| *place = first);
        }
    }

    let mut keyed = Vec::new();
    let mut add = |word: &[Wire], place: usize, rank: usize| {
        keyed.extend(
            word.iter()
                .enumerate()
                .map(|(bit, &wire)| ((place, std::cmp::Reverse(bit), rank), wire)),
        )
    };
    let mut placed = rustc_hash::FxHashSet::default();
    for action in model.actions.iter().filter(|action| !action.choices.is_empty()) {
        // A choice goes beside the first slot that it decides.
        let uses = action
            .updates
            .iter()
            .map(|&(slot, value)| (place[slot], value))
            .chain([(0, action.guard)]);
        for (place, root) in uses {
            for choice in exprs
                .cone([root])
                .into_iter()
                .filter(|&expr| matches!(exprs[expr], Node::Choice { .. }) && placed.insert(expr))
            {
                add(&encoding.word(choice), place, 0);
            }
        }
    }
    order.iter().for_each(|&slot| add(&encoding.slots[slot], place[slot], 1 + positions[slot]));
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, wire)| wire).collect()
}
