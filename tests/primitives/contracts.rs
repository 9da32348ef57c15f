//! Corners of what std, crossbeam and parking_lot promise, and of what they do not.

use crate::{assert_outcomes, builder, everywhere, verified};
use fsv::crossbeam::sync::{Parker, WaitGroup};
use fsv::crossbeam::{self, AtomicCell, channel};
use fsv::model::Kind;
use fsv::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU16, Ordering::*};
use fsv::sync::{Condvar, Mutex, mpsc};
use fsv::time::Duration;
use fsv::{thread, threads};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;

fn kind(model: impl Fn() + Sync) -> Option<Kind> {
    builder().explore(model).kind
}

#[test]
fn no_wait_of_the_longest_duration_ends_by_itself() {
    let waits: [fn(); 6] = [
        || thread::sleep(Duration::MAX),
        || thread::park_timeout(Duration::MAX),
        || _ = mpsc::sync_channel::<()>(0).1.recv_timeout(Duration::MAX),
        || _ = channel::after(Duration::MAX).recv_timeout(Duration::MAX),
        || drop(Condvar::new().wait_timeout(Mutex::new(()).lock().unwrap(), Duration::MAX)),
        || Parker::new().park_timeout(Duration::MAX),
    ];
    for (index, wait) in waits.into_iter().enumerate() {
        assert_eq!(kind(wait), Some(Kind::Deadlock), "{index}");
    }
}

#[test]
fn a_scope_may_take_the_park_token_and_a_message_that_is_there_does_not() {
    let unpark_in_scope = || {
        let main = thread::current();
        thread::scope(|scope| drop(scope.spawn(|| main.unpark())));
        thread::park();
    };
    assert_eq!(kind(unpark_in_scope), Some(Kind::Deadlock));
    verified(|| {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(()).unwrap())
            .join()
            .unwrap();
        thread::current().unpark();
        receiver.recv().unwrap();
        thread::park();
    });
}

#[test]
fn a_thread_local_destructor_may_wait_for_what_follows_its_scope() {
    static OVER: AtomicBool = AtomicBool::new(false);
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            while !OVER.load(Acquire) {}
        }
    }
    fsv::thread_local!(static LATE: Late = Late);
    verified(|| {
        thread::scope(|scope| drop(scope.spawn(|| LATE.with(|_| ()))));
        OVER.store(true, Release);
    });
}

#[test]
fn an_initialiser_may_use_its_own_key() {
    use std::cell::Cell;
    fsv::thread_local! {
        static DEPTH: Cell<u32> = Cell::new(0);
        static DROPS: Cell<u32> = Cell::new(0);
        static VALUE: Counted = match DEPTH.replace(1) {
            0 => Counted(VALUE.with(|inner| inner.0) + 1),
            _ => Counted(1),
        };
    }
    struct Counted(u32);
    impl Drop for Counted {
        fn drop(&mut self) {
            DROPS.set(DROPS.get() + 1);
        }
    }
    everywhere(|| {
        let thread = thread::spawn(|| (VALUE.with(|it| it.0), DROPS.get()));
        assert_eq!(thread.join().unwrap(), (2, 1));
    });
}

#[test]
fn resume_unwind_poisons_while_another_thread_unwinds_too() {
    everywhere(|| {
        let locks = [Mutex::new(()), Mutex::new(())];
        let (turns, healthy) = (Mutex::new(()), Mutex::new(()));
        struct Pause<'a>(&'a Mutex<()>);
        impl Drop for Pause<'_> {
            fn drop(&mut self) {
                drop(self.0.lock());
            }
        }
        threads! {
            unwinder[2]: |index| {
                let _ = catch_unwind(AssertUnwindSafe(|| {
                    let (_guard, _pause) = (locks[index].lock(), Pause(&turns));
                    resume_unwind(Box::new(()))
                }));
                drop((healthy.lock(), Pause(&turns)));
            },
        };
        assert!(locks.iter().all(Mutex::is_poisoned) && !healthy.is_poisoned());
    });
}

#[test]
fn a_stack_that_cannot_be_had_is_an_error_of_spawn() {
    everywhere(|| {
        assert!(
            thread::Builder::new()
                .stack_size(1 << 60)
                .spawn(|| ())
                .is_err()
        )
    });
}

#[test]
fn a_box_may_free_what_came_from_alloc() {
    // SAFETY: the block has the layout of a `u64`, and is written before it is boxed.
    let boxed = || unsafe {
        let block = fsv::alloc::alloc(fsv::alloc::Layout::new::<u64>()).cast::<u64>();
        block.write(1);
        Box::from_raw(block)
    };
    verified(|| drop(boxed()));
    assert_eq!(kind(|| std::mem::forget(boxed())), Some(Kind::Leak));
}

#[test]
fn atomics_of_two_sizes_may_overlap_if_they_are_ordered_or_only_read() {
    fn byte(word: &AtomicU16, index: usize) -> &AtomicU8 {
        // SAFETY: it is within the word, and fsv fails the model before a racing access is made.
        unsafe { AtomicU8::from_ptr(word.as_ptr().cast::<u8>().add(index)) }
    }
    verified(|| {
        let word = AtomicU16::new(0);
        threads!(|| byte(&word, 0).store(1, Relaxed), || byte(&word, 1)
            .store(1, Relaxed));
        assert_eq!(
            threads!(|| word.load(Relaxed), || byte(&word, 1).load(Relaxed)),
            (0x101, 1)
        );
        word.store(0x202, Relaxed);
        assert_eq!(byte(&word, 0).fetch_add(1, Relaxed), 2);
        assert_eq!(word.load(Relaxed).to_ne_bytes(), [3, 2]);
    });
    let racing = || {
        let word = AtomicU16::new(0);
        let half = byte(&word, 1);
        threads!(|| word.load(SeqCst), || half.store(1, SeqCst));
    };
    assert_eq!(kind(racing), Some(Kind::DataRace));
}

#[test]
fn a_wide_cell_may_be_read_stale_and_never_torn() {
    assert_outcomes([(0, 0), (0, 1), (1, 0), (1, 1)], || {
        let cells = [AtomicCell::new([0u8; 3]), AtomicCell::new([0; 3])];
        let step = |own: usize| {
            cells[own].store([1; 3]);
            let seen = cells[1 - own].load();
            assert_eq!(seen, [seen[0]; 3]);
            seen[0]
        };
        threads!(|| step(0), || step(1))
    });
}

#[test]
fn a_select_may_find_nothing_though_some_arm_was_always_ready() {
    assert_outcomes([false, true], || {
        let ((to_left, left), (to_right, right)) = (channel::unbounded(), channel::unbounded());
        to_right.send(()).unwrap();
        let select = || channel::select! { recv(left) -> _ => true, recv(right) -> _ => true, default => false };
        threads!(select, || (to_left.send(()), right.try_recv())).0
    });
}

#[test]
fn any_receiver_may_get_a_tick_and_readiness_may_be_spurious() {
    assert_outcomes([(false, false), (false, true), (true, false)], || {
        let ticks = channel::tick(Duration::from_secs(3600));
        threads!(|| ticks.try_recv().is_ok(), || ticks.try_recv().is_ok())
    });
    assert_outcomes([false, true], || {
        let ((_sender, receiver), mut select) =
            (channel::unbounded::<()>(), channel::Select::new());
        select.recv(&receiver);
        select.try_ready().is_ok()
    });
}

#[test]
fn crossbeams_scope_parker_and_wait_group_order_what_they_promise() {
    everywhere(|| {
        let (flags, group, parker) = (
            [const { AtomicBool::new(false) }; 3],
            WaitGroup::new(),
            Parker::new(),
        );
        let (member, unparker, flags) = (group.clone(), parker.unparker().clone(), &flags);
        let result = crossbeam::scope(|scope| {
            let handle = scope.spawn(move |inner| {
                inner.spawn(|_| flags[2].store(true, Relaxed));
                flags[0].store(true, Relaxed);
                drop(member);
                flags[1].store(true, Relaxed);
                unparker.unpark();
                7
            });
            group.wait();
            assert!(flags[0].load(Relaxed));
            parker.park();
            assert!(flags[1].load(Relaxed));
            handle.join().unwrap()
        });
        assert_eq!((result.unwrap(), flags[2].load(Relaxed)), (7, true));
    });
}

/// A stack of one node at most. A pop frees its node at once, or after the threads have ended.
fn pop_races_with_pop_and_push(frees_at_once: bool) {
    let top = AtomicPtr::new(Box::into_raw(Box::new(1u64)));
    let (first, mut retired) = (top.load(Relaxed).addr(), Vec::new());
    // SAFETY: each pointer is from a box, and is taken out of the stack once.
    let unbox = |node: *mut u64| (!node.is_null()).then(|| unsafe { Box::from_raw(node) });
    let pop_first = || {
        top.compare_exchange(
            std::ptr::without_provenance_mut(first),
            null_mut(),
            SeqCst,
            SeqCst,
        )
    };
    let (popped, ()) = threads!(|| pop_first().ok().and_then(unbox), || {
        let node = unbox(top.swap(null_mut(), SeqCst));
        retired.extend(node.filter(|_| !frees_at_once));
        top.store(Box::into_raw(Box::new(2)), SeqCst);
    });
    drop(unbox(top.load(Relaxed)));
    assert!(popped.is_none_or(|it| *it == 1));
}

#[test]
fn an_address_is_reused_only_after_its_free_and_only_spuriously() {
    let report = crate::fails(Kind::Panic, || pop_races_with_pop_and_push(true));
    assert!(report.contains("allocates at a freed address"), "{report}");
    verified(|| pop_races_with_pop_and_push(false));
    assert_eq!(
        builder()
            .set("spurious", 0)
            .explore(|| pop_races_with_pop_and_push(true))
            .kind,
        None
    );
}

/// std aborts if a thread unwinds while another is suspended there.
#[test]
fn a_panic_message_is_made_with_no_event() {
    let executions = |panics: bool| {
        verified(|| {
            let block = Box::into_raw(Box::new(1u64));
            let slot = AtomicPtr::new(block);
            // SAFETY: it is the box above.
            drop(unsafe { Box::from_raw(slot.swap(null_mut(), SeqCst)) });
            assert!(slot.compare_exchange(block, block, SeqCst, SeqCst).is_err());
            assert_eq!(crate::panics(|| assert!(!panics, "{panics}")), panics);
        })
    };
    assert_eq!(executions(true), executions(false));
}

#[test]
fn a_reader_that_compares_two_loads_may_meet_a_reused_address() {
    let model = |frees_at_once: bool| {
        let slot = AtomicPtr::new(Box::into_raw(Box::new(1u64)));
        let (version, mut retired) = (fsv::sync::atomic::AtomicU8::new(0), Vec::new());
        // SAFETY: each pointer is from a box, and is taken out of the slot once.
        let take = || unsafe { Box::from_raw(slot.swap(null_mut(), SeqCst)) };
        threads!(
            || {
                let (first, before) = (slot.load(SeqCst), version.load(SeqCst));
                let (after, second) = (version.load(SeqCst), slot.load(SeqCst));
                assert!(first != second || first.is_null() || after - before < 2);
            },
            || {
                version.store(1, SeqCst);
                retired.push(take());
                retired.truncate((!frees_at_once).into());
                version.store(2, SeqCst);
                slot.store(Box::into_raw(Box::new(2)), SeqCst);
            }
        );
        drop(take());
    };
    verified(|| model(false));
    let report = crate::fails(Kind::Panic, || model(true));
    assert!(report.contains("allocates at a freed address"), "{report}");
}

#[test]
fn a_writer_that_has_waited_may_keep_readers_out_after_a_downgrade() {
    let model = |is_contended: bool| {
        let lock = fsv::sync::RwLock::new(());
        let first = is_contended.then(|| lock.write());
        thread::scope(|scope| {
            scope.spawn(|| {
                let _held = fsv::sync::RwLockWriteGuard::downgrade(lock.write().unwrap());
                thread::scope(|scope| drop(scope.spawn(|| drop(lock.read()))));
            });
            drop(first);
        });
    };
    verified(|| model(false));
    let report = crate::fails(Kind::Deadlock, || model(true));
    assert!(report.contains("lets no new reader in"), "{report}");
}

#[test]
fn a_writer_that_waits_for_readers_is_not_said_to_hold_the_lock() {
    let report = crate::fails(Kind::Deadlock, || {
        let lock = fsv::sync::RwLock::new(());
        let _held = lock.try_read();
        threads!(|| drop(lock.write()));
    });
    assert!(
        report.contains("waits for `lock`, held by `main`\n"),
        "{report}"
    );
}
