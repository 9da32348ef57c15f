//! The orderings that a model's source has, and those to use in their place.

use crate::graph::Site;
use crate::graph::operation::{Operation, Style};
use crate::report::{Place, sorted};
use crate::search::Reorder;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

/// An ordering as the set of its guarantees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Strength(u8);

impl Strength {
    pub const RELAXED: Self = Self(0b000);
    const ACQUIRE: Self = Self(0b001);
    const RELEASE: Self = Self(0b010);
    pub const ACQ_REL: Self = Self(0b011);
    pub const SEQ_CST: Self = Self(0b111);
    /// Weakest first.
    const ALL: [(Self, Ordering); 5] = [
        (Self::RELAXED, Ordering::Relaxed),
        (Self::ACQUIRE, Ordering::Acquire),
        (Self::RELEASE, Ordering::Release),
        (Self::ACQ_REL, Ordering::AcqRel),
        (Self::SEQ_CST, Ordering::SeqCst),
    ];

    fn of(ordering: Ordering) -> Self {
        let found = Self::ALL.iter().find(|(_, it)| *it == ordering);
        found.map_or(Self::SEQ_CST, |&(strength, _)| strength)
    }

    /// The strength that displays as `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().map(|(strength, _)| strength).find(|it| it.to_string() == name)
    }

    pub fn ordering(self) -> Ordering {
        let found = Self::ALL.iter().find(|(it, _)| *it == self);
        found.map_or(Ordering::SeqCst, |&(_, ordering)| ordering)
    }

    pub fn join(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn covers(self, other: Self) -> bool {
        self.join(other) == self
    }

    /// As much of this as an access with only `half` can have.
    fn limited_to(self, half: Self) -> Self {
        if self == Self::SEQ_CST { self } else { Self(self.0 & half.0) }
    }
}

impl std::fmt::Display for Strength {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.ordering())
    }
}

/// One `Ordering` argument in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub place: Place,
    /// Whether it is the second of the call's two.
    pub on_failure: bool,
    pub operation: &'static str,
    pub written: Strength,
}

pub fn has_two_orderings(operation: &str) -> bool {
    operation.starts_with("compare_exchange") || operation.ends_with("update")
}

impl Slot {
    /// As much of `strength` as this argument may be given.
    pub fn limit(&self, strength: Strength) -> Strength {
        match self.operation {
            "store" => strength.limited_to(Strength::RELEASE),
            name if name == "load" || self.on_failure => strength.limited_to(Strength::ACQUIRE),
            _ => strength,
        }
    }

    /// What it may be given from `least` up to but not including `most`, weakest first.
    pub fn between(&self, least: Strength, most: Strength) -> impl Iterator<Item = Strength> {
        let all = Strength::ALL.into_iter().map(|(strength, _)| strength);
        all.filter(move |&it| {
            it.covers(least) && most.covers(it) && it != most && self.limit(it) == it
        })
    }
}

/// Slots that it does not list stay as written.
#[derive(Clone, Default)]
pub struct Plan(pub Vec<(Slot, Strength)>);

impl Plan {
    pub fn get(&self, slot: Slot) -> Option<Strength> {
        let index = self.0.binary_search_by_key(&slot, |it| it.0).ok()?;
        Some(self.0[index].1)
    }

    pub fn set(&mut self, slot: Slot, strength: Strength) {
        let index = sorted::insert_by(&mut self.0, (slot, strength), |it| it.0);
        self.0[index].1 = strength;
    }
}

/// The slots that runs have reached.
#[derive(Clone, Default)]
pub struct Reached(Arc<Mutex<Vec<Slot>>>);

impl Reached {
    pub fn slots(&self) -> Vec<Slot> {
        self.0.lock().unwrap().clone()
    }

    /// Applies `plan`, and raises every other slot to at least `floor`.
    pub fn reorder(&self, plan: Plan, floor: Strength) -> Reorder {
        let reached = self.clone();
        Arc::new(move |site: Site, operation: &'static Operation, orders: [Ordering; 2]| {
            let choose = |on_failure: bool| {
                let slot = Slot {
                    place: site.into(),
                    on_failure,
                    operation: operation.name,
                    written: Strength::of(orders[usize::from(on_failure)]),
                };
                // The set outlives the run, so it must not grow on the model's heap.
                crate::runtime::outside(|| sorted::extend(&mut reached.0.lock().unwrap(), [slot]));
                let raised = slot.written.join(slot.limit(floor));
                plan.get(slot).unwrap_or(raised)
            };
            // `fetch_update` starts with a load, which has its second ordering.
            if operation.name.ends_with("update") && operation.style == Style::Plain {
                return [choose(true).ordering(); 2];
            }
            let success = choose(false);
            let failure = match operation.name {
                name if has_two_orderings(name) => choose(true),
                "store" | "fence" => success,
                _ => success.limited_to(Strength::ACQUIRE),
            };
            [success.ordering(), failure.ordering()]
        })
    }
}
