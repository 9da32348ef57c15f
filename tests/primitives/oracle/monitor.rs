//! Two mutexes, and a condition variable that goes with the first.

use super::*;
use crate::MOMENT;
use Op::*;
use fsv::{parking_lot, sync};

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Lock(usize),
    TryLock(usize),
    Unlock(usize),
    Wait,
    /// Waits only if no other thread has held the mutex.
    WaitIfFirst,
    WaitTimeout,
    NotifyOne,
    NotifyAll,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Running,
    Asleep,
    Relocking {
        timed_out: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Monitor {
    parking_lot: bool,
    spurious: u32,
    holders: [Option<usize>; 2],
    records: [i32; 2],
    phases: [Phase; MAX_THREADS],
}

impl Monitor {
    fn with_phase(&self, thread: usize, phase: Phase) -> Self {
        let mut next = self.clone();
        next.phases[thread] = phase;
        next
    }

    fn wait(&self, thread: usize, timed: bool) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        match self.phases[thread] {
            Phase::Running => {
                next.holders[0] = None;
                vec![(next.with_phase(thread, Phase::Asleep), None)]
            }
            Phase::Asleep => {
                let expired =
                    timed.then(|| self.with_phase(thread, Phase::Relocking { timed_out: true }));
                let woken = self.spurious.checked_sub(1).map(|spurious| Self {
                    spurious,
                    ..self.with_phase(thread, WOKEN)
                });
                expired
                    .into_iter()
                    .chain(woken)
                    .map(|next| (next, None))
                    .collect()
            }
            Phase::Relocking { .. } if self.holders[0].is_some() => vec![],
            Phase::Relocking { timed_out } => {
                next.holders[0] = Some(thread);
                let record = sign(&mut next.records[0], thread);
                done(
                    next.with_phase(thread, Phase::Running),
                    record * 2 + i32::from(timed_out),
                )
            }
        }
    }
}

const WOKEN: Phase = Phase::Relocking { timed_out: false };

/// The two kinds of monitor differ only in how a lock and a wait are spelled.
macro_rules! run {
    ($script:expr, $module:ident, $unwrap:expr, $try:expr, $wait:expr) => {{
        let (mutexes, condvar) = ([0; 2].map($module::Mutex::new), $module::Condvar::new());
        $script.start(0.., |thread, _| {
            let mut guards: [Option<$module::MutexGuard<'_, i32>>; 2] = [None, None];
            $script.follow(thread, |op| match op {
                Lock(m) if guards[m].is_none() => {
                    sign(guards[m].insert($unwrap(mutexes[m].lock())), thread)
                }
                TryLock(m) if guards[m].is_none() => {
                    guards[m] = $try(mutexes[m].try_lock());
                    guards[m].as_mut().map_or(-1, |guard| sign(guard, thread))
                }
                Unlock(m) => guards[m].take().map_or(SKIPPED, |_| 0),
                WaitIfFirst if guards[0].as_deref() != Some(&(thread as i32 + 1)) => SKIPPED,
                Wait | WaitIfFirst | WaitTimeout => guards[0].take().map_or(SKIPPED, |guard| {
                    let (guard, timed_out) = $wait(&condvar, guard, matches!(op, WaitTimeout));
                    sign(guards[0].insert(guard), thread) * 2 + i32::from(timed_out)
                }),
                NotifyOne => (condvar.notify_one(), 0).1,
                NotifyAll => (condvar.notify_all(), 0).1,
                Lock(_) | TryLock(_) => SKIPPED,
            })
        })
    }};
}

fn std_wait<'a>(
    condvar: &sync::Condvar,
    guard: sync::MutexGuard<'a, i32>,
    timed: bool,
) -> (sync::MutexGuard<'a, i32>, bool) {
    if !timed {
        return (condvar.wait(guard).unwrap(), false);
    }
    let (guard, result) = condvar.wait_timeout(guard, MOMENT).unwrap();
    (guard, result.timed_out())
}

fn parking_lot_wait<'a>(
    condvar: &parking_lot::Condvar,
    mut guard: parking_lot::MutexGuard<'a, i32>,
    timed: bool,
) -> (parking_lot::MutexGuard<'a, i32>, bool) {
    if !timed {
        condvar.wait(&mut guard);
    }
    let timed_out = timed && condvar.wait_for(&mut guard, MOMENT).timed_out();
    (guard, timed_out)
}

impl Spec for Monitor {
    type Op = Op;
    // A failing `try_lock` may read a stale value, as in std.
    const MEMORY: Memory = Memory::Sc;
    const EPILOGUE: &[Op] = &[Unlock(0), Unlock(1)];

    fn step(&self, thread: usize, op: Op) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        let holds = |m: usize| self.holders[m] == Some(thread);
        let sleepers = (0..MAX_THREADS).filter(|&other| self.phases[other] == Phase::Asleep);
        match op {
            _ if self.phases[thread] != Phase::Running => {
                self.wait(thread, matches!(op, WaitTimeout))
            }
            Lock(m) | TryLock(m) if self.holders[m].is_none() => {
                next.holders[m] = Some(thread);
                let record = sign(&mut next.records[m], thread);
                done(next, record)
            }
            Lock(m) if !holds(m) => vec![],
            TryLock(m) if !holds(m) => done(next, -1),
            Unlock(m) if holds(m) => {
                next.holders[m] = None;
                done(next, 0)
            }
            WaitIfFirst if self.records[0] != thread as i32 + 1 => done(next, SKIPPED),
            Wait | WaitIfFirst | WaitTimeout if holds(0) => {
                self.wait(thread, matches!(op, WaitTimeout))
            }
            NotifyOne if sleepers.clone().count() > 0 => sleepers
                .map(|other| (self.with_phase(other, WOKEN), Some(0)))
                .collect(),
            NotifyOne | NotifyAll => done(
                sleepers.fold(next, |next, other| next.with_phase(other, WOKEN)),
                0,
            ),
            _ => done(next, SKIPPED),
        }
    }

    fn run(&self, script: &Script<'_, Op>) -> Outcome {
        if self.parking_lot {
            run!(
                script,
                parking_lot,
                std::convert::identity,
                std::convert::identity,
                parking_lot_wait
            )
        } else {
            run!(script, sync, Result::unwrap, Result::ok, std_wait)
        }
    }

    fn spurious(&self) -> u32 {
        self.spurious
    }
}

fn monitor(parking_lot: bool, spurious: u32) -> Monitor {
    Monitor {
        parking_lot,
        spurious,
        ..Monitor::default()
    }
}

#[test]
fn mutex() {
    let phrases: &[&[Op]] = &[
        &[Lock(0)],
        &[Lock(1)],
        &[TryLock(0)],
        &[TryLock(1)],
        &[Unlock(0)],
        &[Unlock(1)],
    ];
    compare(&[monitor(false, 0), monitor(true, 0)], phrases, 4);
}

#[test]
fn condvar() {
    let phrases: &[&[Op]] = &[
        &[Lock(0), Wait, Unlock(0)],
        &[Lock(0), WaitIfFirst, Unlock(0), NotifyOne],
        &[Lock(0), WaitIfFirst, NotifyAll, Unlock(0)],
        &[Lock(0), WaitTimeout, Unlock(0)],
        &[Lock(0), NotifyOne, Unlock(0)],
        &[Lock(0), Unlock(0), NotifyAll],
        &[NotifyOne],
    ];
    compare(
        &[monitor(false, 0), monitor(false, 1), monitor(true, 0)],
        phrases,
        2,
    );
}
