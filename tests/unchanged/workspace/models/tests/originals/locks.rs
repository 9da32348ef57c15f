//! Programs on a readers-writer lock, or on a mutex with a condition variable. Each lock counts its exclusive holders.

use crate::Random;
use rand::RngExt;

/// One that makes no sense where it stands does nothing.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Read,
    ReadRecursive,
    Write,
    Upgradable,
    TryRead,
    TryWrite,
    TryUpgradable,
    ReadBriefly,
    WriteBriefly,
    UpgradeBriefly,
    LockBriefly,
    WaitBriefly,
    /// Lets waiting threads have the lock, and takes it again.
    Bump,
    Upgrade,
    TryUpgrade,
    Downgrade,
    Lock,
    TryLock,
    WaitForAnother,
    NotifyOne,
    NotifyAll,
    Release,
}

pub type Program = Vec<Vec<Op>>;

pub fn generate(random: &mut Random) -> Program {
    use Op::*;
    let phrases: &[&[Op]] = match random.random_bool(0.6) {
        true => &[
            &[Read],
            &[Read, ReadRecursive],
            &[Write],
            &[Write, Downgrade],
            &[TryRead],
            &[TryWrite],
            &[Upgradable, Upgrade],
            &[TryUpgradable, TryUpgrade],
            &[ReadBriefly],
            &[WriteBriefly],
            &[Upgradable, UpgradeBriefly],
            &[Write, Bump],
        ],
        false => &[&[Lock], &[TryLock], &[Lock, WaitForAnother], &[Lock, NotifyOne], &[Lock, Release, NotifyAll], &[LockBriefly], &[Lock, WaitBriefly], &[Lock, Bump]],
    };
    let count = random.random_range(2..=3);
    let mut phrase = || [phrases[random.random_range(0..phrases.len())], &[Release]].concat();
    (0..count).map(|_| (0..4 - count).flat_map(|_| phrase()).collect()).collect()
}

macro_rules! interpreter {
    ($name:ident, $($locks:ident)::+) => {
        pub mod $name {
            use super::{Op, Program};
            use crate::BRIEF;
            use $($locks)::+::*;

            enum Held<'a> {
                Nothing,
                Read(RwLockReadGuard<'a, i32>),
                Upgradable(RwLockUpgradableReadGuard<'a, i32>),
                Write(RwLockWriteGuard<'a, i32>),
                Mutex(MutexGuard<'a, i32>),
            }

            fn counted<G: std::ops::DerefMut<Target = i32>>(mut guard: G) -> G {
                *guard += 1;
                guard
            }

            /// In 0.12.5 an attempt to upgrade may be `Relaxed`, which is a data race with the last reader.
            fn fenced<T>(upgraded: T) -> T {
                std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
                upgraded
            }

            pub fn run(program: &Program) -> crate::Outcome {
                use Held::*;
                let (lock, mutex, changed) = (RwLock::new(0), self::Mutex::new(0), Condvar::new());
                crate::run_threads(program.iter().collect(), |_, ops| {
                    let (mut held, mut results) = (Nothing, Vec::new());
                    for op in ops {
                        held = match (op, held) {
                            (Op::Read, Nothing) => Read(lock.read()),
                            (Op::ReadRecursive, Read(_outer)) => Read(lock.read_recursive()),
                            (Op::Write, Nothing) => Write(counted(lock.write())),
                            (Op::Upgradable, Nothing) => Upgradable(lock.upgradable_read()),
                            (Op::TryRead, Nothing) => lock.try_read().map_or(Nothing, Read),
                            (Op::TryWrite, Nothing) => lock.try_write().map(counted).map_or(Nothing, Write),
                            (Op::TryUpgradable, Nothing) => lock.try_upgradable_read().map_or(Nothing, Upgradable),
                            (Op::Upgrade, Upgradable(it)) => Write(counted(RwLockUpgradableReadGuard::upgrade(it))),
                            (Op::TryUpgrade, Upgradable(it)) => fenced(RwLockUpgradableReadGuard::try_upgrade(it)).map(counted).map_or_else(Upgradable, Write),
                            (Op::ReadBriefly, Nothing) => lock.try_read_for(BRIEF).map_or(Nothing, Read),
                            (Op::WriteBriefly, Nothing) => lock.try_write_for(BRIEF).map(counted).map_or(Nothing, Write),
                            (Op::UpgradeBriefly, Upgradable(it)) => fenced(RwLockUpgradableReadGuard::try_upgrade_for(it, BRIEF)).map(counted).map_or_else(Upgradable, Write),
                            (Op::LockBriefly, Nothing) => mutex.try_lock_for(BRIEF).map(counted).map_or(Nothing, Mutex),
                            (Op::WaitBriefly, Mutex(mut it)) => (results.push(changed.wait_for(&mut it, BRIEF).timed_out().into()), Mutex(it)).1,
                            (Op::Bump, Mutex(mut it)) => (MutexGuard::bump(&mut it), Mutex(it)).1,
                            (Op::Bump, Write(mut it)) => (RwLockWriteGuard::bump(&mut it), Write(it)).1,
                            (Op::Downgrade, Write(it)) => Read(RwLockWriteGuard::downgrade(it)),
                            (Op::Lock, Nothing) => Mutex(counted(mutex.lock())),
                            (Op::TryLock, Nothing) => mutex.try_lock().map(counted).map_or(Nothing, Mutex),
                            (Op::WaitForAnother, Mutex(mut it)) => (changed.wait_while(&mut it, |count| *count < 2), Mutex(it)).1,
                            (Op::NotifyOne, held) => (results.push(changed.notify_one().into()), held).1,
                            (Op::NotifyAll, held) => (results.push(changed.notify_all() as i32), held).1,
                            (Op::Release, _) => Nothing,
                            (_, held) => held,
                        };
                        results.push(match &held {
                            Nothing => -1,
                            Read(it) => **it,
                            Upgradable(it) => **it,
                            Write(it) => **it,
                            Mutex(it) => **it,
                        });
                    }
                    results
                })
            }
        }
    };
}

interpreter!(original, parking_lot);
interpreter!(front, fsv::parking_lot);
