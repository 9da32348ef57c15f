//! What becomes of a state when two interchangeable values trade places.

use std::ops::RangeInclusive;

use super::datum::Datum;
use super::model::Model;
use super::shape::{Notation, Shape, offsets};

/// Two values of the symmetric type with this name.
#[derive(Clone, Copy)]
pub struct Swap(pub &'static str, pub i64, pub i64);

/// A value of the symmetric type with this name.
pub type Atom = (&'static str, i64);

/// Where a slot lies in its variable.
#[derive(Clone, Default)]
pub struct Seat {
    /// The symmetric values among the indexes and keys that lead to it.
    pub atoms: Vec<Atom>,
    /// It is in use only while each of these slots has one of these values.
    pub conditions: Vec<(usize, RangeInclusive<u64>)>,
}

impl Swap {
    fn value(self, notation: Notation, value: i64) -> i64 {
        match value {
            _ if notation != Notation::Symmetric(self.0) => value,
            _ if value == self.1 => self.2,
            _ if value == self.2 => self.1,
            _ => value,
        }
    }

    fn datum(self, shape: &Shape, datum: &Datum) -> Datum {
        match (shape, datum) {
            (Shape::Scalar(domain), Datum::Int(it)) => Datum::Int(self.value(domain.notation, *it)),
            (Shape::Array { item, index, .. }, Datum::List(first, items)) => {
                let sources = (0..items.len() as i64).map(|at| self.value(*index, at) as usize);
                Datum::List(*first, sources.map(|at| self.datum(item, &items[at])).collect())
            }
            (Shape::Enum(variants), Datum::Variant(tag, payload)) => {
                Datum::Variant(*tag, Box::new(self.datum(&variants[*tag], payload)))
            }
            (Shape::Table(table), Datum::Table(cells)) => {
                let mut cells: Vec<_> = (cells.iter())
                    .map(|(key, cell)| (self.datum(&table.key, key), self.datum(&table.cell, cell)))
                    .collect();
                cells.sort_unstable();
                Datum::Table(cells)
            }
            _ => {
                let fields = shape.fields().iter().zip(datum.fields());
                Datum::tuple(fields.map(|(shape, field)| self.datum(shape, field)).collect())
            }
        }
    }

    /// For each slot, the slot that its content moves to. The content itself may need renaming too.
    pub fn slots(self, model: &Model) -> Vec<usize> {
        let mut targets: Vec<usize> = (0..model.slots.len()).collect();
        for variable in &model.variables {
            self.moves(&variable.shape, variable.base, variable.base, &mut targets);
        }
        targets
    }

    fn moves(self, shape: &Shape, from: usize, to: usize, targets: &mut [usize]) {
        let mut items = |item: &Shape, start: usize, len: usize, image: &dyn Fn(usize) -> usize| {
            let size = item.slots();
            for at in 0..len {
                self.moves(item, from + start + at * size, to + start + image(at) * size, targets);
            }
        };
        match shape {
            Shape::Scalar(_) => {}
            Shape::Array { item, index, len, .. } => {
                return items(item, 0, *len, &|at| self.value(*index, at as i64) as usize);
            }
            Shape::Table(table) => {
                return items(&table.cell, 0, table.keys.len(), &|at| {
                    let image = self.datum(&table.key, &table.keys[at]);
                    table.keys.binary_search(&image).expect("a renamed key is a key")
                });
            }
            Shape::Record(record) => {
                return offsets(&record.fields, 0).for_each(|(at, it)| items(it, at, 1, &|_| 0));
            }
            Shape::Enum(variants) => {
                offsets(variants, 1).for_each(|(at, it)| items(it, at, 1, &|_| 0))
            }
            Shape::Channel { message, capacity, .. } => items(message, 1, *capacity, &|at| at),
        }
        targets[from] = to;
    }
}

/// The symmetric values in the fields of a key. Those in a nested collection have no fixed position.
fn atoms(shape: &Shape, datum: &Datum) -> Vec<Atom> {
    match (shape, datum) {
        (Shape::Scalar(domain), Datum::Int(value)) => match domain.notation {
            Notation::Symmetric(name) => vec![(name, *value)],
            _ => Vec::new(),
        },
        (Shape::Enum(variants), Datum::Variant(tag, payload)) => atoms(&variants[*tag], payload),
        _ => shape.fields().iter().zip(datum.fields()).flat_map(|(a, b)| atoms(a, b)).collect(),
    }
}

impl Seat {
    /// The seat of every slot.
    pub fn all(model: &Model) -> Vec<Seat> {
        let mut seats = Vec::new();
        model.variables.iter().for_each(|it| Seat::default().add(&it.shape, &mut seats));
        seats
    }

    fn add(&self, shape: &Shape, seats: &mut Vec<Seat>) {
        let first = seats.len();
        let with = |atoms: Vec<Atom>, used: Option<RangeInclusive<u64>>| Seat {
            atoms: [&self.atoms[..], &atoms].concat(),
            conditions: self.conditions.iter().cloned().chain(used.map(|it| (first, it))).collect(),
        };
        if let Shape::Scalar(_) | Shape::Enum(_) | Shape::Channel { .. } = shape {
            seats.push(self.clone());
        }
        match shape {
            Shape::Scalar(_) => {}
            Shape::Array { item, index: Notation::Symmetric(name), len, .. } => {
                (0..*len as i64).for_each(|at| with(vec![(name, at)], None).add(item, seats));
            }
            Shape::Array { item, len, .. } => (0..*len).for_each(|_| self.add(item, seats)),
            Shape::Record(record) => record.fields.iter().for_each(|it| self.add(it, seats)),
            Shape::Enum(variants) => (0..).zip(&**variants).for_each(|(tag, variant)| {
                with(Vec::new(), Some(tag..=tag)).add(variant, seats);
            }),
            Shape::Table(table) => table.keys.iter().for_each(|key| {
                with(atoms(&table.key, key), None).add(&table.cell, seats);
            }),
            Shape::Channel { message, capacity, .. } => (1..=*capacity as u64).for_each(|least| {
                with(Vec::new(), Some(least..=u64::MAX)).add(message, seats);
            }),
        }
    }
}
