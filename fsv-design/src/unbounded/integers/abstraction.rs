//! One step of a design, seen through predicates (Cimatti, Griggio, Mover and Tonetta, TACAS 2014).
//! The abstract steps are never listed: the solver is asked about the real ones.

use super::encode::{Encoder, Frame};
use super::refine::Move;
use crate::arithmetic::Effort;
use crate::arithmetic::solver::{Lit, Solver};
use crate::lang::expr::{Expr, Node};
use crate::lang::model::Model;

/// A predicate by its number, and the value that it has.
pub type Literal = (usize, bool);

struct Predicate {
    expr: Expr,
    now: Lit,
    next: Lit,
}

pub struct Abstraction {
    encoder: Encoder,
    now: Frame,
    /// For each action, whether it is the one that is tried, and the state after it.
    actions: Vec<(Lit, Frame)>,
    predicates: Vec<Predicate>,
    /// That the guard of the action that is tried holds.
    pub steps: Lit,
    pub is_initial: Lit,
}

impl Abstraction {
    pub fn new(model: &mut Model, effort: &Effort) -> Abstraction {
        let (mut encoder, starts) = (Encoder::new(effort), model.is_initial());
        let (mut now, mut actions, mut taken) = (encoder.any_state(model), Vec::new(), Vec::new());
        for (action, is_tried) in model.actions.iter().zip(encoder.one_of(model.actions.len())) {
            let guard = encoder.lit(&model.exprs, &mut now, action.guard);
            taken.push(encoder.solver.and([is_tried, guard]));
            actions.push((is_tried, encoder.after(&model.exprs, &mut now, action)));
        }
        let (steps, is_initial) =
            (encoder.solver.or(taken), encoder.lit(&model.exprs, &mut now, starts));
        Abstraction { encoder, now, actions, predicates: Vec::new(), steps, is_initial }
    }

    pub fn solver(&mut self) -> &mut Solver {
        &mut self.encoder.solver
    }

    /// The literal of any condition on the state before the step.
    pub fn lit(&mut self, model: &Model, condition: Expr) -> Lit {
        self.encoder.lit(&model.exprs, &mut self.now, condition)
    }

    /// Gives whether it is new.
    pub fn add(&mut self, model: &Model, expr: Expr) -> bool {
        let (now, read) = (self.lit(model, expr), model.exprs.support([expr]));
        if self.predicates.iter().any(|known| known.now.var() == now.var())
            || now.var() == self.solver().truth.var()
        {
            return false;
        }
        let (mut cases, mut changing) = (Vec::new(), Vec::new());
        for (action, (is_tried, after)) in model.actions.iter().zip(&mut self.actions) {
            if action.writes().any(|slot| read.binary_search(&slot).is_ok()) {
                let holds = self.encoder.lit(&model.exprs, after, expr);
                cases.push((*is_tried, holds));
                changing.push(*is_tried);
            }
        }
        let solver = &mut self.encoder.solver;
        let next = solver.fresh();
        for (is_tried, holds) in cases.into_iter().chain([(!solver.or(changing), now)]) {
            solver.add([!is_tried, !holds, next]);
            solver.add([!is_tried, holds, !next]);
        }
        self.predicates.push(Predicate { expr, now, next });
        true
    }

    pub fn now(&self, (predicate, value): Literal) -> Lit {
        self.predicates[predicate].now ^ !value
    }

    pub fn next(&self, (predicate, value): Literal) -> Lit {
        self.predicates[predicate].next ^ !value
    }

    pub fn expr(&self, model: &mut Model, (predicate, value): Literal) -> Expr {
        let expr = self.predicates[predicate].expr;
        if value { expr } else { model.exprs.not(expr) }
    }

    /// The value of every predicate before the step, in the last solution.
    pub fn state(&self) -> Vec<Literal> {
        self.predicates.iter().map(|it| self.encoder.solver.holds(it.now)).enumerate().collect()
    }

    /// The step in the last solution, and literals that say that it is the one that is tried.
    pub fn taken(&mut self, model: &mut Model) -> (Move, Vec<Lit>) {
        let action = self
            .actions
            .iter()
            .position(|it| self.encoder.solver.holds(it.0))
            .expect("one is tried");
        let cone = model.exprs.cone(model.actions[action].roots()).into_iter();
        let choices =
            cone.filter(|&it| matches!(model.exprs[it], Node::Choice { .. })).map(|choice| {
                let term = self.encoder.term(&model.exprs, &mut self.now, choice);
                (choice, self.encoder.value(&term).small().expect("a choice is bounded"))
            });
        let (choices, mut lits): (Vec<(Expr, i64)>, _) =
            (choices.collect(), vec![self.actions[action].0]);
        for &(choice, value) in &choices {
            let is_made = model.exprs.equals(choice, value);
            lits.push(self.lit(model, is_made));
        }
        (Move { action, choices }, lits)
    }
}
