//! Counters and any number of processes: a backward search over upward-closed sets
//! (Abdulla, Čerāns, Jonsson and Tsay, LICS 1996).
//!
//! A set is all that is at least some vector. A guard that bounds a counter from above, such as a
//! test for zero, is taken to hold of a whole set if it holds of that vector. This can only add
//! states, so a proof stands; a run that needs the added states is found out when it is followed.

use super::cases::{Cases, small};
use super::controls::{Controls, Graph, Rule};
use super::search::{At, Halt, Reached, Search, Space};
use crate::arithmetic::linear::Terms;
use crate::board::{Board, Finding, Method};
use crate::lang::expr::Expr;
use crate::lang::model::Model;
use crate::lang::path::Path;
use crate::options::Engine;
use crate::query::{Purpose, Query};

const METHOD: Method = (Engine::Counters, "backward search");
const NOT_MONOTONE: Halt =
    Halt::Unfit("one counter is subtracted from another, or compared with it");
/// The most vectors that one condition may come to.
const MAX_VECTORS: usize = 1 << 20;

/// A value for each slot that is a counter, in their order.
type Vector = Vec<i64>;

/// Counters with positive factors.
#[derive(Clone)]
struct Sum(Vec<(usize, i64)>);

impl Sum {
    fn new(model: &Model, terms: &Terms) -> Result<Sum, Halt> {
        let term = |(slot, factor): &(usize, _)| match small(factor)? {
            factor @ 1.. => Ok((model.integers().take_while(|it| it < slot).count(), factor)),
            _ => Err(NOT_MONOTONE),
        };
        terms.iter().map(term).collect::<Result<_, _>>().map(Sum)
    }
}

fn total(terms: &[(usize, i64)], vector: &[i64]) -> i64 {
    terms.iter().fold(0, |sum, &(at, factor)| sum.saturating_add(factor.saturating_mul(vector[at])))
}

/// Each sum with its least and its greatest value.
#[derive(Clone)]
struct Condition(Vec<(Sum, i64, i64)>);

impl Condition {
    fn of(model: &Model, case: &Cases) -> Result<Condition, Halt> {
        let limits =
            case.limits.iter().map(|it| Ok((Sum::new(model, &it.terms)?, it.low, it.high)));
        limits.collect::<Result<_, _>>().map(Condition)
    }

    fn holds(&self, vector: &[i64]) -> bool {
        self.0.iter().all(|(sum, low, high)| (*low..=*high).contains(&total(&sum.0, vector)))
    }

    /// Adds solutions that are at least `vector`, and among them all the minimal ones. Only the
    /// counters in `needs` are raised, each until its sum has the value beside it.
    fn solve(
        &self,
        needs: &[(&[(usize, i64)], i64)],
        vector: &mut Vector,
        found: &mut Vec<Vector>,
    ) -> Result<(), Halt> {
        let Some((&(terms, wanted), others)) = needs.split_first() else {
            found.extend(self.holds(vector).then(|| vector.clone()));
            return if found.len() > MAX_VECTORS { Err(Halt::OutOfMemory) } else { Ok(()) };
        };
        let has = total(terms, vector);
        let Some((&(at, factor), rest)) = terms.split_first().filter(|_| has < wanted) else {
            return if has < wanted { Ok(()) } else { self.solve(others, vector, found) };
        };
        let (old, enough) = (vector[at], (wanted - has - 1) / factor + 1);
        let mut needs = needs.to_vec();
        for more in if rest.is_empty() { enough } else { 0 }..=enough {
            vector[at] = old + more;
            needs[0] = (rest, wanted - factor * vector[at]);
            self.solve(&needs, vector, found)?;
        }
        vector[at] = old;
        Ok(())
    }

    fn needs(&self) -> impl Iterator<Item = (&[(usize, i64)], i64)> {
        self.0.iter().map(|(sum, low, _)| (&sum.0[..], *low))
    }
}

struct Effect {
    guard: Condition,
    /// Each counter that changes, and its new value as a sum and a constant.
    updates: Vec<(usize, Sum, i64)>,
}

fn rules(controls: &mut Controls, control: u32) -> Result<Vec<Rule<Effect>>, Halt> {
    let model = controls.model;
    controls.steps(control, |case, action| {
        let mut updates = Vec::new();
        for (at, slot) in model.integers().enumerate() {
            if let Ok(update) = action.updates.binary_search_by_key(&slot, |it| it.0) {
                let value = case.value(action.updates[update].1)?;
                updates.push((at, Sum::new(model, &value.terms)?, small(&value.constant)?));
            }
        }
        Ok(Effect { guard: Condition::of(model, case)?, updates })
    })
}

/// The states from which a goal can be reached.
struct Backward<'a, 'b> {
    graph: &'b mut Graph<'a, Effect>,
    counters: &'b [usize],
    goal: Expr,
}

impl Backward<'_, '_> {
    fn conditions(&mut self, control: u32, expr: Expr) -> Result<Vec<Condition>, Halt> {
        let model = self.graph.controls.model;
        self.graph.controls.enter(control).list(expr, |case| Ok(Condition::of(model, case)?))
    }

    /// The initial state in a set that has the fewest processes and tokens, with their number.
    fn least_initial(&mut self, at: &At<Self>) -> Result<Option<(i64, Vector)>, Halt> {
        let model = self.graph.controls.model;
        let fixed: Vec<Option<i64>> =
            self.counters.iter().map(|&it| model.slots[it].initial).collect();
        let least: Vector =
            fixed.iter().zip(&at.set).map(|(fixed, &low)| fixed.unwrap_or(low)).collect();
        if at.place >= self.graph.controls.initial || !Self::covers(&at.set, &least) {
            return Ok(None);
        }
        let mut found = Vec::new();
        for mut condition in self.conditions(at.place, model.initially)? {
            let pinned =
                fixed.iter().enumerate().filter_map(|(at, &it)| Some((Sum(vec![(at, 1)]), 0, it?)));
            condition.0.extend(pinned);
            condition.solve(
                &condition.needs().collect::<Vec<_>>(),
                &mut least.clone(),
                &mut found,
            )?;
        }
        let size = |vector: &Vector| {
            vector.iter().zip(&fixed).filter(|it| it.1.is_none()).map(|it| it.0).sum()
        };
        Ok(found.into_iter().map(|vector| (size(&vector), vector)).min())
    }

    fn state(&self, control: u32, vector: &[i64]) -> Vec<i64> {
        let mut state = self.graph.controls.values(control);
        self.counters.iter().zip(vector).for_each(|(&slot, &value)| state[slot] = value);
        state
    }
}

impl Space for Backward<'_, '_> {
    type Set = Vector;
    /// The rule that leads from this set to the one that it was found from.
    type Step = Option<usize>;

    fn start(&mut self, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        let mut vectors = Vec::new();
        for place in 0..self.graph.controls.len() as u32 {
            for goal in self.conditions(place, self.goal)? {
                goal.solve(
                    &goal.needs().collect::<Vec<_>>(),
                    &mut vec![0; self.counters.len()],
                    &mut vectors,
                )?;
            }
            found.extend(vectors.drain(..).map(|set| Reached { place, set, step: None, cost: 0 }));
        }
        Ok(())
    }

    fn expand(&mut self, from: &At<Self>, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        let mut vectors = Vec::new();
        for &number in self.graph.arriving(from.place) {
            let Rule { from: place, effect: Effect { guard, updates }, .. } =
                &self.graph.rules[number];
            let mut kept = from.set.clone();
            updates.iter().for_each(|update| kept[update.0] = 0);
            let arrives =
                updates.iter().map(|(at, sum, constant)| (&sum.0[..], from.set[*at] - constant));
            let mut needs: Vec<_> = guard.needs().chain(arrives).collect();
            needs.sort_by_key(|need| need.0.len());
            guard.solve(&needs, &mut kept, &mut vectors)?;
            let (place, step, cost) = (*place, Some(number), from.cost + 1);
            // Most rules lead back into the set itself, which spares a look at all the others.
            let new = vectors
                .drain(..)
                .filter(|set| place != from.place || !Self::covers(&from.set, set));
            found.extend(new.map(|set| Reached { place, set, step, cost }));
        }
        Ok(())
    }

    fn covers(larger: &Vector, smaller: &Vector) -> bool {
        larger.iter().zip(smaller).all(|(low, other)| low <= other)
    }

    fn set_bytes(set: &Vector) -> usize {
        8 * set.len()
    }

    fn bytes(&self) -> usize {
        self.graph.bytes()
    }
}

impl Backward<'_, '_> {
    /// The run from the least initial state in the last set of a trail, if it is a real one.
    fn witness(&mut self, trail: &[&At<Self>]) -> Result<Option<Path>, Halt> {
        let first = trail[trail.len() - 1];
        let Some((_, mut vector)) = self.least_initial(first)? else { return Ok(None) };
        let mut path = Path::at(self.state(first.place, &vector));
        for rule in trail.iter().rev().filter_map(|at| at.step) {
            let Rule { to, action, effect, .. } = &self.graph.rules[rule];
            if !effect.guard.holds(&vector) {
                return Ok(None);
            }
            let old = vector.clone();
            effect.updates.iter().for_each(|(at, sum, constant)| {
                vector[*at] = total(&sum.0, &old).saturating_add(*constant)
            });
            path.push(Some(*action), self.state(*to, &vector));
        }
        let arrives =
            self.conditions(trail[0].place, self.goal)?.iter().any(|goal| goal.holds(&vector));
        Ok(arrives.then_some(path))
    }
}

/// Answers one query, unless the effort runs out or the only runs that it finds are not real.
fn decide(board: &Board, query: usize, space: &mut Backward, effort: u64) -> Result<(), Halt> {
    let mut search = Search::new(true);
    if !search.exhaust(board, space, effort)? {
        return Ok(());
    }
    let mut failures = Vec::new();
    for (number, at) in search.all() {
        failures.extend(space.least_initial(at)?.map(|(size, _)| (size, at.cost, number)));
    }
    failures.sort_unstable();
    let Some(&(size, steps, _)) = failures.first() else {
        board.post(query, Finding::ABSENT, METHOD);
        return Ok(());
    };
    let mut first_real = |size: i64, steps: u64| {
        let tied = failures.iter().filter(|it| (it.0, it.1) == (size, steps));
        tied.map(|it| space.witness(&search.trail(it.2))).find_map(Result::transpose).transpose()
    };
    let Some(path) = first_real(size, steps)? else { return Ok(()) };
    let (larger, fewer, _) = *failures.iter().min_by_key(|it| (it.1, it.0)).expect("there is one");
    let shortcut =
        (fewer < steps && first_real(larger, fewer)?.is_some()).then_some((larger, fewer));
    let least = board.model.size(&path.states[0]);
    board.post_large(query, path, METHOD);
    board.annotate(query, |remarks| (remarks.least, remarks.shortcut) = (least, shortcut));
    Ok(())
}

/// Answers what it can with about this effort for each query.
pub fn run(board: &Board, effort: u64) -> Result<(), Halt> {
    // More processes never make a deadlock, so these sets cannot describe one.
    let is_wanted = |query: &Query| !query.is_hint() && query.purpose != Purpose::Deadlock;
    let mut goals = board.open_goals().filter(|it| is_wanted(&board.queries[it.0])).peekable();
    if goals.peek().is_none() {
        return Ok(());
    }
    let counters: Vec<usize> = board.model.integers().collect();
    let mut graph = Graph::new(Controls::new(board, board.model)?, rules);
    if !graph.complete(board, effort)? {
        return Ok(());
    }
    let mut setback = Ok(());
    for (query, goal) in goals {
        let mut space = Backward { graph: &mut graph, counters: &counters, goal };
        setback = setback.and(decide(board, query, &mut space, effort));
    }
    setback
}
