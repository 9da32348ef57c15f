//! Whether patterns cover every value of a type (Maranget, 2007).

use super::ty::{Generic, Kind, Ty};

/// The values that a pattern certainly matches.
#[derive(Clone)]
pub enum Cover {
    All,
    /// The way to build a value with this position, and what is covered of each field.
    Case(usize, Vec<Cover>),
    /// With no alternative, it covers nothing for certain.
    Any(Vec<Cover>),
}

/// The types of the fields of each way to build a value. None if there are too many ways to list.
fn cases(ty: &Ty) -> Vec<Vec<Ty>> {
    match (ty, ty.kind()) {
        (Ty::Bool, _) => vec![Vec::new(); 2],
        (Ty::Of(Generic::Tuple, fields), _) => vec![fields.clone()],
        (_, Some(Kind::Struct(record))) => vec![record.types.clone()],
        _ => ty
            .variants()
            .into_iter()
            .map(|variant| variant.types)
            .collect(),
    }
}

/// Adds what is left of a row, given that the first value is of this case with so many fields.
fn narrow(first: &Cover, rest: &[Cover], case: Option<(usize, usize)>, rows: &mut Vec<Vec<Cover>>) {
    match (first, case) {
        (Cover::All, _) => rows.push([&vec![Cover::All; case.map_or(0, |it| it.1)], rest].concat()),
        (Cover::Case(own, fields), Some((case, _))) if *own == case => {
            rows.push([fields, rest].concat());
        }
        (Cover::Any(options), _) => options.iter().for_each(|it| narrow(it, rest, case, rows)),
        (Cover::Case(..), _) => {}
    }
}

fn covers(rows: &[Vec<Cover>], types: &[Ty]) -> bool {
    let Some((ty, later)) = types.split_first().filter(|_| !rows.is_empty()) else {
        return !rows.is_empty();
    };
    let covered = |case: Option<usize>, fields: &[Ty]| {
        let (case, mut narrowed) = (case.map(|case| (case, fields.len())), Vec::new());
        rows.iter()
            .for_each(|row| narrow(&row[0], &row[1..], case, &mut narrowed));
        covers(&narrowed, &[fields, later].concat())
    };
    let cases = cases(ty);
    covered(None, &[])
        || (!cases.is_empty()
            && cases
                .iter()
                .enumerate()
                .all(|(at, it)| covered(Some(at), it)))
}

impl Cover {
    pub const NOTHING: Cover = Cover::Any(Vec::new());

    pub fn is_all_of(&self, ty: &Ty) -> bool {
        covers(&[vec![self.clone()]], std::slice::from_ref(ty))
    }
}
