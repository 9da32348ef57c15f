//! An instance of a design of relations, as text and as a graph.

use fsv_report::{Drawing, Explanation};

use super::lang::datum::Datum;
use super::lang::model::Model;
use super::lang::shape::{Notation, Shape};

fn label(shape: &Shape, value: &Datum) -> String {
    let (notation, number) = (shape.domains()[0].notation, value.numbers()[0]);
    match notation {
        Notation::Symmetric(name) => format!("{name}{number}"),
        _ => notation.show(number),
    }
}

/// The tuples of each relation, with their atoms by name. Parameters that are not in use are left out.
fn relations(model: &Model, values: &[i64]) -> Vec<(&'static str, Vec<Vec<String>>)> {
    let relations = model.variables.iter().enumerate().filter_map(|(index, variable)| {
        let value = variable.shape.read(&values[variable.base..]);
        let (Shape::Table(table), Datum::Table(cells)) = (&variable.shape, value) else {
            return None;
        };
        let row = |key: &Datum| match table.key.fields() {
            [] => vec![label(&table.key, key)],
            columns => {
                columns.iter().zip(key.fields()).map(|(shape, it)| label(shape, it)).collect()
            }
        };
        let is_idle = cells.is_empty() && model.witnesses.iter().any(|witness| witness.1 == index);
        (!is_idle).then(|| (variable.name, cells.iter().map(|cell| row(&cell.0)).collect()))
    });
    relations.collect()
}

/// A line for each relation.
pub fn listing(model: &Model, values: &[i64]) -> String {
    let lines = relations(model, values).into_iter().map(|(name, rows)| {
        let rows: Vec<String> = rows.iter().map(|row| row.join("->")).collect();
        format!("{name} = {{{}}}", rows.join(", "))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Each atom is a node, tagged with the sets that it is in. Each longer tuple is an arrow from its
/// first atom to its last.
fn drawing(model: &Model, values: &[i64]) -> Drawing {
    let (mut drawing, scopes) = (Drawing::default(), &model.scopes);
    for scope in scopes.iter().filter(|scope| scope.flags.is_none()) {
        (0..*scope.sizes.end()).for_each(|atom| _ = drawing.node(&format!("{}{atom}", scope.name)));
    }
    for (name, rows) in relations(model, values) {
        for row in rows {
            let from = drawing.node(&row[0]);
            match &row[1..] {
                [] if scopes.iter().any(|scope| scope.name == name) => {}
                [] => drawing.nodes[from].1.push(name.to_owned()),
                [between @ .., last] => {
                    let to = drawing.node(last);
                    let label = if between.is_empty() {
                        name.to_owned()
                    } else {
                        format!("{name}[{}]", between.join(", "))
                    };
                    drawing.arrows.push((from, to, label));
                }
            }
        }
    }
    drawing
}

pub fn explanation(model: &Model, values: &[i64], kind: String, headline: String) -> Explanation {
    let (details, drawing) = (vec![listing(model, values)], Some(drawing(model, values)));
    Explanation { model: model.title(), kind, headline, details, drawing, ..Explanation::default() }
}
