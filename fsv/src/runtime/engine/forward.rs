//! Fast-forwards a spinning thread: its operations get the last turn's values again, and add no
//! events. One `Spin` event stands for them all.

use super::step::is_same_operation;
use super::thread::State;
use super::turn::values;
use super::{Execution, Lesson, Reply};
use crate::graph::operation::{Effect, Operation, Role};
use crate::graph::{Flags, Kind, Request, Stamp};
use crate::runtime::Op;

/// Turns that a loop gets to end by itself: the first time, and once it has failed to.
const FIRST_PROBE: u64 = (1 << 17) + 8;
const LATER_PROBE: u64 = 32;
/// Turns that take locks or write are slower, and nobody makes as many.
const FIRST_PROBE_OF_WRITES: u64 = (1 << 12) + 8;
/// Every turn of a loop this short is explored. Hints mark a loop whose turns matter less.
const SHORT_LOOP: u64 = 256;
const SHORT_HINTED_LOOP: u64 = 10;
/// The turns at the end of a longer loop that are explored.
const LAST_TURNS: u64 = 2;
const ROAM: u64 = 1 << 12;
/// Turns that held threads get, in rotation, before each gets the long last one.
pub const TRIALS: [u64; 2] = [64, 1 << 12];
const SPIN: Op = &Operation::new("thread", "spin", Role::Primitive);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Replay,
    /// Does the loop of this key, which has made `turns`, end by itself?
    Probe {
        key: u64,
        turns: u64,
    },
    Roam,
    /// Nothing else can move, so does it end after all?
    Trial,
}

#[derive(Clone, Copy)]
pub struct Forward {
    purpose: Purpose,
    spin: Stamp,
    /// The next step of the turn.
    step: usize,
    done: u64,
    limit: u64,
}

impl Execution {
    fn add_spin(&mut self, slot: usize, period: usize) -> Stamp {
        let site = self.graph[self.threads[slot].extras.turn.steps[0]].site;
        let spin = self.graph.add(
            slot,
            &Request { operands: [0, period as u64], ..Request::new(Kind::Spin, SPIN, site) },
        );
        self.advance(spin);
        spin
    }

    pub(super) fn start_forward(&mut self, slot: usize, purpose: Purpose, turns: u64) {
        let period = self.threads[slot].extras.turn.steps.len();
        let spin = self.add_spin(slot, period);
        let thread = &mut self.threads[slot];
        thread.forward =
            Some(Forward { purpose, spin, step: 0, done: 0, limit: turns * period as u64 });
        thread.state = State::Running;
    }

    pub(super) fn begin_forward(
        &mut self,
        purpose: Purpose,
        object: u32,
        request: &mut Request,
    ) -> Reply {
        let turns = match purpose {
            Purpose::Probe { key, .. } => {
                let (habit, turn) = (self.habit(key), &self.threads[self.current].extras.turn);
                let first = if turn.writes {
                    FIRST_PROBE_OF_WRITES
                } else {
                    FIRST_PROBE / turn.steps.len().div_ceil(4) as u64
                };
                let known = self
                    .options
                    .knowledge
                    .long_loops
                    .iter()
                    .filter(|(site, _)| *site == request.site);
                let longest = known.map(|&(_, turns)| turns).fold(habit.longest, u64::max);
                (2 * longest).max(if habit.seen_endless {
                    LATER_PROBE
                } else {
                    first.min(self.options.patience)
                })
            }
            _ => ROAM,
        };
        self.start_forward(self.current, purpose, turns);
        self.proceed(object, request)
    }

    pub(super) fn replay_spin(&mut self, object: u32, request: &mut Request) -> Reply {
        let spin = self.thread().cursor;
        self.advance(spin);
        let [limit, period] = self.graph[spin].operands;
        if self.graph[spin].is(Flags::BLOCKED) {
            self.graph[spin].operands[0] = 0;
            self.thread_mut().state = State::Blocked;
            return Reply::Wait;
        }
        self.load_turn(self.current, period as usize);
        if limit > 0 && (period == 0 || self.thread().extras.turn.steps.len() as u64 != period) {
            return self.diverged(*request);
        }
        self.thread_mut().forward =
            Some(Forward { purpose: Purpose::Replay, spin, step: 0, done: 0, limit });
        self.proceed(object, request)
    }

    /// `None` means that the thread no longer fast-forwards, and the request needs an event.
    #[inline]
    pub(super) fn fast_forward(&mut self, object: u32, request: &mut Request) -> Option<Reply> {
        let thread = &mut self.threads[self.current];
        let forward = thread.forward.as_mut()?;
        if forward.done == forward.limit {
            return self.reach_limit(object, request);
        }
        let steps = &thread.extras.turn.steps;
        let event = &self.graph[steps[forward.step]];
        let (read, wrote) = values(&self.graph, event);
        let would_write = match (request.kind, read) {
            (Kind::Store, _) => Some(request.operands[0]),
            (Kind::Update, Some(old)) if let Effect::Write(new) = request.effect(old) => Some(new),
            _ => None,
        };
        let same_write = would_write == wrote
            || (event.operation.role == Role::Bookkeeping
                && would_write.is_some() == wrote.is_some());
        if !same_write
            || event.location != request.location
            || !is_same_operation(event, request)
            || request.flags.has(Flags::LAST)
        {
            self.leave_loop(Some(request));
            return self.ending.is_some().then_some(Reply::Wait);
        }
        forward.done += 1;
        forward.step = if forward.step + 1 == steps.len() { 0 } else { forward.step + 1 };
        thread.hints = 0;
        let value = read.unwrap_or(event.operands[0]);
        Some(if wrote.is_some() { Reply::Wrote(value) } else { Reply::Read(value) })
    }

    /// Stops fast-forwarding, and records how far it went.
    pub(super) fn close_forward(&mut self) -> Option<Forward> {
        let forward = self.threads.get_mut(self.current)?.forward.take()?;
        self.graph[forward.spin].operands[0] = forward.done;
        Some(forward)
    }

    #[cold]
    fn reach_limit(&mut self, object: u32, request: &Request) -> Option<Reply> {
        let forward = self.close_forward()?;
        match forward.purpose {
            Purpose::Replay => return None,
            Purpose::Probe { key, .. } => {
                if !std::mem::replace(
                    &mut self.loops.habits.entry(key).or_default().seen_endless,
                    true,
                ) && self.options.patience >= FIRST_PROBE
                {
                    self.options.endless_loops.lock().unwrap().push(key);
                }
                self.block(forward.spin);
            }
            Purpose::Roam | Purpose::Trial => {
                self.wait(object, request);
                self.thread_mut().state = State::Held;
            }
        }
        Some(Reply::Wait)
    }

    /// Blocks the thread without a probe. `endless` says that its loop is known never to end.
    pub(super) fn block_new(&mut self, endless: bool) -> Reply {
        let period = if endless { self.thread().extras.turn.steps.len() } else { 0 };
        let spin = self.add_spin(self.current, period);
        self.block(spin);
        Reply::Wait
    }

    fn block(&mut self, spin: Stamp) {
        self.graph[spin].flags.set(Flags::BLOCKED, true);
        let (current, thread) = (self.current, &mut self.threads[self.current]);
        thread.state = State::Blocked;
        let first = thread.extras.turn.steps[0];
        if thread.extras.turn.changes_atomics {
            self.remarks.cut_loop.get_or_insert(self.graph[first].site);
        }
        let (strategy, graph, _) = self.consult();
        if !strategy.blocked(graph, current, first) {
            self.drain();
        }
    }

    pub(super) fn unblock(&mut self, slot: usize) {
        let period = self.graph[self.threads[slot].last].operands[1] as usize;
        self.threads[slot].state = if period == 0 { State::Running } else { State::Held };
        self.load_turn(slot, period);
        self.threads[slot].extras.turn.probed = true;
    }

    /// The thread has made `request`, or has ended, instead of going round once more.
    #[cold]
    pub(super) fn leave_loop(&mut self, request: Option<&Request>) {
        let Some(forward) = self.close_forward() else {
            return;
        };
        let thread = self.thread();
        let turn = &thread.extras.turn;
        let (period, head) = (turn.steps.len() as u64, &self.graph[turn.steps[0]]);
        let (site, hinted, probed) = (head.site, thread.hinted_at > head.index + 1, turn.probed);
        let more = forward.done / period;
        match forward.purpose {
            Purpose::Replay if forward.done == forward.limit => return,
            Purpose::Replay => return self.diverge(self.current, request).unwrap_or(()),
            Purpose::Probe { key, turns } => {
                let habit = self.loops.habits.entry(key).or_default();
                let short = more <= LAST_TURNS
                    || turns + more <= if hinted { SHORT_HINTED_LOOP } else { SHORT_LOOP };
                habit.longest = habit.longest.max(turns + more);
                if short {
                    habit.free_turns = habit.free_turns.max(turns + more);
                }
                self.consult()
                    .0
                    .rerun(forward.spin, if short { 0 } else { (more - LAST_TURNS) * period });
                self.drain();
            }
            // The same values have ended a loop that a probe found endless.
            Purpose::Trial if probed && !self.scripted => {
                let trials = self.thread().extras.turn.trials;
                let spun = TRIALS.iter().take(trials - 1).sum::<u64>() + more + FIRST_PROBE;
                let hidden = (trials == 1 && more < 2)
                    || self
                        .options
                        .knowledge
                        .long_loops
                        .iter()
                        .any(|known| known.0 == site && known.1 >= spun);
                return self
                    .learn(if hidden { Lesson::HiddenSpins } else { Lesson::LongLoop(site, spun) })
                    .unwrap_or(());
            }
            Purpose::Trial | Purpose::Roam => self.renew_trials(),
        }
        if self.thread().extras.turn.writes {
            self.graph[forward.spin].operands[0] = more * period;
            self.realise_steps(forward.step);
        }
    }

    /// Gives events to the first `count` steps of a turn, so that the locks taken in it are held.
    fn realise_steps(&mut self, count: usize) {
        for step in 0..count {
            let steps = &self.thread().extras.turn.steps;
            let event = self.graph[steps[step]];
            let writes_there = |&other: &Stamp| {
                self.graph[other].location == event.location
                    && values(&self.graph, &self.graph[other]).1.is_some()
            };
            let stale = event.kind.reads() && !steps.iter().any(writes_there);
            let request = Request {
                operands: event.operands,
                location: event.location,
                target: event.source,
                orders: event.orders,
                ..Request::new(event.kind, event.operation, event.site)
            };
            let stamp = self.graph.add(self.current, &request);
            if stale {
                self.graph.redirect(stamp, event.source, false);
            }
            self.graph.commit(stamp);
            (stamp..self.graph.len()).for_each(|stamp| self.advance(stamp));
        }
    }
}
