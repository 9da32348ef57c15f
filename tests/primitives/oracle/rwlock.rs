//! A readers-writer lock in which a waiting writer keeps new readers out.

use super::*;
use Op::*;
use fsv::{parking_lot as lot, sync};

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Read,
    TryRead,
    Write,
    TryWrite,
    Downgrade,
    Unlock,
    // Only parking_lot has these.
    Recursive,
    Upgradable,
    Upgrade,
    TryUpgrade,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Lock {
    parking_lot: bool,
    reads: [u8; MAX_THREADS],
    upgradable: Option<usize>,
    /// It has exclusive access once the readers have left.
    writer: Option<usize>,
    draining: bool,
    record: i32,
}

impl Spec for Lock {
    type Op = Op;
    const EPILOGUE: &[Op] = &[Unlock];

    fn step(&self, thread: usize, op: Op) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        let me = Some(thread);
        let is_read = self.reads.iter().any(|&count| count > 0);
        let is_open = self.writer.is_none() && self.upgradable.is_none();
        let holds_more = self.writer == me || self.upgradable == me;
        let holds = holds_more || self.reads[thread] > 0;
        let write = |mut next: Self| {
            (next.writer, next.upgradable, next.draining) = (me, None, is_read);
            let record = (!is_read).then(|| sign(&mut next.record, thread));
            vec![(next, record)]
        };
        match op {
            _ if self.draining && self.writer == me && is_read => vec![],
            _ if self.draining && self.writer == me => write(next),
            Read | TryRead | Recursive if holds_more => done(next, SKIPPED),
            Write | TryWrite | Upgradable if holds => done(next, SKIPPED),
            Upgrade | TryUpgrade if self.upgradable != me => done(next, SKIPPED),
            Read | TryRead | Recursive
                if self.writer.is_none() || (is_read && matches!(op, Recursive)) =>
            {
                next.reads[thread] += 1;
                done(next, self.record)
            }
            Write if is_open => write(next),
            TryWrite if is_open && !is_read => write(next),
            Upgrade => write(next),
            TryUpgrade if !is_read => write(next),
            Upgradable if is_open => done(
                Self {
                    upgradable: me,
                    ..next
                },
                self.record,
            ),
            Read | Recursive | Write | Upgradable => vec![],
            TryRead | TryWrite | TryUpgrade => done(next, -1),
            Downgrade if self.writer == me => {
                next.reads[thread] = 1;
                done(
                    Self {
                        writer: None,
                        ..next
                    },
                    self.record,
                )
            }
            Downgrade => done(next, SKIPPED),
            Unlock => {
                next.reads[thread] = 0;
                next.writer.take_if(|writer| *writer == thread);
                next.upgradable.take_if(|reader| *reader == thread);
                done(next, 0)
            }
        }
    }

    fn run(&self, script: &Script<'_, Op>) -> Outcome {
        if self.parking_lot {
            run_parking_lot(script)
        } else {
            run_std(script)
        }
    }
}

fn keep<G: std::ops::Deref<Target = i32>>(reads: &mut Vec<G>, guard: Option<G>) -> i32 {
    let value = guard.as_deref().copied();
    reads.extend(guard);
    value.unwrap_or(-1)
}

fn edit<G: std::ops::DerefMut<Target = i32>>(
    write: &mut Option<G>,
    guard: Option<G>,
    thread: usize,
) -> i32 {
    guard.map_or(-1, |guard| sign(write.insert(guard), thread))
}

fn run_std(script: &Script<'_, Op>) -> Outcome {
    let lock = sync::RwLock::new(0);
    script.start(0.., |thread, _| {
        let (mut reads, mut write) = (Vec::new(), None);
        script.follow(thread, |op| match op {
            Read if write.is_none() => keep(&mut reads, lock.read().ok()),
            TryRead if write.is_none() => keep(&mut reads, lock.try_read().ok()),
            Write if write.is_none() && reads.is_empty() => {
                edit(&mut write, lock.write().ok(), thread)
            }
            TryWrite if write.is_none() && reads.is_empty() => {
                edit(&mut write, lock.try_write().ok(), thread)
            }
            Downgrade if write.is_some() => keep(
                &mut reads,
                write.take().map(sync::RwLockWriteGuard::downgrade),
            ),
            Unlock => {
                (reads, write) = Default::default();
                0
            }
            _ => SKIPPED,
        })
    })
}

fn run_parking_lot(script: &Script<'_, Op>) -> Outcome {
    let lock = lot::RwLock::new(0);
    script.start(0.., |thread, _| {
        let (mut reads, mut write, mut upgradable) = (Vec::new(), None, Vec::new());
        script.follow(thread, |op| {
            let may_read = write.is_none() && upgradable.is_empty();
            let is_idle = may_read && reads.is_empty();
            match op {
                Read if may_read => keep(&mut reads, Some(lock.read())),
                Recursive if may_read => keep(&mut reads, Some(lock.read_recursive())),
                TryRead if may_read => keep(&mut reads, lock.try_read()),
                Write if is_idle => edit(&mut write, Some(lock.write()), thread),
                TryWrite if is_idle => edit(&mut write, lock.try_write(), thread),
                Upgradable if is_idle => keep(&mut upgradable, Some(lock.upgradable_read())),
                Upgrade if !upgradable.is_empty() => edit(
                    &mut write,
                    upgradable
                        .pop()
                        .map(lot::RwLockUpgradableReadGuard::upgrade),
                    thread,
                ),
                TryUpgrade if !upgradable.is_empty() => {
                    let attempt = lot::RwLockUpgradableReadGuard::try_upgrade(upgradable.remove(0));
                    edit(
                        &mut write,
                        attempt.map_err(|guard| upgradable.push(guard)).ok(),
                        thread,
                    )
                }
                Downgrade if write.is_some() => keep(
                    &mut reads,
                    write.take().map(lot::RwLockWriteGuard::downgrade),
                ),
                Unlock => {
                    (reads, write, upgradable) = Default::default();
                    0
                }
                _ => SKIPPED,
            }
        })
    })
}

fn lock(parking_lot: bool) -> Lock {
    Lock {
        parking_lot,
        ..Lock::default()
    }
}

#[test]
fn blocking_access_with_unordered_readers() {
    let phrases: &[&[Op]] = &[
        &[Read],
        &[Write],
        &[Read, Unlock],
        &[Write, Unlock],
        &[Write, Downgrade],
        &[Unlock],
    ];
    compare(&[lock(false), lock(true)], phrases, 3);
}

#[test]
fn attempts() {
    let phrases: &[&[Op]] = &[
        &[Read],
        &[Write],
        &[TryRead],
        &[TryWrite],
        &[Downgrade],
        &[Unlock],
    ];
    compare(&[lock(false), lock(true)], phrases, 3);
}

#[test]
fn upgrades() {
    let phrases: &[&[Op]] = &[
        &[Read],
        &[Recursive],
        &[Write],
        &[TryRead],
        &[Upgradable, Upgrade],
        &[Upgradable, TryUpgrade],
        &[Unlock],
    ];
    compare(&[lock(true)], phrases, 2);
}
