//! Random programs with loops from a seed.
//!
//! Steps drawn with no plan nearly always hang. So each loop comes with the steps that let it end,
//! for another thread, and random steps are strewn in and around both.

use super::program::{Access, Action, BUSY, Program, Step, Test};
use Action::*;
use Step::{Do, Hold, If, Loop};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

struct Generator {
    random: Xoshiro256PlusPlus,
    family: Family,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Mixed,
    /// One loop has a cap above the 256 turns that fsv explores one by one.
    Long,
    /// Each loop keeps the promise of `retries = pure`.
    Pure,
}

impl Generator {
    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.random.random_range(0..values.len())]
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    /// On either side of the 8 turns after which fsv compares states.
    fn turns(&mut self) -> u8 {
        self.random.random_range(2..=20)
    }

    fn access(&mut self) -> Access {
        use Access::*;
        self.pick(&[
            Lock(0),
            Lock(0),
            Lock(0),
            Lock(1),
            TryLock(0),
            Read,
            Read,
            Write,
            Write,
            TryRead,
            TryWrite,
            Handle,
        ])
    }

    fn atomic(&mut self) -> Action {
        let (at, value) = (self.pick(&[0, 0, 1]), self.pick(&[0, 1, 1, 2]));
        let cas = Cas {
            at,
            expect: self.pick(&[0, 1]),
            new: value,
            weak: self.chance(0.3),
        };
        self.pick(&[
            Load(at),
            Load(at),
            Store(at, value),
            Store(at, value),
            Swap(at, value),
            Or(at, value),
            cas,
            Update(at, value + 1),
        ])
    }

    /// Any step. `held` has the accesses around it, the innermost last.
    fn stray(&mut self, held: &[Access]) -> Step {
        let innermost = held.last().filter(|access| access.lock().is_some());
        match self.random.random_range(0..12) {
            0..4 if innermost.is_some_and(|access| access.is_exclusive()) => {
                let limit = self.turns();
                Do(self.pick(&[Set(0), Set(1), Set(2), Bump(2), Bump(limit)]))
            }
            4..7 if held.len() < 2 => {
                let access = self.access();
                // A thread that waits for itself is a dull deadlock. One that reads twice is not.
                let clashes = |outer: &Access| {
                    outer.lock() == access.lock() && (outer.is_exclusive() || access.is_exclusive())
                };
                if held.iter().any(clashes) {
                    return self.stray(held);
                }
                Hold(access, self.strays(0.6, &[held, &[access]].concat()))
            }
            7 => Do(self.pick(&[Count, Count, NotifyOne])),
            8 if innermost == Some(&Access::Lock(0)) => Do(Wait { timed: true }),
            9 => If(
                self.pick(&[Test::Is(0), Test::IsNot(0)]),
                vec![self.stray(held)],
            ),
            _ => Do(self.atomic()),
        }
    }

    fn strays(&mut self, probability: f64, held: &[Access]) -> Vec<Step> {
        let count = (0..2).take_while(|_| self.chance(probability)).count();
        (0..count).map(|_| self.stray(held)).collect()
    }

    /// Stray steps whose results show in the outcome.
    fn observed(&mut self, probability: f64) -> Vec<Step> {
        let steps = self.strays(probability, &[]).into_iter();
        steps.flat_map(|step| [step, Do(Log)]).collect()
    }

    /// A counted, capped or endless loop that makes `poll` in each turn.
    fn repeat(&mut self, poll: Vec<Step>, until: Test, held: &[Access]) -> Step {
        let mut body = self.strays(0.2, held);
        body.extend(poll);
        let (mut turns, limit) = (u16::from(self.turns()), self.turns().into());
        let kinds = match self.family {
            Family::Mixed => 0..10,
            Family::Long => {
                turns += 256;
                1..5
            }
            Family::Pure => {
                let hint = vec![Do(self.pick(&[Hint, Yield]))];
                let failed = until.opposite().filter(|_| self.chance(0.7));
                body.extend(failed.map(|failed| If(failed, hint)));
                return Loop {
                    body,
                    until,
                    cap: None,
                };
            }
        };
        let (until, cap, tally) = match self.random.random_range(kinds) {
            0..2 => (
                Test::Never,
                Some(turns),
                If(until, vec![Do(Tally(u16::MAX))]),
            ),
            2..4 => (until, Some(turns), Do(Tally(u16::MAX))),
            4 => (until, Some(turns), Do(Hint)),
            5 => (until, None, Do(Tally(limit))),
            6 => {
                // A short spin inside an endless one.
                body = vec![Loop {
                    body,
                    until,
                    cap: Some(turns / 4 + 2),
                }];
                (until, None, Do(Yield))
            }
            _ => (until, None, Do(self.pick(&[Hint, Yield]))),
        };
        body.extend((self.chance(0.5) || !matches!(tally, Do(Hint | Yield))).then_some(tally));
        Loop { body, until, cap }
    }

    /// Steps with a loop, and steps that let it end.
    fn pair(&mut self) -> [Vec<Step>; 2] {
        let (at, weak, limit) = (self.pick(&[0, 0, 1]), self.chance(0.3), self.turns());
        let (poll, until, partner) = match self.random.random_range(0..17) {
            0..3 => {
                let poll = self.pick(&[
                    Load(at),
                    Load(at),
                    Swap(at, 0),
                    Or(at, 0),
                    Add(at, 0),
                    Cas {
                        at,
                        expect: 1,
                        new: 2,
                        weak,
                    },
                ]);
                (
                    Do(poll),
                    Test::IsNot(0),
                    Do(self.pick(&[Store(at, 1), Add(at, 1), Update(at, 2)])),
                )
            }
            3..5 => return [(); 2].map(|()| self.spin_lock(at)),
            5 => (Do(Update(at, limit)), Test::Is(limit), Do(self.atomic())),
            6..10 => return self.locked_poll(),
            10..12 => {
                let (attempt, holder) = self.pick(&[
                    (Access::TryLock(0), Access::Lock(0)),
                    (Access::TryLock(1), Access::Lock(1)),
                    (Access::TryRead, Access::Write),
                    (Access::TryWrite, Access::Read),
                ]);
                let [poll, partner] =
                    [attempt, holder].map(|access| Hold(access, self.strays(0.5, &[access])));
                (poll, Test::IsNot(BUSY), partner)
            }
            12..14 => return self.monitor(),
            14 => (
                Do(Count),
                Test::Is(1),
                Hold(Access::Handle, self.strays(0.5, &[Access::Handle])),
            ),
            15 => {
                // Only the lock's number tells one turn from the next.
                let (writer, reader) = self.pick(&[
                    (Access::Lock(0), Access::Lock(0)),
                    (Access::Write, Access::Read),
                ]);
                let poll = Hold(writer, vec![Do(Bump(limit)), Do(Load(at))]);
                let set = If(Test::Is(limit), vec![Do(Store(at, 1))]);
                let poll = if self.chance(0.5) {
                    poll
                } else {
                    Hold(writer, vec![Do(Bump(limit)), set, Do(Load(at))])
                };
                (poll, Test::IsNot(0), Hold(reader, vec![Do(Store(at, 1))]))
            }
            _ => match self.stray(&[]) {
                // A turn must make some operation, or fsv never gets control back.
                If(..) => return self.pair(),
                poll => (
                    poll,
                    self.pick(&[Test::Is(0), Test::IsNot(0)]),
                    self.stray(&[]),
                ),
            },
        };
        [
            vec![self.repeat(vec![poll], until, &[]), Do(Log)],
            vec![partner, Do(Log)],
        ]
    }

    fn spin_lock(&mut self, at: usize) -> Vec<Step> {
        let cas = Cas {
            at,
            expect: 0,
            new: 1,
            weak: self.chance(0.3),
        };
        let (take, taken) = self.pick(&[
            (Swap(at, 1), Test::Is(0)),
            (cas, Test::Is(1)),
            (Update(at, 1), Test::Is(0)),
        ]);
        let section = vec![Do(Add(1 - at, 1)), Do(Log), Do(Store(at, 0))];
        vec![self.repeat(vec![Do(take)], taken, &[]), If(taken, section)]
    }

    fn locked_poll(&mut self) -> [Vec<Step>; 2] {
        use Access::*;
        let reader = self.pick(&[
            Lock(0),
            Lock(0),
            Lock(0),
            TryLock(0),
            Read,
            Read,
            Write,
            TryRead,
            TryWrite,
        ]);
        let writer = if reader.lock() == Some(0) {
            Lock(0)
        } else {
            Write
        };
        let mut section = self.strays(0.25, &[reader]);
        section.push(Do(Get));
        let mut poll = vec![Hold(reader, section)];
        if reader.is_exclusive() && self.chance(0.3) {
            // A change that the same turn undoes, in the same section or in the next.
            let [change, undo] =
                [(0, 2), (2, 0)].map(|(old, new)| If(Test::Is(old), vec![Do(Set(new))]));
            poll = if self.chance(0.5) {
                vec![Hold(reader, vec![change, Do(Get), undo])]
            } else {
                vec![Hold(reader, vec![change]), Hold(reader, vec![undo])]
            };
        }
        [
            vec![self.repeat(poll, Test::Is(1), &[]), Do(Log)],
            vec![Hold(writer, vec![Do(Set(1))]), Do(Log)],
        ]
    }

    fn monitor(&mut self) -> [Vec<Step>; 2] {
        let (lock, timed) = (Access::Lock(0), self.chance(0.75));
        let mut poll = vec![Do(Wait { timed })];
        // With no second look at the number, it waits until it is notified.
        let until = if self.chance(0.8) {
            Test::IsNot(0)
        } else {
            Test::Is(0)
        };
        poll.extend((until != Test::Is(0)).then_some(Do(Get)));
        let waits = match self.random.random_range(0..3) {
            // fsv can seldom finish a long loop of timed waits.
            0 => Loop {
                body: [poll, vec![Do(Log)]].concat(),
                until,
                cap: Some(self.pick(&[1, 2, 3])),
            },
            _ => self.repeat(poll, until, &[lock]),
        };
        let waiter = Hold(lock, vec![If(Test::Is(0), vec![waits])]);
        let notify = Do(self.pick(&[NotifyOne, NotifyAll, NotifyAll, Hint]));
        [
            vec![waiter, Do(Log)],
            vec![Hold(lock, vec![Do(Set(1))]), notify],
        ]
    }
}

/// An interpreter makes all reads of a kind at one place, and its place in the steps is a local. So
/// to fsv, a thread that has such a read twice has a loop whose turns leave a trace.
fn keeps_the_promise(steps: &[Step]) -> bool {
    fn visit(steps: &[Step], in_loop: bool, reads: &mut Vec<String>) -> bool {
        steps.iter().all(|step| {
            let read = match *step {
                Do(Load(at)) => Some(format!("load {at}")),
                Do(Swap(at, _)) => Some(format!("swap {at}")),
                Do(Or(at, _)) => Some(format!("or {at}")),
                Do(Add(at, _)) => Some(format!("add {at}")),
                Do(Cas { at, weak, .. }) => Some(format!("cas {at} {weak}")),
                Do(Update(at, _)) => Some(format!("update {at}")),
                Do(it @ (Count | Wait { .. } | NotifyOne | NotifyAll)) => Some(format!("{it:?}")),
                Hold(access, _) => Some(format!("{access:?}")),
                _ => None,
            };
            let is_new = read.as_ref().is_none_or(|read| !reads.contains(read));
            reads.extend(read);
            let leaves_a_trace = match step {
                Loop { cap, body, .. } => cap.is_some() || matches!(body[0], If(..)),
                Do(Log) => in_loop,
                _ => false,
            };
            let in_loop = in_loop || matches!(step, Loop { .. });
            is_new && !leaves_a_trace && visit(step.body(), in_loop, reads)
        })
    }
    visit(steps, false, &mut Vec::new())
}

pub fn program(seed: u64, family: Family) -> Program {
    let random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut generator = Generator { random, family };
    loop {
        let program = draw(&mut generator);
        let is_loop = |step: &&Step| step.has(&|it| matches!(it, Loop { .. }));
        let fits = match family {
            Family::Mixed => true,
            Family::Long => {
                program.threads.len() == 2
                    && program.threads.iter().flatten().filter(is_loop).count() == 1
            }
            Family::Pure => program.threads.iter().all(|it| keeps_the_promise(it)),
        };
        if fits {
            return program;
        }
    }
}

fn draw(generator: &mut Generator) -> Program {
    let count = generator.pick(&[2, 2, 2, 3]);
    let mut threads = Vec::from_iter((0..count).map(|_| generator.observed(0.2)));
    for _ in 0..generator.pick(&[1, 1, 1, 2]) {
        let first = generator.random.random_range(0..count);
        for (offset, steps) in generator.pair().into_iter().enumerate() {
            threads[(first + offset) % count].extend(steps);
        }
    }
    for steps in &mut threads {
        steps.extend(generator.chance(0.2).then_some(Do(Release)));
        steps.extend(generator.observed(if steps.is_empty() { 0.9 } else { 0.25 }));
    }
    Program {
        threads,
        spurious: generator.pick(&[0, 1]),
        boxed: generator.chance(0.5),
        main_takes_part: generator.chance(0.3),
    }
}
