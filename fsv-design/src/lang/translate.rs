//! Turns a value of one design into a value of another, by the names of variants and fields.

use std::rc::Rc;

use super::expr::Exprs;
use super::shape::{Collection, Notation, Shape};
use super::term::Term;

const UNLIKE: &str = "is of another type there";

fn name(variant: &Shape) -> &'static str {
    if let Shape::Record(record) = variant { record.name } else { "" }
}

fn position(mut names: impl Iterator<Item = &'static str>, wanted: &str) -> Result<usize, String> {
    names.position(|name| name == wanted).ok_or_else(|| format!("has no variant `{wanted}` there"))
}

impl Exprs {
    /// The error completes a sentence about the variable.
    pub(super) fn translate(
        &mut self,
        value: &Term,
        from: &Shape,
        to: &Shape,
    ) -> Result<Term, String> {
        let is_bag = |kind| matches!(kind, Collection::Bag | Collection::Network { .. });
        Ok(match (value, from, to) {
            (Term::Never, ..) => Term::Never,
            (Term::Scalar(scalar), Shape::Scalar(own), Shape::Scalar(other)) => {
                match (own.notation, other.notation) {
                    (Notation::Enum(own), Notation::Enum(other)) => {
                        let images = own.iter().map(|name| {
                            position(other.iter().copied(), name).map(|at| self.int(at as i64))
                        });
                        let images = images.collect::<Result<_, _>>()?;
                        Term::Scalar(self.select(*scalar, images))
                    }
                    (Notation::Symmetric(_), _) if own != other => return Err(UNLIKE.to_owned()),
                    (own, other) if own == other => value.clone(),
                    _ => return Err(UNLIKE.to_owned()),
                }
            }
            (
                Term::List(first, items),
                Shape::Array { item, index, .. },
                Shape::Array { item: other, index: own, .. },
            ) if index == own => {
                let items = items.iter().map(|value| self.translate(value, item, other));
                Term::List(*first, items.collect::<Result<_, _>>()?)
            }
            (Term::List(_, values), Shape::Record(own), Shape::Record(other))
                if own.fields.len() == other.fields.len()
                    && own.names.len() == other.names.len() =>
            {
                let fields = other.fields.iter().enumerate().map(|(at, shape)| {
                    let at = match other.names.get(at) {
                        Some(name) => own.names.iter().position(|it| it == name).ok_or(UNLIKE)?,
                        None => at,
                    };
                    self.translate(&values[at], &own.fields[at], shape)
                });
                Term::List(0, fields.collect::<Result<_, _>>()?)
            }
            (Term::Variant(tag, payloads), Shape::Enum(own), Shape::Enum(other)) => {
                let (mut images, mut translated) = (vec![self.int(0); own.len()], Vec::new());
                for (&variant, payload) in payloads {
                    let image = position(other.iter().map(name), name(&own[variant]))?;
                    images[variant] = self.int(image as i64);
                    translated
                        .push((image, self.translate(payload, &own[variant], &other[image])?));
                }
                Term::Variant(self.select(*tag, images), translated.into_iter().collect())
            }
            (Term::Table(cells), Shape::Table(own), Shape::Table(other))
                if own.kind == other.kind || (is_bag(own.kind) && is_bag(other.kind)) =>
            {
                let cells = cells.iter().map(|(key, cell)| {
                    let key = self.lift(key);
                    let key = self.translate(&key, &own.key, &other.key)?;
                    Ok((
                        self.datum(&key).ok_or(UNLIKE)?,
                        self.translate(cell, &own.cell, &other.cell)?,
                    ))
                });
                Term::Table(Rc::new(cells.collect::<Result<_, String>>()?))
            }
            _ => return Err(UNLIKE.to_owned()),
        })
    }
}
