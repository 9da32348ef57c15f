//! A design with clocks as a timed automaton, whose locations are its control states.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::bounds::{Bounds, UNTESTED};
use super::zone::{Edge, Zone};
use crate::lang::model::Action;
use crate::unbounded::cases::{Cases, Exit, small};
use crate::unbounded::controls::Controls;
use crate::unbounded::search::Halt;

/// What a control state says about time. Its zones have only the clocks that can still be tested.
#[derive(PartialEq, Eq, Hash)]
pub struct Location {
    /// The slot of each clock of its zones. The entry of clock 0 is no slot.
    pub clocks: Vec<usize>,
    pub tested: Vec<[i64; 2]>,
    pub stay: Vec<Edge>,
    pub is_urgent: bool,
}

/// The clocks that a step sets, each as its slot and its new value.
pub type Resets = Vec<(usize, i64)>;

impl Location {
    fn index(&self, slot: usize) -> Option<usize> {
        self.clocks.iter().position(|&own| own == slot)
    }

    /// What a case assumes of the clocks. Nothing depends on one that can no longer be tested.
    pub fn guard<'a>(&'a self, case: &'a Cases) -> impl Iterator<Item = Edge> + 'a {
        let limits = case.limits.iter().filter_map(|it| Some((self.index(it.terms[0].0)?, it)));
        limits.flat_map(|(clock, limit)| {
            let low = (limit.low > 0).then(|| (0, clock, 1 - limit.low));
            low.into_iter().chain((limit.high < i64::MAX).then(|| (clock, 0, limit.high + 1)))
        })
    }

    /// Where the clocks of this location get their values in a step from `before`.
    pub fn sources(&self, before: &Location, resets: &Resets) -> Vec<(usize, i64)> {
        let source = |&slot: &usize| match resets.iter().find(|reset| reset.0 == slot) {
            Some(&(_, value)) => (0, value),
            None => (
                before.index(slot).expect("a clock that will be tested is kept until it is set"),
                0,
            ),
        };
        self.clocks.iter().map(source).collect()
    }

    /// All that a zone becomes here as time passes.
    pub fn future(&self, zone: Zone) -> Option<Zone> {
        if self.is_urgent { Some(zone) } else { zone.future().within(self.stay.iter().copied()) }
    }

    /// All that can come to meet these bounds here as time passes, with `extra` more clocks.
    pub fn past(&self, extra: usize, edges: impl Iterator<Item = Edge>) -> Option<Zone> {
        let stay = || self.stay.iter().copied();
        let zone = Zone::all(self.clocks.len() + extra).within(edges.chain(stay()))?;
        if self.is_urgent { Some(zone) } else { zone.past().within(stay()) }
    }
}

pub fn resets(case: &mut Cases, action: &Action) -> Result<Resets, Exit> {
    let (model, mut resets) = (case.model, Vec::new());
    for &(slot, value) in action.updates.iter().filter(|update| model.is_clock(update.0)) {
        let halves = case.value(value)?;
        if halves.terms.is_empty() {
            resets.push((slot, small(&halves.constant)? / 2));
        }
    }
    Ok(resets)
}

pub struct Automaton<'a> {
    pub controls: Controls<'a>,
    bounds: Bounds,
    locations: Vec<Option<Rc<Location>>>,
    /// Many control states say the same about time.
    distinct: FxHashSet<Rc<Location>>,
}

impl<'a> Automaton<'a> {
    pub fn new(controls: Controls<'a>, bounds: Bounds) -> Self {
        Automaton { controls, bounds, locations: Vec::new(), distinct: FxHashSet::default() }
    }

    pub fn bytes(&self) -> usize {
        self.controls.bytes() + self.locations.len() * 8 + self.distinct.len() * 512
    }

    pub fn location(&mut self, control: u32) -> Result<Rc<Location>, Halt> {
        if let Some(Some(known)) = self.locations.get(control as usize) {
            return Ok(known.clone());
        }
        let (model, case) = (self.controls.model, self.controls.enter(control));
        let (clocks, tested) =
            [(usize::MAX, UNTESTED)].into_iter().chain(self.bounds.at(&case.state)).unzip();
        let is_urgent = case.known(model.urgent) != Some(0);
        let mut location = Location { clocks, tested, stay: Vec::new(), is_urgent };
        // A `stay` is convex, so it has one case.
        location.stay =
            case.list(model.stay, |case| Ok(Vec::from_iter(location.guard(case))))?.concat();
        let shared = self.distinct.get(&location).cloned().unwrap_or_else(|| Rc::new(location));
        self.distinct.insert(shared.clone());
        self.locations.resize(self.controls.len(), None);
        Ok(self.locations[control as usize].insert(shared).clone())
    }
}
