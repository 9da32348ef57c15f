//! Sets, bags, maps and options as values, and what ranges over them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::builder::{Builder, Draft};
use super::datum::{Datum, First, combinations};
use super::expr::{Expr, Exprs};
use super::model::Site;
use super::operators::{Op, apply};
use super::shape::Shape;
use super::term::{Term, aligned};
use super::types::MAX_SLOTS;

const TOO_MANY: &str = "a set can have more than 100,000 different members here";

impl Exprs {
    /// The values that a term may have, by the bounds of its parts, unless they are too many.
    fn candidates(&self, term: &Term) -> Option<Vec<Datum>> {
        let all = |lists: Vec<Vec<Datum>>| {
            let count = lists.iter().map(Vec::len).fold(1, usize::saturating_mul);
            (count <= MAX_SLOTS).then(|| combinations(lists).into_iter())
        };
        Some(match term {
            Term::Scalar(expr) => {
                let (low, high) = self.bounds(*expr);
                (high - low < MAX_SLOTS as i64).then(|| (low..=high).map(Datum::Int).collect())?
            }
            Term::List(first, items) => {
                all(items.iter().map(|item| self.candidates(item)).collect::<Option<_>>()?)?
                    .map(|items| Datum::List(First(*first), items))
                    .collect()
            }
            Term::Variant(_, payloads) => {
                let mut found = Vec::new();
                for (&tag, payload) in payloads {
                    let fields = self.candidates(payload)?.into_iter();
                    found.extend(fields.map(|fields| Datum::Variant(tag, Box::new(fields))));
                }
                found
            }
            Term::Table(cells) => {
                all(cells.values().map(|cell| self.candidates(cell)).collect::<Option<_>>()?)?
                    .map(|values| Datum::table(cells.keys().cloned().zip(values)))
                    .collect()
            }
            Term::Never => Vec::new(),
        })
    }

    /// Each possible member or key of a table, with the condition that it is one.
    pub(super) fn members(&mut self, table: &Term) -> Vec<(Datum, Expr)> {
        let all = table.cells().iter().map(|(key, cell)| (key.clone(), self.occupied(cell)));
        all.filter(|(_, present)| *present != Expr::FALSE).collect()
    }

    /// The set that has a member wherever one of that member's conditions holds.
    pub(super) fn set_of(&mut self, members: impl IntoIterator<Item = (Datum, Expr)>) -> Term {
        let mut reasons: BTreeMap<Datum, Vec<Expr>> = BTreeMap::new();
        members.into_iter().for_each(|(key, it)| reasons.entry(key).or_default().push(it));
        Term::counted(reasons.into_iter().map(|(key, reasons)| (key, self.or(reasons))))
    }
}

impl Draft {
    /// The cell that a table has for `key`, or else `vacant`.
    fn cell(&mut self, site: Site, table: &Term, key: &Term, vacant: Term) -> Term {
        let exprs = &mut self.model.exprs;
        if let Some(key) = exprs.datum(key) {
            return table.cells().get(&key).cloned().unwrap_or(vacant);
        }
        let cases = table.cells().iter().map(|(own, cell)| (exprs.is(key, own), cell));
        let cases: Vec<(Expr, &Term)> = cases.filter(|case| case.0 != Expr::FALSE).collect();
        let cells: Vec<&Term> = cases.iter().map(|case| case.1).chain([&vacant]).collect();
        // At most one case applies, so flags need no chain of conditions, nor do numbers.
        self.merge(site, &cells, &|exprs, scalars| {
            let pairs = cases.iter().zip(&scalars);
            let parts: Vec<Expr> =
                pairs.map(|(case, &scalar)| exprs.ite(case.0, scalar, Expr::FALSE)).collect();
            if scalars.iter().all(|&scalar| exprs.is_boolean(scalar)) {
                return exprs.or(parts);
            }
            let positions = (1..).zip(&cases).map(|(position, case)| {
                let position = exprs.int(position);
                exprs.ite(case.0, position, Expr::FALSE)
            });
            let positions: Vec<Expr> = positions.collect();
            let (which, mut items) = (exprs.sum(positions, 0), scalars);
            items.rotate_right(1);
            exprs.select(which, items)
        })
    }
}

impl Builder {
    pub fn variant(&self, tag: usize, payload: Term) -> Term {
        Term::Variant(self.int(tag).expr(), [(tag, payload)].into())
    }

    pub fn is_variant(&self, value: &Term, tag: usize) -> Term {
        Term::Scalar(self.exprs().is_variant(value, tag))
    }

    /// The content of an option. Where there is none, the fault has this message.
    pub fn unwrap(&self, site: Site, option: Term, message: &str) -> Term {
        let none = self.exprs().is_variant(&option, 0);
        let draft = &mut *self.draft();
        let first = draft.body.faults.len();
        draft.fault(site, none, None, || message.to_owned());
        draft.body.unwraps.extend(first..draft.body.faults.len());
        option.payload(1).field(0)
    }

    /// The set of all values of a type.
    pub fn universe(&self, site: Site, shape: &Shape) -> Term {
        let mut draft = self.draft();
        if shape.count() > MAX_SLOTS as u64 {
            draft.refuse(site, "this type has more than 100,000 values, which is too many to list");
            return Term::Never;
        }
        Term::counted(
            shape.values().into_iter().map(|value| (value.clone(), draft.exists(shape, &value))),
        )
    }

    pub fn singleton(&self, site: Site, member: Term) -> Term {
        let mut draft = self.draft();
        let Some(values) = draft.model.exprs.candidates(&member) else {
            draft.refuse(site, TOO_MANY);
            return Term::Never;
        };
        let exprs = &mut draft.model.exprs;
        Term::counted(values.into_iter().map(|value| (value.clone(), exprs.is(&member, &value))))
    }

    /// The union of a list of sets, or the set of the keys of a list of maps or bags.
    pub fn union(&self, sets: Term) -> Term {
        let mut exprs = self.exprs();
        let members: Vec<_> = sets.items().iter().flat_map(|set| exprs.members(set)).collect();
        exprs.set_of(members)
    }

    /// The members for which `op` holds of their being in `a` and in `b`. `Gt` is the difference.
    pub fn combine(&self, op: Op, a: Term, b: Term) -> Term {
        let mut exprs = self.exprs();
        Term::counted(aligned(&[&a, &b]).into_iter().map(|(key, cells)| {
            let (a, b) = (cells[0].expr(), cells[1].expr());
            let (op, b) = if op == Op::Gt { (Op::And, exprs.not(b)) } else { (op, b) };
            (key.clone(), apply(&mut exprs, op, a, b))
        }))
    }

    pub fn subsets(&self, site: Site, set: Term) -> Term {
        let mut draft = self.draft();
        let members = draft.model.exprs.members(&set);
        if members.len() > MAX_SLOTS.ilog2() as usize {
            draft.refuse(site, TOO_MANY);
            return Term::Never;
        }
        Term::counted((0..1usize << members.len()).map(|mask| {
            let chosen = || members.iter().enumerate().filter(move |(at, _)| mask >> at & 1 == 1);
            let subset = Datum::table(chosen().map(|(_, it)| (it.0.clone(), Datum::Int(1))));
            (subset, draft.model.exprs.and(chosen().map(|(_, member)| member.1)))
        }))
    }

    /// How often a set or a bag has a member.
    pub fn copies_of(&self, site: Site, table: Term, member: Term) -> Term {
        self.draft().cell(site, &table, &member, Term::Scalar(Expr::FALSE))
    }

    pub fn get(&self, site: Site, map: Term, key: Term) -> Term {
        self.draft().cell(site, &map, &key, Term::none())
    }

    pub fn occupied(&self, cell: Term) -> Term {
        Term::Scalar(self.exprs().occupied(&cell))
    }

    /// The members of a set, the copies in a bag, the keys of a map or the items of an array.
    pub fn size(&self, value: Term) -> Term {
        match &value {
            Term::List(_, items) => self.int(items.len()),
            _ => Term::Scalar(self.exprs().sum(value.cells().values().map(Term::expr), 0)),
        }
    }

    pub fn has_none(&self, table: Term) -> Term {
        let mut exprs = self.exprs();
        let vacant: Vec<Expr> =
            table.cells().values().map(|cell| exprs.equals(cell.expr(), 0)).collect();
        Term::Scalar(exprs.and(vacant))
    }

    /// Lists `body` for each possible member of a table, which it is given with whether it is one.
    pub fn over(&self, site: Site, table: Term, body: &dyn Fn(Term, Term) -> Term) -> Term {
        let members = self.exprs().members(&table);
        self.draft().spend(site, members.len() as u64);
        let members = members.into_iter().take_while(|_| self.draft().error.is_none());
        let results = members.map(|(member, present)| {
            let member = self.exprs().lift(&member);
            body(member, Term::Scalar(present))
        });
        Term::List(0, results.collect())
    }

    /// The `Min` or `Max` of a list of options, as an option.
    pub fn extreme(&self, op: Op, options: Term) -> Term {
        fn best(exprs: &mut Exprs, op: Op, options: &[Term]) -> (Expr, Expr) {
            match options {
                [] => (Expr::FALSE, Expr::FALSE),
                [only] => (only.expr(), only.payload(1).field(0).expr()),
                _ => {
                    let (left, right) = options.split_at(options.len() / 2);
                    let ((has_a, a), (has_b, b)) = (best(exprs, op, left), best(exprs, op, right));
                    let both = apply(exprs, op, a, b);
                    let with_a = exprs.ite(has_b, both, a);
                    (exprs.or([has_a, has_b]), exprs.ite(has_a, with_a, b))
                }
            }
        }
        let (present, value) = best(&mut self.exprs(), op, options.items());
        Term::maybe(present, Term::Scalar(value))
    }

    /// Any member of a table. If it has none, the action is not enabled.
    pub fn choose_from(&self, site: Site, table: Term) -> Term {
        let mut draft = self.draft();
        let (keys, present): (Vec<Datum>, Vec<Expr>) =
            draft.model.exprs.members(&table).into_iter().unzip();
        let choice = draft.choose(keys.len().max(1) as i64);
        let chosen = draft.model.exprs.select(choice, present);
        draft.wait_for(chosen);
        let members: Vec<Term> = keys.iter().map(|key| draft.model.exprs.lift(key)).collect();
        draft.select(site, choice, &members)
    }

    /// The map with these keys and values. A later entry wins.
    pub fn map(&self, site: Site, entries: Term) -> Term {
        entries.items().iter().fold(Term::Table(Rc::default()), |map, entry| {
            let (keys, mut cells) = (self.singleton(site, entry.field(0)), map.cells().clone());
            let mut draft = self.draft();
            let new = Term::maybe(Expr::TRUE, entry.field(1));
            for (key, hit) in draft.model.exprs.members(&keys) {
                let old = cells.remove(&key).unwrap_or_else(Term::none);
                cells.insert(key, draft.either(site, hit, &new, &old));
            }
            Term::Table(Rc::new(cells))
        })
    }
}
