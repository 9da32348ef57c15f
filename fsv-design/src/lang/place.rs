//! Reading and writing variables, their elements and channels.

use super::builder::{Builder, Draft, Term};
use super::expr::Expr;
use super::model::Site;
use super::shape::{Domain, Shape};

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
    fn part(&self, offset: usize, shape: &Shape) -> Place {
        Place {
            shape: shape.clone(),
            bases: self.bases.iter().map(|base| base + offset).collect(),
            ..*self
        }
    }

    /// A field of a tuple.
    pub fn field(&self, index: usize) -> Place {
        let Shape::Tuple(fields) = &self.shape else {
            unreachable!("the macro lets only tuples through here")
        };
        self.part(fields[..index].iter().map(Shape::slots).sum(), &fields[index])
    }

    fn channel(&self) -> (&Shape, usize) {
        let Shape::Channel { message, capacity, .. } = &self.shape else {
            unreachable!("the macro lets only channels through here")
        };
        (message, *capacity)
    }
}

/// A term in the form of `shape`.
fn blank(shape: &Shape) -> Term {
    match shape {
        Shape::Array { item, first, len } => Term::List(*first, vec![blank(item); *len]),
        Shape::Tuple(fields) => Term::List(0, fields.iter().map(blank).collect()),
        Shape::Scalar(_) => Term::Scalar(Expr::FALSE),
        Shape::Channel { .. } => Term::List(0, vec![Term::Scalar(Expr::FALSE); shape.slots()]),
    }
}

impl Draft {
    fn latest(&mut self, slot: usize) -> Expr {
        self.body.written.get(&slot).copied().unwrap_or_else(|| self.model.slot_expr(slot))
    }

    fn load(&mut self, place: &Place, offset: usize) -> Expr {
        let mut read = |slot| {
            if self.body.synchronous { self.model.slot_expr(slot) } else { self.latest(slot) }
        };
        let items = place.bases.iter().map(|base| read(base + offset)).collect();
        self.model.exprs.select(place.which, items)
    }

    fn store(&mut self, place: &Place, offset: usize, value: Expr) {
        for (position, base) in place.bases.iter().enumerate() {
            let (selected, old) =
                (self.model.exprs.equals(place.which, position as i64), self.latest(base + offset));
            let new = self.model.exprs.ite(selected, value, old);
            self.body.written.insert(base + offset, new);
        }
    }

    /// The scalars of `value`, with a fault for each that may not fit `shape`.
    fn fit(&mut self, site: Site, name: &str, shape: &Shape, value: &Term) -> Vec<Expr> {
        let (scalars, domains) = (value.flatten(), shape.domains());
        if scalars.len() != domains.len() {
            self.refuse(site, format_args!("this value is not of the length that `{name}` takes"));
            return vec![Expr::FALSE; domains.len()];
        }
        for (&scalar, Domain { low, high, .. }) in scalars.iter().zip(domains) {
            let outside = self.model.exprs.outside(scalar, low, high);
            self.fault(site, outside, Some(scalar), || {
                format!("`{name}` takes {low}..={high}, but the value is")
            });
        }
        scalars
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

    /// Keeps the action from being taken if it would come here while `blocked` holds.
    fn block(&mut self, place: &Place, blocked: Expr) {
        let blocked = self.model.exprs.and([blocked, place.exists]);
        let blocked = self.here(blocked);
        self.body.unblocked.push(self.model.exprs.not(blocked));
    }

    /// Takes out the message at `position`, which must exist for the action to be taken.
    pub(super) fn remove(&mut self, place: &Place, position: Expr) {
        let (message, capacity) = place.channel();
        let (domains, len) = (message.domains(), self.load(place, 0));
        let present = self.model.exprs.lt(position, len);
        let absent = self.model.exprs.not(present);
        self.block(place, absent);
        for index in 0..capacity {
            let here = self.model.exprs.int(index as i64);
            let stays = self.model.exprs.lt(here, position);
            for (field, domain) in domains.iter().enumerate() {
                let offset = 1 + index * domains.len() + field;
                let behind = match index + 1 < capacity {
                    true => self.load(place, offset + domains.len()),
                    false => self.model.exprs.int(domain.default()),
                };
                let old = self.load(place, offset);
                let new = self.model.exprs.ite(stays, old, behind);
                self.store(place, offset, new);
            }
        }
        let shorter = self.model.exprs.sum([len], -1);
        self.store(place, 0, shorter);
    }
}

impl Builder {
    pub fn index(&self, site: Site, place: &Place, index: Term) -> Place {
        let Shape::Array { item, first, len } = &place.shape else {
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
        let Term::List(first, items) = array else {
            unreachable!("the macro lets only arrays through here")
        };
        let mut draft = self.draft();
        let (offset, _) = draft.offset(site, "the array", index.expr(), first, items.len());
        draft.select(site, offset, &items)
    }

    pub fn read(&self, place: &Place) -> Term {
        let mut draft = self.draft();
        blank(&place.shape).refill(&mut (0..).map(|offset| draft.load(place, offset)))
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

    pub fn len(&self, place: &Place) -> Term {
        match place.shape {
            Shape::Array { len, .. } => self.int(len),
            _ => Term::Scalar(self.draft().load(place, 0)),
        }
    }

    pub fn is_empty(&self, place: &Place) -> Term {
        let len = self.len(place).expr();
        Term::Scalar(self.exprs().equals(len, 0))
    }

    pub fn is_full(&self, place: &Place) -> Term {
        let len = self.len(place).expr();
        Term::Scalar(self.exprs().equals(len, place.channel().1 as i64))
    }

    fn first_message(&self, place: &Place) -> Term {
        self.read(&place.part(1, place.channel().0))
    }

    pub fn head(&self, site: Site, place: &Place) -> Term {
        let empty = self.is_empty(place).expr();
        self.draft()
            .fault(site, empty, None, || format!("`{}` is empty, so it has no head", place.name));
        self.first_message(place)
    }

    pub fn recv(&self, place: &Place) -> Term {
        let head = self.first_message(place);
        self.draft().remove(place, Expr::FALSE);
        head
    }

    pub fn send(&self, site: Site, message: Term, place: &Place) -> Term {
        let ((shape, capacity), full) = (place.channel(), self.is_full(place).expr());
        let mut draft = self.draft();
        draft.block(place, full);
        let (scalars, len) = (draft.fit(site, place.name, shape, &message), draft.load(place, 0));
        for index in 0..capacity {
            let at_end = draft.model.exprs.equals(len, index as i64);
            for (field, &scalar) in scalars.iter().enumerate() {
                let offset = 1 + index * scalars.len() + field;
                let old = draft.load(place, offset);
                let new = draft.model.exprs.ite(at_end, scalar, old);
                draft.store(place, offset, new);
            }
        }
        let longer = draft.model.exprs.sum([len], 1);
        draft.store(place, 0, longer);
        Term::UNIT
    }
}
