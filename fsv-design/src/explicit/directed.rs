//! The searches that expand one state at a time: depth-first, best-first and A*.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::context::Context;
use super::heuristic::Heuristic;
use super::machine::{Goal, Machine};
use super::pack::Steps;
use super::reduce::Reducer;
use super::shorten::shorten;
use super::store::{NONE, Store};
use crate::board::{Method, Size};
use crate::options::Engine;

/// The effort of a probe: the states that it stores, and the parts of estimates that it computes.
const PROBE_STATES: usize = 20_000;
const PROBE_PARTS: usize = 40_000_000;

#[derive(Clone, Copy)]
pub enum Order {
    Depth,
    BestFirst(Goal),
    /// Best-first, within a small budget.
    Probe(Goal),
    AStar(Goal),
}

struct Frontier<'a> {
    order: Order,
    store: Store,
    /// For each state, the steps that lead to it and whether it has been expanded.
    marks: Vec<(u32, bool)>,
    /// The lowest cost first, then the lowest estimate, then the newest state.
    queue: BinaryHeap<(Reverse<(u32, u32)>, u32)>,
    heuristic: Option<Heuristic<'a>>,
}

impl Frontier<'_> {
    fn offer(&mut self, machine: &mut Machine, state: &[u64], parent: u32, distance: u32) {
        let (number, new) = self.store.insert(state, parent);
        let astar = matches!(self.order, Order::AStar(_));
        if new {
            self.marks.push((distance, false));
        } else if astar && distance < self.marks[number as usize].0 {
            self.marks[number as usize] = (distance, false);
            self.store.parents[number as usize] = parent;
        } else {
            return;
        }
        let estimate =
            self.heuristic.as_mut().map_or(0, |heuristic| heuristic.estimate(machine, state));
        self.queue.push((Reverse((if astar { distance + estimate } else { 0 }, estimate)), number));
    }

    /// Whether the search has used up its own budget or the check's.
    fn poll(&self, context: &Context, method: Method) -> ControlFlow<()> {
        let parts = self.heuristic.as_ref().map_or(0, Heuristic::size);
        if matches!(self.order, Order::Probe(_))
            && (self.store.len() * parts > PROBE_PARTS
                || self.store.len() > PROBE_STATES.max(parts * 50))
        {
            return ControlFlow::Break(());
        }
        context.poll(
            self.store.len(),
            self.store.bytes() + self.marks.len() * 8 + self.queue.len() * 12,
            method,
        )
    }
}

/// Searches until the goal that steers it is met; depth-first, until all are.
pub fn search(context: &Context, order: Order) {
    let (board, words) = (context.board, context.words());
    let (target, name) = match order {
        Order::Depth => (None, "depth-first search"),
        Order::BestFirst(goal) | Order::Probe(goal) => (Some(goal), "best-first search"),
        Order::AStar(goal) => (Some(goal), "A* search"),
    };
    let (method, astar) = ((Engine::Explicit, name), matches!(order, Order::AStar(_)));
    let heuristic =
        target.map(|goal| Heuristic::new(board.model, &context.writers, goal.predicate, astar));
    let mut frontier = Frontier {
        order,
        store: Store::new(words),
        marks: Vec::new(),
        queue: BinaryHeap::new(),
        heuristic,
    };
    let (mut machine, mut steps, mut edges) = (context.machine(), Steps::default(), 0);
    // A probe is after one path, and a reduction could only lead it astray.
    let mut reducer =
        Reducer::new(context.dependence.as_ref().filter(|_| !matches!(order, Order::Probe(_))));

    let mut tries = 0;
    let seeded = context.initial_states(|state| {
        state.into_iter().for_each(|state| frontier.offer(&mut machine, state, NONE, 0));
        tries += 1;
        if matches!(order, Order::Probe(_)) && tries > PROBE_STATES {
            ControlFlow::Break(())
        } else {
            frontier.poll(context, method)
        }
    });
    let (mut state, mut deferred) = (Vec::new(), Vec::new());
    let mut expand_all = || {
        seeded?;
        while let Some((_, number)) = frontier.queue.pop() {
            if std::mem::replace(&mut frontier.marks[number as usize].1, true) {
                continue;
            }
            frontier.store.state(number).clone_into(&mut state);
            machine.expand(&state, &mut steps);
            for query in
                machine.test(&state, &steps).into_iter().filter(|&query| board.is_open(query))
            {
                // Only a search steered to a goal finds a shortest path to it, and its turn will come.
                if astar
                    && target.is_some_and(|goal| goal.query != query)
                    && !board.queries[query].is_hint()
                {
                    deferred.push(query);
                    continue;
                }
                let shortest = astar && reducer.saved == 0;
                let trail = || frontier.store.trail(number);
                context.post(query, shortest, method, || {
                    if shortest { machine.path(&trail()) } else { shorten(context, query, trail()) }
                });
            }
            if !target.map_or_else(|| board.needs_states(), |goal| board.is_open(goal.query)) {
                return ControlFlow::Break(());
            }
            reducer.reduce(&mut machine, &state, &mut steps, |next| {
                frontier.store.find(next).is_none_or(|next| !frontier.marks[next as usize].1)
            });
            edges += steps.actions.len() as u64;
            let distance = frontier.marks[number as usize].0 + 1;
            steps
                .iter(words)
                .rev()
                .for_each(|(_, next)| frontier.offer(&mut machine, next, number, distance));
            frontier.poll(context, method)?;
        }
        ControlFlow::Continue(())
    };
    let complete = expand_all().is_continue();
    let size = Size {
        states: frontier.store.len().to_string(),
        edges: (!astar).then_some(edges),
        depth: None,
        exact: complete && reducer.saved == 0,
        orbits: false,
    };
    if complete { context.exhausted(size, &deferred, method) } else { context.measured(size) }
}
