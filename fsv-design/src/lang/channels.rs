//! Channels, which keep their messages in order. Those with no capacity are [`queues`](super::queues).

use super::builder::{Builder, Draft};
use super::expr::Expr;
use super::model::Site;
use super::place::Place;
use super::shape::Shape;
use super::term::Term;

impl Place {
    fn channel(&self) -> (&Shape, usize) {
        let Shape::Channel { message, capacity, .. } = &self.shape else {
            unreachable!("the macro lets only channels through here")
        };
        (message, *capacity)
    }
}

impl Draft {
    /// Keeps the action from being taken if it would come here while `blocked` holds.
    fn block(&mut self, place: &Place, blocked: Expr) {
        let blocked = self.model.exprs.and([blocked, place.exists]);
        let is_free = self.model.exprs.not(blocked);
        self.wait_unless(is_free, self.body.unwraps.clone());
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
    pub fn len(&self, site: Site, place: &Place) -> Term {
        if let Shape::Channel { capacity: 0, .. } = place.shape {
            let name = place.name;
            let message =
                format_args!("`{name}` has no capacity, so it has `is_empty` but no `len`");
            self.draft().refuse(site, message);
        }
        match place.shape {
            Shape::Array { len, .. } => self.int(len),
            _ => Term::Scalar(self.draft().load(place, 0)),
        }
    }

    pub fn is_empty(&self, place: &Place) -> Term {
        let mut draft = self.draft();
        let len = match place.channel() {
            (message, 0) => draft.peek(place, message).0,
            _ => draft.load(place, 0),
        };
        Term::Scalar(draft.model.exprs.equals(len, 0))
    }

    pub fn is_full(&self, place: &Place) -> Term {
        let len = self.draft().load(place, 0);
        Term::Scalar(match place.channel().1 {
            0 => Expr::FALSE,
            capacity => self.exprs().equals(len, capacity as i64),
        })
    }

    fn first_message(&self, place: &Place) -> Term {
        match place.channel() {
            (message, 0) => self.draft().peek(place, message).1,
            (message, _) => self.read(&place.part(1, message)),
        }
    }

    pub fn head(&self, site: Site, place: &Place) -> Term {
        let empty = self.is_empty(place).expr();
        self.draft()
            .fault(site, empty, None, || format!("`{}` is empty, so it has no head", place.name));
        self.first_message(place)
    }

    pub fn recv(&self, place: &Place) -> Term {
        let head = self.first_message(place);
        if place.channel().1 == 0 {
            let (empty, mut draft) = (self.is_empty(place).expr(), self.draft());
            draft.block(place, empty);
            draft.transfer(place, None);
        } else {
            self.draft().remove(place, Expr::FALSE);
        }
        head
    }

    pub fn send(&self, site: Site, message: Term, place: &Place) -> Term {
        let ((shape, capacity), full) = (place.channel(), self.is_full(place).expr());
        let mut draft = self.draft();
        draft.block(place, full);
        let (scalars, len) = (draft.fit(site, place.name, shape, &message), draft.load(place, 0));
        if capacity == 0 {
            draft.transfer(place, Some(&scalars));
            return Term::UNIT;
        }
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
