//! From the slots of a variable to a term, and back.

use std::rc::Rc;

use super::builder::Draft;
use super::datum::Datum;
use super::expr::{Expr, Exprs};
use super::model::Site;
use super::shape::{Shape, offsets};
use super::term::Term;
use super::value::Value;

impl Exprs {
    /// The value whose slots, from the first on, have these expressions.
    pub(super) fn decode(&mut self, shape: &Shape, slots: &[Expr]) -> Term {
        match shape {
            Shape::Scalar(_) => Term::Scalar(slots[0]),
            Shape::Array { item, first, len, .. } => {
                let size = item.slots();
                let items = (0..*len).map(|at| self.decode(item, &slots[at * size..]));
                Term::List(*first, items.collect())
            }
            Shape::Record(record) => {
                let fields = offsets(&record.fields, 0);
                Term::List(0, fields.map(|(at, field)| self.decode(field, &slots[at..])).collect())
            }
            Shape::Enum(variants) => {
                let payloads = offsets(variants, 1).map(|(at, it)| self.decode(it, &slots[at..]));
                Term::Variant(slots[0], payloads.enumerate().collect())
            }
            Shape::Table(table) => {
                let starts = (0..).step_by(table.cell.slots());
                let cells = starts.map(|at| self.decode(&table.cell, &slots[at..]));
                Term::Table(Rc::new(table.keys.iter().cloned().zip(cells).collect()))
            }
            Shape::Channel { .. } => unreachable!("a channel is no value"),
        }
    }
}

impl Draft {
    /// What `value` puts in the slots of `shape`, with a fault for each part that may not fit.
    pub(super) fn fit(&mut self, site: Site, name: &str, shape: &Shape, value: &Term) -> Vec<Expr> {
        match (shape, value) {
            (Shape::Scalar(domain), &Term::Scalar(scalar)) => {
                let outside = self.model.exprs.outside(scalar, domain.low, domain.high);
                self.fault(site, outside, Some(scalar), || {
                    format!("`{name}` takes {domain}, but the value is")
                });
                vec![scalar]
            }
            (Shape::Array { item, len, .. }, Term::List(_, items)) if items.len() == *len => {
                items.iter().flat_map(|value| self.fit(site, name, item, value)).collect()
            }
            (Shape::Record(record), Term::List(_, values)) => {
                let fields = record.fields.iter().zip(values);
                fields.flat_map(|(field, value)| self.fit(site, name, field, value)).collect()
            }
            (Shape::Enum(variants), Term::Variant(tag, _)) => {
                let mut slots = vec![*tag];
                for (position, variant) in variants.iter().enumerate() {
                    let active = self.model.exprs.is_variant(value, position);
                    self.body.branches.push(active);
                    let fields = self.fit(site, name, variant, &value.payload(position));
                    self.body.branches.pop();
                    let pairs = fields.into_iter().zip(self.defaults(variant));
                    slots.extend(pairs.map(|(own, idle)| self.model.exprs.ite(active, own, idle)));
                }
                slots
            }
            (Shape::Table(table), Term::Table(cells)) => {
                let strays = cells.iter().filter(|(key, _)| table.keys.binary_search(key).is_err());
                for (key, cell) in strays {
                    let held = self.model.exprs.occupied(cell);
                    self.fault(site, held, None, || {
                        format!("`{name}` cannot hold {}", Value::of(&table.key, key))
                    });
                }
                let cells = table.keys.iter().map(|key| cells.get(key).unwrap_or(&Term::Never));
                cells.flat_map(|cell| self.fit(site, name, &table.cell, cell)).collect()
            }
            (_, Term::Never) => self.defaults(shape),
            _ => {
                self.refuse(
                    site,
                    format_args!("this value is not of the length that `{name}` takes"),
                );
                self.defaults(shape)
            }
        }
    }

    /// What a value of `shape` puts in its slots.
    pub(super) fn scalars(&mut self, shape: &Shape, value: &Datum) -> Vec<i64> {
        let value = self.model.exprs.lift(value);
        let slots = self.fit(self.model.site, "", shape, &value);
        slots.into_iter().map(|it| self.model.exprs.bounds(it).0).collect()
    }

    fn defaults(&mut self, shape: &Shape) -> Vec<Expr> {
        shape.domains().iter().map(|domain| self.model.exprs.int(domain.default())).collect()
    }

    /// Whether the slots from `base` on hold a value: those that are not in use have their defaults.
    pub(super) fn is_tidy(&mut self, site: Site, shape: &Shape, base: usize) -> Expr {
        let slots: Vec<Expr> =
            (base..base + shape.slots()).map(|slot| self.model.slot_expr(slot)).collect();
        let value = self.model.exprs.decode(shape, &slots);
        let stored = self.fit(site, "", shape, &value);
        let exprs = &mut self.model.exprs;
        let same: Vec<Expr> = slots.into_iter().zip(stored).map(|(a, b)| exprs.eq(a, b)).collect();
        exprs.and(same)
    }
}
