//! Reading and writing variables and their parts.

use super::builder::{Builder, Draft};
use super::expr::Expr;
use super::model::{Site, Variable};
use super::shape::Shape;
use super::term::Term;

/// A variable, or a part of one that an index in the state may select.
#[derive(Clone)]
pub struct Place {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    /// The first slot of each part that this may be.
    pub(super) bases: Vec<usize>,
    /// Which of the bases it is.
    pub(super) which: Expr,
    /// Whether all indexes are in bounds.
    pub(super) exists: Expr,
}

impl Place {
    pub(super) fn of(Variable { name, base, shape }: &Variable) -> Place {
        let (which, exists) = (Expr::FALSE, Expr::TRUE);
        Place { name, shape: shape.clone(), bases: vec![*base], which, exists }
    }

    pub(super) fn part(&self, offset: usize, shape: &Shape) -> Place {
        Place {
            shape: shape.clone(),
            bases: self.bases.iter().map(|base| base + offset).collect(),
            ..*self
        }
    }

    /// The same variable of another anonymous process.
    pub fn moved(&self, offset: usize) -> Place {
        self.part(offset, &self.shape)
    }

    /// A field of a tuple or a struct.
    pub fn field(&self, index: usize) -> Place {
        let fields = self.shape.fields();
        self.part(fields[..index].iter().map(Shape::slots).sum(), &fields[index])
    }
}

impl Draft {
    pub(super) fn latest(&mut self, slot: usize) -> Expr {
        self.body.written.get(&slot).copied().unwrap_or_else(|| self.before(slot))
    }

    pub(super) fn load(&mut self, place: &Place, offset: usize) -> Expr {
        let mut read = |slot| {
            if self.body.synchronous { self.model.slot_expr(slot) } else { self.latest(slot) }
        };
        let items = place.bases.iter().map(|base| read(base + offset)).collect();
        self.model.exprs.select(place.which, items)
    }

    pub(super) fn store(&mut self, place: &Place, offset: usize, value: Expr) {
        for (position, base) in place.bases.iter().enumerate() {
            let (selected, old) =
                (self.model.exprs.equals(place.which, position as i64), self.latest(base + offset));
            let new = self.model.exprs.ite(selected, value, old);
            self.body.written.insert(base + offset, new);
        }
    }

    pub(super) fn read(&mut self, place: &Place) -> Term {
        let size = place.shape.slots();
        let is_unwritten =
            |base: usize| self.body.written.range(base..base + size).next().is_none();
        let shared = match (&place.shape, &place.bases[..]) {
            (Shape::Table(_), &[base])
                if size > 0 && is_unwritten(base) && !self.pinned.contains_key(&base) =>
            {
                Some(base)
            }
            _ => None,
        };
        if let Some(known) = shared.and_then(|base| self.tables.get(&base)) {
            return known.clone();
        }
        let slots: Vec<Expr> = (0..size).map(|offset| self.load(place, offset)).collect();
        let value = self.model.exprs.decode(&place.shape, &slots);
        self.tables.extend(shared.map(|base| (base, value.clone())));
        value
    }

    /// The offset of `index` in an array, with a fault if it may be out of bounds.
    fn offset(
        &mut self,
        site: Site,
        name: &str,
        index: Expr,
        first: i64,
        len: usize,
    ) -> (Expr, Expr) {
        let end = first + len as i64;
        let outside =
            if len == 0 { Expr::TRUE } else { self.model.exprs.outside(index, first, end - 1) };
        self.fault(site, outside, Some(index), || {
            format!("{name} has the indexes {first}..{end}, but the index is")
        });
        (self.model.exprs.sum([index], -first), self.model.exprs.not(outside))
    }
}

impl Builder {
    pub fn index(&self, site: Site, place: &Place, index: Term) -> Place {
        let Shape::Array { item, first, len, .. } = &place.shape else {
            unreachable!("the macro lets only arrays through here")
        };
        let mut draft = self.draft();
        let (offset, inside) =
            draft.offset(site, &format!("`{}`", place.name), index.expr(), *first, *len);
        let exprs = &mut draft.model.exprs;
        let exists = exprs.and([place.exists, inside]);
        match exprs.constant(offset) {
            _ if exists == Expr::FALSE => {
                Place { bases: Vec::new(), exists, ..place.part(0, item) }
            }
            Some(offset) => Place { exists, ..place.part(offset as usize * item.slots(), item) },
            None => {
                let stride = exprs.int(*len as i64);
                let row = exprs.mul(place.which, stride);
                let bases = place
                    .bases
                    .iter()
                    .flat_map(|base| (0..*len).map(move |i| base + i * item.slots()));
                Place {
                    name: place.name,
                    shape: (**item).clone(),
                    bases: bases.collect(),
                    which: exprs.sum([row, offset], 0),
                    exists,
                }
            }
        }
    }

    /// An item of an array that is a value, not a variable.
    pub fn item(&self, site: Site, array: Term, index: Term) -> Term {
        let Term::List(first, items) = array else { return Term::Never };
        let mut draft = self.draft();
        let (offset, _) = draft.offset(site, "the array", index.expr(), first, items.len());
        draft.select(site, offset, &items)
    }

    pub fn read(&self, place: &Place) -> Term {
        self.draft().read(place)
    }

    pub fn write(&self, site: Site, value: Term, place: &Place) -> Term {
        let mut draft = self.draft();
        for (offset, scalar) in
            draft.fit(site, place.name, &place.shape, &value).into_iter().enumerate()
        {
            draft.store(place, offset, scalar);
        }
        Term::UNIT
    }
}
