//! The types of variables, and how each is laid out in slots.

use std::sync::Arc;

use super::datum::{Datum, First, combinations};
use super::expr::ENDLESS;

/// The values of one slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Domain {
    pub low: i64,
    pub high: i64,
    pub notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    Bool,
    Int,
    Enum(&'static [&'static str]),
    /// The interchangeable values of the type with this name.
    Symmetric(&'static str),
    /// Halves of the unit of time; see the module `clocks`.
    Clock,
}

impl Notation {
    pub fn show(self, value: i64) -> String {
        match self {
            Notation::Bool => (value != 0).to_string(),
            Notation::Enum(names) => names[value as usize].to_owned(),
            Notation::Int | Notation::Symmetric(_) | Notation::Clock => value.to_string(),
        }
    }
}

impl Domain {
    pub const NAT: Domain = Domain { low: 0, high: ENDLESS, notation: Notation::Int };

    pub fn is_endless(&self) -> bool {
        self.high == ENDLESS
    }

    pub fn values(&self) -> u64 {
        self.high.abs_diff(self.low) + 1
    }

    /// What it takes in a packed state. An endless slot is left out of those.
    pub fn bits(&self) -> u32 {
        if self.is_endless() { 0 } else { u64::BITS - (self.values() - 1).leading_zeros() }
    }

    /// The value that a variable starts with unless it says otherwise.
    pub fn default(&self) -> i64 {
        if (self.low..=self.high).contains(&0) { 0 } else { self.low }
    }
}

/// A tuple, a struct, or a variant of an enum.
#[derive(Clone, Debug)]
pub struct Record {
    /// Empty for a tuple.
    pub name: &'static str,
    /// Empty if the fields have no names.
    pub names: &'static [&'static str],
    pub fields: Vec<Shape>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Collection {
    Set,
    Bag,
    Map,
    /// How many anonymous processes are in each local state.
    Population,
    /// A bag of messages.
    Network {
        lossy: bool,
        repeating: bool,
    },
}

/// A cell for each possible key: a flag in a set, a count in a bag, and an `Option` in a map.
#[derive(Debug)]
pub struct Table {
    pub kind: Collection,
    pub key: Shape,
    /// Sorted.
    pub keys: Vec<Datum>,
    pub cell: Shape,
}

/// Slots that are not in use hold their default values, so that equal values are equal states.
#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Domain),
    Array {
        item: Arc<Shape>,
        index: Notation,
        first: i64,
        len: usize,
    },
    Record(Arc<Record>),
    /// The position of the variant, then the fields of every variant. Each variant is a record.
    Enum(Arc<[Shape]>),
    Table(Arc<Table>),
    /// A length, then the messages from the head on. With a capacity of 0 it has no limit, and is a
    /// `Queue` of the model.
    Channel {
        message: Arc<Shape>,
        capacity: usize,
        lossy: bool,
    },
}

/// Each shape with the offset of its first slot, when they follow each other from `start` on.
pub fn offsets(shapes: &[Shape], start: usize) -> impl Iterator<Item = (usize, &Shape)> {
    shapes.iter().scan(start, |at, shape| Some((std::mem::replace(at, *at + shape.slots()), shape)))
}

impl Shape {
    pub const BOOL: Shape = Shape::Scalar(Domain { low: 0, high: 1, notation: Notation::Bool });

    pub const NAT: Shape = Shape::Scalar(Domain::NAT);
    pub const INT: Shape = Shape::Scalar(Domain { low: -ENDLESS, ..Domain::NAT });

    pub fn counter(high: i64) -> Shape {
        Shape::Scalar(Domain { low: 0, high, notation: Notation::Int })
    }

    pub fn record(name: &'static str, names: &'static [&'static str], fields: Vec<Shape>) -> Shape {
        Shape::Record(Arc::new(Record { name, names, fields }))
    }

    pub fn variants(variants: Vec<Shape>) -> Shape {
        Shape::Enum(variants.into())
    }

    pub fn option(item: Shape) -> Shape {
        let none = Shape::record("None", &[], Vec::new());
        Shape::variants(vec![none, Shape::record("Some", &[], vec![item])])
    }

    /// A table without slots. It is enough to name the parts of a value.
    pub fn outline(kind: Collection, key: Shape, cell: Shape) -> Shape {
        Shape::Table(Arc::new(Table { kind, key, keys: Vec::new(), cell }))
    }

    /// An array without slots, for the same purpose.
    pub fn array_outline(item: Shape, index: Shape) -> Shape {
        Shape::Array { item: Arc::new(item), index: index.domains()[0].notation, first: 0, len: 0 }
    }

    /// The fields of a record.
    pub fn fields(&self) -> &[Shape] {
        if let Shape::Record(record) = self { &record.fields } else { &[] }
    }

    pub fn is_population(&self) -> bool {
        matches!(self, Shape::Table(table) if table.kind == Collection::Population)
    }

    pub fn has_channel(&self) -> bool {
        match self {
            Shape::Array { item, .. } => item.has_channel(),
            other => matches!(other, Shape::Channel { .. }),
        }
    }

    pub fn slots(&self) -> usize {
        let total = |shapes: &[Shape], start| {
            shapes.iter().map(Shape::slots).fold(start, usize::saturating_add)
        };
        match self {
            Shape::Scalar(_) => 1,
            Shape::Array { item, len, .. } => item.slots().saturating_mul(*len),
            Shape::Record(record) => total(&record.fields, 0),
            Shape::Enum(variants) => total(variants, 1),
            Shape::Table(table) => table.cell.slots().saturating_mul(table.keys.len()),
            Shape::Channel { message, capacity, .. } => {
                message.slots().saturating_mul(*capacity).saturating_add(1)
            }
        }
    }

    pub fn domains(&self) -> Vec<Domain> {
        let counter = |high: usize| Shape::counter(high as i64).domains();
        match self {
            Shape::Scalar(domain) => vec![*domain],
            Shape::Array { item, len, .. } => item.domains().repeat(*len),
            Shape::Record(record) => record.fields.iter().flat_map(Shape::domains).collect(),
            Shape::Enum(variants) => {
                let payloads = variants.iter().flat_map(Shape::domains);
                counter(variants.len() - 1).into_iter().chain(payloads).collect()
            }
            Shape::Table(table) => table.cell.domains().repeat(table.keys.len()),
            Shape::Channel { message, capacity, .. } => {
                [counter(*capacity), message.domains().repeat(*capacity)].concat()
            }
        }
    }

    /// How many values it has, or `u64::MAX` if that is too many to say.
    pub fn count(&self) -> u64 {
        let power = |base: &Shape, len: usize| base.count().saturating_pow(len as u32);
        match self {
            Shape::Scalar(domain) => domain.values(),
            Shape::Array { item, len, .. } => power(item, *len),
            Shape::Record(it) => it.fields.iter().map(Shape::count).fold(1, u64::saturating_mul),
            Shape::Enum(variants) => variants.iter().map(Shape::count).fold(0, u64::saturating_add),
            Shape::Table(table) => power(&table.cell, table.keys.len()),
            Shape::Channel { .. } => u64::MAX,
        }
    }

    /// All its values, sorted.
    pub fn values(&self) -> Vec<Datum> {
        let repeated =
            |item: &Shape, len| combinations((0..len).map(|_| item.values())).into_iter();
        match self {
            Shape::Scalar(domain) => (domain.low..=domain.high).map(Datum::Int).collect(),
            Shape::Array { item, first, len, .. } => {
                repeated(item, *len).map(|items| Datum::List(First(*first), items)).collect()
            }
            Shape::Record(record) => {
                let all = combinations(record.fields.iter().map(Shape::values));
                all.into_iter().map(Datum::tuple).collect()
            }
            Shape::Enum(variants) => (variants.iter().enumerate())
                .flat_map(|(tag, variant)| {
                    variant.values().into_iter().map(move |it| Datum::Variant(tag, Box::new(it)))
                })
                .collect(),
            Shape::Table(table) => {
                let mut all: Vec<Datum> = repeated(&table.cell, table.keys.len())
                    .map(|cells| Datum::table(table.keys.iter().cloned().zip(cells)))
                    .collect();
                all.sort_unstable();
                all
            }
            Shape::Channel { .. } => unreachable!("a channel is no value"),
        }
    }

    /// The value at the start of `slots`.
    pub fn read(&self, slots: &[i64]) -> Datum {
        let items = |item: &Shape, len: usize, slots: &[i64]| -> Vec<Datum> {
            let size = item.slots();
            (0..len).map(|at| item.read(&slots[at * size..])).collect()
        };
        match self {
            Shape::Scalar(_) => Datum::Int(slots[0]),
            Shape::Array { item, first, len, .. } => {
                Datum::List(First(*first), items(item, *len, slots))
            }
            Shape::Record(record) => Datum::tuple(
                offsets(&record.fields, 0).map(|(at, field)| field.read(&slots[at..])).collect(),
            ),
            Shape::Enum(variants) => {
                let tag = slots[0] as usize;
                let (at, variant) = offsets(variants, 1).nth(tag).expect("a tag is in range");
                Datum::Variant(tag, Box::new(variant.read(&slots[at..])))
            }
            Shape::Table(table) => Datum::table(table.keys.iter().cloned().zip(items(
                &table.cell,
                table.keys.len(),
                slots,
            ))),
            Shape::Channel { message, .. } => {
                Datum::tuple(items(message, slots[0] as usize, &slots[1..]))
            }
        }
    }

    /// Calls `visit` with the name, first slot and shape of each part that is no array or struct.
    pub fn elements<'a>(
        &'a self,
        name: &str,
        base: usize,
        visit: &mut impl FnMut(String, usize, &'a Shape),
    ) {
        match self {
            Shape::Array { item, index, first, len } => {
                for offset in 0..*len {
                    let index = index.show(first + offset as i64);
                    // The own variable of a family of processes is an array named `process[].variable`.
                    let name = match name.split_once("[]") {
                        Some((process, own)) => format!("{process}[{index}]{own}"),
                        None => format!("{name}[{index}]"),
                    };
                    item.elements(&name, base + offset * item.slots(), visit);
                }
            }
            Shape::Record(record) if !record.names.is_empty() => {
                for ((at, field), own) in offsets(&record.fields, base).zip(record.names) {
                    field.elements(&format!("{name}.{own}"), at, visit);
                }
            }
            _ => visit(name.to_owned(), base, self),
        }
    }
}

/// The values, as a range of the language.
impl std::fmt::Display for Domain {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.is_endless() {
            true => write!(f, "{}..", self.low),
            false => write!(f, "{}..={}", self.low, self.high),
        }
    }
}
