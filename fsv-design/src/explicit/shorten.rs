//! Makes a path to a goal shorter, within a fixed effort.

use super::context::Context;
use super::machine::Machine;
use super::pack::Steps;
use super::store::{NONE, Store};
use crate::lang::expr::Expr;
use crate::lang::path::Path;
use crate::query::Question;

/// The successors that each of the two methods may generate, beyond one pass over the path.
const EFFORT: usize = 1 << 20;

type Trail = Vec<Vec<u64>>;

struct Shortener<'a> {
    machine: Machine<'a>,
    steps: Steps,
    words: usize,
    goal: Expr,
}

pub fn shorten(context: &Context, query: usize, trail: Trail) -> Path {
    let Question::Reach(goal) = context.board.queries[query].question else {
        unreachable!("only goals have trails")
    };
    let mut shortener = Shortener {
        machine: context.machine(),
        steps: Steps::default(),
        words: context.words(),
        goal,
    };
    let trail = shortener.take_shortcuts(&trail);
    let trail = shortener.drop_steps(trail);
    let trail = shortener.take_shortcuts(&trail);
    shortener.machine.path(&trail)
}

impl Shortener<'_> {
    /// A shortest path among the states of the trail and those near it.
    fn take_shortcuts(&mut self, trail: &Trail) -> Trail {
        let mut near = Store::new(self.words);
        trail.iter().for_each(|state| _ = near.insert(state, NONE));
        let (mut next, mut effort) = (0, 0);
        while next < near.len() && effort < EFFORT / 16 {
            self.machine.expand(near.state(next as u32), &mut self.steps);
            self.steps.iter(self.words).for_each(|(_, state)| _ = near.insert(state, NONE));
            (next, effort) =
                (next + 1, effort + self.steps.states.len() * self.steps.actions.len().isqrt());
        }
        let mut seen = Store::new(self.words);
        seen.insert(&trail[0], NONE);
        let mut number = 0;
        while (number as usize) < seen.len() {
            if self.machine.holds(self.goal, seen.state(number)) {
                return seen.trail(number);
            }
            self.machine.expand(seen.state(number), &mut self.steps);
            for (_, state) in self.steps.iter(self.words).filter(|step| near.find(step.1).is_some())
            {
                seen.insert(state, number);
            }
            number += 1;
        }
        trail.clone()
    }

    /// Leaves out blocks of steps, ever smaller, while the other actions still lead to the goal.
    fn drop_steps(&mut self, mut trail: Trail) -> Trail {
        let mut action = |pair: &[Vec<u64>]| self.machine.path(pair).actions[0];
        let (mut actions, mut effort): (Vec<_>, _) =
            (trail.windows(2).map(&mut action).collect(), 0);
        let mut block = actions.len().div_ceil(2);
        while block > 0 {
            let mut start = 0;
            while start < actions.len() && effort < EFFORT {
                let (mut shorter, mut taken) =
                    (trail[..=start].to_vec(), actions[..start].to_vec());
                for (at, &action) in actions.iter().enumerate().skip(start + block) {
                    self.machine.expand(&shorter[taken.len()], &mut self.steps);
                    effort += self.steps.states.len() + 1;
                    // Of an action's outcomes, prefer the one that the trail had.
                    let outcomes =
                        self.steps.iter(self.words).filter(|step| Some(step.0 as usize) == action);
                    let distance = |state: &[u64]| {
                        state
                            .iter()
                            .zip(&trail[at + 1])
                            .map(|(a, b)| (a ^ b).count_ones())
                            .sum::<u32>()
                    };
                    if let Some((_, state)) = outcomes.min_by_key(|step| distance(step.1)) {
                        shorter.push(state.to_vec());
                        taken.push(action);
                    }
                }
                effort += start;
                match shorter
                    .iter()
                    .skip(start)
                    .position(|state| self.machine.holds(self.goal, state))
                {
                    Some(end) => {
                        (trail, actions) =
                            (shorter[..=start + end].to_vec(), taken[..start + end].to_vec())
                    }
                    None => start += block,
                }
            }
            block /= 2;
        }
        trail
    }
}
