//! IC3 over predicates (Bradley, VMCAI 2011). A run that turns out spurious adds predicates, and
//! all that has been learnt stays true.

use super::abstraction::{Abstraction, Literal};
use super::predicates;
use super::refine::{self, Move, Verdict};
use crate::arithmetic::solver::Lit;
use crate::arithmetic::{Effort, Spent};
use crate::lang::expr::Expr;
use crate::lang::model::Model;
use crate::lang::path::Path;

/// The states in which all these hold. It is sorted.
type Cube = Vec<Literal>;

pub enum Answer {
    /// No shorter run reaches the goal.
    Run(Path),
    /// Conditions that are inductive together with the known facts, and rule the goal out.
    Invariant(Vec<Expr>),
    /// A spurious run has led to no new predicate.
    Stuck,
}

pub struct Ic3 {
    system: Abstraction,
    effort: Effort,
    goal: Expr,
    /// Frame `k` has the cubes that are known not to be reached in `k` steps, but not in more, and
    /// the literal that turns them and all later ones on.
    frames: Vec<(Lit, Vec<Cube>)>,
}

impl Ic3 {
    pub fn new(model: &mut Model, goal: Expr, effort: &Effort) -> Ic3 {
        let mut system = Abstraction::new(model, effort);
        for predicate in predicates::initial(model, goal) {
            system.add(model, predicate);
        }
        Ic3 { frames: vec![(system.is_initial, Vec::new())], system, effort: effort.clone(), goal }
    }

    /// No run that is shorter than this reaches the goal.
    pub fn cleared(&self) -> usize {
        self.frames.len() - 1
    }

    /// Takes in a condition that holds in every reachable state.
    pub fn learn(&mut self, model: &Model, fact: Expr) {
        let holds = self.system.lit(model, fact);
        self.system.solver().add([holds]);
    }

    /// The literals of `cube` that were needed to refute `given` with `lit` of each. `None` if
    /// there is a solution.
    fn refute(
        &mut self,
        given: &[Lit],
        cube: &[Literal],
        lit: fn(&Abstraction, Literal) -> Lit,
    ) -> Result<Option<Cube>, Spent> {
        let lits: Vec<Lit> = cube.iter().map(|&it| lit(&self.system, it)).collect();
        let solver = self.system.solver();
        let is_refuted = !solver.solve(&[given, &lits].concat())?;
        Ok(is_refuted.then(|| {
            cube.iter().zip(lits).filter(|it| solver.used(it.1)).map(|it| *it.0).collect()
        }))
    }

    /// Runs `query` with a literal that turns a clause on for that time only.
    fn supposing<T>(&mut self, clause: Vec<Lit>, query: impl FnOnce(&mut Self, Lit) -> T) -> T {
        let switch = self.system.solver().fresh();
        self.system.solver().add(clause.into_iter().chain([!switch]));
        let answer = query(self, switch);
        self.system.solver().add([!switch]);
        answer
    }

    /// A part of `cube` that no initial state has, and that no step from the frame before `level`
    /// enters. Where there is none, the solver's solution is such a step.
    fn unreachable_part(&mut self, cube: &[Literal], level: usize) -> Result<Option<Cube>, Spent> {
        let (frame, steps) = (self.frames[level - 1].0, self.system.steps);
        let outside = cube.iter().map(|&it| !self.system.now(it)).collect();
        let part = self.supposing(outside, |it, outside| {
            it.refute(&[frame, steps, outside], cube, Abstraction::next)
        })?;
        let Some(mut part) = part else { return Ok(None) };
        if self.may_start(&part)? {
            let needed = self.refute(&[self.frames[0].0], cube, Abstraction::now)?;
            part.extend(needed.expect("the whole cube has no initial state"));
            part.sort_unstable();
            part.dedup();
        }
        Ok(Some(part))
    }

    fn may_start(&mut self, cube: &[Literal]) -> Result<bool, Spent> {
        Ok(self.refute(&[self.frames[0].0], cube, Abstraction::now)?.is_none())
    }

    /// Drops what literals it can, the latest predicates first, since they are the most particular.
    fn generalise(&mut self, mut cube: Cube, level: usize) -> Result<Cube, Spent> {
        for literal in cube.clone().into_iter().rev() {
            let rest: Cube = cube.iter().copied().filter(|&it| it != literal).collect();
            if rest.len() < cube.len() && !self.may_start(&rest)? {
                cube = self.unreachable_part(&rest, level)?.unwrap_or(cube);
            }
        }
        Ok(cube)
    }

    fn record(&mut self, cube: Cube, level: usize) {
        let clause: Vec<Lit> =
            cube.iter().map(|&it| !self.system.now(it)).chain([!self.frames[level].0]).collect();
        self.system.solver().add(clause);
        for (_, cubes) in &mut self.frames[1..=level] {
            cubes.retain(|old| !cube.iter().all(|literal| old.binary_search(literal).is_ok()));
        }
        self.frames[level].1.push(cube);
    }

    /// The state before the step in the solver's solution, with only the predicates that make sure
    /// of a step into `target` if any do.
    fn predecessor(
        &mut self,
        model: &mut Model,
        target: &[Literal],
    ) -> Result<(Cube, Move), Spent> {
        let (state, (step, lits)) = (self.system.state(), self.system.taken(model));
        let misses =
            target.iter().map(|&it| !self.system.next(it)).chain([!self.system.steps]).collect();
        let needed = self.supposing(misses, |it, misses| {
            it.refute(&[&lits[..], &[misses]].concat(), &state, Abstraction::now)
        })?;
        Ok((needed.unwrap_or(state), step))
    }

    /// Shows that the last frame cannot reach `cube`, or gives moves from an initial cube to it.
    fn block(&mut self, model: &mut Model, cube: Cube) -> Result<Option<Vec<Move>>, Spent> {
        let top = self.frames.len() - 1;
        // Each move leads from the cube after its position to the one at it.
        let (mut stack, mut moves) = (vec![cube], Vec::new());
        while let Some(cube) = stack.last() {
            let (cube, mut level) = (cube.clone(), top + 1 - stack.len());
            if level == 0 || self.may_start(&cube)? {
                return Ok(Some(moves.into_iter().rev().collect()));
            }
            let Some(part) = self.unreachable_part(&cube, level)? else {
                let (before, step) = self.predecessor(model, &cube)?;
                stack.push(before);
                moves.push(step);
                continue;
            };
            let mut part = self.generalise(part, level)?;
            while level < top
                && let Some(later) = self.unreachable_part(&part, level + 1)?
            {
                (part, level) = (later, level + 1);
            }
            self.record(part, level);
            stack.pop();
            moves.pop();
        }
        Ok(None)
    }

    /// Opens a frame, and moves each cube as far on as it stays unreachable. Gives the first frame
    /// that is left with none of its own.
    fn propagate(&mut self) -> Result<Option<usize>, Spent> {
        let (last, new) = (self.frames.len() - 1, self.system.solver().fresh());
        if last > 0 {
            let frame = self.frames[last].0;
            self.system.solver().add([!frame, new]);
        }
        self.frames.push((new, Vec::new()));
        for level in 1..=last {
            for cube in self.frames[level].1.clone() {
                let given = [self.frames[level].0, self.system.steps];
                if self.frames[level].1.contains(&cube)
                    && self.refute(&given, &cube, Abstraction::next)?.is_some()
                {
                    self.record(cube, level + 1);
                }
            }
            if self.frames[level].1.is_empty() {
                return Ok(Some(level));
            }
        }
        Ok(None)
    }

    /// Rules out one way to the goal, or opens the next frame.
    pub fn advance(&mut self, model: &mut Model) -> Result<Option<Answer>, Spent> {
        let (top, is_goal) =
            (self.frames[self.frames.len() - 1].0, self.system.lit(model, self.goal));
        if !self.system.solver().solve(&[top, is_goal])? {
            let Some(level) = self.propagate()? else { return Ok(None) };
            let cubes = self.frames[level..].iter().flat_map(|frame| &frame.1);
            let clauses = cubes.map(|cube| {
                let others: Vec<Expr> =
                    cube.iter().map(|&(it, value)| self.system.expr(model, (it, !value))).collect();
                model.exprs.or(others)
            });
            return Ok(Some(Answer::Invariant(clauses.collect())));
        }
        let state = self.system.state();
        let cube = self.refute(&[!is_goal], &state, Abstraction::now)?.unwrap_or(state);
        let Some(moves) = self.block(model, cube)? else { return Ok(None) };
        Ok(match refine::follow(model, &moves, self.goal, &self.effort)? {
            Verdict::Real(path) => Some(Answer::Run(path)),
            Verdict::Spurious(refutation) => (!refutation
                .refine(model, |model, predicate| self.system.add(model, predicate)))
            .then_some(Answer::Stuck),
        })
    }
}
