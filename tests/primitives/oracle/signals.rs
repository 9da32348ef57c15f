//! Barriers, one-time initialisation and park tokens.

use super::*;
use crate::{MOMENT, give_up, panics};
use fsv::{sync, thread};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Barrier {
    size: usize,
    waiting: [bool; MAX_THREADS],
    released: [bool; MAX_THREADS],
}

impl Spec for Barrier {
    type Op = ();

    fn step(&self, thread: usize, (): ()) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        if std::mem::take(&mut next.released[thread]) {
            return done(next, false);
        }
        if self.waiting[thread] {
            return vec![];
        }
        if self.waiting.iter().filter(|&&waiting| waiting).count() + 1 < self.size {
            next.waiting[thread] = true;
            return vec![(next, None)];
        }
        for other in 0..MAX_THREADS {
            next.released[other] |= std::mem::take(&mut next.waiting[other]);
        }
        done(next, true)
    }

    fn run(&self, script: &Script<'_, ()>) -> Outcome {
        let barrier = sync::Barrier::new(self.size);
        script.start(0.., |thread, _| {
            script.follow(thread, |()| barrier.wait().is_leader().into())
        })
    }
}

#[test]
fn barrier() {
    compare(
        &[1, 2, 2, 3].map(|size| Barrier {
            size,
            ..Barrier::default()
        }),
        &[&[()]],
        3,
    );
}

#[derive(Clone, Copy, Debug)]
enum OnceOp {
    Call { force: bool, succeeds: bool },
    IsCompleted,
    WaitForce,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Once {
    running: Option<usize>,
    poisoned: bool,
    complete: bool,
}

const PANICKED: i32 = -1;

impl Spec for Once {
    type Op = OnceOp;

    fn step(&self, thread: usize, op: OnceOp) -> Vec<(Self, Option<i32>)> {
        match op {
            OnceOp::IsCompleted => done(self.clone(), self.complete),
            _ if self.complete => done(self.clone(), 0),
            OnceOp::WaitForce => vec![],
            OnceOp::Call { succeeds, .. } if self.running == Some(thread) => done(
                Self {
                    running: None,
                    poisoned: true,
                    complete: succeeds,
                },
                1 + i32::from(self.poisoned),
            ),
            _ if self.running.is_some() => vec![],
            OnceOp::Call { force: false, .. } if self.poisoned => done(self.clone(), PANICKED),
            OnceOp::Call { .. } => vec![(
                Self {
                    running: Some(thread),
                    ..self.clone()
                },
                None,
            )],
        }
    }

    fn run(&self, script: &Script<'_, OnceOp>) -> Outcome {
        let once = sync::Once::new();
        let perform = |op| match op {
            OnceOp::IsCompleted => once.is_completed().into(),
            OnceOp::WaitForce => (once.wait_force(), 0).1,
            OnceOp::Call { force, succeeds } => {
                let mut ran = 0;
                let mut init = |poisoned| {
                    ran = 1 + i32::from(poisoned);
                    if !succeeds {
                        give_up()
                    }
                };
                let panicked = panics(|| match force {
                    true => once.call_once_force(|state| init(state.is_poisoned())),
                    false => once.call_once(|| init(false)),
                });
                if panicked && ran == 0 { PANICKED } else { ran }
            }
        };
        script.start(0.., |thread, _| script.follow(thread, perform))
    }
}

#[test]
fn once() {
    let call = |force, succeeds| [OnceOp::Call { force, succeeds }];
    let calls = [
        call(false, true),
        call(false, false),
        call(true, true),
        call(true, false),
    ];
    let [a, b, c, d] = &calls;
    compare(
        &[Once::default()],
        &[a, b, c, d, &[OnceOp::IsCompleted], &[OnceOp::WaitForce]],
        2,
    );
}

#[derive(Clone, Copy, Debug)]
enum ParkOp {
    Park,
    ParkTimeout,
    /// Unparks the thread that is this far ahead, counting round.
    Unpark(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Tokens {
    spurious: u32,
    tokens: Vec<bool>,
}

impl Spec for Tokens {
    type Op = ParkOp;
    const STAMPS: u32 = 5;

    fn for_threads(&self, count: usize) -> Self {
        Self {
            tokens: vec![false; count],
            ..self.clone()
        }
    }

    fn step(&self, thread: usize, op: ParkOp) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        if let ParkOp::Unpark(ahead) = op {
            next.tokens[(thread + ahead) % self.tokens.len()] = true;
            return done(next, 0);
        }
        let returns = std::mem::take(&mut next.tokens[thread]) || matches!(op, ParkOp::ParkTimeout);
        let spurious = self
            .spurious
            .checked_sub(1)
            .filter(|_| matches!(op, ParkOp::Park));
        let woken = spurious.map(|spurious| Self {
            spurious,
            ..self.clone()
        });
        returns
            .then_some(next)
            .into_iter()
            .chain(woken)
            .map(|next| (next, Some(0)))
            .collect()
    }

    fn run(&self, script: &Script<'_, ParkOp>) -> Outcome {
        let handles = Vec::from_iter((0..script.threads()).map(|_| sync::OnceLock::new()));
        script.start(0.., |thread, _| {
            handles[thread].get_or_init(thread::current);
            script.follow(thread, |op| {
                match op {
                    ParkOp::Park => thread::park(),
                    ParkOp::ParkTimeout => thread::park_timeout(MOMENT),
                    ParkOp::Unpark(ahead) => {
                        handles[(thread + ahead) % handles.len()].wait().unpark()
                    }
                }
                0
            })
        })
    }

    fn spurious(&self) -> u32 {
        self.spurious
    }
}

#[test]
fn park() {
    use ParkOp::*;
    let phrases: &[&[ParkOp]] = &[
        &[Park],
        &[ParkTimeout],
        &[Unpark(1)],
        &[Unpark(2)],
        &[Unpark(1), Park],
    ];
    compare(
        &[0, 1].map(|spurious| Tokens {
            spurious,
            ..Tokens::default()
        }),
        phrases,
        4,
    );
}
