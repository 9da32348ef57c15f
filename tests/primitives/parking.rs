//! The parts of `parking_lot` that std lacks.

use crate::{MOMENT, everywhere, give_up, panics};
use fsv::parking_lot::*;
use fsv::threads;
use std::cell::Cell;

#[test]
fn guards_map_and_unlock() {
    everywhere(|| {
        let mut mutex = Mutex::new((1, 2));
        let mut guard = mutex.lock();
        MutexGuard::unlocked(&mut guard, || assert!(!mutex.is_locked()));
        *MutexGuard::map(guard, |pair| &mut pair.1) = 3;
        assert!(panics(|| {
            let _guard = mutex.lock();
            give_up()
        }));
        mutex.get_mut().0 = 4;
        assert_eq!(mutex.into_inner(), (4, 3));
    });
}

#[test]
fn timed_locks_give_up_and_leave_no_trace() {
    everywhere(|| {
        let (mutex, lock) = (Mutex::new(()), RwLock::new(()));
        let (_held, read) = (mutex.lock(), lock.read());
        assert!(mutex.try_lock_for(MOMENT).is_none() && lock.try_write_for(MOMENT).is_none());
        let upgradable = lock.try_upgradable_read_for(MOMENT).unwrap();
        let upgradable =
            RwLockUpgradableReadGuard::try_upgrade_for(upgradable, MOMENT).unwrap_err();
        assert!(lock.try_read().is_some() && lock.try_upgradable_read().is_none());
        drop(read);
        let write = RwLockUpgradableReadGuard::upgrade(upgradable);
        assert!(lock.is_locked_exclusive());
        drop(RwLockUpgradableReadGuard::downgrade(
            RwLockWriteGuard::downgrade_to_upgradable(write),
        ));
        assert!(!lock.is_locked());
    });
}

#[test]
fn a_reentrant_mutex_admits_only_its_holder() {
    everywhere(|| {
        let mutex = ReentrantMutex::new(Cell::new(0));
        threads!(worker[2]: |_| {
            let outer = mutex.lock();
            let before = outer.get();
            mutex.lock().set(before + 1);
        });
        assert_eq!(mutex.into_inner().get(), 2);
    });
}

#[test]
fn a_wait_ends_only_by_notification() {
    everywhere(|| {
        let (ready, condvar) = (Mutex::new(false), Condvar::new());
        let wait = || {
            let mut ready = ready.lock();
            let waits = !*ready;
            if waits {
                condvar.wait(&mut ready);
            }
            assert!(*ready);
            waits
        };
        let (waited, woke) = threads!(wait, || {
            *ready.lock() = true;
            condvar.notify_one()
        });
        assert_eq!(waited, woke);
    });
}

#[test]
fn once_tells_its_state() {
    everywhere(|| {
        let once = Once::new();
        assert_eq!(once.state(), OnceState::New);
        assert!(panics(|| once.call_once(|| give_up())) && once.state().poisoned());
        once.call_once_force(|state| {
            assert_eq!(
                [state, once.state()],
                [OnceState::Poisoned, OnceState::InProgress]
            )
        });
        assert!(once.state().done());
    });
}
