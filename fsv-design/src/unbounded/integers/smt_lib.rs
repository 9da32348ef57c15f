//! A proof as an SMT-LIB script, which any solver can check.

use std::fmt::Write;

use crate::lang::expr::{ENDLESS, Expr, Node};
use crate::lang::model::Model;
use crate::lang::notation::Names;

fn number(value: i64) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

/// Whether a node has the sort `Bool`. All others are `Int`, with 0 and 1 for a boolean.
fn is_formula(node: &Node) -> bool {
    matches!(node, Node::Not(_) | Node::And(_) | Node::Or(_) | Node::Eq(..) | Node::Lt(..))
}

/// `name` gives an operand as an `Int`, and `holds` as a `Bool`.
fn operation(
    model: &Model,
    node: &Node,
    name: impl Fn(Expr) -> String,
    holds: impl Fn(Expr) -> String,
) -> String {
    let all =
        |each: &dyn Fn(Expr) -> String| node.children().map(each).collect::<Vec<_>>().join(" ");
    // A divisor or a factor that is no constant has few values, and taking each in turn keeps this linear.
    let by_cases = |few: Expr, case: &dyn Fn(i64) -> String| {
        let (low, high) = model.exprs.bounds(few);
        (low..high).rev().fold(case(high), |rest, it| {
            format!("(ite (= {} {}) {} {rest})", name(few), number(it), case(it))
        })
    };
    match *node {
        Node::Not(a) => format!("(not {})", holds(a)),
        Node::And(_) => format!("(and {})", all(&holds)),
        Node::Or(_) => format!("(or {})", all(&holds)),
        Node::Ite(condition, yes, no) => {
            format!("(ite {} {} {})", holds(condition), name(yes), name(no))
        }
        Node::Sum(_, offset) => format!("(+ {} {})", all(&name), number(offset)),
        Node::Mul(a, b) => {
            let (many, few) =
                if model.exprs.spread(a) < model.exprs.spread(b) { (b, a) } else { (a, b) };
            by_cases(few, &|factor| format!("(* {} {})", number(factor), name(many)))
        }
        // SMT-LIB's remainder is never negative, and Rust's has the sign of the dividend.
        Node::Div(a, b) | Node::Rem(a, b) => by_cases(b, &|divisor| {
            let (op, a, by) = (
                if matches!(node, Node::Div(..)) { "div" } else { "mod" },
                name(a),
                number(divisor),
            );
            if divisor == 0 {
                by
            } else {
                format!("(ite (>= {a} 0) ({op} {a} {by}) (- ({op} (- {a}) {by})))")
            }
        }),
        Node::Eq(..) => format!("(= {})", all(&name)),
        Node::Lt(..) => format!("(< {})", all(&name)),
        Node::Select(index, ref items) => (items.iter().enumerate().skip(1))
            .fold(name(items[0]), |rest, (at, &it)| {
                format!("(ite (= {} {at}) {} {rest})", name(index), name(it))
            }),
        Node::Const(_) | Node::Slot(_) | Node::Choice { .. } | Node::Temporal(..) => {
            unreachable!("it is no operation")
        }
    }
}

struct Script<'a> {
    model: &'a Model,
    slots: Vec<String>,
}

impl Script<'_> {
    fn leaf(&self, expr: Expr) -> Option<String> {
        match self.model.exprs[expr] {
            Node::Const(value) => Some(number(value)),
            Node::Slot(slot) => Some(self.slots[slot].clone()),
            Node::Choice { index, values } => Some(format!("|choice {index} of {values}|")),
            _ => None,
        }
    }

    fn name(&self, expr: Expr, as_formula: bool) -> String {
        let name = self.leaf(expr).unwrap_or_else(|| format!("?{}", expr.index()));
        match (is_formula(&self.model.exprs[expr]), as_formula) {
            (true, false) => format!("(ite {name} 1 0)"),
            (false, true) => format!("(= {name} 1)"),
            _ => name,
        }
    }

    /// An expression, with each operation in it bound once.
    fn term(&self, root: Expr, as_formula: bool) -> String {
        let value = |it: Expr| {
            operation(
                self.model,
                &self.model.exprs[it],
                |it| self.name(it, false),
                |it| self.name(it, true),
            )
        };
        let inner = self.model.exprs.cone([root]).into_iter().filter(|&it| self.leaf(it).is_none());
        let bindings: Vec<String> =
            inner.map(|it| format!("(let ((?{} {})) ", it.index(), value(it))).collect();
        format!(
            "{}{}{}",
            bindings.concat(),
            self.name(root, as_formula),
            ")".repeat(bindings.len())
        )
    }

    /// The invariant, of the state after these updates.
    fn invariant(&self, updates: &[(usize, Expr)]) -> String {
        let new =
            |slot: usize| updates.iter().find(|it| it.0 == slot).map(|it| self.term(it.1, false));
        let arguments = self
            .slots
            .iter()
            .enumerate()
            .map(|(slot, own)| new(slot).unwrap_or_else(|| own.clone()));
        format!("(|the invariant| 0 {})", arguments.collect::<Vec<_>>().join(" "))
    }
}

/// Each `check-sat` in it is `unsat` if `invariant` is inductive and rules out the goal.
pub fn script(model: &mut Model, property: &str, invariant: Expr, goal: Expr) -> String {
    let (starts, names) = (model.is_initial(), Names::new(model));
    // The number keeps a variable apart from the symbols of SMT-LIB.
    let slots = (0..model.slots.len())
        .map(|slot| format!("|{} #{slot}|", names.slot(slot).replace(['|', '\\'], "")));
    let (script, mut out) = (Script { model, slots: slots.collect() }, String::new());
    let mut line = |text: String| writeln!(out, "{text}").expect("a string takes all");
    line(format!(
        "; A proof of `{property}` in {}. Every answer must be unsat.\n(set-logic ALL)",
        model.title()
    ));
    let guards = model.exprs.cone(model.actions.iter().flat_map(|action| action.roots()));
    let choices = guards.into_iter().filter(|&it| matches!(model.exprs[it], Node::Choice { .. }));
    let choices = choices.filter_map(|it| Some((script.leaf(it)?, model.exprs.bounds(it))));
    let ranges = script
        .slots
        .iter()
        .cloned()
        .zip(model.slots.iter().map(|it| (it.domain.low, it.domain.high)));
    for (name, (low, high)) in ranges.chain(choices) {
        line(format!("(declare-const {name} Int)"));
        for (op, bound) in
            [(">=", low), ("<=", high)].into_iter().filter(|it| it.1.abs() != ENDLESS)
        {
            line(format!("(assert ({op} {name} {}))", number(bound)));
        }
    }
    let parameters: Vec<String> = script.slots.iter().map(|name| format!("({name} Int)")).collect();
    line(format!(
        "(define-fun |the invariant| ((unused Int) {}) Bool {})",
        parameters.join(" "),
        script.term(invariant, true)
    ));
    let (now, holds) = (script.invariant(&[]), |it: Expr| script.term(it, true));
    let mut check = |what: &str, harm: String| {
        line(format!("; {what}\n(push 1)\n(assert (and {harm}))\n(check-sat)\n(pop 1)"))
    };
    check("It holds initially.", format!("{} (not {now})", holds(starts)));
    check("It rules out a failure.", format!("{now} {}", holds(goal)));
    for action in &model.actions {
        let harm =
            format!("{now} {} (not {})", holds(action.guard), script.invariant(&action.updates));
        check(&format!("{} keeps it.", action.label), harm);
    }
    out
}
