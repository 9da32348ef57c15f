//! The types of variables, and how each is laid out in slots.

use std::sync::Arc;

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
}

impl Domain {
    pub fn values(&self) -> u64 {
        self.high.abs_diff(self.low) + 1
    }

    pub fn bits(&self) -> u32 {
        u64::BITS - (self.values() - 1).leading_zeros()
    }

    /// The value that a variable starts with unless it says otherwise.
    pub fn default(&self) -> i64 {
        if (self.low..=self.high).contains(&0) { 0 } else { self.low }
    }
}

#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Domain),
    Array {
        item: Arc<Shape>,
        first: i64,
        len: usize,
    },
    Tuple(Vec<Shape>),
    /// A length, then the messages from the head on. Unused places hold default values, so that
    /// equal contents are equal states.
    Channel {
        message: Arc<Shape>,
        capacity: usize,
        lossy: bool,
    },
}

impl Shape {
    pub fn slots(&self) -> usize {
        match self {
            Shape::Scalar(_) => 1,
            Shape::Array { item, len, .. } => item.slots().saturating_mul(*len),
            Shape::Tuple(fields) => fields.iter().map(Shape::slots).fold(0, usize::saturating_add),
            Shape::Channel { message, capacity, .. } => {
                message.slots().saturating_mul(*capacity).saturating_add(1)
            }
        }
    }

    pub fn domains(&self) -> Vec<Domain> {
        match self {
            Shape::Scalar(domain) => vec![*domain],
            Shape::Array { item, len, .. } => item.domains().repeat(*len),
            Shape::Tuple(fields) => fields.iter().flat_map(Shape::domains).collect(),
            Shape::Channel { message, capacity, .. } => {
                let len = Domain { low: 0, high: *capacity as i64, notation: Notation::Int };
                [vec![len], message.domains().repeat(*capacity)].concat()
            }
        }
    }

    /// Calls `visit` with the name, first slot and shape of each element that is no array.
    pub fn elements<'a>(
        &'a self,
        name: &str,
        base: usize,
        visit: &mut impl FnMut(String, usize, &'a Shape),
    ) {
        let Shape::Array { item, first, len } = self else {
            return visit(name.to_owned(), base, self);
        };
        for offset in 0..*len {
            let index = first + offset as i64;
            // The own variable of a family of processes is an array named `process[].variable`.
            let name = match name.split_once("[]") {
                Some((process, own)) => format!("{process}[{index}]{own}"),
                None => format!("{name}[{index}]"),
            };
            item.elements(&name, base + offset * item.slots(), visit);
        }
    }
}
