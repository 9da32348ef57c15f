//! The values of variables, as users see them.

use std::fmt;

use super::lang::shape::{Notation, Shape};

/// The value of a variable of a design.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Bool(bool),
    Int(i64),
    /// The name of an enum's variant.
    Variant(String),
    Tuple(Vec<Value>),
    /// An array, or the messages of a channel from its head on.
    List(Vec<Value>),
}

impl Value {
    /// The variant that has the name of this variant of a Rust enum.
    pub fn variant(variant: impl fmt::Debug) -> Value {
        Value::Variant(format!("{variant:?}"))
    }

    /// Reads a value of this shape from the start of `slots`.
    pub(super) fn read(shape: &Shape, slots: &[i64]) -> Value {
        let items = |item: &Shape, len: usize, slots: &[i64]| {
            Value::List((0..len).map(|at| Value::read(item, &slots[at * item.slots()..])).collect())
        };
        match shape {
            Shape::Scalar(domain) => match domain.notation {
                Notation::Bool => Value::Bool(slots[0] != 0),
                Notation::Int => Value::Int(slots[0]),
                Notation::Enum(names) => names[slots[0] as usize].into(),
            },
            Shape::Array { item, len, .. } => items(item, *len, slots),
            Shape::Channel { message, .. } => items(message, slots[0] as usize, &slots[1..]),
            Shape::Tuple(fields) => {
                let read = |at: &mut usize, field: &Shape| {
                    Some(Value::read(field, &slots[std::mem::replace(at, *at + field.slots())..]))
                };
                Value::Tuple(fields.iter().scan(0, read).collect())
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let joined =
            |items: &[Value]| items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::Variant(name) => name.fmt(f),
            Value::Tuple(fields) => write!(f, "({})", joined(fields)),
            Value::List(items) => write!(f, "[{}]", joined(items)),
        }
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
