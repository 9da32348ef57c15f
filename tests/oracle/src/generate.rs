//! Random programs from a seed.

use crate::program::{Op, Program, Step};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::sync::atomic::Ordering::{self, *};

/// What a program may use besides atomics, fences, conditions and choices.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub locks: bool,
    pub forks: bool,
    pub weak_cas: bool,
    pub cells: bool,
    pub assumptions: bool,
    pub spins: bool,
}

struct Generator {
    random: Xoshiro256PlusPlus,
    features: Features,
    locations: usize,
    /// Operations still to hand out.
    budget: usize,
    forks: usize,
    /// Some programs are mostly SeqCst, some mostly relaxed.
    strength: f64,
}

impl Generator {
    fn order(&mut self, weak: &[Ordering]) -> Ordering {
        if self.random.random_bool(self.strength) {
            SeqCst
        } else {
            weak[self.random.random_range(0..weak.len())]
        }
    }

    /// `results` is how many the thread has already. It holds the mutexes in the mask `held`.
    fn steps(&mut self, count: usize, mut results: usize, held: usize) -> Vec<Step> {
        let mut steps = Vec::new();
        while steps.len() < count && self.budget > 0 {
            self.budget -= 1;
            let guarded = results > 0 && self.random.random_bool(0.2);
            let guard = guarded.then(|| {
                (
                    self.random.random_range(0..results),
                    self.random.random_range(0..2),
                )
            });
            let op = self.op(results, held);
            results += op.results();
            steps.push(Step { op, guard });
        }
        steps
    }

    fn op(&mut self, results: usize, held: usize) -> Op {
        let Features {
            locks,
            forks,
            weak_cas,
            cells,
            assumptions,
            spins,
        } = self.features;
        let (at, value) = (
            self.random.random_range(0..self.locations),
            self.random.random_range(1..4),
        );
        let (lock, length) = (
            usize::from(self.random.random_bool(0.3)),
            self.random.random_range(0..3),
        );
        let any = [Relaxed, Relaxed, Acquire, Release, AcqRel];
        match self.random.random_range(0..24) {
            0..4 => Op::Load(at, self.order(&[Relaxed, Acquire])),
            4..8 => Op::Store(at, value, self.order(&[Relaxed, Release])),
            8 => Op::Swap(at, value, self.order(&any)),
            9 => Op::Add(at, value, self.order(&any)),
            10..12 => {
                let orders = [self.order(&any), self.order(&[Relaxed, Acquire])];
                Op::Cas {
                    at,
                    expect: length as i64 % 2,
                    new: value,
                    orders,
                    weak: weak_cas,
                }
            }
            12 => Op::Fence(self.order(&[Acquire, Release, AcqRel, SeqCst])),
            13 if length == 0 => Op::Choose(value.max(2)),
            14..18 if locks && held >> lock & 1 == 0 => {
                Op::Locked(lock, self.steps(length, results + 1, held | 1 << lock))
            }
            18 if locks => Op::TryLocked(lock, self.steps(length, results + 1, held | 1 << lock)),
            19 if forks && self.forks < 2 => {
                self.forks += 1;
                Op::Fork(
                    self.steps(length.max(1), 0, held),
                    self.steps(length, results, held),
                )
            }
            20 if cells => Op::Write(0, 1),
            21 if assumptions && results > 0 => Op::AssumeNot(value - 1),
            22..24 if spins => Op::AwaitChange(at, 0, self.order(&[Relaxed, Acquire])),
            _ => self.op(results, held),
        }
    }
}

pub fn program(seed: u64, operations: usize, features: Features) -> Program {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (threads, locations) = (random.random_range(2..=3), random.random_range(1..=2));
    let strength = [0.0, 0.2, 0.8][random.random_range(0..3)];
    let mut generator = Generator {
        random,
        features,
        locations,
        budget: 0,
        forks: 0,
        strength,
    };
    let threads = (0..threads).map(|thread| {
        generator.budget = (operations + thread) / threads;
        generator.steps(usize::MAX, 0, 0)
    });
    Program {
        locations,
        threads: threads.collect(),
    }
}

/// The seeds of a property test. `FSV_TEST_SCALE=100` makes a hundred times as many.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("FSV_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// Threads that each read one location and then write the next, with a few more operations among them.
pub fn ring(seed: u64) -> Program {
    let mut generator = Generator {
        random: Xoshiro256PlusPlus::seed_from_u64(seed),
        features: Features::default(),
        locations: 2 + (seed % 2) as usize,
        budget: 0,
        forks: 0,
        strength: 0.1,
    };
    let locations = generator.locations;
    let accesses = |thread: usize| vec![(thread, false), ((thread + 1) % locations, true)];
    let mut threads = Vec::from_iter((0..locations).map(accesses));
    for _ in 0..5 - locations {
        let random = &mut generator.random;
        let thread = &mut threads[random.random_range(0..locations)];
        let access = (random.random_range(0..=locations), random.random_bool(0.5));
        thread.insert(random.random_range(0..=thread.len()), access);
    }
    // No two writes have the same value, so that none can be taken for another.
    let mut values = (0..).map(|power| 1 << power);
    let mut step = |(at, writes): (usize, bool), results: usize| {
        let (value, kind) = (values.next().unwrap(), generator.random.random_range(0..10));
        let any = generator.order(&[Relaxed, Relaxed, Relaxed, Acquire, Release]);
        let op = match (kind, writes) {
            _ if at == locations => Op::Fence(generator.order(&[Acquire, Release, AcqRel])),
            (0, _) => Op::Swap(at, value, any),
            (1, _) => Op::Add(at, value, any),
            (2, true) => Op::Cas {
                at,
                expect: 0,
                new: value,
                orders: [any, Relaxed],
                weak: false,
            },
            (_, true) => Op::Store(at, value, generator.order(&[Relaxed, Relaxed, Release])),
            (_, false) => Op::Load(at, generator.order(&[Relaxed, Relaxed, Acquire])),
        };
        let random = &mut generator.random;
        let guard = (results > 0 && random.random_bool(0.3)).then(|| {
            (
                random.random_range(0..results),
                (1 << random.random_range(0..8)) * i64::from(random.random_bool(0.7)),
            )
        });
        Step { op, guard }
    };
    let steps = |accesses: Vec<_>| {
        accesses
            .into_iter()
            .fold(Vec::new(), |mut steps: Vec<Step>, access| {
                steps.push(step(access, steps.iter().map(|it| it.op.results()).sum()));
                steps
            })
    };
    Program {
        locations,
        threads: threads.into_iter().map(steps).collect(),
    }
}
