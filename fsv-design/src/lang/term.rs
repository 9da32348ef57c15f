//! Values that may depend on the state: the form of a type, with an expression for each scalar.
//!
//! A term lists only the variants and the keys that it can have. So it needs no bounds of its own,
//! and is held to those of a type only when it is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::datum::{Datum, First};
use super::expr::{Expr, Exprs};

pub type Cells = BTreeMap<Datum, Term>;

/// The value of an expression of the language.
#[derive(Clone, Debug)]
pub enum Term {
    Scalar(Expr),
    /// A tuple or a struct, or an array with its first index.
    List(i64, Vec<Term>),
    /// The position of the variant, and the fields of each variant that it may be.
    Variant(Expr, BTreeMap<usize, Term>),
    /// A set, a bag or a map. The cell of a key that is left out is vacant.
    Table(Rc<Cells>),
    /// What an expression gives where it has failed, has blocked, or cannot be reached.
    Never,
}

/// Two arrays that should be alike differ in length.
pub struct Ragged;

impl Term {
    pub const UNIT: Term = Term::List(0, Vec::new());
    pub const TRUE: Term = Term::Scalar(Expr::TRUE);

    pub(super) fn none() -> Term {
        Term::Variant(Expr::FALSE, [(0, Term::UNIT)].into())
    }

    /// `Some(value)` where `present` holds.
    pub(super) fn maybe(present: Expr, value: Term) -> Term {
        Term::Variant(present, [(0, Term::UNIT), (1, Term::List(0, vec![value]))].into())
    }

    /// A set or a bag with these counts.
    pub(super) fn counted(counts: impl IntoIterator<Item = (Datum, Expr)>) -> Term {
        let counts = counts.into_iter().filter(|(_, count)| *count != Expr::FALSE);
        Term::Table(Rc::new(counts.map(|(key, count)| (key, Term::Scalar(count))).collect()))
    }

    /// A scalar, or the position of a variant.
    pub(super) fn expr(&self) -> Expr {
        match self {
            Term::Scalar(expr) | Term::Variant(expr, _) => *expr,
            Term::Never => Expr::FALSE,
            _ => unreachable!("the macro lets only scalars through here"),
        }
    }

    pub(super) fn flatten(&self) -> Vec<Expr> {
        match self {
            Term::Scalar(expr) => vec![*expr],
            Term::List(_, items) => items.iter().flat_map(Term::flatten).collect(),
            Term::Variant(tag, payloads) => {
                [*tag].into_iter().chain(payloads.values().flat_map(Term::flatten)).collect()
            }
            Term::Table(cells) => cells.values().flat_map(Term::flatten).collect(),
            Term::Never => Vec::new(),
        }
    }

    pub(super) fn items(&self) -> &[Term] {
        if let Term::List(_, items) = self { items } else { &[] }
    }

    pub(super) fn cells(&self) -> &Cells {
        const NO_CELLS: &Cells = &Cells::new();
        if let Term::Table(cells) = self { cells } else { NO_CELLS }
    }

    /// A field of a tuple or a struct.
    pub fn field(&self, index: usize) -> Term {
        self.items().get(index).cloned().unwrap_or(Term::Never)
    }

    /// The fields that it has where it is this variant.
    pub fn payload(&self, variant: usize) -> Term {
        match self {
            Term::Variant(_, payloads) => payloads.get(&variant).cloned().unwrap_or(Term::Never),
            _ => Term::Never,
        }
    }

    /// A vacant cell of the same table as this one.
    fn vacated(&self) -> Term {
        if let Term::Variant(..) = self { Term::none() } else { Term::Scalar(Expr::FALSE) }
    }
}

impl Exprs {
    pub fn lift(&mut self, datum: &Datum) -> Term {
        match datum {
            Datum::Int(value) => Term::Scalar(self.int(*value)),
            Datum::List(first, items) => {
                Term::List(first.0, items.iter().map(|item| self.lift(item)).collect())
            }
            Datum::Variant(tag, payload) => {
                Term::Variant(self.int(*tag as i64), [(*tag, self.lift(payload))].into())
            }
            Datum::Table(cells) => Term::Table(Rc::new(
                cells.iter().map(|(key, cell)| (key.clone(), self.lift(cell))).collect(),
            )),
        }
    }

    /// The value of a term that does not depend on the state.
    pub fn datum(&self, term: &Term) -> Option<Datum> {
        Some(match term {
            Term::Scalar(expr) => Datum::Int(self.constant(*expr)?),
            Term::List(first, items) => Datum::List(
                First(*first),
                items.iter().map(|item| self.datum(item)).collect::<Option<_>>()?,
            ),
            Term::Variant(tag, payloads) => {
                let tag = self.constant(*tag)? as usize;
                Datum::Variant(tag, Box::new(self.datum(payloads.get(&tag)?)?))
            }
            Term::Table(cells) => {
                let cells = cells.iter().map(|(key, cell)| Some((key.clone(), self.datum(cell)?)));
                Datum::table(cells.collect::<Option<Vec<_>>>()?)
            }
            Term::Never => return None,
        })
    }

    /// Whether a cell of a table holds something.
    pub fn occupied(&mut self, cell: &Term) -> Expr {
        let vacant = self.equals(cell.expr(), 0);
        self.not(vacant)
    }

    pub fn is_variant(&mut self, term: &Term, variant: usize) -> Expr {
        match term {
            Term::Variant(tag, payloads) if payloads.contains_key(&variant) => {
                self.equals(*tag, variant as i64)
            }
            _ => Expr::FALSE,
        }
    }

    /// Whether `term` has this value. It is asked of every key of a table, so it gives up early.
    pub fn is(&mut self, term: &Term, datum: &Datum) -> Expr {
        let (parts, mut tests): (Vec<(&Term, &Datum)>, _) = match (term, datum) {
            (Term::Scalar(expr), Datum::Int(value)) => return self.equals(*expr, *value),
            (Term::List(_, items), Datum::List(_, values)) if items.len() == values.len() => {
                (items.iter().zip(values).collect(), Vec::new())
            }
            (Term::Variant(_, payloads), Datum::Variant(tag, value)) => match payloads.get(tag) {
                Some(payload) => (vec![(payload, value)], vec![self.is_variant(term, *tag)]),
                None => return Expr::FALSE,
            },
            (Term::Table(_), _) => {
                let other = self.lift(datum);
                return self.equal(term, &other).unwrap_or(Expr::FALSE);
            }
            _ => return Expr::FALSE,
        };
        for (part, value) in parts {
            match self.is(part, value) {
                Expr::FALSE => return Expr::FALSE,
                test => tests.push(test),
            }
        }
        self.and(tests)
    }

    pub fn equal(&mut self, a: &Term, b: &Term) -> Result<Expr, Ragged> {
        let mut tests = Vec::new();
        match (a, b) {
            (Term::Scalar(a), Term::Scalar(b)) => tests.push(self.eq(*a, *b)),
            (Term::List(_, a), Term::List(_, b)) if a.len() != b.len() => return Err(Ragged),
            (Term::List(_, a), Term::List(_, b)) => {
                for (a, b) in a.iter().zip(b) {
                    tests.push(self.equal(a, b)?);
                }
            }
            (Term::Variant(_, payloads), Term::Variant(..)) => {
                let mut cases = Vec::new();
                for (&variant, payload) in payloads {
                    let case = [
                        self.is_variant(a, variant),
                        self.is_variant(b, variant),
                        self.equal(payload, &b.payload(variant))?,
                    ];
                    cases.push(self.and(case));
                }
                tests.push(self.or(cases));
            }
            (Term::Table(_), Term::Table(_)) => {
                for (_, cells) in aligned(&[a, b]) {
                    tests.push(self.equal(&cells[0], &cells[1])?);
                }
            }
            _ => tests.push(Expr::FALSE),
        }
        Ok(self.and(tests))
    }

    /// One of `terms`: `pick` is given what each has at one scalar position, and selects there.
    pub fn merge(
        &mut self,
        terms: &[&Term],
        pick: &impl Fn(&mut Exprs, Vec<Expr>) -> Expr,
    ) -> Result<Term, Ragged> {
        let Some(&model) = terms.iter().find(|term| !matches!(term, Term::Never)) else {
            return Ok(Term::Never);
        };
        let terms: Vec<&Term> =
            terms.iter().map(|&term| if let Term::Never = term { model } else { term }).collect();
        let scalars = || terms.iter().map(|term| term.expr()).collect();
        Ok(match model {
            Term::Scalar(_) | Term::Never => Term::Scalar(pick(self, scalars())),
            Term::List(_, items) if terms.iter().any(|it| it.items().len() != items.len()) => {
                return Err(Ragged);
            }
            Term::List(first, items) => {
                let column = |at| terms.iter().map(|it| &it.items()[at]).collect::<Vec<&Term>>();
                let items = (0..items.len()).map(|at| self.merge(&column(at), pick));
                Term::List(*first, items.collect::<Result<_, _>>()?)
            }
            Term::Variant(..) => {
                let mut payloads = BTreeMap::new();
                for term in &terms {
                    let Term::Variant(_, own) = term else { continue };
                    for &variant in own.keys() {
                        if let std::collections::btree_map::Entry::Vacant(entry) =
                            payloads.entry(variant)
                        {
                            let all: Vec<Term> =
                                terms.iter().map(|it| it.payload(variant)).collect();
                            entry.insert(self.merge(&all.iter().collect::<Vec<_>>(), pick)?);
                        }
                    }
                }
                Term::Variant(pick(self, scalars()), payloads)
            }
            Term::Table(_) => {
                let cells = aligned(&terms).into_iter().map(|(key, cells)| {
                    Ok((key.clone(), self.merge(&cells.iter().collect::<Vec<_>>(), pick)?))
                });
                Term::Table(Rc::new(cells.collect::<Result<_, _>>()?))
            }
        })
    }
}

/// For each key of any of the tables, the cell that each of them has.
pub fn aligned<'a>(tables: &[&'a Term]) -> Vec<(&'a Datum, Vec<Term>)> {
    let keys: BTreeSet<&Datum> = tables.iter().flat_map(|table| table.cells().keys()).collect();
    let row = |key: &'a Datum| {
        let cells = || tables.iter().map(|table| table.cells().get(key));
        let vacant = cells().flatten().next().map_or(Term::Never, Term::vacated);
        (key, cells().map(|cell| cell.unwrap_or(&vacant).clone()).collect())
    };
    keys.into_iter().map(row).collect()
}
