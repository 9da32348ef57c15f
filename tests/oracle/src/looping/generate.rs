//! Random programs with loops from a seed.
//!
//! Steps drawn with no plan nearly always hang. So each loop comes with the steps that let it end,
//! for another thread, and random steps are strewn in and around both.

use super::program::{Access, Action, BUSY, Program, Step, Test};
use Action::*;
use Step::{Do, Hold, If, Loop};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

struct Generator(Xoshiro256PlusPlus);

impl Generator {
    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.0.random_range(0..values.len())]
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    /// On either side of the 8 turns after which fsv compares states.
    fn turns(&mut self) -> u8 {
        self.0.random_range(2..=20)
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
        match self.0.random_range(0..12) {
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
        let (turns, limit) = (self.turns(), self.turns());
        let (until, cap, tally) = match self.0.random_range(0..10) {
            0..2 => (
                Test::Never,
                Some(turns),
                If(until, vec![Do(Tally(u8::MAX))]),
            ),
            2..4 => (until, Some(turns), Do(Tally(u8::MAX))),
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
        let (poll, until, partner) = match self.0.random_range(0..17) {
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
        let waits = match self.0.random_range(0..3) {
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

pub fn program(seed: u64) -> Program {
    let mut generator = Generator(Xoshiro256PlusPlus::seed_from_u64(seed));
    let count = generator.pick(&[2, 2, 2, 3]);
    let mut threads = Vec::from_iter((0..count).map(|_| generator.observed(0.2)));
    for _ in 0..generator.pick(&[1, 1, 1, 2]) {
        let first = generator.0.random_range(0..count);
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
