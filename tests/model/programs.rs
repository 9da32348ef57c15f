//! Models that fail. Snapshots quote this file's line numbers, so add to its end.

use fsv::cell::Cell;
use fsv::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::*};
use fsv::sync::{Arc, Condvar, Mutex, mpsc};
use fsv::{output::println, thread, threads};

#[derive(Default)]
pub struct Shared(pub Cell<u32>);

// SAFETY: none; the models look for races on it.
unsafe impl Sync for Shared {}

pub fn stale_read() {
    let (data, ready) = (AtomicU32::new(0), AtomicBool::new(false));
    threads! {
        writer: || {
            data.store(42, Relaxed);
            ready.store(true, Relaxed);
        },
        reader: || if ready.load(Relaxed) {
            assert_eq!(data.load(Relaxed), 42);
        },
    };
}

pub fn data_race() {
    let (data, ready) = (Shared::default(), AtomicBool::new(false));
    let data = &data;
    threads! {
        writer: || {
            data.0.set(42);
            ready.store(true, Release);
        },
        reader: || ready.load(Relaxed).then(|| data.0.get()),
    };
}

pub fn store_buffering() {
    let (x, y) = (AtomicBool::new(false), AtomicBool::new(false));
    let (saw_y, saw_x) = threads! {
        left: || {
            x.store(true, Release);
            y.load(Acquire)
        },
        right: || {
            y.store(true, Release);
            x.load(Acquire)
        },
    };
    assert!(saw_x || saw_y);
}

pub fn lost_update() {
    let counter = AtomicU32::new(0);
    threads! {
        adder[2]: || {
            let seen = counter.load(Relaxed);
            println!("saw {seen}");
            counter.store(seen + 1, Relaxed);
        },
    };
    let message = "an update was lost";
    assert!(counter.load(Relaxed) == 2, "{message}");
}

pub fn philosophers(seats: usize) {
    let forks: Vec<_> = (0..seats).map(|_| Mutex::new(())).collect();
    threads! {
        diner[seats]: |seat| {
            let _left = forks[seat].lock().unwrap();
            let _right = forks[(seat + 1) % seats].lock().unwrap();
        },
    };
}

pub fn lost_wake_up() {
    let (lock, wake) = (Mutex::new(()), Condvar::new());
    threads! {
        waker: || wake.notify_one(),
        sleeper: || drop(wake.wait(lock.lock().unwrap())),
    };
}

pub fn livelock() {
    let turn = AtomicU32::new(0);
    threads! {
        giver: || turn.store(1, Release),
        taker: || while turn.load(Acquire) != 2 {},
    };
}

pub fn leak() {
    struct Link(Mutex<Option<Arc<Link>>>);
    let link = Arc::new(Link(Mutex::new(None)));
    *link.0.lock().unwrap() = Some(link.clone());
}

pub fn use_after_free() {
    let node = Box::into_raw(Box::new(AtomicU32::new(0)));
    let (slot, stale) = (AtomicPtr::new(node), node);
    threads! {
        // SAFETY: the node came from a `Box`.
        remover: || drop(unsafe { Box::from_raw(slot.swap(std::ptr::null_mut(), AcqRel)) }),
    };
    // SAFETY: none; fsv keeps the memory until the execution ends, and reports this.
    unsafe { &*stale }.fetch_add(1, Relaxed);
}

pub fn unreached() {
    let counter = AtomicU32::new(0);
    threads! { adder[2]: || _ = counter.fetch_add(1, Relaxed) };
    fsv::sometimes!(counter.load(Relaxed) == 1);
}

pub fn nothing_assumed() {
    fsv::assume(fsv::choose(0..3) > 5);
}

pub fn nondeterminism(runs: &std::sync::atomic::AtomicU32) {
    let (x, run) = (AtomicU32::new(0), runs.fetch_add(1, Relaxed));
    for _ in 0..run {
        x.store(run, Relaxed);
    }
    threads! {
        one: || x.fetch_add(1, Relaxed),
        two: || x.fetch_add(2, Relaxed),
    };
}

pub fn endless() {
    let counter = AtomicU32::new(0);
    loop {
        counter.fetch_add(1, Relaxed);
    }
}

pub fn spurious() {
    let once = AtomicBool::new(false);
    let won = once.compare_exchange_weak(false, true, AcqRel, Acquire);
    assert!(won.is_ok(), "the only caller lost");
}

/// The bug of `stale_read`, among 10,000 events that have nothing to do with it.
pub fn noisy() {
    let (data, ready) = (AtomicU32::new(0), AtomicBool::new(false));
    let work = |counter: &AtomicU32| (0..2_500).for_each(|_| _ = counter.fetch_add(1, Relaxed));
    let counter = AtomicU32::new(0);
    work(&counter);
    threads! {
        writer: || {
            data.store(42, Relaxed);
            work(&counter);
            ready.store(true, Relaxed);
        },
        reader: || if ready.load(Relaxed) {
            (0..2).for_each(|_| work(&AtomicU32::new(0)));
            assert_eq!(data.load(Relaxed), 42);
        },
    };
}

pub fn wrong_message() {
    let (sender, receiver) = mpsc::channel();
    let other = sender.clone();
    thread::spawn(move || other.send(1));
    thread::spawn(move || sender.send(2));
    let wanted = fsv::choose(1..=2);
    assert!(receiver.recv() == Ok(wanted), "out of order");
}

pub const HOSTILE: &str = "</code><script>document.title='owned'</script>\"\\&amp;\t\r\n日本{}";

#[rustfmt::skip]
pub fn hostile() {
    let größe = Arc::new(AtomicU32::new(0));
    let theirs = größe.clone();
    let builder = thread::Builder::new().name(HOSTILE.into());
    builder.spawn(move || theirs.store("</script><b>".len() as u32, Relaxed)).unwrap().join().unwrap();
    println!("{HOSTILE}");
	let _ = "日本\t"; assert!(größe.load(Relaxed) == 0, "{HOSTILE}"); // <img src=x onerror="document.title='owned'">
}

pub fn eight_threads() {
    let tickets_handed_out_so_far = AtomicU32::new(0);
    threads! {
        customer_at_the_counter[8]: |_| {
            let ticket = tickets_handed_out_so_far.fetch_add(1, std::sync::atomic::Ordering::AcqRel);
            assert!(ticket < 7, "{}", "the shop has run out of tickets, ".repeat(6));
        },
    };
}

pub fn readers_turn_writers() {
    let accounts = [fsv::sync::RwLock::new(0), fsv::sync::RwLock::new(0)];
    threads! {
        clerk[2]: |own| {
            accounts.iter().for_each(|account| drop(account.read()));
            let balance = accounts[own].read().unwrap();
            *accounts[1 - own].write().unwrap() += *balance;
        },
    };
}
