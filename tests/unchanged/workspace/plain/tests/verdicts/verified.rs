use crate::{Slot, both, twice};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{Ordering::*, *};
use std::sync::{Arc, Barrier, Condvar, LazyLock, Mutex, Once, OnceLock, RwLock, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{hint::black_box, thread};

#[test]
fn a_dependency_without_std() {
    let lock = old_lock::Lock::new(Vec::new(), Release);
    twice(|| lock.with(|list| list.push(1)));
    assert_eq!(lock.with(|list| list.len()), 2);
}

#[test]
fn bytes_of_one_word() {
    let bytes = Slot::new([0u8; 8]);
    let set = |index| unsafe { bytes.get().cast::<u8>().add(index).write(1) };
    both(|| set(2), || set(3));
}

#[test]
fn every_width_wraps() {
    let (byte, half, long) = (AtomicU8::new(255), AtomicI16::new(0), AtomicI64::new(0));
    twice(|| {
        drop((
            byte.fetch_add(1, Relaxed),
            half.fetch_min(-3, Relaxed),
            long.fetch_sub(1, Relaxed),
        ))
    });
    assert_eq!(
        (byte.into_inner(), half.into_inner(), long.into_inner()),
        (1, -3, -2)
    );
}

#[test]
fn a_discarded_volatile_read() {
    crate::read_under_a_seqlock(true);
}

#[test]
#[should_panic(expected = "on purpose")]
fn an_expected_panic() {
    twice(|| ());
    panic!("on purpose");
}

#[test]
fn r#a_result() -> Result<(), std::num::ParseIntError> {
    "1".parse::<u8>().map(drop)
}

#[test]
fn the_main_thread_has_the_name_of_its_test() {
    assert!(thread::current().name().unwrap().ends_with("of_its_test"));
}

#[test]
#[ignore = "it must not run"]
fn an_ignored_test() {
    panic!();
}

#[test]
fn joined_panics_in_two_threads() {
    let lock = Arc::new(Mutex::new(0));
    let start = |lock: Arc<Mutex<u32>>| thread::spawn(move || panic!("{:?}", lock.lock().is_ok()));
    let threads = [start(lock.clone()), start(lock.clone())];
    assert!(threads.into_iter().all(|it| it.join().is_err()) && !thread::panicking());
}

#[test]
fn a_panic_hook() {
    static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let before = std::panic::take_hook();
    std::panic::set_hook(Box::new(|info| {
        MESSAGES.lock().unwrap().push(info.to_string())
    }));
    assert!(thread::spawn(|| panic!("heard")).join().is_err());
    std::panic::set_hook(before);
    assert!(matches!(&MESSAGES.lock().unwrap()[..], [only] if only.contains("heard")));
}

#[test]
fn statics_start_afresh() {
    static mut PLAIN: u32 = 0;
    static ONCE: Once = Once::new();
    static NAME: OnceLock<String> = OnceLock::new();
    static MAP: LazyLock<RwLock<BTreeMap<u32, String>>> = LazyLock::new(Default::default);
    thread_local!(static LOG: RefCell<Vec<u32>> = RefCell::new(Vec::new()));
    twice(|| {
        ONCE.call_once(|| unsafe { PLAIN += 1 });
        LOG.with_borrow_mut(|log| log.push(unsafe { PLAIN }));
        LOG.with_borrow(|log| assert_eq!(log, &[1]));
        let mut map = MAP.write().unwrap();
        let key = map.len() as u32;
        map.insert(key, NAME.get_or_init(|| "name".into()).clone());
    });
    assert_eq!(MAP.read().unwrap().len(), 2);
}

#[test]
fn hash_keys_and_random_bytes_repeat() {
    let counts: [AtomicU32; 8] = Default::default();
    twice(|| {
        let map: HashMap<_, _> = (0..8).map(|key| (key, ())).collect();
        let mut byte = 0u8;
        assert_eq!(unsafe { libc::getrandom((&raw mut byte).cast(), 1, 0) }, 1);
        for index in [0, *map.keys().next().unwrap(), usize::from(byte % 8)] {
            counts[index].fetch_add(1, Relaxed);
        }
    });
}

#[test]
fn a_queue_with_a_condvar() {
    let (queue, changed, barrier) = (Mutex::new(VecDeque::new()), Condvar::new(), Barrier::new(2));
    let produce = || {
        barrier.wait();
        queue.lock().unwrap().push_back(String::from("job"));
        changed.notify_one();
    };
    both(produce, || {
        barrier.wait();
        let mut queue = changed
            .wait_while(queue.lock().unwrap(), |it| it.is_empty())
            .unwrap();
        assert_eq!(queue.pop_front().unwrap(), "job");
    });
}

#[test]
fn sleeps_end_in_order_and_take_no_time() {
    let ((sender, receiver), began) = (mpsc::channel(), (Instant::now(), SystemTime::now()));
    let hour = Duration::from_secs(3600);
    thread::spawn(move || {
        thread::sleep(2 * hour);
        sender.send(1).unwrap();
    });
    assert!(receiver.recv_timeout(hour).is_err());
    assert_eq!(receiver.recv_timeout(2 * hour), Ok(1));
    assert!(began.0.elapsed() >= 2 * hour && began.1.elapsed().unwrap() >= 2 * hour);
}

#[test]
fn a_futex() {
    let state = AtomicU32::new(0);
    let call = |command: i32, value: u32| unsafe {
        libc::syscall(libc::SYS_futex, state.as_ptr(), command, value, 0usize);
    };
    let wake = || {
        state.store(1, Release);
        call(libc::FUTEX_WAKE, 1);
    };
    both(wake, || {
        while state.load(Acquire) == 0 {
            call(libc::FUTEX_WAIT, 0);
        }
    });
}

#[test]
fn a_thread_that_is_left_behind() {
    let (sender, receiver) = mpsc::channel::<()>();
    thread::spawn(move || receiver.recv());
    std::mem::forget(sender);
}

#[test]
fn a_leak_on_purpose() {
    let count: &AtomicU32 = Box::leak(Box::default());
    twice(|| drop(count.fetch_add(1, Relaxed)));
}

#[test]
fn a_weak_reference() {
    let strong = Arc::new(String::from("alive"));
    let weak = Arc::downgrade(&strong);
    both(
        move || drop(strong),
        move || assert!(weak.upgrade().is_none_or(|it| *it == "alive")),
    );
}

#[test]
fn one_thread_unwraps_an_arc() {
    let (first, wins) = (Arc::new(vec![1]), AtomicU32::new(0));
    let second = first.clone();
    let take = |arc| drop(Arc::into_inner(arc).map(|_| wins.fetch_add(1, Relaxed)));
    both(|| take(first), || take(second));
    assert_eq!(wins.into_inner(), 1);
}

#[test]
fn files_and_output() {
    let path = std::env::temp_dir().join(format!("fsv-test-{}", std::process::id()));
    let count = AtomicU32::new(0);
    twice(|| drop(count.fetch_add(1, Relaxed)));
    std::fs::write(&path, "kept").unwrap();
    println!("the file has {:?}", std::fs::read_to_string(&path).unwrap());
    std::fs::remove_file(path).unwrap();
}

#[test]
fn new_files_and_variables_are_taken_back() {
    let directory = std::env::temp_dir().join(format!("fsv-directory-{}", std::process::id()));
    assert!(std::env::var_os("SET_BY_THE_TEST").is_none());
    unsafe { std::env::set_var("SET_BY_THE_TEST", "1") };
    std::fs::create_dir(&directory).unwrap();
    std::fs::File::create_new(directory.join("file")).unwrap();
    // The spin makes the search start again in the middle of a run.
    let flag = AtomicBool::new(false);
    both(
        || flag.store(true, Release),
        || while !flag.load(Acquire) {},
    );
    std::fs::remove_dir_all(directory).unwrap();
}

#[test]
fn an_arc_is_copied_on_write_or_unwrapped() {
    let mut first = Arc::new(vec![1]);
    let second = first.clone();
    both(
        move || assert_eq!(*second, [1]),
        || Arc::make_mut(&mut first).push(2),
    );
    assert_eq!(Arc::try_unwrap(first), Ok(vec![1, 2]));
}

#[test]
fn a_tagged_pointer_in_a_static_is_no_leak() {
    static TOP: AtomicUsize = AtomicUsize::new(0);
    let flag = AtomicBool::new(false);
    both(
        || flag.store(true, SeqCst),
        || {
            if flag.load(SeqCst) {
                TOP.store(Box::into_raw(Box::new(0u64)) as usize | 1, Release);
            }
        },
    );
}

#[test]
fn a_scope_hands_on_a_panic() {
    assert!(std::panic::catch_unwind(|| both(|| panic!("inside"), || ())).is_err());
}

#[test]
fn a_backtrace_and_a_large_block() {
    twice(|| {
        drop(black_box((
            std::backtrace::Backtrace::force_capture().to_string(),
            vec![0u8; 100 << 20],
        )))
    });
}

#[test]
fn a_thread_local_is_dropped_before_its_join() {
    static DROPS: AtomicU32 = AtomicU32::new(0);
    struct Noisy;
    impl Drop for Noisy {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }
    thread_local!(static OWN: Noisy = const { Noisy });
    let threads = [(); 2].map(|()| thread::spawn(|| OWN.with(|_| ())));
    threads.into_iter().for_each(|it| it.join().unwrap());
    assert_eq!(DROPS.load(Relaxed), 2);
}

#[test]
fn millions_of_operations_in_one_thread() {
    let (count, shared) = (AtomicU64::new(0), Arc::new(Cell::new(0)));
    for _ in 0..3_000_000 {
        count.fetch_add(1, SeqCst);
        black_box(shared.clone()).set(count.load(Acquire));
    }
    twice(|| drop(count.fetch_add(1, Relaxed)));
    assert_eq!((count.into_inner(), shared.get()), (3_000_002, 3_000_000));
}

#[test]
fn assembly_without_memory() {
    twice(|| unsafe { std::arch::asm!("pause", options(nomem, nostack)) });
}

#[test]
fn a_count_of_references_is_polled() {
    let shared = std::sync::Arc::new(());
    let theirs = shared.clone();
    std::thread::spawn(move || drop(theirs));
    while std::sync::Arc::strong_count(&shared) > 1 {}
}

#[test]
fn the_newest_methods_of_std() {
    use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
    thread_local!(static COUNT: std::cell::Cell<u16> = const { std::cell::Cell::new(1) });
    const KEY: &std::thread::LocalKey<std::cell::Cell<u16>> = &COUNT;
    let mut numbers = [*std::sync::LazyLock::<u16>::from(0); 2];
    let atomics = AtomicU16::from_mut_slice(&mut numbers);
    std::thread::scope(|scope| [(); 2].map(|()| drop(scope.spawn(|| atomics[1].fetch_add(1, Relaxed)))));
    std::sync::Once::default().call_once(|| KEY.update(|it| it + 1));
    AtomicU16::from_mut(&mut AtomicU16::get_mut_slice(atomics)[0]).store(COUNT.get(), Relaxed);
    assert_eq!(numbers, [2, 2]);
}
