//! Building the types of a design from its parameters, within the limits on their size.

use std::sync::Arc;

use super::builder::{Builder, Range};
use super::model::Site;
use super::shape::{Collection, Domain, Notation, Shape, Table};
use super::term::Term;

pub(super) const MAX_SLOTS: usize = 100_000;
const MAX_VALUES: i64 = 1 << 32;
const MAX_SYMMETRIC: i64 = 256;

impl Builder {
    pub fn enumeration(&self, names: &'static [&'static str]) -> Shape {
        let high = names.len() as i64 - 1;
        Shape::Scalar(Domain { low: 0, high, notation: Notation::Enum(names) })
    }

    pub fn integer(&self, Range { site, start, end }: Range) -> Shape {
        if !(1..=MAX_VALUES).contains(&(end - start)) {
            self.draft().refuse(
                site,
                format_args!("a type needs from 1 to 2^32 values, but this one is {start}..{end}"),
            );
            return Shape::BOOL;
        }
        Shape::Scalar(Domain { low: start, high: end - 1, notation: Notation::Int })
    }

    pub fn symmetric(&self, site: Site, name: &'static str, size: Term) -> Shape {
        let mut draft = self.draft();
        let size = draft.constant(site, &size);
        if !(1..=MAX_SYMMETRIC).contains(&size) {
            draft.refuse(site, format_args!("`{name}` needs from 1 to 256 values, not {size}"));
        }
        let size = size.clamp(1, MAX_SYMMETRIC);
        draft.model.symmetric.push((name, size as usize));
        Shape::Scalar(Domain { low: 0, high: size - 1, notation: Notation::Symmetric(name) })
    }

    pub fn array(&self, item: Shape, Range { site, start, end }: Range) -> Shape {
        if end < start {
            self.draft()
                .refuse(site, format_args!("an array cannot have the indexes {start}..{end}"));
        }
        self.indexed(site, item, Notation::Int, start, (end - start).max(0) as usize)
    }

    /// An array with an element for each value of a scalar type.
    pub fn array_over(&self, site: Site, item: Shape, index: Shape) -> Shape {
        let Shape::Scalar(domain) = index else { unreachable!("an index is a scalar") };
        self.indexed(site, item, domain.notation, domain.low, domain.values() as usize)
    }

    /// The values of a scalar type.
    pub fn span(&self, site: Site, shape: &Shape) -> Range {
        let domain @ Domain { low, high, .. } = shape.domains()[0];
        if domain.is_endless() {
            self.draft().refuse(site, "this type has no bounds, so its values cannot be listed");
            return Range { site, start: 0, end: 1 };
        }
        Range { site, start: low, end: high + 1 }
    }

    fn indexed(&self, site: Site, item: Shape, index: Notation, first: i64, len: usize) -> Shape {
        let len = if self.has_room(site, item.slots().max(1), len) { len } else { 1 };
        Shape::Array { item: Arc::new(item), index, first, len }
    }

    /// Whether the state can take this many items. If not, the design is refused.
    fn has_room(&self, site: Site, size: usize, items: usize) -> bool {
        let mut draft = self.draft();
        let fits = draft.model.slots.len().saturating_add(size.saturating_mul(items)) <= MAX_SLOTS;
        if !fits {
            draft.refuse(site, "a state holds more than 100,000 values");
        }
        fits
    }

    fn capacity(&self, site: Site, owner: &str, capacity: Term) -> i64 {
        let mut draft = self.draft();
        let capacity = draft.constant(site, &capacity);
        if capacity < 1 {
            draft.refuse(
                site,
                format_args!("a {owner} needs a capacity of at least 1, not {capacity}"),
            );
        }
        capacity.clamp(1, MAX_VALUES - 1)
    }

    pub fn channel(&self, site: Site, message: Shape, capacity: Term, lossy: bool) -> Shape {
        let capacity = self.capacity(site, "channel", capacity) as usize;
        let capacity = if self.has_room(site, message.slots(), capacity) { capacity } else { 1 };
        Shape::Channel { message: Arc::new(message), capacity, lossy }
    }

    /// A lossy channel with no capacity.
    pub fn queue(&self, site: Site, message: Shape) -> Shape {
        if message.count() > MAX_SLOTS as u64 {
            let problem =
                "the messages of a channel with no capacity have more than 100,000 values";
            self.draft().refuse(site, problem);
        }
        Shape::Channel { message: Arc::new(message), capacity: 0, lossy: true }
    }

    /// The cell of a bag or a network that holds up to this many copies.
    pub fn copies(&self, site: Site, most: Term) -> Shape {
        Shape::counter(self.capacity(site, "bag or a network", most))
    }

    pub fn table(&self, site: Site, kind: Collection, key: Shape, cell: Shape) -> Shape {
        if key.count() > MAX_SLOTS as u64 {
            let message = "the members or keys of a collection have more than 100,000 values";
            self.draft().refuse(site, message);
        }
        let fits = self.has_room(site, cell.slots(), key.count() as usize);
        let keys = if fits { key.values() } else { Vec::new() };
        Shape::Table(Arc::new(Table { kind, key, keys, cell }))
    }
}
