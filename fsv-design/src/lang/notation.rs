//! Writes expressions in the design's own terms.

use std::collections::{BTreeMap, BTreeSet};

use super::expr::{Expr, Exprs, Node};
use super::model::Model;
use super::shape::{Collection, Domain, Notation, Shape, offsets};
use super::value::Value;

/// What each slot is called, and how its values are.
pub struct Names(Vec<(String, Domain, Vec<&'static str>)>);

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Atom,
}

impl Names {
    pub fn new(model: &Model) -> Names {
        let mut names = Names(
            model.slots.iter().map(|slot| ("unused".to_owned(), slot.domain, Vec::new())).collect(),
        );
        for variable in &model.variables {
            names.add(variable.name, variable.base, &variable.shape);
        }
        names
    }

    fn add(&mut self, name: &str, base: usize, shape: &Shape) {
        shape.elements(name, base, &mut |name, base, shape| match shape {
            Shape::Record(record) => {
                let fields = offsets(&record.fields, base).enumerate();
                fields.for_each(|(index, (at, field))| {
                    self.add(&format!("{name}.{index}"), at, field)
                });
            }
            Shape::Enum(variants) => {
                for (at, variant) in offsets(variants, base + 1) {
                    let Shape::Record(record) = variant else { continue };
                    self.0[base].2.push(record.name);
                    self.add(&format!("({name} as {})", record.name), at, variant);
                }
                self.0[base].0 = name;
            }
            Shape::Table(table) => {
                for (at, key) in (base..).step_by(table.cell.slots()).zip(&table.keys) {
                    let key = Value::of(&table.key, key);
                    let cell = match table.kind {
                        Collection::Set => format!("{name}.contains({key})"),
                        Collection::Map => format!("{name}.get({key})"),
                        Collection::Population => format!("{name}[{key}]"),
                        _ => format!("{name}.count({key})"),
                    };
                    self.add(&cell, at, &table.cell);
                }
            }
            Shape::Channel { message, capacity, .. } => {
                (0..*capacity).for_each(|at| {
                    self.add(&format!("{name}[{at}]"), base + 1 + at * message.slots(), message)
                });
                self.0[base].0 = format!("{name}.len()");
            }
            Shape::Scalar(_) | Shape::Array { .. } => self.0[base].0 = name,
        });
    }

    pub fn slot(&self, slot: usize) -> &str {
        &self.0[slot].0
    }

    /// A condition that says that one slot has one of some values, as that slot and those values.
    fn test(&self, exprs: &Exprs, expr: Expr) -> Option<(usize, BTreeSet<i64>)> {
        let (read, value) = match exprs[expr] {
            Node::Not(inner) => {
                let (slot, values) = self.test(exprs, inner)?;
                let Domain { low, high, .. } = self.0[slot].1;
                return Some((slot, (low..=high).filter(|it| !values.contains(it)).collect()));
            }
            Node::Eq(read, value) => (read, exprs.constant(value)?),
            _ => (expr, 1),
        };
        let Node::Slot(slot) = exprs[read] else { return None };
        (self.0[slot].1.values() <= 256).then(|| (slot, [value].into()))
    }

    fn membership(&self, slot: usize, values: &BTreeSet<i64>) -> String {
        let (name, domain, variants) = &self.0[slot];
        let show = |&value: &i64| {
            variants
                .get(value as usize)
                .map_or_else(|| domain.notation.show(value), |it| it.to_string())
        };
        let others: Vec<i64> =
            (domain.low..=domain.high).filter(|it| !values.contains(it)).collect();
        match (&Vec::from_iter(values)[..], &others[..]) {
            ([value], _) if domain.notation == Notation::Bool => {
                format!("{}{name}", if **value == 0 { "!" } else { "" })
            }
            ([value], _) if variants.is_empty() => format!("{name} == {}", show(value)),
            (_, [other]) if variants.is_empty() => format!("{name} != {}", show(other)),
            _ => format!(
                "matches!({name}, {})",
                values.iter().map(show).collect::<Vec<_>>().join(" | ")
            ),
        }
    }

    /// A disjunction is written with what it says of finite slots as a premise.
    pub fn condition(&self, exprs: &Exprs, expr: Expr) -> String {
        let (mut allowed, mut rest) = (BTreeMap::<usize, BTreeSet<i64>>::new(), Vec::new());
        for part in exprs.disjuncts(expr) {
            match self.test(exprs, part) {
                Some((slot, values)) => allowed.entry(slot).or_default().extend(values),
                None => rest.push(self.write(exprs, part, Level::Or)),
            }
        }
        if rest.is_empty() {
            rest.push(
                allowed
                    .pop_last()
                    .map_or("false".to_owned(), |(slot, values)| self.membership(slot, &values)),
            );
        }
        let premises = allowed.iter().map(|(&slot, values)| {
            let Domain { low, high, .. } = self.0[slot].1;
            self.membership(slot, &(low..=high).filter(|it| !values.contains(it)).collect())
        });
        match premises.collect::<Vec<_>>().join(" && ") {
            premise if premise.is_empty() => rest.join(" || "),
            premise => format!("implies({premise}, {})", rest.join(" || ")),
        }
    }

    fn comparison(
        &self,
        exprs: &Exprs,
        (a, b): (Expr, Expr),
        is_less: bool,
        holds: bool,
    ) -> String {
        let write = |side: Expr| self.write(exprs, side, Level::Sum);
        let (op, right) = match (is_less, &exprs[b]) {
            (false, _) => (["!=", "=="], write(b)),
            (true, Node::Sum(terms, 1)) => ([">", "<="], self.sum(exprs, terms, 0)),
            (true, Node::Const(1)) => ([">", "<="], "0".to_owned()),
            (true, _) => ([">=", "<"], write(b)),
        };
        format!("{} {} {right}", write(a), op[usize::from(holds)])
    }

    fn sum(&self, exprs: &Exprs, terms: &[Expr], offset: i64) -> String {
        let terms: Vec<String> =
            terms.iter().map(|&it| self.write(exprs, it, Level::Product)).collect();
        match offset {
            0 => terms.join(" + "),
            _ => format!(
                "{} {} {}",
                terms.join(" + "),
                if offset < 0 { '-' } else { '+' },
                offset.unsigned_abs()
            ),
        }
    }

    fn write(&self, exprs: &Exprs, expr: Expr, outer: Level) -> String {
        let all = |level, between| {
            exprs[expr]
                .children()
                .map(|it| self.write(exprs, it, level))
                .collect::<Vec<_>>()
                .join(between)
        };
        let (level, text) = match exprs[expr] {
            Node::Const(value) => (Level::Atom, value.to_string()),
            Node::Slot(slot) => (Level::Atom, self.slot(slot).to_owned()),
            _ if let Some((slot, values)) = self.test(exprs, expr) => {
                (Level::Comparison, self.membership(slot, &values))
            }
            Node::Not(inner) => match exprs[inner] {
                Node::Eq(a, b) => (Level::Comparison, self.comparison(exprs, (a, b), false, false)),
                Node::Lt(a, b) => (Level::Comparison, self.comparison(exprs, (a, b), true, false)),
                _ => (Level::Comparison, format!("!({})", all(Level::Or, ""))),
            },
            Node::Eq(a, b) => (Level::Comparison, self.comparison(exprs, (a, b), false, true)),
            Node::Lt(a, b) => (Level::Comparison, self.comparison(exprs, (a, b), true, true)),
            Node::And(_) => (Level::And, all(Level::And, " && ")),
            Node::Or(_) => (Level::Or, all(Level::Or, " || ")),
            Node::Sum(ref terms, offset) => (Level::Sum, self.sum(exprs, terms, offset)),
            Node::Mul(..) => (Level::Product, all(Level::Atom, " * ")),
            Node::Div(..) => (Level::Product, all(Level::Atom, " / ")),
            Node::Rem(..) => (Level::Product, all(Level::Atom, " % ")),
            Node::Ite(condition, yes, no) => {
                let [condition, yes, no] =
                    [condition, yes, no].map(|it| self.write(exprs, it, Level::Or));
                (Level::Or, format!("if {condition} {{ {yes} }} else {{ {no} }}"))
            }
            Node::Select(index, ref items) => {
                let items: Vec<String> =
                    items.iter().map(|&it| self.write(exprs, it, Level::Or)).collect();
                (
                    Level::Atom,
                    format!("[{}][{}]", items.join(", "), self.write(exprs, index, Level::Or)),
                )
            }
            Node::Choice { .. } | Node::Temporal(..) => {
                unreachable!("an invariant speaks of one state")
            }
        };
        let is_condition = match exprs[expr] {
            Node::Slot(slot) => self.0[slot].1.notation == Notation::Bool,
            Node::Ite(..) => false,
            _ => level <= Level::Comparison,
        };
        let text = if level < outer { format!("({text})") } else { text };
        if is_condition && outer >= Level::Sum { format!("({text} as int)") } else { text }
    }
}
