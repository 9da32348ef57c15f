//! *Control states*: the finite parts of a design's states, and the rules that lead between them.

use std::ops::ControlFlow;

use super::cases::{Cases, Exit};
use super::search::Halt;
use crate::board::Board;
use crate::explicit::pack::{Layout, Packed};
use crate::explicit::store::{NONE, Store};
use crate::lang::eval::Valuation;
use crate::lang::expr::Expr;
use crate::lang::model::{Action, Model};
use crate::lang::semantics::Semantics;
use crate::lang::tail::Values;

/// The effort of listing one rule, in the unit of a search.
const RULE_WORK: u64 = 200;

/// Numbers control states. The initial ones come first.
pub struct Controls<'a> {
    pub model: &'a Model,
    pub cases: Cases<'a>,
    layout: Layout,
    store: Store,
    pub initial: u32,
    /// The control state that `cases` is in.
    current: u32,
}

impl<'a> Controls<'a> {
    /// An initial condition on counters is left for the caller to test.
    pub fn new(board: &Board, model: &'a Model) -> Result<Self, Halt> {
        let layout = Layout::new(model);
        let (mut store, mut finite) = (Store::new(layout.words), model.clone());
        let counters: Vec<usize> = model.integers().collect();
        counters.iter().for_each(|&slot| finite.slots[slot].initial = Some(0));
        let reads_none =
            |&part: &Expr| !model.exprs.support([part]).iter().any(|it| counters.contains(it));
        finite.initially =
            finite.exprs.and(model.exprs.conjuncts(model.initially).into_iter().filter(reads_none));
        let listed = Semantics::new(&finite).initial_states(|state| {
            state.map(|state| store.insert(&layout.pack(state), NONE));
            match (board.is_stopped(), store.bytes() >> 20 >= board.settings.megabytes()) {
                (true, _) => ControlFlow::Break(Halt::Stopped),
                (_, true) => ControlFlow::Break(Halt::OutOfMemory),
                _ => ControlFlow::Continue(()),
            }
        });
        let (cases, initial) = (Cases::new(model, board.stop.clone()), store.len() as u32);
        listed
            .break_value()
            .map_or(Ok(Controls { model, cases, layout, store, initial, current: NONE }), Err)
    }

    pub fn len(&self) -> usize {
        self.store.len()
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes()
    }

    /// Its slots. The endless ones are 0.
    pub fn values(&self, control: u32) -> Values {
        self.layout.unpack(self.store.state(control))
    }

    pub fn enter(&mut self, control: u32) -> &mut Cases<'a> {
        if std::mem::replace(&mut self.current, control) != control {
            let packed = Packed(&self.layout, self.store.state(control));
            self.cases.enter((0..self.model.slots.len()).map(|slot| packed.slot(slot)));
        }
        &mut self.cases
    }

    /// Goes through the cases of every action at `control`. For each, `rule` works out what it
    /// does to the rest of the state, and may rule it out. Each is listed with the control state
    /// that it leads to.
    pub fn steps<R>(
        &mut self,
        control: u32,
        mut rule: impl FnMut(&mut Cases, &Action) -> Result<R, Exit>,
    ) -> Result<Vec<Rule<R>>, Halt> {
        self.enter(control);
        let (model, mut found, mut next) = (self.model, Vec::new(), Vec::new());
        for (index, action) in model.actions.iter().enumerate() {
            self.cases.each(action.guard, |case| {
                next.clear();
                next.extend(self.store.state(control));
                for &(slot, value) in &action.updates {
                    if !model.slots[slot].domain.is_endless() {
                        self.layout.set(&mut next, slot, case.number(value)?);
                    }
                }
                let effect = rule(case, action)?;
                let to = self.store.insert(&next, NONE).0;
                found.push(Rule { from: control, to, action: index, effect });
                Ok(())
            })?;
        }
        Ok(found)
    }
}

/// One case of an action at one control state.
pub struct Rule<R> {
    pub from: u32,
    pub to: u32,
    pub action: usize,
    pub effect: R,
}

/// Lists the rules that leave a control state.
type Listing<R> = fn(&mut Controls, u32) -> Result<Vec<Rule<R>>, Halt>;

/// The rules between control states, whether or not the rest of a state ever lets them be taken.
pub struct Graph<'a, R> {
    pub controls: Controls<'a>,
    pub rules: Vec<Rule<R>>,
    listing: Listing<R>,
    /// For each control state whose rules have been listed, where those are.
    leaving: Vec<Option<std::ops::Range<usize>>>,
    /// For each control state, the listed rules that lead to it.
    arriving: Vec<Vec<usize>>,
    /// How many control states, from the first on, are known to have had their rules listed.
    listed: u32,
}

impl<'a, R> Graph<'a, R> {
    pub fn new(controls: Controls<'a>, listing: Listing<R>) -> Self {
        let (rules, leaving, arriving) = Default::default();
        Graph { controls, rules, listing, leaving, arriving, listed: 0 }
    }

    pub fn bytes(&self) -> usize {
        // A rule's own lists take about twice what it does.
        self.controls.bytes()
            + self.leaving.len() * 64
            + self.rules.len() * 3 * size_of::<Rule<R>>()
    }

    pub fn leaving(&mut self, control: u32) -> Result<std::ops::Range<usize>, Halt> {
        if let Some(Some(known)) = self.leaving.get(control as usize) {
            return Ok(known.clone());
        }
        let start = self.rules.len();
        self.rules.extend((self.listing)(&mut self.controls, control)?);
        self.leaving.resize(self.controls.len(), None);
        self.arriving.resize(self.controls.len(), Vec::new());
        (start..self.rules.len())
            .for_each(|rule| self.arriving[self.rules[rule].to as usize].push(rule));
        Ok(self.leaving[control as usize].insert(start..self.rules.len()).clone())
    }

    /// The rules that lead to `control`, in a graph that is complete.
    pub fn arriving(&self, control: u32) -> &[usize] {
        &self.arriving[control as usize]
    }

    /// Lists more rules, with about this effort, and gives whether that is all.
    pub fn complete(&mut self, board: &Board, effort: u64) -> Result<bool, Halt> {
        let end = self.rules.len() + (effort / RULE_WORK) as usize;
        while (self.listed as usize) < self.controls.len() && self.rules.len() < end {
            if board.is_stopped() {
                return Err(Halt::Stopped);
            } else if self.bytes() >> 20 >= board.settings.megabytes() {
                return Err(Halt::OutOfMemory);
            }
            self.leaving(self.listed)?;
            self.listed += 1;
        }
        Ok(self.listed as usize == self.controls.len())
    }
}
