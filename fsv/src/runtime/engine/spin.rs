//! Recognises loops that wait. A *repeat* is two turns in a row that make the same operations on
//! the same values, and leave those values as they found them.

use super::forward::Purpose;
use super::thread::{RECENT_SLOTS, State};
use super::turn::{is_alike, operations, recurs};
use super::{Execution, OnSpin, Reply};
use crate::graph::operation::{Role, Site};
use crate::graph::{Event, Flags, Kind, NONE, Request, Stamp, mix};
use crate::runtime::memory::Table;

/// The most events in a turn.
const MAX_PERIOD: u32 = 512;
/// How often one operation may occur in a turn, if no other occurs less often.
const MAX_OCCURRENCES: usize = 8;
/// Until a thread has run long, how far apart those occurrences may be in a loop with no hint.
const SHORT_PERIOD: u16 = 32;
/// Turns after which a loop that writes is cut short, and reported as such, without a probe.
const MAX_UNPROBED_TURNS: u64 = 3;

#[inline(always)]
pub fn recent_slot(site: Site, location: u32) -> usize {
    ((std::ptr::from_ref(site).addr() >> 3) + location as usize % 4096 * 37) % RECENT_SLOTS
}

/// What probes have shown about a loop, as one caller runs it.
#[derive(Clone, Copy, Default)]
pub struct Habit {
    /// It has ended by itself within this many turns, so that many need no probe.
    pub free_turns: u64,
    /// The most turns after which it has ended.
    pub longest: u64,
    pub seen_endless: bool,
}

#[derive(Default)]
pub struct Loops {
    pub habits: Table<u64, Habit>,
    trail: Vec<Stamp>,
    pub values: Vec<(u32, Option<u64>, u64)>,
}

impl Execution {
    /// Notes whether the thread has made this request before, and steps in if it is spinning.
    #[inline(always)]
    pub(super) fn look_for_loop(&mut self, object: u32, request: &mut Request) -> Option<Reply> {
        match request.kind {
            Kind::Yield => return self.yield_to_others(request),
            Kind::Spawn | Kind::Join => return None,
            _ => {}
        }
        let thread = self.thread();
        let stamp = thread.recent[recent_slot(request.site, request.location)];
        let recent = self.graph.events.get(stamp as usize)?;
        if recent.thread() != self.current || thread.time - recent.index > MAX_PERIOD {
            return None;
        }
        self.examine_recurrence(object, request, stamp)
    }

    #[inline(never)]
    fn examine_recurrence(
        &mut self,
        object: u32,
        request: &mut Request,
        recent: Stamp,
    ) -> Option<Reply> {
        let (graph, thread) = (&self.graph, &self.threads[self.current]);
        let previous = self.previous_occurrence(request, recent)?;
        let hinted = thread.hinted_at > previous.index + 1;
        request.period = (thread.time - previous.index) as u16;
        request.flags.set(Flags::WATCHED, hinted || previous.period == request.period);
        // Unless an operation occurs twice in a turn, these two are at the same point of it.
        let latest = |last| operations(graph, last).next().map(|(_, event)| event);
        let aligned = latest(thread.last)
            .zip(latest(previous.previous))
            .is_some_and(|(a, b)| is_alike(graph, a, b));
        let may_repeat = previous.period != 0
            && (aligned
                || hinted
                || previous.period <= SHORT_PERIOD
                || thread.time > 4 * MAX_PERIOD);

        // Holding a thread just before it unlocks would keep the others out.
        let poor_stop = request.kind == Kind::Store || request.operation.role == Role::Unlock;
        if self
            .thread_mut()
            .used_extras()
            .is_some_and(|extras| std::mem::take(&mut extras.turn.nudged))
        {
            return None;
        }
        if self.options.pure_retries && !self.draining && !self.in_order && !poor_stop {
            let reply = self.drop_failed_turn(object, request, hinted);
            if reply.is_some() {
                return reply;
            }
        }
        if !may_repeat {
            return None;
        }
        let period = self.find_repeat(request, hinted)?;
        let closed = self.load_turn(self.current, period);
        let turn = &self.thread().extras.turn;
        let only_stores = || turn.steps.iter().all(|&stamp| !self.graph[stamp].kind.reads());
        if !closed || (poor_stop && !only_stores()) {
            return None;
        }
        self.handle_repeat(object, request, 2)
    }

    /// The thread's last event like `request`, given its last one with the same hash.
    #[inline]
    fn previous_occurrence(&self, request: &Request, recent: Stamp) -> Option<&Event> {
        let (graph, time) = (&self.graph, self.thread().time);
        let ours = |event: &&Event| event.thread() == self.current;
        let near = |event: &&Event| time - event.index <= MAX_PERIOD;
        let found = |event: &&Event| recurs(event, request) && !event.is(Flags::OVERTAKEN);
        Some(&graph[recent]).filter(found).or_else(|| match request.location {
            NONE => graph.history(recent).map(|(_, event)| event).take_while(near).find(found),
            location => graph
                .accesses(location)
                .take(4 * MAX_PERIOD as usize)
                .map(|(_, event)| event)
                .filter(ours)
                .take_while(near)
                .find(found),
        })
    }

    /// The number of operations in a turn, if the last two turns are alike.
    fn find_repeat(&mut self, request: &Request, hinted: bool) -> Option<usize> {
        let (graph, thread, trail) =
            (&self.graph, &self.threads[self.current], &mut self.loops.trail);
        let mut earlier = operations(graph, thread.last);
        let (mut occurrences, mut writes) = (0, false);
        trail.clear();
        for period in 1..=MAX_PERIOD as usize {
            if trail.len() < period {
                trail.push(earlier.next()?.0);
            }
            let event = &graph[trail[period - 1]];
            if thread.changed || event.period == 0 || event.is(Flags::SPURIOUS) {
                return None;
            }
            writes |= event.operation.role == Role::Atomic
                && (event.kind == Kind::Store || event.is(Flags::WROTE));
            if recurs(event, request) {
                let mut alike = |offset: usize| {
                    if trail.len() == period + offset {
                        trail.push(earlier.next()?.0);
                    }
                    Some(is_alike(graph, &graph[trail[offset]], &graph[trail[period + offset]]))
                };
                if (0..period).all(|offset| alike(offset) == Some(true)) {
                    return Some(period);
                }
                occurrences += 1;
                if occurrences == MAX_OCCURRENCES || (writes && !hinted) {
                    return None;
                }
            }
            // This flag tells of what came before the event, which is in any longer turn.
            if event.is(Flags::CHANGED) {
                return None;
            }
        }
        None
    }

    /// `known` turns, the last of them loaded, are alike.
    fn handle_repeat(&mut self, object: u32, request: &mut Request, known: u64) -> Option<Reply> {
        let policy = if self.draining || self.options.knowledge.hidden_spins {
            OnSpin::Hold
        } else {
            self.consult().0.on_spin()
        };
        if policy != OnSpin::Hold && !self.may_read_again() {
            return None;
        }
        let turn = &self.threads[self.current].extras.turn;
        if policy == OnSpin::Roam && turn.can_repeat(&self.graph) {
            return Some(self.begin_forward(Purpose::Roam, object, request));
        }
        if policy != OnSpin::Probe {
            if turn.is_superseded(&self.graph) {
                request.flags.set(Flags::FIXED, true);
                return None;
            }
            self.wait(object, request);
            self.thread_mut().state = State::Held;
            return Some(Reply::Wait);
        }
        let (key, turns) = self.identify_loop();
        let turns = turns.max(known);
        let habit = self.habit(key);
        if turns <= habit.free_turns {
            None
        } else if self.thread().extras.turn.can_repeat(&self.graph) {
            Some(self.begin_forward(Purpose::Probe { key, turns }, object, request))
        } else {
            // Its own last write is no longer the latest, so it cannot be probed here.
            let endless = habit.seen_endless
                || (turns > MAX_UNPROBED_TURNS && self.thread().extras.turn.changes_atomics);
            endless.then(|| self.block_new(habit.seen_endless))
        }
    }

    pub(super) fn habit(&mut self, key: u64) -> Habit {
        let endless = &self.options.endless_loops;
        let fresh =
            || Habit { seen_endless: endless.lock().unwrap().contains(&key), ..Habit::default() };
        *self.loops.habits.entry(key).or_insert_with(fresh)
    }

    /// A key for the loaded turn's loop and caller, and how many turns in a row are alike.
    fn identify_loop(&self) -> (u64, u64) {
        let (graph, thread) = (&self.graph, self.thread());
        let steps = &thread.extras.turn.steps;
        let pairs = operations(graph, thread.last).zip(steps.iter().rev().cycle());
        let alike = pairs.take_while(|((_, event), step)| is_alike(graph, event, &graph[**step]));
        let (count, entry) =
            alike.fold((0, NONE), |(count, _), ((_, event), _)| (count + 1, event.previous));
        let site = |stamp: Stamp| {
            graph
                .events
                .get(stamp as usize)
                .map_or(0, |event| std::ptr::from_ref(event.site).addr())
        };
        let depth = thread.stack.end.wrapping_sub(std::ptr::from_ref(&count).addr());
        let key = [site(steps[0]), site(entry), depth, thread.lane, steps.len()];
        (key.into_iter().fold(0, |hash, word| mix(hash, word as u64)), (count / steps.len()) as u64)
    }

    /// With `retries = pure`, one failed turn is enough to block a thread.
    fn drop_failed_turn(
        &mut self,
        object: u32,
        request: &mut Request,
        hinted: bool,
    ) -> Option<Reply> {
        let (graph, thread) = (&self.graph, self.thread());
        let start = thread.time - u32::from(request.period);
        let (period, first) = operations(graph, thread.last)
            .take_while(|(_, event)| event.index >= start)
            .enumerate()
            .last()?;
        if first.1.index != start {
            return None;
        }
        let closed = self.load_turn(self.current, period + 1);
        let (graph, turn) = (&self.graph, &self.thread().extras.turn);
        let steps = || turn.steps.iter().map(|&stamp| &graph[stamp]);
        if turn.changes_atomics || turn.chooses || (turn.writes && !closed) {
            return None;
        }
        let head = &graph[turn.steps[0]];
        let reloads = || steps().skip(1).any(|event| event.location == head.location);
        let was_loaded = || {
            let mut before = operations(graph, head.previous).take(turn.steps.len());
            before.any(|(_, event)| event.kind == Kind::Load && event.location == head.location)
        };
        let same_attempt = head.kind != Kind::Update || head.operands == request.operands;
        if head.kind == Kind::Update && (reloads() || !(same_attempt || was_loaded())) {
            return None;
        }
        let lost_race = steps().any(|event| event.kind == Kind::Update && !event.is(Flags::WROTE));
        if closed && same_attempt && !steps().any(|event| event.is(Flags::SPURIOUS)) {
            let changed =
                self.thread().changed || steps().skip(1).any(|event| event.is(Flags::CHANGED));
            return if changed && !lost_race {
                None
            } else {
                self.handle_repeat(object, request, 1)
            };
        }
        (lost_race || hinted).then(|| self.block_new(false))
    }
}
