//! Threads that spin or yield when nothing else can move: do they ever get on by themselves?

use super::forward::{Purpose, TRIALS};
use super::thread::State;
use super::turn::values;
use super::{Execution, Failure, Lesson, Reply};
use crate::graph::operation::Role;
use crate::graph::{Kind, NONE, Request, Stamp};

const NUDGES_FOR_EACH_STEP: usize = 64;

const YIELD_WEIGHT: u32 = 1 << 10;
/// Hints in a row, by weight, that show a loop to wait on something that fsv cannot see.
const HIDDEN_SPIN: u32 = 1 << 22;
const MAX_YIELDS: usize = 1 << 12;

impl Execution {
    pub(super) fn renew_trials(&mut self) {
        self.threads.iter_mut().for_each(|thread| thread.extras.turn.trials = 0);
    }

    /// Nothing is enabled. Finds a held thread that may yet get on by itself.
    pub(super) fn rouse(&mut self) -> Option<usize> {
        if self.discarding {
            return None;
        }
        let held =
            || (0..self.threads.len()).filter(|&slot| self.threads[slot].state == State::Held);
        let turn = |slot: usize| &self.threads[slot].extras.turn;
        // It may have stopped in the part of its turn in which it shuts the others out.
        let is_waited_for = |&step: &Stamp| {
            let event = &self.graph[step];
            let waiters = self.threads.iter().filter(|thread| thread.state == State::Waiting);
            values(&self.graph, event).1.is_some()
                && waiters
                    .filter_map(|thread| thread.pending)
                    .any(|request| request.location == event.location)
        };
        // Or outside the part in which it shows another spinner what that one is looking for.
        let shows_briefly = |slot: usize| {
            let steps = |slot: usize| turn(slot).steps.iter().map(|&step| &self.graph[step]);
            let is_polled = |location| {
                held().any(|other| {
                    other != slot && steps(other).any(|event| event.location == location)
                })
            };
            let stores = || {
                steps(slot).filter(|event| {
                    event.kind == Kind::Store && event.operation.role != Role::Bookkeeping
                })
            };
            stores().any(|a| {
                stores().any(|b| a.location == b.location && a.operands[0] != b.operands[0])
                    && is_polled(a.location)
            })
        };
        let obstructs = |&slot: &usize| {
            (turn(slot).changes_atomics
                || turn(slot).steps.iter().any(is_waited_for)
                || shows_briefly(slot))
                && turn(slot).nudges < NUDGES_FOR_EACH_STEP * turn(slot).steps.len()
        };
        if let Some(slot) = held().find(obstructs) {
            let thread = &mut self.threads[slot];
            (thread.state, thread.extras.turn.nudged) = (State::Running, true);
            thread.extras.turn.nudges += 1;
            return Some(slot);
        }
        let slot = held().min_by_key(|&slot| (turn(slot).trials, self.threads[slot].last))?;
        let trials = turn(slot).trials;
        let yields = turn(slot).steps.is_empty();
        let turns = match TRIALS.get(trials) {
            Some(&turns) => turns,
            None if trials == TRIALS.len() && self.draining && !turn(slot).chooses => {
                self.options.patience
            }
            None => return None,
        };
        if yields {
            let thread = &mut self.threads[slot];
            (thread.state, thread.extras.turn.nudged) = (State::Running, true);
        } else {
            self.threads[slot].extras.turn.trials += 1;
            self.start_forward(slot, Purpose::Trial, turns);
        }
        Some(slot)
    }

    /// Notes a spin hint or a yield. Returns whether it must be an event.
    #[inline]
    pub fn hint(&mut self, yields: bool) -> Option<bool> {
        let thread = &mut self.threads[self.current];
        thread.hinted_at = thread.time + 1;
        if yields {
            thread.yielded_at = thread.time + 1;
        }
        thread.hints += if yields { YIELD_WEIGHT } else { 1 };
        if self.options.knowledge.hidden_spins {
            return Some(thread.hints > YIELD_WEIGHT && thread.forward.is_none());
        }
        if thread.hints > HIDDEN_SPIN {
            self.learn(Lesson::HiddenSpins)?;
        }
        Some(false)
    }

    /// Holds a yielding thread until no other can move.
    #[cold]
    pub(super) fn yield_to_others(&mut self, request: &Request) -> Option<Reply> {
        if std::mem::take(&mut self.extras().turn.nudged) {
            let stamp = self.graph.add(self.current, request);
            self.advance(stamp);
            return Some(Reply::Read(0));
        }
        let idle = self.graph.events.iter().rev().take(MAX_YIELDS);
        if idle.take_while(|event| event.kind == Kind::Yield).count() == MAX_YIELDS {
            let turns = vec![vec![self.thread().last]];
            self.fail(Failure::Livelock { turns, stuck: Vec::new() });
            return Some(Reply::Wait);
        }
        self.extras().turn.clear();
        self.wait(NONE, request);
        self.thread_mut().state = State::Held;
        Some(Reply::Wait)
    }
}
