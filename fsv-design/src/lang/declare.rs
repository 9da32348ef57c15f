//! Declaring a design's parameters, variables and properties.

use std::cell::RefCell;

use super::builder::{Body, Builder, Draft};
use super::expr::{Expr, Exprs};
use super::model::{Claim, Model, Property, Site, Slot, Variable};
use super::place::Place;
use super::shape::Shape;
use super::term::Term;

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
            symmetric: Vec::new(),
            scopes: Vec::new(),
            witnesses: Vec::new(),
            initially: Expr::TRUE,
            constraint: Expr::TRUE,
            valid_end: Expr::FALSE,
            may_rest: Expr::TRUE,
            is_timed: false,
            stay: Expr::TRUE,
            urgent: Expr::FALSE,
            queues: Vec::new(),
            procedures: Vec::new(),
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
            declared: Default::default(),
            tables: Default::default(),
            updates: Vec::new(),
            pinned: Default::default(),
            held: Vec::new(),
            offset: 0,
        }))
    }

    pub fn parameter(&self, name: &str, value: impl TryInto<i64> + std::fmt::Display) -> Term {
        self.draft().model.parameters.push(format!("{name} = {value}"));
        self.int(value)
    }

    /// Checks a constant, and with `required` that it is true.
    pub fn constant(&self, site: Site, value: Term, required: Option<&str>) -> Term {
        let mut draft = self.draft();
        // A value that has failed has no scalars, but its fault must still be reported.
        draft.constant(site, &Term::TRUE);
        for scalar in value.flatten() {
            if let (0, Some(text)) = (draft.constant(site, &Term::Scalar(scalar)), required) {
                draft.refuse(site, format_args!("the parameters must satisfy `{text}`"));
            }
        }
        value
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
        let has_clock = (base..draft.model.slots.len()).any(|slot| draft.model.is_clock(slot));
        draft.model.is_timed |= has_clock;
        if shape.has_channel() {
            draft.add_queues(name, base, &shape);
        }
        let variable = Variable { name, base, shape };
        draft.model.variables.push(variable.clone());
        drop(draft);
        self.initialise(site, name, base, &variable.shape, initial);
        Place::of(&variable)
    }

    fn initialise(&self, site: Site, name: &str, base: usize, shape: &Shape, initial: Initial) {
        match (initial, shape) {
            (Initial::Default, _) => {}
            (Initial::Any, _) => {
                let mut draft = self.draft();
                let (tidy, model) = (draft.is_tidy(site, shape, base), &mut draft.model);
                model.slots[base..base + shape.slots()].iter_mut().for_each(|it| it.initial = None);
                model.initially = model.exprs.and([model.initially, tidy]);
            }
            (Initial::Each(element), Shape::Array { item, first, len, .. }) => {
                for offset in 0..*len {
                    element(self.int(first + offset as i64), &|initial| {
                        self.initialise(site, name, base + offset * item.slots(), item, initial)
                    });
                }
            }
            (Initial::Each(_), _) => unreachable!("the macro lets only arrays through here"),
            (Initial::Value(value), _) => {
                let mut draft = self.draft();
                let scalars = draft.fit(site, name, shape, &value);
                // A number that is out of range gets a message of its own below.
                draft.body.faults.retain(|it| it.value.is_none() || !std::ptr::eq(it.site, site));
                for (slot, scalar) in (base..).zip(scalars) {
                    let (value, domain) = (
                        draft.constant(site, &Term::Scalar(scalar)),
                        draft.model.slots[slot].domain,
                    );
                    if !(domain.low..=domain.high).contains(&value) {
                        draft.refuse(
                            site,
                            format_args!("`{name}` takes {domain}, but starts at {value}"),
                        );
                    }
                    draft.model.slots[slot].initial = Some(value);
                }
            }
        }
    }

    /// Ends an expression outside any action: its faults become the design's.
    pub(super) fn close(&self, scope: Expr) -> Body {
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

    /// Keeps the search from going on from the states in which `condition` is false.
    pub fn constrain(&self, condition: Term) {
        self.close(Expr::TRUE);
        let draft = &mut *self.draft();
        draft.untimed(draft.model.site, condition.expr(), "a constraint");
        let model = &mut draft.model;
        model.constraint = model.exprs.and([model.constraint, condition.expr()]);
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
        let (formula, steps) = (formula.expr(), Vec::new());
        model.properties.push(Property {
            name,
            claim,
            formula,
            site,
            antecedents,
            steps,
            view: None,
        });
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
