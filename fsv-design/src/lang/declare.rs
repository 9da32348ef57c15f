//! Declaring a design's parameters, variables and properties.

use std::cell::RefCell;
use std::sync::Arc;

use super::builder::{Body, Builder, Draft, Range, Term};
use super::expr::{Expr, Exprs};
use super::model::{Claim, Model, Property, Site, Slot, Variable};
use super::place::Place;
use super::shape::{Domain, Notation, Shape};

const MAX_SLOTS: usize = 100_000;
const MAX_VALUES: i64 = 1 << 32;

type SetInitial<'a> = &'a dyn Fn(Initial);

/// How a variable starts.
pub enum Initial<'a> {
    Default,
    Any,
    /// A constant.
    Value(Term),
    /// For an array: how the element at each index starts.
    Each(&'a dyn Fn(Term, SetInitial)),
}

impl Builder {
    pub fn new(site: Site, name: &'static str) -> Builder {
        let model = Model {
            name,
            parameters: Vec::new(),
            site,
            exprs: Exprs::default(),
            variables: Vec::new(),
            slots: Vec::new(),
            initially: Expr::TRUE,
            valid_end: Expr::FALSE,
            may_rest: Expr::TRUE,
            processes: Vec::new(),
            sets: Vec::new(),
            actions: Vec::new(),
            faults: Vec::new(),
            faulty: Expr::FALSE,
            properties: Vec::new(),
        };
        Builder(RefCell::new(Draft {
            model,
            body: Body::default(),
            error: None,
            turns: 0,
            family_index: None,
            open_sets: Vec::new(),
        }))
    }

    pub fn parameter(&self, name: &str, value: impl TryInto<i64> + std::fmt::Display) -> Term {
        self.draft().model.parameters.push(format!("{name} = {value}"));
        self.int(value)
    }

    /// Checks a constant, and with `required` that it is true.
    pub fn constant(&self, site: Site, value: Term, required: Option<&str>) -> Term {
        let mut draft = self.draft();
        for scalar in value.flatten() {
            if let (0, Some(text)) = (draft.constant(site, &Term::Scalar(scalar)), required) {
                draft.refuse(site, format_args!("the parameters must satisfy `{text}`"));
            }
        }
        value
    }

    pub fn boolean(&self) -> Shape {
        Shape::Scalar(Domain { low: 0, high: 1, notation: Notation::Bool })
    }

    pub fn enumeration(&self, names: &'static [&'static str]) -> Shape {
        Shape::Scalar(Domain {
            low: 0,
            high: names.len() as i64 - 1,
            notation: Notation::Enum(names),
        })
    }

    pub fn integer(&self, Range { site, start, end }: Range) -> Shape {
        if !(1..=MAX_VALUES).contains(&(end - start)) {
            self.draft().refuse(
                site,
                format_args!("a type needs from 1 to 2^32 values, but this one is {start}..{end}"),
            );
            return self.boolean();
        }
        Shape::Scalar(Domain { low: start, high: end - 1, notation: Notation::Int })
    }

    pub fn array(&self, item: Shape, Range { site, start, end }: Range) -> Shape {
        if end < start {
            self.draft()
                .refuse(site, format_args!("an array cannot have the indexes {start}..{end}"));
        }
        self.bounded(
            site,
            Shape::Array { item: Arc::new(item), first: start, len: (end - start).max(0) as usize },
        )
    }

    pub fn channel(&self, site: Site, message: Shape, capacity: Term, lossy: bool) -> Shape {
        let capacity = self.draft().constant(site, &capacity);
        if capacity < 1 {
            self.draft().refuse(
                site,
                format_args!("a channel needs a capacity of at least 1, not {capacity}"),
            );
        }
        self.bounded(
            site,
            Shape::Channel {
                message: Arc::new(message),
                capacity: capacity.max(1) as usize,
                lossy,
            },
        )
    }

    /// The shape, or a small stand-in once the design has been refused for its size.
    fn bounded(&self, site: Site, shape: Shape) -> Shape {
        let mut draft = self.draft();
        let len = if let Shape::Array { len, .. } = shape { len } else { 0 };
        if draft.model.slots.len().saturating_add(shape.slots()).max(len) <= MAX_SLOTS {
            return shape;
        }
        draft.refuse(site, "a state holds more than 100,000 values");
        match shape {
            Shape::Array { item, first, .. } => Shape::Array { item, first, len: 1 },
            Shape::Channel { message, lossy, .. } => Shape::Channel { message, capacity: 1, lossy },
            other => other,
        }
    }

    pub fn variable(
        &self,
        site: Site,
        name: &'static str,
        shape: Shape,
        initial: Initial,
    ) -> Place {
        let mut draft = self.draft();
        let base = draft.model.slots.len();
        draft.model.slots.extend(
            shape
                .domains()
                .into_iter()
                .map(|domain| Slot { domain, initial: Some(domain.default()) }),
        );
        draft.model.variables.push(Variable { name, base, shape: shape.clone() });
        drop(draft);
        self.initialise(site, name, base, &shape, initial);
        let place =
            Place { name, shape, bases: vec![base], which: Expr::FALSE, exists: Expr::TRUE };
        self.add_losses(site, &place);
        place
    }

    fn initialise(&self, site: Site, name: &str, base: usize, shape: &Shape, initial: Initial) {
        match (initial, shape) {
            (Initial::Default, _) => {}
            (Initial::Any, _) => self.draft().model.slots[base..base + shape.slots()]
                .iter_mut()
                .for_each(|slot| slot.initial = None),
            (Initial::Each(element), Shape::Array { item, first, len }) => {
                for offset in 0..*len {
                    element(self.int(first + offset as i64), &|initial| {
                        self.initialise(site, name, base + offset * item.slots(), item, initial)
                    });
                }
            }
            (Initial::Each(_), _) => unreachable!("the macro lets only arrays through here"),
            (Initial::Value(value), _) => {
                let (mut draft, scalars) = (self.draft(), value.flatten());
                if scalars.len() != shape.slots() {
                    return draft.refuse(
                        site,
                        format_args!("this value is not of the length that `{name}` takes"),
                    );
                }
                for (slot, scalar) in (base..).zip(scalars) {
                    let (value, Domain { low, high, .. }) = (
                        draft.constant(site, &Term::Scalar(scalar)),
                        draft.model.slots[slot].domain,
                    );
                    if !(low..=high).contains(&value) {
                        draft.refuse(
                            site,
                            format_args!("`{name}` takes {low}..={high}, but starts at {value}"),
                        );
                    }
                    draft.model.slots[slot].initial = Some(value);
                }
            }
        }
    }

    /// Ends an expression outside any action: its faults become the design's.
    fn close(&self, scope: Expr) -> Body {
        let mut draft = self.draft();
        let mut body = std::mem::take(&mut draft.body);
        for mut fault in body.faults.drain(..) {
            fault.condition = draft.model.exprs.and([scope, fault.condition]);
            draft.model.faults.push(fault);
        }
        body
    }

    /// Restricts the initial states.
    pub fn initially(&self, condition: Term) {
        let mut draft = self.draft();
        // A candidate in which the condition itself fails is kept, so that the fault is reported.
        let faults: Vec<Expr> = draft.body.faults.iter().map(|fault| fault.condition).collect();
        let model = &mut draft.model;
        let mut candidate = vec![model.initially];
        for slot in (0..model.slots.len()).filter(|_| !faults.is_empty()) {
            if let Some(value) = model.slots[slot].initial {
                let read = model.slot_expr(slot);
                candidate.push(model.exprs.equals(read, value));
            }
        }
        let (candidate, kept) = (
            model.exprs.and(candidate),
            model.exprs.or(faults.into_iter().chain([condition.expr()])),
        );
        model.initially = model.exprs.and([model.initially, kept]);
        drop(draft);
        self.close(candidate);
    }

    /// Adds dead states that are no deadlock.
    pub fn end(&self, condition: Term) {
        self.close(Expr::TRUE);
        let model = &mut self.draft().model;
        model.valid_end = model.exprs.or([model.valid_end, condition.expr()]);
    }

    pub fn property(&self, site: Site, name: &'static str, claim: Claim, formula: Term) {
        let instances = self.close(Expr::TRUE).antecedents;
        let model = &mut self.draft().model;
        let mut sites: Vec<Site> = instances.iter().map(|instance| instance.0).collect();
        sites.sort_unstable();
        sites.dedup();
        let written_at = |site: Site| {
            instances.iter().filter(move |instance| instance.0 == site).map(|instance| instance.1)
        };
        let antecedents =
            sites.into_iter().map(|site| (site, model.exprs.or(written_at(site)))).collect();
        model.properties.push(Property { name, claim, formula: formula.expr(), site, antecedents });
    }

    /// The model, or why it cannot be built with these parameters.
    pub(crate) fn into_model(self) -> Result<Model, String> {
        let Draft { mut model, error, .. } = self.0.into_inner();
        let conditions: Vec<Expr> =
            model.faults.iter().map(|fault| model.exprs.for_some_choice(fault.condition)).collect();
        model.faulty = model.exprs.or(conditions);
        model.settle_fairness();
        match error.or(model.exprs.refused.map(str::to_owned)) {
            Some(error) => Err(format!("design `{}`: {error}", model.title())),
            None => Ok(model),
        }
    }
}
