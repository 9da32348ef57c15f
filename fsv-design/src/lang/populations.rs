//! Any number of anonymous processes, kept as a count of those in each local state.
//!
//! To run a body for one process, the builder *pins* that process's variables to one local state.
//! A process that takes part in an action is *held*: it is left out of the counts until the action
//! ends, and then counted in the state that it has come to.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::builder::{Builder, Draft};
use super::datum::Datum;
use super::expr::Expr;
use super::model::{Site, Slot, Variable};
use super::shape::{Collection, Domain, Shape, Table};
use super::term::Term;
use super::types::MAX_SLOTS;
use super::value::Value;

const MAX_LOCAL_STATES: u64 = 4096;

pub struct Population {
    /// The type of a local state.
    pub shape: Shape,
    /// The slots of the variables of the process that acts. Those of others are further on.
    own: Range<usize>,
    /// The slot that counts the first local state.
    counts: usize,
    states: Vec<(Datum, Vec<Expr>)>,
    numbers: FxHashMap<Vec<Expr>, usize>,
}

/// Why the processes are gone through.
#[derive(Clone, Copy, PartialEq)]
pub enum Visit {
    /// To ask whether there is one of some kind.
    Test,
    /// To add up a number for each.
    Sum,
    /// To pick one that takes part in an action.
    Partner,
    /// To change all at once.
    Broadcast,
}

#[derive(Clone)]
pub(super) struct Held {
    population: Rc<Population>,
    state: usize,
    /// How far its variables are from the population's `own`.
    offset: usize,
    /// That there is such a process.
    pub exists: Expr,
}

impl Held {
    /// The local state that it starts the action in, if it is the process that acts.
    pub fn actor(&self) -> Option<(Datum, Value)> {
        let datum = &self.population.states[self.state].0;
        (self.offset == 0).then(|| (datum.clone(), Value::of(&self.population.shape, datum)))
    }
}

/// Is given how far a process's variables are from the population's own, its local state, and
/// whether there is such a process.
type Turn<'a> = &'a dyn Fn(usize, Term, Term) -> Term;

impl Draft {
    fn local_state(&mut self, population: &Population, offset: usize) -> Vec<Expr> {
        population.own.clone().map(|slot| self.latest(slot + offset)).collect()
    }

    /// Adds `processes` to the count of the local state with these scalars.
    fn count_in(&mut self, population: &Population, scalars: &[Expr], processes: Expr) {
        let exprs = &mut self.model.exprs;
        let shares: Vec<(usize, Expr)> = match population.numbers.get(scalars) {
            Some(&state) => vec![(state, processes)],
            None => (population.states.iter().enumerate())
                .map(|(state, (_, values))| {
                    let same: Vec<Expr> =
                        scalars.iter().zip(values).map(|(&a, &b)| exprs.eq(a, b)).collect();
                    let same = exprs.and(same);
                    (state, exprs.ite(same, processes, Expr::FALSE))
                })
                .collect(),
        };
        for (state, share) in shares.into_iter().filter(|it| it.1 != Expr::FALSE) {
            let old = self.latest(population.counts + state);
            self.body
                .written
                .insert(population.counts + state, self.model.exprs.sum([old, share], 0));
        }
    }

    /// Ends an action: the processes that took part are counted again.
    pub(super) fn release_held(&mut self) {
        for Held { population, state, offset, .. } in self.held.clone() {
            let rest = self.latest(population.counts + state);
            self.body.written.insert(population.counts + state, rest);
            let scalars = self.local_state(&population, offset);
            self.count_in(&population, &scalars, Expr::TRUE);
            self.body
                .written
                .retain(|slot, _| !population.own.contains(&slot.wrapping_sub(offset)));
        }
    }
}

impl Builder {
    /// Makes the last variables, which have these names, those of each of any number of processes.
    pub fn population(
        &self,
        site: Site,
        name: &'static str,
        names: &'static [&'static str],
    ) -> Rc<Population> {
        let draft = &mut *self.draft();
        let variables = draft.model.variables.split_off(draft.model.variables.len() - names.len());
        let counts = draft.model.slots.len();
        let own = variables.first().map_or(counts, |first| first.base)..counts;
        let shape = match &variables[..] {
            [only] => only.shape.clone(),
            _ => Shape::record(name, names, variables.into_iter().map(|it| it.shape).collect()),
        };
        let fits = shape.count() <= MAX_LOCAL_STATES;
        if !fits {
            let message =
                "the variables of an anonymous process take more than 4,096 values together";
            draft.refuse(site, message);
        }
        let (keys, mut states, mut starting) =
            (if fits { shape.values() } else { Vec::new() }, Vec::new(), Vec::new());
        for key in &keys {
            let (scalars, model) = (draft.scalars(&shape, key), &mut draft.model);
            let may_start = (model.slots[own.clone()].iter().zip(&scalars))
                .all(|(slot, &it)| slot.initial.is_none_or(|initial| initial == it));
            model.slots.push(Slot { domain: Domain::NAT, initial: (!may_start).then_some(0) });
            starting.extend(may_start.then(|| model.slot_expr(model.slots.len() - 1)));
            states.push((
                key.clone(),
                scalars.into_iter().map(|it| model.exprs.int(it)).collect::<Vec<_>>(),
            ));
        }
        let model = &mut draft.model;
        for slot in &mut model.slots[own.clone()] {
            slot.initial = Some(slot.domain.default());
        }
        let total = model.exprs.sum(starting, 0);
        let some = model.exprs.lt(Expr::FALSE, total);
        model.initially = model.exprs.and([model.initially, some]);
        let table =
            Table { kind: Collection::Population, key: shape.clone(), keys, cell: Shape::NAT };
        model.variables.push(Variable { name, base: counts, shape: Shape::Table(Arc::new(table)) });
        let numbers = states.iter().map(|it| it.1.clone()).zip(0..).collect();
        Rc::new(Population { shape, own, counts, states, numbers })
    }

    /// Builds `body` with the variables at `offset` pinned to a local state, and with `holds` as
    /// part of an action that such a process takes part in.
    fn pinned(
        &self,
        population: &Rc<Population>,
        (state, offset, holds): (usize, usize, bool),
        body: impl FnOnce() -> Term,
    ) -> Term {
        let mut draft = self.draft();
        let outer = (draft.pinned.clone(), draft.held.len(), draft.offset);
        let slots = population.own.clone().map(|slot| slot + offset);
        draft.pinned.extend(slots.zip(population.states[state].1.iter().copied()));
        draft.offset = draft.offset.max(offset);
        if holds {
            let count = draft.before(population.counts + state);
            let exprs = &mut draft.model.exprs;
            let (exists, rest) = (exprs.lt(Expr::FALSE, count), exprs.sum([count], -1));
            draft.pinned.insert(population.counts + state, rest);
            draft.held.push(Held { population: population.clone(), state, offset, exists });
        }
        drop(draft);
        let (built, mut draft) = (body(), self.draft());
        draft.held.truncate(outer.1);
        (draft.pinned, draft.offset) = (outer.0, outer.2);
        built
    }

    /// Declares the actions of a process once for each local state.
    pub fn in_each_state(&self, population: &Rc<Population>, actions: &dyn Fn() -> Term) {
        for state in (0..population.states.len()).take_while(|_| self.draft().error.is_none()) {
            self.pinned(population, (state, 0, true), actions);
        }
    }

    /// Lists `turn` for the processes of a population, or with `others` for all but the one that acts.
    pub fn processes(
        &self,
        site: Site,
        (population, others): (&Rc<Population>, bool),
        visit: Visit,
        turn: Turn,
    ) -> Term {
        self.draft().spend(site, population.states.len() as u64);
        let is_wanted = |held: &&Held| {
            Rc::ptr_eq(&held.population, population) && !(others && held.offset == 0)
        };
        let held: Vec<Held> = self.draft().held.iter().filter(is_wanted).cloned().collect();
        let fresh = self.draft().offset + 2 * MAX_SLOTS;
        let groups = (0..population.states.len()).map(|state| (state, fresh));
        let (mut results, mut moves) = (Vec::new(), Vec::new());
        for (state, offset) in groups.chain(held.iter().map(|it| (it.state, it.offset))) {
            let mut draft = self.draft();
            if draft.error.is_some() {
                break;
            }
            let count =
                if offset == fresh { draft.latest(population.counts + state) } else { Expr::TRUE };
            let exists = draft.model.exprs.lt(Expr::FALSE, count);
            let key = draft.model.exprs.lift(&population.states[state].0);
            drop(draft);
            // A sum and a broadcast weigh a turn by its count, so only its faults depend on `exists`.
            let mut build = || match visit {
                Visit::Test | Visit::Partner => turn(offset, key.clone(), Term::Scalar(exists)),
                Visit::Sum => {
                    let each = self.supposing(exists, || turn(offset, key.clone(), Term::TRUE));
                    self.binary(site, super::Op::Mul, Term::Scalar(count), each)
                }
                Visit::Broadcast => {
                    let receive =
                        || self.supposing(exists, || turn(offset, key.clone(), Term::TRUE));
                    moves.push((offset, count, self.received(site, population, offset, receive)));
                    Term::UNIT
                }
            };
            results.push(match offset == fresh {
                true => self.pinned(population, (state, offset, visit == Visit::Partner), build),
                false => build(),
            });
        }
        let draft = &mut *self.draft();
        if visit == Visit::Broadcast {
            let counts = (0..population.states.len()).map(|state| population.counts + state);
            draft.body.written.extend(counts.map(|slot| (slot, Expr::FALSE)));
        }
        for (offset, count, scalars) in moves {
            match offset == fresh {
                true => draft.count_in(population, &scalars, count),
                false => (draft.body.written)
                    .extend(population.own.clone().map(|slot| slot + offset).zip(scalars)),
            }
        }
        Term::List(0, results)
    }

    fn supposing(&self, condition: Expr, body: impl FnOnce() -> Term) -> Term {
        self.draft().body.branches.push(condition);
        let built = body();
        self.draft().body.branches.pop();
        built
    }

    /// The local state to which a turn of a broadcast takes a process. Every turn starts from the
    /// state before the broadcast.
    fn received(
        &self,
        site: Site,
        population: &Population,
        offset: usize,
        turn: impl FnOnce() -> Term,
    ) -> Vec<Expr> {
        let before = self.draft().body.written.clone();
        let choices = self.draft().body.choices.len();
        turn();
        let mut draft = self.draft();
        let scalars = draft.local_state(population, offset);
        let after = std::mem::replace(&mut draft.body.written, before);
        let is_stray = |(slot, value): &(usize, Expr)| {
            !population.own.contains(&slot.wrapping_sub(offset))
                && draft.body.written.get(slot) != Some(value)
        };
        if after.into_iter().any(|write| is_stray(&write)) {
            let message = "a loop over any number of processes can change only the one that it is \
                at; use `count` for the rest";
            draft.refuse(site, message);
        }
        if draft.body.choices.len() > choices {
            draft.refuse(site, "a loop over any number of processes cannot make a choice for each");
        }
        scalars
    }
}
