//! The values of variables, as users see them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::datum::Datum;
use super::shape::{Collection, Notation, Shape};

/// The value of a variable of a design.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Bool(bool),
    /// An integer, or the number of a value of a symmetric type, from 0.
    Int(i64),
    /// The reading of a clock that is no integer, as a numerator and a denominator in lowest terms.
    Fraction(i64, i64),
    /// The name of a variant that has no fields.
    Variant(String),
    Tuple(Vec<Value>),
    /// An array, or the messages of a channel from its head on.
    List(Vec<Value>),
    /// A variant or a struct whose fields have no names, such as `Some(1)`.
    Data(String, Vec<Value>),
    /// A variant or a struct whose fields have names, in the order of their declaration.
    Record(String, Vec<(String, Value)>),
    /// The members of a set, sorted. Those of a bag or a network are there once for each copy.
    Set(Vec<Value>),
    /// A map, or how many of any number of processes are in each local state.
    Map(BTreeMap<Value, Value>),
}

impl Value {
    /// The variant that has the name of this variant of a Rust enum.
    pub fn variant(variant: impl fmt::Debug) -> Value {
        Value::Variant(format!("{variant:?}"))
    }

    /// A struct, or a variant with named fields.
    pub fn record<'a>(name: &str, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value));
        Value::Record(name.to_owned(), fields.collect())
    }

    /// A set, a bag or a network with these members, in any order.
    pub fn set(members: impl IntoIterator<Item: Into<Value>>) -> Value {
        let mut members: Vec<Value> = members.into_iter().map(Into::into).collect();
        members.sort_unstable();
        Value::Set(members)
    }

    /// The integer that it is, if it is one.
    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(value) = self { Some(*value) } else { None }
    }

    /// A field of a struct or a variant, by its name.
    pub fn field(&self, name: &str) -> Option<&Value> {
        let Value::Record(_, fields) = self else { return None };
        fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    /// A time, whose scale is a power of two.
    pub(crate) fn time(numerator: i64, scale: i64) -> Value {
        match (numerator | scale).trailing_zeros() {
            common if scale >> common == 1 => Value::Int(numerator >> common),
            common => Value::Fraction(numerator >> common, scale >> common),
        }
    }

    /// Reads a value of this shape from the start of `slots`.
    pub(crate) fn read(shape: &Shape, slots: &[i64]) -> Value {
        Value::of(shape, &shape.read(slots))
    }

    pub(crate) fn of(shape: &Shape, datum: &Datum) -> Value {
        match (shape, datum) {
            (Shape::Scalar(domain), &Datum::Int(value)) => match domain.notation {
                Notation::Bool => Value::Bool(value != 0),
                Notation::Int | Notation::Symmetric(_) | Notation::Clock => Value::Int(value),
                Notation::Enum(names) => names[value as usize].into(),
            },
            (Shape::Array { item, .. } | Shape::Channel { message: item, .. }, _) => {
                datum.fields().iter().map(|datum| Value::of(item, datum)).collect()
            }
            (Shape::Record(record), _) => {
                let fields = record.fields.iter().zip(datum.fields());
                let fields = fields.map(|(shape, datum)| Value::of(shape, datum));
                match (record.name, record.names) {
                    ("", _) => Value::Tuple(fields.collect()),
                    (name, _) if record.fields.is_empty() => name.into(),
                    (name, []) => Value::Data(name.to_owned(), fields.collect()),
                    (name, names) => Value::record(name, names.iter().copied().zip(fields)),
                }
            }
            (Shape::Enum(variants), Datum::Variant(tag, payload)) => {
                Value::of(&variants[*tag], payload)
            }
            (Shape::Table(table), Datum::Table(cells)) => {
                let cells = cells.iter().map(|(key, cell)| (Value::of(&table.key, key), cell));
                if let (Collection::Map, Shape::Enum(option)) = (table.kind, &table.cell) {
                    let value = |cell: &Datum| Value::of(&option[1].fields()[0], &cell.fields()[0]);
                    return Value::Map(cells.map(|(key, cell)| (key, value(cell))).collect());
                }
                if table.kind == Collection::Population {
                    let counts = cells.map(|(key, count)| (key, Value::of(&table.cell, count)));
                    return Value::Map(counts.collect());
                }
                Value::set(cells.flat_map(|(key, copies)| vec![key; copies.numbers()[0] as usize]))
            }
            _ => unreachable!("a datum has the form of its shape"),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fn joined(items: impl IntoIterator<Item: ToString>) -> String {
            items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
        }
        match self {
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::Fraction(numerator, denominator) => write!(f, "{numerator}/{denominator}"),
            Value::Variant(name) => name.fmt(f),
            Value::Tuple(fields) => write!(f, "({})", joined(fields)),
            Value::List(items) => write!(f, "[{}]", joined(items)),
            Value::Data(name, fields) => write!(f, "{name}({})", joined(fields)),
            Value::Record(name, fields) => {
                let fields = fields.iter().map(|(name, value)| format!("{name}: {value}"));
                write!(f, "{name} {{ {} }}", joined(fields))
            }
            Value::Set(members) => write!(f, "{{{}}}", joined(members)),
            Value::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{key}: {value}"));
                write!(f, "{{{}}}", joined(entries))
            }
        }
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Value {
        option.map_or("None".into(), |value| Value::Data("Some".to_owned(), vec![value.into()]))
    }
}

impl<T: Into<Value>> From<BTreeSet<T>> for Value {
    fn from(members: BTreeSet<T>) -> Value {
        Value::set(members)
    }
}

impl<K: Into<Value>, V: Into<Value>> From<BTreeMap<K, V>> for Value {
    fn from(map: BTreeMap<K, V>) -> Value {
        Value::Map(map.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Bool(value)
    }
}

macro_rules! from_integers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Value {
            fn from(value: $ty) -> Value {
                // No variable can hold a number that saturates here.
                Value::Int((value as i128).min(i64::MAX.into()) as i64)
            }
        }
    )*};
}
from_integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl From<&str> for Value {
    fn from(variant: &str) -> Value {
        Value::Variant(variant.to_owned())
    }
}

impl<A: Into<Value>, B: Into<Value>> From<(A, B)> for Value {
    fn from((a, b): (A, B)) -> Value {
        Value::Tuple(vec![a.into(), b.into()])
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}
