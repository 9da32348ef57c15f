//! Unbounded integers. No method decides them, so three take turns: a bounded search for failures,
//! IC3 over predicates for proofs, and an analysis of equations that gives IC3 facts to build on.

mod abstraction;
mod bounded;
mod encode;
mod hull;
mod ic3;
mod invariant;
mod predicates;
mod refine;
mod smt_lib;

use std::collections::BTreeSet;

use bounded::Bounded;
use hull::Hull;
use ic3::{Answer, Ic3};

use super::search::Halt;
use crate::arithmetic::{Effort, Spent};
use crate::board::{Board, Finding, Invariant, Method};
use crate::lang::expr::{Expr, Node};
use crate::lang::model::Model;
use crate::lang::notation::Names;
use crate::lang::operators::MAX_FACTORS;
use crate::lang::path::Path;
use crate::options::Engine;

const BOUNDED: Method = (Engine::Integers, "bounded search");
const IC3: Method = (Engine::Integers, "IC3 over predicates");

/// The effort of each method in the first round, of which the bounded search gets only half. It
/// grows by half from one round to the next.
const FIRST_SLICE: i64 = 30_000;
/// The slice after which a property is left `bounded`, unless an option says how far to go.
const LAST_SLICE: i64 = 40_000_000;
/// The same, once some property has failed.
const GRACE_SLICE: i64 = 2_000_000;
/// The effort that can fill a megabyte.
const WORK_PER_MEGABYTE: i64 = 500_000;

enum Outcome {
    Run(Path, Method),
    Proof(Vec<Expr>),
}

/// The search for one goal.
struct Attempt {
    /// Its expressions grow with the predicates.
    model: Model,
    goal: Expr,
    effort: Effort,
    bounded: Bounded,
    hull: Option<Hull>,
    facts: Vec<Expr>,
    ic3: Option<Ic3>,
    slice: i64,
}

/// Calls `step` until it has an answer, or has spent its slice.
fn persist<T>(
    effort: &Effort,
    slice: i64,
    mut step: impl FnMut() -> Result<Option<T>, Spent>,
) -> Option<T> {
    effort.left.set(slice);
    std::iter::repeat_with(|| effort.check().and_then(|()| step()))
        .map_while(Result::ok)
        .flatten()
        .next()
}

impl Attempt {
    fn new(board: &Board, mut model: Model, goal: Expr) -> Attempt {
        let effort = Effort { left: Default::default(), stop: board.stop.clone() };
        let (hull, ic3) = (Some(Hull::new(&mut model)), Some(Ic3::new(&mut model, goal, &effort)));
        let bounded = Bounded::new(&model, &effort);
        Attempt { model, goal, effort, bounded, hull, facts: Vec::new(), ic3, slice: FIRST_SLICE }
    }

    /// No run that is shorter than this reaches the goal.
    fn cleared(&self) -> usize {
        self.bounded.cleared.max(self.ic3.as_ref().map_or(0, Ic3::cleared))
    }

    fn is_over(&self, board: &Board) -> bool {
        let (depth, is_timed) =
            (board.settings.chosen.depth, board.settings.chosen.max_duration.is_some());
        let is_asked_for_more = depth.map_or(is_timed, |depth| self.cleared() <= depth);
        board.is_stopped()
            || (self.slice > GRACE_SLICE && board.has_enough())
            || (self.slice > LAST_SLICE && !is_asked_for_more)
            || self.slice / WORK_PER_MEGABYTE >= board.settings.megabytes() as i64
    }

    fn round(&mut self, board: &Board) -> Option<Outcome> {
        let Attempt { model, goal, effort, bounded, .. } = self;
        let slice = self.slice;
        self.slice += slice / 2;
        board.progress.fetch_add(slice as u64, std::sync::atomic::Ordering::Relaxed);
        if let Some(hull) = &mut self.hull
            && let Some(facts) = persist(effort, slice, || hull.advance(model, effort))
        {
            self.ic3
                .iter_mut()
                .for_each(|ic3| facts.iter().for_each(|&fact| ic3.learn(model, fact)));
            (self.hull, self.facts) = (None, facts);
        }
        match self.ic3.as_mut().and_then(|ic3| persist(effort, slice, || ic3.advance(model))) {
            Some(Answer::Run(path)) => return Some(Outcome::Run(path, IC3)),
            Some(Answer::Invariant(clauses)) => {
                effort.left.set(i64::MAX);
                let parts = [&self.facts[..], &clauses].concat();
                return invariant::essential(model, &parts, *goal, effort).ok().map(Outcome::Proof);
            }
            Some(Answer::Stuck) => self.ic3 = None,
            None => {}
        }
        let depth = board.settings.chosen.depth.unwrap_or(usize::MAX);
        let deepen =
            || if bounded.cleared > depth { Err(Spent) } else { bounded.deepen(model, *goal) };
        persist(effort, slice / 2, deepen).map(|path| Outcome::Run(path, BOUNDED))
    }
}

/// Looks for failures with fewer and fewer processes. Gives the last, and its number if no smaller
/// one fails.
fn least(
    board: &Board,
    goal: Expr,
    mut path: Path,
    mut method: Method,
) -> (Path, Method, Option<i64>) {
    loop {
        let (mut model, size) = (board.model.clone(), board.model.size(&path.states[0]));
        let Some(size) = size.filter(|size| size.abs() < 1 << 60) else {
            return (path, method, None);
        };
        let free: Vec<Expr> =
            board.model.free_counters().map(|slot| model.slot_expr(slot)).collect();
        let excess = model.exprs.sum(free, -size);
        let is_smaller = model.exprs.lt(excess, Expr::FALSE);
        model.initially = model.exprs.and([model.initially, is_smaller]);
        let mut attempt = Attempt::new(board, model, goal);
        match std::iter::from_fn(|| (!attempt.is_over(board)).then(|| attempt.round(board)))
            .flatten()
            .next()
        {
            Some(Outcome::Run(smaller, by)) => (path, method) = (smaller, by),
            proof => return (path, method, proof.map(|_| size)),
        }
    }
}

fn post(board: &Board, query: usize, attempt: &mut Attempt, outcome: Outcome, of_counters: bool) {
    match outcome {
        Outcome::Run(path, method) => {
            let (path, method, least) = if of_counters {
                least(board, attempt.goal, path, method)
            } else {
                (path, method, None)
            };
            board.post_large(query, path, method);
            board.annotate(query, |remarks| remarks.least = least);
        }
        Outcome::Proof(parts) => {
            let (model, name) = (&mut attempt.model, &board.queries[query].name);
            let (all, names) = (model.exprs.and(parts.clone()), Names::new(model));
            let mut conditions: Vec<String> =
                parts.iter().map(|&part| names.condition(&model.exprs, part)).collect();
            let mut seen = BTreeSet::new();
            conditions.retain(|condition| seen.insert(condition.clone()));
            let smt_lib = smt_lib::script(model, name, all, attempt.goal);
            board.post(query, Finding::ABSENT, IC3);
            board.annotate(query, |remarks| {
                remarks.invariant = Some(Invariant { conditions, smt_lib })
            });
        }
    }
}

/// With `of_counters`, a failure is one with the fewest processes.
pub fn run(board: &Board, of_counters: bool) -> Result<(), Halt> {
    let claims = || board.open_goals().filter(|goal| !board.queries[goal.0].is_hint());
    let (model, exprs) = (board.model, &board.model.exprs);
    let roots =
        model.actions.iter().flat_map(|action| action.roots()).chain(claims().map(|goal| goal.1));
    let is_wide = |it: Expr| exprs.spread(it) >= MAX_FACTORS;
    if exprs.cone(roots.chain([model.initially])).into_iter().any(|expr| match exprs[expr] {
        Node::Mul(a, b) => is_wide(a) && is_wide(b),
        Node::Div(_, divisor) | Node::Rem(_, divisor) => is_wide(divisor),
        _ => false,
    }) {
        return Err(Halt::Unfit(
            "it multiplies or divides by a number with more than 4,096 values",
        ));
    }
    let mut attempts: Vec<_> =
        claims().map(|(query, goal)| (query, Attempt::new(board, model.clone(), goal))).collect();
    while !attempts.is_empty() {
        attempts.retain_mut(|(query, attempt)| {
            if !board.is_open(*query) {
                return false;
            } else if let Some(outcome) = attempt.round(board) {
                post(board, *query, attempt, outcome, of_counters);
                return false;
            }
            let finding = match attempt.cleared().checked_sub(1) {
                Some(depth) => Finding::Bounded(depth),
                None => Finding::Open("the solver's effort ran out".to_owned()),
            };
            board.post(*query, finding, BOUNDED);
            true
        });
        attempts.retain(|(_, attempt)| !attempt.is_over(board));
    }
    Ok(())
}
