//! Partial-order reduction for reachability: expand only an ample set of the enabled actions.
//!
//! The set is the enabled part of a closure (a stubborn set): with an enabled action come all
//! that conflict with it, and with a disabled one all that could make one of its false conjuncts
//! true. No action outside can then affect one inside before one inside is taken. A set is used
//! only if none of its actions can change an atom of a goal.
//!
//! The cycle proviso is the one that is sound for any order of expansion (Bošnački, Leue and
//! Lluch Lafuente, SPIN 2006): some step of the set must lead to a state that is still to be expanded.

use super::local::{self, Writer};
use super::machine::Machine;
use super::pack::Steps;
use crate::lang::expr::{Expr, Node};
use crate::lang::model::Model;

/// How many actions closures take in between two judgements of whether the reduction pays.
const TRIAL: u64 = 100_000;

/// What is known of the actions before any state is seen.
pub struct Dependence {
    visible: Vec<bool>,
    /// For each action, the slots that it reads and those that it writes.
    touches: Vec<(Vec<usize>, Vec<usize>)>,
    /// For each slot, the actions that read it and those that write it.
    users: Vec<(Vec<usize>, Vec<usize>)>,
    /// For each action, the conjuncts of its guard, each with the actions that can make it true.
    enablers: Vec<Vec<(Expr, Vec<usize>)>>,
}

/// The actions that may change the value of `predicate`: to true, or with `both_ways` at all.
fn changers(
    model: &Model,
    writers: &[Vec<Writer>],
    predicate: Expr,
    both_ways: bool,
) -> Vec<usize> {
    let found: Vec<&Writer> = match local::satisfying(model, &model.exprs, predicate) {
        Some((slot, values)) => writers[slot]
            .iter()
            .filter(|writer| writer.may_enter(values) || (both_ways && writer.may_enter(!values)))
            .collect(),
        None => {
            model.exprs.support([predicate]).into_iter().flat_map(|slot| &writers[slot]).collect()
        }
    };
    found.into_iter().map(|writer| writer.action).collect()
}

impl Dependence {
    /// `None` if every action is visible, so that nothing can be left out.
    pub fn new(
        model: &Model,
        writers: &[Vec<Writer>],
        watched: impl Iterator<Item = Expr>,
    ) -> Option<Dependence> {
        let (exprs, mut visible) = (&model.exprs, vec![false; model.actions.len()]);
        let (mut pending, mut seen): (Vec<Expr>, _) =
            (watched.collect(), rustc_hash::FxHashSet::default());
        while let Some(expr) = pending.pop() {
            if matches!(exprs[expr], Node::Slot(_)) && !exprs.is_boolean(expr) {
                exprs
                    .support([expr])
                    .into_iter()
                    .flat_map(|slot| &writers[slot])
                    .for_each(|writer| visible[writer.action] = true);
            } else if exprs.is_boolean(expr) && exprs.support([expr]).len() == 1 {
                changers(model, writers, expr, true)
                    .into_iter()
                    .for_each(|action| visible[action] = true);
            } else {
                pending.extend(exprs[expr].children().filter(|&child| seen.insert(child)));
            }
        }
        if !visible.contains(&false) {
            return None;
        }
        let mut dependence = Dependence {
            visible,
            touches: Vec::new(),
            users: vec![Default::default(); model.slots.len()],
            enablers: Vec::new(),
        };
        for (index, action) in model.actions.iter().enumerate() {
            let (reads, writes): (_, Vec<usize>) =
                (exprs.support(action.roots()), action.writes().collect());
            reads.iter().for_each(|&slot| dependence.users[slot].0.push(index));
            writes.iter().for_each(|&slot| dependence.users[slot].1.push(index));
            dependence.touches.push((reads, writes));
            let conjuncts = exprs.conjuncts(action.enabled).into_iter();
            dependence.enablers.push(
                conjuncts
                    .map(|conjunct| (conjunct, changers(model, writers, conjunct, false)))
                    .collect(),
            );
        }
        Some(dependence)
    }
}

pub struct Reducer<'a> {
    dependence: Option<&'a Dependence>,
    /// For each action, the last closure that took it in, and the last state that enabled it.
    marks: Vec<(u64, u64)>,
    closures: u64,
    states: u64,
    /// Actions taken into closures so far, and by the time of the last judgement.
    pub work: u64,
    judged: u64,
    offered: u64,
    /// Steps left out so far.
    pub saved: u64,
}

impl<'a> Reducer<'a> {
    pub fn new(dependence: Option<&'a Dependence>) -> Self {
        let marks = vec![(0, 0); dependence.map_or(0, |known| known.visible.len())];
        Reducer {
            dependence,
            marks,
            closures: 0,
            states: 0,
            work: 0,
            judged: 0,
            offered: 0,
            saved: 0,
        }
    }

    /// Keeps only the steps of an ample set. `is_open` says whether a state is still to be expanded.
    #[inline]
    pub fn reduce(
        &mut self,
        machine: &mut Machine,
        state: &[u64],
        steps: &mut Steps,
        is_open: impl Fn(&[u64]) -> bool,
    ) {
        let Some(dependence) = self.dependence else {
            return;
        };
        let words = machine.program.layout.words;
        self.states += 1;
        self.offered += steps.actions.len() as u64;
        let mut enabled = steps.actions.clone();
        enabled.dedup();
        enabled.iter().for_each(|&action| self.marks[action as usize].1 = self.states);

        let mut best = enabled.clone();
        for &seed in &enabled {
            if let Some(ample) = self.closure(dependence, machine, state, seed as usize, best.len())
                && steps.iter(words).any(|(action, next)| ample.contains(&action) && is_open(next))
            {
                best = ample;
            }
        }
        if best.len() < enabled.len() {
            let before = steps.actions.len();
            steps.retain(words, |action| best.contains(&action));
            self.saved += (before - steps.actions.len()) as u64;
        }
        // Closures cost several times what a step does. Expanding in full is always sound.
        if self.work > self.judged + TRIAL {
            self.judged = self.work;
            self.dependence = self.dependence.filter(|_| self.saved * 3 >= self.offered);
        }
    }

    /// The enabled actions in the closure of `seed`, if all are invisible and fewer than `limit`.
    fn closure(
        &mut self,
        dependence: &Dependence,
        machine: &mut Machine,
        state: &[u64],
        seed: usize,
        limit: usize,
    ) -> Option<Vec<u32>> {
        self.closures += 1;
        let (mut ample, mut pending) = (Vec::new(), Vec::new());
        let mut arrivals = vec![std::slice::from_ref(&seed)];
        loop {
            for &action in arrivals.drain(..).flatten() {
                if std::mem::replace(&mut self.marks[action].0, self.closures) == self.closures {
                    continue;
                }
                if self.marks[action].1 == self.states {
                    ample.push(action as u32);
                    // An earlier seed has been tried, and this closure would be about as large.
                    if dependence.visible[action] || ample.len() >= limit || action < seed {
                        return None;
                    }
                }
                self.work += 1;
                pending.push(action);
            }
            let Some(action) = pending.pop() else {
                return Some(ample);
            };
            if self.marks[action].1 == self.states {
                let (reads, writes) = &dependence.touches[action];
                arrivals
                    .extend(reads.iter().chain(writes).map(|&slot| &dependence.users[slot].1[..]));
                arrivals.extend(writes.iter().map(|&slot| &dependence.users[slot].0[..]));
            } else {
                let newcomers = |actions: &[usize]| {
                    actions.iter().filter(|&&other| self.marks[other].0 != self.closures).count()
                };
                let unmet = dependence.enablers[action]
                    .iter()
                    .filter(|(conjunct, _)| !machine.holds(*conjunct, state));
                arrivals.push(&unmet.min_by_key(|(_, actions)| newcomers(actions))?.1);
            }
        }
    }
}
