use crate::{Slot, both, twice};
use std::hint::black_box;
use std::sync::atomic::{Ordering::*, *};

#[test]
fn a_dependency_unlocks_too_weakly() {
    let lock = old_lock::Lock::new(0, Relaxed);
    twice(|| lock.with(|count| *count += 1));
}

#[test]
fn a_static() {
    static mut TOTAL: u64 = 0;
    twice(|| unsafe { TOTAL += 1 });
    assert_eq!(unsafe { TOTAL }, 2);
}

#[test]
fn one_byte_of_a_copy() {
    let bytes = Slot::new([0u8; 300]);
    let start = || bytes.get().cast::<u8>();
    let copy = || unsafe { start().copy_from([1; 151].as_ptr(), black_box(151)) };
    both(copy, || unsafe {
        start().add(150).write_bytes(2, black_box(150))
    });
}

#[test]
fn a_comparison() {
    let bytes = Slot::new(vec![0u8; 100]);
    let compare = || drop(black_box(unsafe { &*bytes.get() } == &vec![0; 100]));
    both(compare, || unsafe {
        (&*bytes.get()).as_ptr().cast_mut().add(99).write(1)
    });
}

#[test]
fn a_string_that_is_formatted() {
    let text = Slot::new(String::from("abc"));
    let show = || drop(black_box(format!("{}", unsafe { &*text.get() })));
    both(show, || unsafe {
        (&*text.get()).as_ptr().cast_mut().write(b'x')
    });
}

#[test]
fn a_plain_read_of_an_atomic() {
    let count = AtomicU32::new(0);
    both(
        || count.store(1, SeqCst),
        || drop(black_box(unsafe { *count.as_ptr() })),
    );
}

#[test]
fn a_box_is_published_relaxed() {
    let slot = AtomicPtr::<u32>::default();
    let read = || drop(black_box(unsafe { slot.load(Acquire).as_ref() }.copied()));
    both(|| slot.store(Box::into_raw(Box::new(7)), Relaxed), read);
    drop(unsafe { Box::from_raw(slot.into_inner()) });
}

#[test]
fn a_thread_local_is_lent() {
    thread_local!(static OWN: Slot<u32> = const { Slot::new(0) });
    OWN.with(|own| twice(|| unsafe { *own.get() += 1 }));
}

#[test]
fn memory_of_the_c_library() {
    let block = unsafe { libc::calloc(1, 8) }.expose_provenance();
    twice(|| unsafe { *(block as *mut u64) += 1 });
}

#[test]
fn a_volatile_flag_orders_nothing() {
    let (flag, data) = (Slot::new(false), Slot::new(0));
    let publish = || unsafe {
        data.get().write(1);
        flag.get().write_volatile(true);
    };
    both(publish, || unsafe {
        while !flag.get().read_volatile() {}
        black_box(data.get().read());
    });
}

#[test]
fn a_thread_that_is_never_joined() {
    static DATA: Slot<u32> = Slot::new(0);
    std::thread::spawn(|| unsafe { DATA.get().write(1) });
    black_box(unsafe { DATA.get().read() });
}

#[test]
fn a_count_of_references_orders_nothing() {
    let first = std::sync::Arc::new(Slot::new(0));
    let second = first.clone();
    let read = || {
        if std::sync::Arc::strong_count(&first) == 1 {
            black_box(unsafe { first.get().read() });
        }
    };
    both(move || unsafe { second.get().write(1) }, read);
}

#[test]
fn an_rc_is_sent() {
    let shared = Slot::new(std::rc::Rc::new(1));
    twice(|| drop(black_box(unsafe { &*shared.get() }.clone())));
}

#[test]
fn a_local_that_is_shared_only_late_in_the_search() {
    fn deep(count: &AtomicU32, slot: &AtomicPtr<u32>) {
        let mut local = [0u32; 200];
        slot.store(black_box(local.as_mut_ptr()), Relaxed);
        while count.load(SeqCst) < 100 {}
    }
    let (count, slot) = (AtomicU32::new(0), AtomicPtr::<u32>::default());
    let log = std::sync::Mutex::new(String::new());
    let note = |letter| (0..6).for_each(|_| log.lock().unwrap().push(letter));
    both(|| note('a'), || note('b'));
    if *log.lock().unwrap() == "babaabbaabab" {
        both(
            || black_box(deep as fn(&_, &_))(&count, &slot),
            || {
                black_box(unsafe { slot.load(Relaxed).as_ref() }.copied());
                count.store(100, SeqCst);
            },
        );
    }
}

#[test]
fn atomics_of_two_sizes() {
    let wide = AtomicU32::new(0);
    let narrow = unsafe { AtomicU8::from_ptr(wide.as_ptr().cast()) };
    both(|| wide.store(256, SeqCst), || narrow.store(1, SeqCst));
}

#[test]
fn a_sleep_orders_nothing() {
    let data = Slot::new(0);
    let read = || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        black_box(unsafe { data.get().read() });
    };
    both(|| unsafe { data.get().write(1) }, read);
}

#[test]
fn a_read_whose_value_is_unused() {
    let address = Box::into_raw(Box::new(0u32)) as usize;
    std::thread::scope(|scope| {
        scope.spawn(|| unsafe { *(address as *mut u32) = 1 });
        let _unused = unsafe { *(address as *const u32) };
    });
}

#[test]
fn a_read_whose_value_cannot_matter() {
    let address = Box::into_raw(Box::new(0u32)) as usize;
    std::thread::scope(|scope| {
        scope.spawn(|| unsafe { *(address as *mut u32) = 1 });
        assert!(unsafe { (address as *const u32).read() } % 2 < 2);
    });
}
