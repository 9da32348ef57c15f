//! Constants of any type, in a form that can be sorted and looked up.

use std::cmp::Ordering;

/// The first index of an array. It is no part of the array's value, so all are equal.
#[derive(Clone, Copy, Debug, Eq)]
pub struct First(pub i64);

impl PartialEq for First {
    fn eq(&self, _: &First) -> bool {
        true
    }
}

impl Ord for First {
    fn cmp(&self, _: &First) -> Ordering {
        Ordering::Equal
    }
}

impl PartialOrd for First {
    fn partial_cmp(&self, other: &First) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Datum {
    Int(i64),
    /// A tuple, a struct, an array, or the messages of a channel.
    List(First, Vec<Datum>),
    /// The position of a variant, and the list of its fields.
    Variant(usize, Box<Datum>),
    /// The cells of a set, a bag or a map that are not vacant, sorted by their keys.
    Table(Vec<(Datum, Datum)>),
}

impl Datum {
    pub fn tuple(fields: Vec<Datum>) -> Datum {
        Datum::List(First(0), fields)
    }

    /// Whether this cell of a table holds nothing: it is a count of zero, or `None`.
    pub fn is_vacant(&self) -> bool {
        matches!(self, Datum::Int(0) | Datum::Variant(0, _))
    }

    pub fn table(cells: impl IntoIterator<Item = (Datum, Datum)>) -> Datum {
        Datum::Table(cells.into_iter().filter(|(_, cell)| !cell.is_vacant()).collect())
    }

    /// The fields of a list, or of a variant.
    pub fn fields(&self) -> &[Datum] {
        match self {
            Datum::List(_, fields) => fields,
            Datum::Variant(_, payload) => payload.fields(),
            Datum::Int(_) | Datum::Table(_) => &[],
        }
    }

    /// All the numbers in it, in order.
    pub fn numbers(&self) -> Vec<i64> {
        match self {
            Datum::Int(value) => vec![*value],
            Datum::List(_, items) => items.iter().flat_map(Datum::numbers).collect(),
            Datum::Variant(tag, payload) => [vec![*tag as i64], payload.numbers()].concat(),
            Datum::Table(cells) => cells.iter().flat_map(|(key, _)| key.numbers()).collect(),
        }
    }
}

/// Every way to take one item from each list, in lexicographic order.
pub fn combinations(lists: impl IntoIterator<Item = Vec<Datum>>) -> Vec<Vec<Datum>> {
    lists.into_iter().fold(vec![Vec::new()], |heads, list| {
        let extended = |head: &Vec<Datum>, item: &Datum| {
            head.iter().chain([item]).cloned().collect::<Vec<_>>()
        };
        heads.iter().flat_map(|head| list.iter().map(move |item| extended(head, item))).collect()
    })
}
