//! For each control state, the greatest numbers that each clock can still be compared with before
//! it is next set.
//!
//! A design has no locations to attach these to. So each small finite slot is taken as the location
//! in turn, with all others unknown. Each gives valid bounds, and therefore so does their minimum.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::lang::expr::{Expr, Exprs, Node};
use crate::lang::model::Model;

/// The most values of a slot that is tried as the location.
const MAX_LOCATIONS: u64 = 256;
/// For a clock that is not compared at all.
pub const UNTESTED: [i64; 2] = [-1, -1];

/// Each is coarser than the next, and much quicker.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    /// Lower and upper bounds are kept apart. That is exact for what can be reached.
    Polar,
    /// Zones gain only values that behave just as others do, which also keeps deadlocks exact.
    Symmetric,
    /// The same in every control state.
    Global,
}

/// For some clocks, the greatest lower and upper bound that are tested.
type Tests = BTreeMap<usize, [i64; 2]>;

/// Gives whether anything has changed.
fn raise(tests: &mut Tests, new: impl IntoIterator<Item = (usize, [i64; 2])>) -> bool {
    new.into_iter().fold(false, |has_changed, (clock, new)| {
        let old = tests.entry(clock).or_insert(UNTESTED);
        let raised = [old[0].max(new[0]), old[1].max(new[1])];
        (std::mem::replace(old, raised) != raised) | has_changed
    })
}

/// An action, or a condition that is tested in every state.
struct Item {
    /// They are tested for being true. The first must be for the updates to happen.
    conditions: Vec<Expr>,
    updates: Vec<(usize, Expr)>,
}

impl Item {
    fn roots(&self) -> Vec<Expr> {
        self.conditions.iter().copied().chain(self.updates.iter().map(|it| it.1)).collect()
    }
}

struct Analysis<'a> {
    model: &'a Model,
    exprs: Exprs,
    precision: Precision,
}

impl Analysis<'_> {
    /// Adds the clocks that a value may be, and gives the most that it is otherwise.
    fn leaves(&self, value: Expr, clocks: &mut BTreeSet<usize>, seen: &mut FxHashSet<Expr>) -> i64 {
        match &self.exprs[value] {
            _ if !self.exprs.is_endless(value) => self.exprs.bounds(value).1,
            _ if !seen.insert(value) => -2,
            &Node::Slot(clock) => {
                clocks.insert(clock);
                -2
            }
            node => {
                node.children().skip(1).map(|it| self.leaves(it, clocks, seen)).fold(-2, i64::max)
            }
        }
    }

    fn sides(&self, value: Expr) -> (BTreeSet<usize>, i64) {
        let mut clocks = BTreeSet::new();
        let halves = self.leaves(value, &mut clocks, &mut FxHashSet::default());
        (clocks, (halves + 1).div_euclid(2))
    }

    fn add_tests(&self, item: &Item, tests: &mut Tests) {
        let both = |expr: Expr| [(expr, true), (expr, false)];
        let mut pending: Vec<(Expr, bool)> = item.conditions.iter().map(|&it| (it, true)).collect();
        pending.extend(item.updates.iter().flat_map(|update| both(update.1)));
        let mut seen = FxHashSet::default();
        while let Some((expr, wanted)) = pending.pop() {
            match self.exprs[expr] {
                _ if !seen.insert((expr, wanted)) => {}
                Node::Not(inner) => pending.push((inner, !wanted)),
                Node::And(ref items) | Node::Or(ref items) => {
                    pending.extend(items.iter().map(|&it| (it, wanted)))
                }
                ref node @ (Node::Ite(which, ..) | Node::Select(which, _)) => {
                    pending
                        .extend(node.children().skip(1).map(|it| (it, wanted)).chain(both(which)));
                }
                ref node => {
                    pending.extend(node.children().flat_map(both));
                    let (Node::Lt(a, b) | Node::Eq(a, b)) = *node else { continue };
                    let is_polar =
                        self.precision == Precision::Polar && matches!(node, Node::Lt(..));
                    for (own, other, is_upper) in [(a, b, wanted), (b, a, !wanted)] {
                        let mut new = [self.sides(other).1; 2];
                        new[usize::from(!is_upper)] = if is_polar { -1 } else { new[0] };
                        raise(tests, self.sides(own).0.into_iter().map(|clock| (clock, new)));
                    }
                }
            }
        }
    }

    fn specialised(&mut self, item: &Item, slot: usize, value: i64) -> Item {
        let value = self.exprs.int(value);
        let mut conditions = self.exprs.after(&item.roots(), &[(slot, value)]);
        let values = conditions.split_off(item.conditions.len());
        let updates = item.updates.iter().map(|it| it.0).zip(values);
        Item { updates: updates.filter(|_| conditions[0] != Expr::FALSE).collect(), conditions }
    }

    /// The tests that are still to come at each value of `slot`, which only `own` read or write.
    fn locate(&mut self, slot: usize, own: &[&Item], everywhere: Tests) -> Vec<Tests> {
        let domain = self.model.slots[slot].domain;
        let (mut tests, mut moves) = (vec![everywhere; domain.values() as usize], Vec::new());
        for (from, value) in (domain.low..=domain.high).enumerate() {
            for item in own {
                let item = self.specialised(item, slot, value);
                self.add_tests(&item, &mut tests[from]);
                let Some(&(_, next)) = item.updates.iter().find(|it| it.0 == slot) else {
                    continue;
                };
                let (low, high) = self.exprs.bounds(next);
                let set = item.updates.iter().filter(|it| self.sides(it.1).0.is_empty());
                let targets = low.max(domain.low) - domain.low..=high.min(domain.high) - domain.low;
                moves.push((from, targets, set.map(|it| it.0).collect::<Vec<usize>>()));
            }
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (from, targets, set) in moves.iter().rev() {
                for to in targets.clone() {
                    let later =
                        tests[to as usize].clone().into_iter().filter(|it| !set.contains(&it.0));
                    has_changed |= raise(&mut tests[*from], later);
                }
            }
        }
        tests
    }
}

/// The bounds of one clock at each value of a slot, from its lowest on.
struct Table {
    slot: usize,
    low: i64,
    bounds: Vec<[i64; 2]>,
}

/// Each clock that is ever tested, with its greatest bounds and the tables that lower them.
pub struct Bounds(Vec<(usize, [i64; 2], Vec<Table>)>);

impl Bounds {
    /// `goals` are tested in every state.
    pub fn new(
        model: &Model,
        goals: impl IntoIterator<Item = Expr>,
        precision: Precision,
    ) -> Bounds {
        let mut analysis = Analysis { model, exprs: model.exprs.clone(), precision };
        let conditions = goals.into_iter().chain(model.exprs.conjuncts(model.stay));
        let actions = (model.actions.iter()).map(|action| Item {
            conditions: vec![action.guard, action.enabled],
            updates: action.updates.clone(),
        });
        let items: Vec<Item> = conditions
            .map(|it| Item { conditions: vec![it], updates: Vec::new() })
            .chain(actions)
            .collect();
        let (mut global, mut locations, mut facts) = (Tests::new(), BTreeSet::new(), Vec::new());
        for item in &items {
            let mut slots: BTreeSet<usize> = item.updates.iter().map(|it| it.0).collect();
            slots.extend(model.exprs.support(item.roots()));
            if precision != Precision::Global && slots.iter().any(|&slot| model.is_clock(slot)) {
                locations.extend(
                    slots.iter().filter(|&&it| model.slots[it].domain.values() <= MAX_LOCATIONS),
                );
            }
            let mut tests = Tests::new();
            analysis.add_tests(item, &mut tests);
            raise(&mut global, tests.clone());
            facts.push((item, slots, tests));
        }
        let mut clocks: Vec<_> =
            global.into_iter().map(|(clock, most)| (clock, most, Vec::new())).collect();
        for slot in locations {
            let (mut own, mut everywhere) = (Vec::new(), Tests::new());
            for (item, slots, tests) in &facts {
                if slots.contains(&slot) {
                    own.push(*item);
                } else {
                    raise(&mut everywhere, tests.clone());
                }
            }
            let located = analysis.locate(slot, &own, everywhere);
            for (clock, most, tables) in &mut clocks {
                let bounds: Vec<_> =
                    located.iter().map(|it| *it.get(clock).unwrap_or(&UNTESTED)).collect();
                if bounds.iter().any(|it| it != most) {
                    tables.push(Table { slot, low: model.slots[slot].domain.low, bounds });
                }
            }
        }
        Bounds(clocks)
    }

    /// The clocks that can still be tested from this state on, with their bounds.
    pub fn at<'a>(&'a self, state: &'a [i64]) -> impl Iterator<Item = (usize, [i64; 2])> + 'a {
        let all = self.0.iter().map(|(clock, most, tables)| {
            let located = tables.iter().map(|it| it.bounds[(state[it.slot] - it.low) as usize]);
            (*clock, located.fold(*most, |a, b| [a[0].min(b[0]), a[1].min(b[1])]))
        });
        all.filter(|clock| clock.1 != UNTESTED)
    }
}
