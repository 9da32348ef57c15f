//! Sets of tuples as relations, and designs that consist of nothing else, as in Alloy.

use std::collections::BTreeMap;

use super::builder::{Builder, Draft, Range};
use super::datum::Datum;
use super::declare::Initial;
use super::expr::{Expr, Exprs};
use super::model::{Scope, Site};
use super::place::Place;
use super::shape::{Collection, Notation, Shape};
use super::term::Term;

/// A set, and the number of its columns. The members of a set with one column are no tuples.
pub type Relation = (Term, usize);

/// The least and the greatest number of tuples.
pub type Multiplicity = (i64, Option<i64>);

fn member(mut row: Vec<Datum>) -> Datum {
    if row.len() == 1 { row.remove(0) } else { Datum::tuple(row) }
}

impl Exprs {
    fn rows(&mut self, (set, columns): &Relation) -> Vec<(Vec<Datum>, Expr)> {
        let row = |key: Datum| if *columns == 1 { vec![key] } else { key.fields().to_vec() };
        self.members(set).into_iter().map(|(key, present)| (row(key), present)).collect()
    }

    fn join(&mut self, left: &Relation, right: &Relation) -> Term {
        let mut tails: BTreeMap<Datum, Vec<(Vec<Datum>, Expr)>> = BTreeMap::new();
        for (mut row, present) in self.rows(right) {
            tails.entry(row.remove(0)).or_default().push((row, present));
        }
        let mut joined = Vec::new();
        for (row, present) in self.rows(left) {
            let (head, link) = row.split_at(row.len() - 1);
            for (tail, also) in tails.get(&link[0]).into_iter().flatten() {
                joined.push((member([head, tail].concat()), self.and([present, *also])));
            }
        }
        self.set_of(joined)
    }

    /// Whether the number of true flags is within these bounds.
    fn is_counted(&mut self, flags: Vec<Expr>, (least, most): Multiplicity) -> Expr {
        let (some, count) = (self.or(flags.clone()), self.sum(flags, 0));
        let outside =
            self.outside(count, if least > 1 { least } else { 0 }, most.unwrap_or(1 << 32));
        let inside = self.not(outside);
        self.and([inside].into_iter().chain((least == 1).then_some(some)))
    }
}

impl Draft {
    /// Whether every atom in a value is one that the instance has.
    pub(super) fn exists(&mut self, shape: &Shape, value: &Datum) -> Expr {
        let parts: Vec<(&Shape, &Datum)> = match (shape, value) {
            (Shape::Scalar(domain), &Datum::Int(atom)) => {
                let is_own = |scope: &&Scope| Notation::Symmetric(scope.name) == domain.notation;
                let flags = self.model.scopes.iter().find(is_own).and_then(|scope| scope.flags);
                return flags
                    .map_or(Expr::TRUE, |first| self.model.slot_expr(first + atom as usize));
            }
            (Shape::Enum(variants), Datum::Variant(tag, payload)) => {
                vec![(&variants[*tag], payload)]
            }
            (Shape::Table(table), Datum::Table(cells)) => cells
                .iter()
                .flat_map(|(key, cell)| [(&table.key, key), (&table.cell, cell)])
                .collect(),
            (Shape::Array { item, .. }, _) => {
                value.fields().iter().map(|it| (&**item, it)).collect()
            }
            _ => shape.fields().iter().zip(value.fields()).collect(),
        };
        let tests: Vec<Expr> =
            parts.into_iter().map(|(shape, part)| self.exists(shape, part)).collect();
        self.model.exprs.and(tests)
    }
}

impl Builder {
    pub fn join(&self, left: Relation, right: Relation) -> Term {
        self.exprs().join(&left, &right)
    }

    pub fn product(&self, site: Site, left: Relation, right: Relation) -> Term {
        let mut draft = self.draft();
        let [left, right] = [left, right].map(|relation| draft.model.exprs.rows(&relation));
        draft.spend(site, (left.len() * right.len()) as u64);
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        let pairs = pairs.take(if draft.error.is_some() { 0 } else { usize::MAX });
        Term::counted(
            pairs.map(|(a, b)| {
                (member([&a.0[..], &b.0].concat()), draft.model.exprs.and([a.1, b.1]))
            }),
        )
    }

    pub fn transpose(&self, pairs: Term) -> Term {
        let rows = self.exprs().rows(&(pairs, 2)).into_iter();
        Term::counted(rows.map(|(row, present)| (member(row.into_iter().rev().collect()), present)))
    }

    /// The tuples of `start`, with their last column moved along any number of `pairs`.
    pub fn reach(&self, site: Site, start: Relation, pairs: Term) -> Term {
        let (pairs, (mut reached, columns)) = ((pairs, 2), start);
        let rows = self.exprs().rows(&pairs);
        let atoms: std::collections::BTreeSet<&Datum> =
            rows.iter().flat_map(|row| &row.0).collect();
        for _ in (1..atoms.len()).take_while(|_| self.draft().error.is_none()) {
            self.draft().spend(site, (reached.cells().len() * atoms.len()) as u64);
            let further = self.exprs().join(&(reached.clone(), columns), &pairs);
            reached = self.union(Term::List(0, vec![reached, further]));
        }
        reached
    }

    fn free_set(&self, site: Site, name: &'static str, member: Shape) -> Place {
        let shape = self.table(site, Collection::Set, member, Shape::BOOL);
        self.variable(site, name, shape, Initial::Any)
    }

    /// A type of atoms, of which an instance has a number in this range.
    pub fn atoms(&self, name: &'static str, Range { site, start, end }: Range) -> Shape {
        let (shape, base) =
            (self.symmetric(site, name, self.int(end - 1)), self.draft().model.slots.len());
        if !(0..end).contains(&start) {
            self.draft().refuse(site, format_args!("an instance cannot have {start}..{end} atoms"));
        }
        let flags = (start + 1 < end).then(|| {
            let set = self.read(&self.free_set(site, name, shape.clone()));
            let enough = self.exprs().is_counted(set.flatten(), (start, None));
            self.initially(Term::Scalar(enough));
            base
        });
        self.draft().model.scopes.push(Scope { name, sizes: start..=end - 1, flags });
        shape
    }

    /// A relation within the product of `columns`, each a set with the shape of its members.
    /// Each arrow between two columns has a multiplicity on either side. One column has its own.
    pub fn relation(
        &self,
        site: Site,
        name: &'static str,
        columns: Vec<(Term, Shape)>,
        multiplicities: &[Multiplicity],
    ) -> Place {
        let (sets, mut shapes): (Vec<Term>, Vec<Shape>) = columns.into_iter().unzip();
        let shape = if sets.len() == 1 { shapes.remove(0) } else { Shape::record("", &[], shapes) };
        let place = self.free_set(site, name, shape);
        let value = self.read(&place);
        let mut exprs = self.exprs();
        let (rows, mut facts) = (exprs.rows(&(value, sets.len())), Vec::new());
        let within = |exprs: &mut Exprs, row: &[Datum], columns: &[usize]| {
            let cells = columns
                .iter()
                .map(|&at| sets[at].cells().get(&row[at]).map_or(Expr::FALSE, Term::expr));
            exprs.and(cells)
        };
        let all = Vec::from_iter(0..sets.len());
        for (row, present) in &rows {
            let allowed = within(&mut exprs, row, &all);
            facts.push(exprs.implies(*present, allowed));
        }
        for (position, &multiplicity) in multiplicities.iter().enumerate() {
            let (arrow, is_right) = (position / 2, position % 2 == 1);
            let fixed: Vec<usize> = all
                .iter()
                .copied()
                .filter(|&at| if is_right { at <= arrow } else { at != arrow })
                .collect();
            let mut groups: BTreeMap<Vec<&Datum>, (Expr, Vec<Expr>)> = BTreeMap::new();
            for (row, present) in &rows {
                let group = groups.entry(fixed.iter().map(|&at| &row[at]).collect());
                group
                    .or_insert_with(|| (within(&mut exprs, row, &fixed), Vec::new()))
                    .1
                    .push(*present);
            }
            for (applies, flags) in groups.into_values() {
                let counted = exprs.is_counted(flags, multiplicity);
                facts.push(exprs.implies(applies, counted));
            }
        }
        let facts = exprs.and(facts);
        drop(exprs);
        self.initially(Term::Scalar(facts));
        place
    }

    /// A parameter of a `find` or a `check`: a set that the search for that property fills.
    pub fn witness(
        &self,
        site: Site,
        property: &'static str,
        name: &'static str,
        atom: Shape,
    ) -> Place {
        let place = self.free_set(site, name, atom);
        let model = &mut self.draft().model;
        model.witnesses.push((property, model.variables.len() - 1));
        place
    }

    pub fn is_single(&self, set: Term) -> Term {
        Term::Scalar(self.exprs().is_counted(set.flatten(), (1, Some(1))))
    }

    /// The member of a set of scalars that has exactly one.
    pub fn the(&self, set: Term) -> Term {
        let mut exprs = self.exprs();
        let members = exprs
            .members(&set)
            .into_iter()
            .map(|(key, it)| (key.numbers()[0], it))
            .collect::<Vec<_>>();
        let member = members.into_iter().fold(None, |others, (value, present)| {
            let value = exprs.int(value);
            Some(others.map_or(value, |others| exprs.ite(present, value, others)))
        });
        member.map_or(Term::Never, Term::Scalar)
    }
}
