//! Clocks: a forward search over zones.

mod automaton;
mod bounds;
mod divergence;
mod timing;
mod zone;

use automaton::{Automaton, resets};
use bounds::{Bounds, Precision};
use divergence::Divergence;
use timing::Leg;
use zone::Zone;

use super::cases::Exit;
use super::controls::Controls;
use super::search::{At, Goals, Halt, Reached, Search, Space};
use crate::board::{Board, Finding, Method};
use crate::lang::expr::Expr;
use crate::lang::model::{Model, Slot};
use crate::lang::path::Path;
use crate::lang::shape::{Domain, Shape};
use crate::options::Engine;
use crate::query::{Purpose, Question};

const METHOD: Method = (Engine::Zones, "breadth-first search");

/// The states that a query looks for.
#[derive(Clone, Copy)]
enum Goal {
    Where(Expr),
    /// Those in which this holds now and after every delay.
    Staying(Expr),
    TimeLock,
}

struct Forward<'a> {
    /// The design as it was written. The automaton may have an observer added.
    model: &'a Model,
    automaton: Automaton<'a>,
    goals: Vec<(usize, Goal)>,
    divergence: Option<Divergence>,
}

impl<'a> Forward<'a> {
    fn new(
        board: &Board<'a>,
        model: &'a Model,
        goals: Vec<(usize, Goal)>,
        precision: Precision,
    ) -> Result<Self, Halt> {
        // What else keeps a state from being a deadlock is tested by the actions themselves.
        let tested = goals.iter().filter_map(|(_, goal)| match *goal {
            Goal::Where(goal) => Some(goal),
            Goal::Staying(_) => Some(model.valid_end),
            Goal::TimeLock => None,
        });
        let automaton =
            Automaton::new(Controls::new(board, model)?, Bounds::new(model, tested, precision));
        Ok(Forward { model: board.model, automaton, goals, divergence: None })
    }

    /// The parts of a set that a query looks for.
    fn wanted(&mut self, query: usize, at: &At<Self>) -> Result<Vec<Zone>, Halt> {
        let (location, mut zones) = (self.automaton.location(at.place)?, Vec::new());
        let cases = self.automaton.controls.enter(at.place);
        match self.goals.iter().find(|goal| goal.0 == query).expect("it has been asked").1 {
            Goal::Where(goal) => {
                zones = cases.list(goal, |case| {
                    at.set.clone().within(location.guard(case)).ok_or(Exit::Dead)
                })?;
            }
            Goal::Staying(condition) => {
                let mut escapes = Vec::new();
                cases.each_until(Expr::TRUE, |case| {
                    case.require(condition, false)?;
                    Ok(escapes.push_mut(location.guard(case).collect::<Vec<_>>()).is_empty())
                })?;
                if escapes.last().is_none_or(|guard| !guard.is_empty()) {
                    let early: Vec<Zone> = escapes
                        .into_iter()
                        .filter_map(|it| location.past(0, it.into_iter()))
                        .collect();
                    zones = at.set.without(&early);
                }
            }
            Goal::TimeLock => {
                zones.extend(self.divergence.iter().flat_map(|it| it.locked(at.place, &at.set)))
            }
        }
        Ok(zones)
    }
}

impl Space for Forward<'_> {
    type Set = Zone;
    /// The position of the case among those of all actions at the control state before.
    type Step = u32;

    fn start(&mut self, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        for place in 0..self.automaton.controls.initial {
            let location = self.automaton.location(place)?;
            let set = location.future(Zone::zero(location.clocks.len()));
            found.extend(set.map(|set| Reached { place, set, step: 0, cost: 0 }));
        }
        Ok(())
    }

    fn expand(&mut self, from: &At<Self>, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        let (before, mut cases) = (self.automaton.location(from.place)?, 0);
        let rules = self.automaton.controls.steps(from.place, |case, action| {
            let resets = resets(case, action)?;
            cases += 1;
            Ok((cases, from.set.clone().within(before.guard(case)).ok_or(Exit::Dead)?, resets))
        })?;
        for rule in rules {
            let (after, (step, zone, resets)) = (self.automaton.location(rule.to)?, rule.effect);
            let set = after.future(zone.image(&after.sources(&before, &resets)));
            found.extend(set.map(|set| Reached { place: rule.to, set, step, cost: from.cost + 1 }));
        }
        Ok(())
    }

    fn covers(larger: &Zone, smaller: &Zone) -> bool {
        larger.includes(smaller)
    }

    fn widen(&mut self, new: &mut At<Self>, _: impl Iterator<Item = u32>) -> Result<(), Halt> {
        let (location, mut zone) =
            (self.automaton.location(new.place)?, std::mem::take(&mut new.set));
        zone.extrapolate(&location.tested);
        new.set = zone.within(location.stay.iter().copied()).expect("it has only grown");
        Ok(())
    }

    fn forget(set: &mut Zone) {
        *set = Zone::default();
    }

    fn set_bytes(set: &Zone) -> usize {
        set.bytes()
    }

    fn bytes(&self) -> usize {
        self.automaton.bytes()
    }
}

impl Goals for Forward<'_> {
    fn meets(&mut self, _: &Board, query: usize, at: &At<Self>) -> Result<bool, Halt> {
        Ok(!self.wanted(query, at)?.is_empty())
    }

    fn witness(
        &mut self,
        _: &Board,
        query: usize,
        trail: &[&At<Self>],
    ) -> Result<Option<Path>, Halt> {
        let locations = trail.iter().map(|at| self.automaton.location(at.place));
        let (locations, mut legs) = (locations.collect::<Result<Vec<_>, _>>()?, Vec::new());
        for (index, (at, location)) in trail.iter().zip(&locations).enumerate() {
            let (taken, mut cases) = (trail.get(index + 1).map(|next| next.step), 0);
            let mut rules = self.automaton.controls.steps(at.place, |case, action| {
                let resets = resets(case, action)?;
                cases += 1;
                (Some(cases) == taken)
                    .then(|| (location.guard(case).collect(), resets))
                    .ok_or(Exit::Dead)
            })?;
            let (guard, step) =
                rules.pop().map(|it| (it.effect.0, (it.action, it.effect.1))).unzip();
            let slots = self.automaton.controls.values(at.place);
            legs.push(Leg { slots, location, guard: guard.unwrap_or_default(), step });
        }
        Ok(self.wanted(query, trail[trail.len() - 1])?.iter().find_map(|zone| {
            legs.last_mut()?.guard = zone.edges().collect();
            timing::run(self.model, &legs)
        }))
    }
}

/// The design with a clock that runs while a response is due, and the states in which it is late.
fn observed(model: &Model, trigger: Expr, goal: Expr, within: i64) -> (Model, Expr) {
    let (mut model, [flag, clock]) = (model.clone(), [0, 1].map(|new| model.slots.len() + new));
    model.slots.push(Slot { domain: Shape::BOOL.domains()[0], initial: None });
    model.slots.push(Slot { domain: Domain::CLOCK, initial: Some(0) });
    let (is_due, waited) = (model.slot_expr(flag), model.slot_expr(clock));
    let exprs = &mut model.exprs;
    let (unmet, asked) = (exprs.not(goal), exprs.or([is_due, trigger]));
    let (starts_due, stays_due) = (exprs.and([trigger, unmet]), exprs.and([asked, unmet]));
    let starts = exprs.eq(is_due, starts_due);
    model.initially = exprs.and([model.initially, starts]);
    for action in &mut model.actions {
        let next = exprs.after(&[stays_due], &action.updates)[0];
        action.updates.extend([(flag, next), (clock, exprs.ite(is_due, waited, Expr::FALSE))]);
    }
    let limit = exprs.int(2 * within);
    let is_past = exprs.lt(limit, waited);
    let is_late = exprs.and([is_due, is_past]);
    (model, is_late)
}

/// A goal that is met only by values that extrapolation has added is looked for again, more precisely.
fn decide(board: &Board, model: &Model, mut goals: Vec<(usize, Goal)>) -> Result<(), Halt> {
    for precision in [Precision::Polar, Precision::Symmetric, Precision::Global] {
        goals.retain(|goal| board.is_open(goal.0));
        if goals.iter().all(|goal| board.queries[goal.0].is_hint()) {
            return Ok(());
        }
        let listed = |locks: bool| -> Vec<usize> {
            goals
                .iter()
                .filter(|it| matches!(it.1, Goal::TimeLock) == locks)
                .map(|it| it.0)
                .collect()
        };
        let (mut space, mut search) =
            (Forward::new(board, model, goals.clone(), precision)?, Search::new(true));
        let (mut others, mut locks) = (listed(false), listed(true));
        search.goes_on = !locks.is_empty();
        if !search.decide((board, METHOD), &mut space, &mut others, u64::MAX)? {
            continue;
        }
        std::ptr::eq(model, board.model).then(|| super::measured(board, search.places()));
        let Some(&query) = locks.first() else { continue };
        let reached: Vec<bool> =
            (0..space.automaton.controls.len() as u32).map(|it| search.has_reached(it)).collect();
        let divergence =
            space.divergence.insert(Divergence::new(board, &mut space.automaton, &reached)?);
        if search.kept().all(|at| divergence.locked(at.place, &at.set).is_empty()) {
            board.post(query, Finding::ABSENT, METHOD);
        } else {
            // The shortest way to one may be through sets that have since been covered.
            drop(search);
            Search::new(true).decide((board, METHOD), &mut space, &mut locks, u64::MAX)?;
        }
    }
    goals.retain(|goal| board.is_open(goal.0) && !board.queries[goal.0].is_hint());
    if goals.is_empty() {
        Ok(())
    } else {
        Err(Halt::Unfit("the times of a run that fails pass 2^63"))
    }
}

pub fn run(board: &Board) -> Result<(), Halt> {
    if board.counting {
        let (mut space, mut search) =
            (Forward::new(board, board.model, Vec::new(), Precision::Polar)?, Search::new(false));
        return search
            .exhaust(board, &mut space, u64::MAX)
            .map(|_| super::measured(board, search.places()));
    }
    let goals = board.open().filter_map(|(query, question)| match question {
        Question::Reach(dead) if board.queries[query].purpose == Purpose::Deadlock => {
            Some((query, Goal::Staying(dead)))
        }
        Question::Reach(goal) => Some((query, Goal::Where(goal))),
        Question::TimeLock => Some((query, Goal::TimeLock)),
        _ => None,
    });
    let mut result = decide(board, board.model, goals.collect());
    for (query, question) in board.open() {
        if let Question::Late { trigger, goal, within } = question {
            let (model, is_late) = observed(board.model, trigger, goal, within);
            result = result.and(decide(board, &model, vec![(query, Goal::Where(is_late))]));
        }
    }
    result
}
