//! Changing the sets, bags, maps and networks of the state.

use std::sync::Arc;

use super::builder::{Builder, Draft};
use super::expr::{Expr, Exprs};
use super::model::Site;
use super::place::Place;
use super::shape::{Collection, Shape, Table};
use super::term::Term;

impl Place {
    fn table(&self) -> &Arc<Table> {
        let Shape::Table(table) = &self.shape else {
            unreachable!("the macro lets only tables through here")
        };
        table
    }
}

impl Draft {
    /// Replaces the slots of the cell of `key`. `new` is given the offset in the cell, and the old value.
    fn update(&mut self, place: &Place, key: &Term, new: impl Fn(&mut Exprs, usize, Expr) -> Expr) {
        let (table, exprs) = (place.table(), &mut self.model.exprs);
        let hits: Vec<(usize, Expr)> = match exprs.datum(key) {
            Some(key) => {
                table.keys.binary_search(&key).iter().map(|&at| (at, Expr::TRUE)).collect()
            }
            None => table.keys.iter().map(|own| exprs.is(key, own)).enumerate().collect(),
        };
        let size = table.cell.slots();
        for (position, hit) in hits.into_iter().filter(|hit| hit.1 != Expr::FALSE) {
            for (row, base) in place.bases.iter().enumerate() {
                let selected = self.model.exprs.equals(place.which, row as i64);
                let hit = self.model.exprs.and([hit, selected]);
                for offset in 0..size {
                    let slot = base + position * size + offset;
                    let old = self.latest(slot);
                    let changed = new(&mut self.model.exprs, offset, old);
                    self.body.written.insert(slot, self.model.exprs.ite(hit, changed, old));
                }
            }
        }
    }
}

impl Builder {
    /// The copies of a member, counting what this step has added and removed.
    fn held(&self, site: Site, member: &Term, place: &Place) -> Expr {
        let synchronous = std::mem::take(&mut self.draft().body.synchronous);
        let table = self.read(place);
        self.draft().body.synchronous = synchronous;
        self.copies_of(site, table, member.clone()).expr()
    }

    /// Adds a member to a set, or a copy of one to a bag or a network.
    pub fn insert(&self, site: Site, member: Term, place: &Place) -> Term {
        let table = place.table();
        self.draft().fit(site, place.name, &table.key, &member);
        if table.kind == Collection::Set {
            self.draft().update(place, &member, |_, _, _| Expr::TRUE);
            return Term::UNIT;
        }
        let (held, most) = (self.held(site, &member, place), table.cell.domains()[0].high);
        let mut draft = self.draft();
        let full = draft.model.exprs.equals(held, most);
        if table.kind == Collection::Bag {
            draft.fault(site, full, None, || {
                format!("`{}` has no room for more than {most} of one member", place.name)
            });
        } else {
            let room = draft.model.exprs.not(full);
            draft.wait_for(room);
        }
        draft.update(place, &member, |exprs, _, old| exprs.sum([old], 1));
        Term::UNIT
    }

    /// Gives a key of a map its value.
    pub fn put(&self, site: Site, key: Term, value: Term, place: &Place) -> Term {
        let (mut draft, table) = (self.draft(), place.table());
        draft.fit(site, place.name, &table.key, &key);
        let slots = draft.fit(site, place.name, &table.cell, &Term::maybe(Expr::TRUE, value));
        draft.update(place, &key, |_, offset, _| slots[offset]);
        Term::UNIT
    }

    /// Removes a member, a copy of one, or a key, if it is there.
    pub fn discard(&self, key: Term, place: &Place) -> Term {
        let (table, domains) = (place.table(), place.table().cell.domains());
        self.draft().update(place, &key, |exprs, offset, old| match table.kind {
            Collection::Set | Collection::Map => exprs.int(domains[offset].default()),
            Collection::Bag | Collection::Population | Collection::Network { .. } => {
                let (some, fewer) = (exprs.lt(Expr::FALSE, old), exprs.sum([old], -1));
                exprs.ite(some, fewer, Expr::FALSE)
            }
        });
        Term::UNIT
    }

    /// Waits for this message of a network, and takes it. A repeating network may keep it.
    pub fn take(&self, site: Site, message: Term, place: &Place) -> Term {
        let held = Term::Scalar(self.held(site, &message, place));
        self.wait_for(self.occupied(held));
        let kept = match place.table().kind {
            Collection::Network { repeating: true, .. } => self.draft().choose(2),
            _ => Expr::FALSE,
        };
        let consume = || self.discard(message.clone(), place);
        self.branch(site, Term::Scalar(kept), &|| Term::UNIT, &consume);
        message
    }

    /// Takes any message of a network.
    pub fn take_any(&self, site: Site, place: &Place) -> Term {
        self.take(site, self.choose_from(site, self.read(place)), place)
    }
}
