//! Visits every state that some interleaving reaches, with no reduction and no notion of a spin.

use super::program::{Access, Action, BUSY, Outcome, Program, RW_LOCK, Step, Test};
use std::collections::{BTreeSet, HashMap};

#[derive(Debug, Default)]
pub struct Answer {
    pub outcomes: BTreeSet<Outcome>,
    /// In some state no thread can move.
    pub deadlocks: bool,
    /// From some state, every schedule goes on for ever.
    pub livelocks: bool,
    /// Some write leaves the value as it was.
    pub writes_in_vain: bool,
}

/// Steps laid out in a row. A `usize` is where to jump to.
#[derive(Clone, Copy)]
enum Instruction {
    Do(Action, Option<usize>),
    Enter(Access, usize),
    Leave(Access),
    SkipUnless(Test, usize),
    BeginLoop,
    EndTurn(Test, Option<u16>, usize),
}

/// `lock` is the innermost one that the steps hold.
fn flatten(steps: &[Step], lock: Option<usize>, code: &mut Vec<Instruction>) {
    for step in steps {
        let start = code.len();
        code.push(Instruction::BeginLoop);
        match *step {
            Step::Do(action) => code[start] = Instruction::Do(action, lock),
            Step::Hold(access, ref body) => {
                flatten(body, access.lock(), code);
                code.push(Instruction::Leave(access));
                code[start] = Instruction::Enter(access, code.len());
            }
            Step::If(test, ref body) => {
                flatten(body, lock, code);
                code[start] = Instruction::SkipUnless(test, code.len());
            }
            Step::Loop {
                ref body,
                until,
                cap,
            } => {
                flatten(body, lock, code);
                code.push(Instruction::EndTurn(until, cap, start + 1));
            }
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Running,
    Asleep,
    Relocking {
        timed_out: bool,
    },
    /// It keeps new readers out, and waits for the others to leave.
    Draining,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Thread {
    next: usize,
    phase: Phase,
    last: u8,
    tally: u16,
    log: Vec<u8>,
    /// For each loop that it is in.
    turns: Vec<u16>,
    released: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    threads: Vec<Thread>,
    atomics: [u8; 2],
    numbers: [u8; 3],
    taken: [bool; 3],
    readers: u8,
    handles: u8,
    spurious: u8,
}

impl State {
    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut next = self.clone();
        change(&mut next);
        next
    }

    /// The states after one step of a thread. There are none while it is blocked.
    fn successors(&self, me: usize, instruction: Instruction, answer: &mut Answer) -> Vec<Self> {
        let mut next = self.with(|next| next.threads[me].next += 1);
        let thread = &mut next.threads[me];
        match instruction {
            Instruction::Do(Action::Wait { timed }, _) => return self.wait(me, timed),
            Instruction::Do(action, lock) => return next.perform(me, action, lock, answer),
            Instruction::Enter(access, end) => return Vec::from_iter(self.enter(me, access, end)),
            Instruction::Leave(Access::Handle) => next.handles -= 1,
            Instruction::Leave(Access::Read | Access::TryRead) => next.readers -= 1,
            Instruction::Leave(access) => next.taken[access.lock().unwrap()] = false,
            Instruction::SkipUnless(test, _) if test.holds(thread.last) => {}
            Instruction::SkipUnless(_, end) => thread.next = end,
            Instruction::BeginLoop => thread.turns.push(0),
            Instruction::EndTurn(until, cap, start) => {
                let turns = thread.turns.pop().unwrap() + u16::from(cap.is_some());
                if !until.holds(thread.last) && Some(turns) != cap {
                    thread.turns.push(turns);
                    thread.next = start;
                }
            }
        }
        vec![next]
    }

    fn enter(&self, me: usize, access: Access, end: usize) -> Option<Self> {
        let mut next = self.clone();
        let thread = &mut next.threads[me];
        let is_free = match access {
            Access::Handle => !thread.released,
            Access::Write if thread.phase == Phase::Draining => self.readers == 0,
            Access::TryWrite => !self.taken[RW_LOCK] && self.readers == 0,
            _ => !self.taken[access.lock().unwrap()],
        };
        if !is_free {
            (thread.next, thread.last) = (end, BUSY);
            return (access.is_attempt() || access == Access::Handle).then_some(next);
        }
        match access.lock() {
            None => next.handles += 1,
            Some(lock) if access.is_exclusive() => next.taken[lock] = true,
            Some(_) => next.readers += 1,
        }
        if access == Access::Write && self.readers > 0 {
            thread.phase = Phase::Draining;
        } else {
            (thread.next, thread.phase) = (thread.next + 1, Phase::Running);
            thread.last = access.lock().map_or(0, |lock| self.numbers[lock]);
        }
        Some(next)
    }

    fn wait(&self, me: usize, timed: bool) -> Vec<Self> {
        let mut next = self.clone();
        let thread = &mut next.threads[me];
        match thread.phase {
            Phase::Asleep => {
                let awake = |timed_out| {
                    self.with(|next| next.threads[me].phase = Phase::Relocking { timed_out })
                };
                let expired = timed.then(|| awake(true));
                return expired
                    .into_iter()
                    .chain(awake(false).spuriously())
                    .collect();
            }
            Phase::Relocking { .. } if self.taken[0] => return Vec::new(),
            Phase::Relocking { timed_out } => {
                (thread.next, thread.phase) = (thread.next + 1, Phase::Running);
                (thread.last, next.taken[0]) = (timed_out.into(), true);
            }
            _ => (thread.phase, next.taken[0]) = (Phase::Asleep, false),
        }
        vec![next]
    }

    fn spuriously(mut self) -> Option<Self> {
        self.spurious = self.spurious.checked_sub(1)?;
        Some(self)
    }

    fn perform(
        mut self,
        me: usize,
        action: Action,
        lock: Option<usize>,
        answer: &mut Answer,
    ) -> Vec<Self> {
        let mut others = Vec::new();
        if let Action::Cas { weak: true, .. } = action {
            others.extend(self.with(|next| next.threads[me].last = 0).spuriously());
        }
        let mut write = |place: &mut u8, new: &dyn Fn(u8) -> u8| {
            answer.writes_in_vain |= new(*place) == *place;
            std::mem::replace(place, new(*place))
        };
        let (thread, atomics) = (&mut self.threads[me], &mut self.atomics);
        match action {
            Action::Load(at) => thread.last = atomics[at],
            Action::Store(at, value) => _ = write(&mut atomics[at], &|_| value),
            Action::Swap(at, value) => thread.last = write(&mut atomics[at], &|_| value),
            Action::Or(at, value) => thread.last = write(&mut atomics[at], &|old| old | value),
            Action::Add(at, value) => {
                thread.last = write(&mut atomics[at], &|old| old.wrapping_add(value))
            }
            Action::Cas {
                at, expect, new, ..
            } => {
                thread.last = (atomics[at] == expect).into();
                if atomics[at] == expect {
                    write(&mut atomics[at], &|_| new);
                }
            }
            Action::Update(at, limit) => {
                thread.last = atomics[at];
                atomics[at] += u8::from(atomics[at] < limit);
            }
            Action::Get => thread.last = self.numbers[lock.unwrap()],
            Action::Set(value) => _ = write(&mut self.numbers[lock.unwrap()], &|_| value),
            Action::Bump(limit) => {
                thread.last = write(&mut self.numbers[lock.unwrap()], &|old| {
                    old + u8::from(old < limit)
                });
            }
            Action::NotifyOne | Action::NotifyAll => {
                return self.notify(action == Action::NotifyAll);
            }
            Action::Count => thread.last = if thread.released { 0 } else { self.handles },
            Action::Release => {
                self.handles -= u8::from(!std::mem::replace(&mut thread.released, true))
            }
            Action::Hint | Action::Yield => {}
            Action::Log => thread.log.push(thread.last),
            Action::Tally(limit) => thread.tally += u16::from(thread.tally < limit),
            Action::Wait { .. } => unreachable!("a wait takes several steps"),
        }
        others.push(self);
        others
    }

    fn notify(self, all: bool) -> Vec<Self> {
        let is_asleep = |&thread: &usize| self.threads[thread].phase == Phase::Asleep;
        let sleepers = Vec::from_iter((0..self.threads.len()).filter(is_asleep));
        let wake = |threads: &[usize]| {
            self.with(|next| {
                for &thread in threads {
                    next.threads[thread].phase = Phase::Relocking { timed_out: false };
                }
            })
        };
        if all || sleepers.is_empty() {
            vec![wake(&sleepers)]
        } else {
            sleepers.chunks(1).map(wake).collect()
        }
    }

    fn outcome(&self) -> Outcome {
        let threads = self
            .threads
            .iter()
            .map(|thread| [&thread.log[..], &thread.tally.to_le_bytes()].concat());
        threads
            .chain([self.atomics.to_vec(), self.numbers.to_vec()])
            .collect()
    }
}

/// `None` if the program has more than `max_states` states.
pub fn interleave(program: &Program, max_states: usize) -> Option<Answer> {
    let code = Vec::from_iter(program.threads.iter().map(|steps| {
        let mut code = Vec::new();
        flatten(steps, None, &mut code);
        code.push(Instruction::Do(Action::Release, None));
        code
    }));
    let initial = State {
        threads: vec![Thread::default(); code.len()],
        handles: code.len() as u8,
        spurious: program.spurious,
        ..State::default()
    };
    let (mut answer, mut ends) = (Answer::default(), Vec::new());
    let mut numbers = HashMap::from([(initial.clone(), 0)]);
    let (mut pending, mut predecessors) = (vec![(initial, 0)], vec![Vec::new()]);
    while let Some((state, number)) = pending.pop() {
        let (mut finished, mut can_move) = (true, false);
        for (me, thread) in state.threads.iter().enumerate() {
            let Some(&instruction) = code[me].get(thread.next) else {
                continue;
            };
            finished = false;
            for next in state.successors(me, instruction, &mut answer) {
                // A program may not rely on a spurious step to get on.
                let is_sure = next.spurious == state.spurious;
                let next = *numbers.entry(next).or_insert_with_key(|next| {
                    pending.push((next.clone(), predecessors.len()));
                    predecessors.push(Vec::new());
                    predecessors.len() - 1
                });
                predecessors[next].extend(is_sure.then_some(number));
                can_move |= is_sure;
            }
        }
        answer.outcomes.extend(finished.then(|| state.outcome()));
        answer.deadlocks |= !finished && !can_move;
        ends.extend((!can_move).then_some(number));
        if numbers.len() > max_states {
            return None;
        }
    }
    answer.livelocks = !all_lead_to(ends, &predecessors);
    Some(answer)
}

fn all_lead_to(mut pending: Vec<usize>, predecessors: &[Vec<usize>]) -> bool {
    let mut leads = vec![false; predecessors.len()];
    while let Some(state) = pending.pop() {
        if !std::mem::replace(&mut leads[state], true) {
            pending.extend(&predecessors[state]);
        }
    }
    !leads.contains(&false)
}
