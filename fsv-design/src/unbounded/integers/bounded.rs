//! Bounded model checking: is there a run of exactly this many steps to the goal?

use super::encode::{Encoder, Frame};
use crate::arithmetic::solver::Lit;
use crate::arithmetic::{Effort, Spent};
use crate::lang::expr::Expr;
use crate::lang::model::Model;
use crate::lang::path::Path;

pub struct Bounded {
    encoder: Encoder,
    frames: Vec<Frame>,
    /// For each step, the literal of each action.
    taken: Vec<Vec<Lit>>,
    /// No run that is shorter than this reaches the goal.
    pub cleared: usize,
}

impl Bounded {
    pub fn new(model: &Model, effort: &Effort) -> Bounded {
        let mut encoder = Encoder::new(effort);
        let mut first = encoder.first_state(model);
        let starts = encoder.lit(&model.exprs, &mut first, model.initially);
        encoder.solver.add([starts]);
        Bounded { encoder, frames: vec![first], taken: Vec::new(), cleared: 0 }
    }

    /// Tries the next length.
    pub fn deepen(&mut self, model: &Model, goal: Expr) -> Result<Option<Path>, Spent> {
        if self.frames.len() == self.cleared {
            let (taken, next) = self.encoder.step(model, &mut self.frames[self.cleared - 1]);
            self.taken.push(taken);
            self.frames.push(next);
        }
        let arrives = self.encoder.lit(&model.exprs, &mut self.frames[self.cleared], goal);
        if !self.encoder.solver.solve(&[arrives])? {
            self.encoder.solver.add([!arrives]);
            self.cleared += 1;
            return Ok(None);
        }
        let action =
            |taken: &Vec<Lit>| taken.iter().position(|&lit| self.encoder.solver.holds(lit));
        let states = self.frames.iter().map(|frame| self.encoder.values(frame)).collect();
        Ok(Some(Path {
            states,
            actions: self.taken.iter().map(action).collect(),
            ..Path::default()
        }))
    }
}
