//! Estimates of the steps from a state to a goal, derived from the goal's structure.
//!
//! A part that reads one slot costs the distance to a satisfying value in that slot's own graph
//! of moves, which for a program counter is the distance within its process. A disjunction costs
//! its cheapest part. A conjunction costs the sum of its parts, or, where the estimate must never
//! be too high, the sum over parts that no one action can affect together.

use rustc_hash::{FxHashMap, FxHashSet};

use super::local::{self, ValueSet, Writer};
use super::machine::Machine;
use crate::lang::expr::{Expr, Node};
use crate::lang::model::Model;

/// The cost of what no step can bring about.
const FAR: u32 = 1 << 20;

enum Part {
    Distance(usize, Vec<u32>),
    /// One, unless the predicate has this value.
    Test(Expr, bool),
    /// How far the first operand is from being less than, or equal to, the second.
    Gap {
        low: Expr,
        high: Expr,
        equal: bool,
        strict: bool,
    },
    /// The sum of the first list, or the greatest of the second if that is more.
    All(Vec<usize>, Vec<usize>),
    /// The sum of this many of the cheapest.
    Some(usize, Vec<usize>),
}

pub struct Heuristic<'a> {
    model: &'a Model,
    writers: &'a [Vec<Writer>],
    admissible: bool,
    parts: Vec<Part>,
    known: FxHashMap<(Expr, bool), usize>,
    costs: Vec<u32>,
}

impl<'a> Heuristic<'a> {
    pub fn new(model: &'a Model, writers: &'a [Vec<Writer>], goal: Expr, admissible: bool) -> Self {
        let mut heuristic = Heuristic {
            model,
            writers,
            admissible,
            parts: Vec::new(),
            known: FxHashMap::default(),
            costs: Vec::new(),
        };
        heuristic.add(goal, true);
        heuristic
    }

    pub fn size(&self) -> usize {
        self.parts.len()
    }

    fn push(&mut self, part: Part) -> usize {
        self.parts.push(part);
        self.parts.len() - 1
    }

    fn local(&self, expr: Expr, wanted: bool) -> Option<(usize, ValueSet)> {
        local::satisfying(self.model, &self.model.exprs, expr)
            .map(|(slot, values)| (slot, if wanted { values } else { !values }))
    }

    fn distance(&self, slot: usize, target: ValueSet) -> Part {
        let mut distances = vec![FAR; self.model.slots[slot].domain.values() as usize];
        let mut near = target;
        for steps in 0..distances.len() as u32 {
            let reached = near;
            for (value, distance) in distances.iter_mut().enumerate() {
                if reached >> value & 1 == 1 {
                    *distance = steps.min(*distance);
                } else if self.writers[slot].iter().any(|writer| writer.moves[value] & reached != 0)
                {
                    near |= 1 << value;
                }
            }
            if near == reached {
                break;
            }
        }
        Part::Distance(slot, distances)
    }

    fn add(&mut self, expr: Expr, wanted: bool) -> usize {
        if let Some(&part) = self.known.get(&(expr, wanted)) {
            return part;
        }
        let exprs = &self.model.exprs;
        let part = match (self.local(expr, wanted), &exprs[expr]) {
            (Some((slot, values)), _) => self.distance(slot, values),
            (_, &Node::Not(inner)) => return self.add(inner, !wanted),
            (_, junction @ (Node::And(items) | Node::Or(items)))
                if matches!(junction, Node::And(_)) == wanted =>
            {
                self.all(items, wanted)
            }
            (_, Node::And(items) | Node::Or(items)) => {
                Part::Some(1, items.iter().map(|&item| self.add(item, wanted)).collect())
            }
            (_, &Node::Lt(a, b)) if !self.admissible => {
                let (low, high) = if wanted { (a, b) } else { (b, a) };
                match (exprs.constant(low), &exprs[high]) {
                    (Some(bound), Node::Sum(terms, 0))
                        if terms.iter().all(|&term| exprs.is_boolean(term)) =>
                    {
                        Part::Some(
                            (bound + i64::from(wanted)).max(0) as usize,
                            terms.iter().map(|&term| self.add(term, true)).collect(),
                        )
                    }
                    _ => Part::Gap { low, high, equal: false, strict: wanted },
                }
            }
            (_, &Node::Eq(low, high)) if wanted && !self.admissible => {
                Part::Gap { low, high, equal: true, strict: false }
            }
            _ => Part::Test(expr, wanted),
        };
        let part = self.push(part);
        self.known.insert((expr, wanted), part);
        part
    }

    fn all(&mut self, items: &[Expr], wanted: bool) -> Part {
        // Demands on one slot are met together, or a value that escapes one by meeting another looks good.
        let (mut demands, mut parts) = (std::collections::BTreeMap::new(), Vec::new());
        for &item in items {
            match self.local(item, wanted) {
                Some((slot, values)) => *demands.entry(slot).or_insert(!0) &= values,
                None => parts.push((self.add(item, wanted), self.model.exprs.support([item]))),
            }
        }
        for (slot, values) in demands {
            parts.push((self.push(self.distance(slot, values)), vec![slot]));
        }
        let (mut added, mut others, mut taken) = (Vec::new(), Vec::new(), FxHashSet::default());
        for (part, slots) in parts.into_iter().rev() {
            let actions =
                || slots.iter().flat_map(|&slot| &self.writers[slot]).map(|writer| writer.action);
            if self.admissible && actions().any(|action| taken.contains(&action)) {
                others.push(part);
            } else {
                taken.extend(actions());
                added.push(part);
            }
        }
        Part::All(added, others)
    }

    pub fn estimate(&mut self, machine: &mut Machine, state: &[u64]) -> u32 {
        let costs = &mut self.costs;
        costs.clear();
        for part in &self.parts {
            let cost = match *part {
                Part::Distance(slot, ref distances) => {
                    distances[machine.program.layout.fields[slot].get(state) as usize]
                }
                Part::Test(expr, wanted) => (machine.holds(expr, state) != wanted).into(),
                Part::Gap { low, high, equal, strict } => {
                    let excess =
                        machine.value(low, state) - machine.value(high, state) + i64::from(strict);
                    (if equal { excess.abs() } else { excess }).clamp(0, FAR.into()) as u32
                }
                Part::All(ref added, ref others) => {
                    let sum = added.iter().fold(0u32, |sum, &part| sum.saturating_add(costs[part]));
                    others.iter().map(|&part| costs[part]).fold(sum, u32::max)
                }
                Part::Some(1, ref parts) => {
                    parts.iter().map(|&part| costs[part]).min().unwrap_or(FAR)
                }
                Part::Some(count, ref parts) => {
                    let mut all: Vec<u32> = parts.iter().map(|&part| costs[part]).collect();
                    all.sort_unstable();
                    all.into_iter().take(count).fold(0, u32::saturating_add)
                }
            };
            costs.push(cost.min(FAR));
        }
        costs[costs.len() - 1]
    }
}
