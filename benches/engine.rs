//! What an execution costs with each primitive and in each search mode, and how a search scales.
//!
//! `cargo bench --bench engine` prints Markdown tables. A trailing `primitives`, `modes` or
//! `scaling` prints one of them.

use fsv::model::{Builder, Memory, Report, Retries};
use fsv::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*, fence};
use fsv::sync::{Arc, Barrier, Condvar, Mutex, OnceLock, RwLock, mpsc};
use fsv::{cell::Cell, hint, thread, threads};
use std::task::Poll;
use std::time::{Duration, Instant};

/// Each model is checked again until this much time has passed.
const MIN_TIME: Duration = Duration::from_millis(300);

/// Three threads do `step` `times` times each.
fn three(times: usize, step: impl Fn(usize) + Sync) {
    threads! { worker[3]: |id| (0..times).for_each(|_| step(id)) };
}

fn counter(threads: usize) {
    let count = AtomicUsize::new(0);
    threads! { worker[threads]: |_| count.fetch_add(1, Relaxed) };
}

fn retry_loop() {
    let count = AtomicUsize::new(0);
    three(2, |_| {
        loop {
            let old = count.load(Relaxed);
            if count
                .compare_exchange_weak(old, old + 1, AcqRel, Relaxed)
                .is_ok()
            {
                break;
            }
        }
    });
}

fn ring(step: fn(&AtomicUsize, &AtomicUsize)) {
    let words = [0; 3].map(AtomicUsize::new);
    three(3, |id| step(&words[id], &words[(id + 1) % 3]));
}

const PRIMITIVES: &[(&str, fn())] = &[
    ("load and store", || {
        ring(|own, next| own.store(next.load(Acquire) + 1, Release));
    }),
    ("SeqCst load and store", || {
        ring(|own, next| own.store(next.load(SeqCst) + 1, SeqCst));
    }),
    ("SeqCst fence", || {
        ring(|own, next| {
            own.store(1, Relaxed);
            fence(SeqCst);
            next.load(Relaxed);
        });
    }),
    ("fetch_add", || {
        let count = AtomicUsize::new(0);
        three(3, |_| _ = count.fetch_add(1, AcqRel));
    }),
    ("fetch_update", || {
        let count = AtomicUsize::new(0);
        three(3, |_| {
            _ = count.fetch_update(AcqRel, Acquire, |old| Some(old + 1))
        });
    }),
    ("weak CAS loop", retry_loop),
    ("spin lock", || {
        let held = AtomicBool::new(false);
        three(1, |_| {
            while held.swap(true, Acquire) {
                hint::spin_loop();
            }
            held.store(false, Release);
        });
    }),
    ("Mutex", || {
        let count = Mutex::new(0);
        three(3, |_| *count.lock().unwrap() += 1);
    }),
    ("Cell in a Mutex", || {
        let count = Mutex::new(Cell::new(0));
        three(3, |id| count.lock().unwrap().set(id));
    }),
    ("static Mutex", || {
        static COUNT: Mutex<usize> = Mutex::new(0);
        three(3, |_| *COUNT.lock().unwrap() += 1);
    }),
    ("RwLock", || {
        let count = RwLock::new(0);
        three(3, |id| {
            if id == 0 {
                *count.write().unwrap() += 1
            } else {
                drop(count.read())
            }
        });
    }),
    ("Condvar", || {
        let (turn, changed) = (Mutex::new(0), Condvar::new());
        three(1, |id| {
            *changed
                .wait_while(turn.lock().unwrap(), |turn| *turn != id)
                .unwrap() += 1;
            changed.notify_all();
        });
    }),
    ("Barrier", || {
        let barrier = Barrier::new(3);
        three(5, |_| _ = barrier.wait());
    }),
    ("OnceLock", || {
        let cells = [const { OnceLock::new() }; 5];
        three(1, |id| {
            cells.iter().for_each(|cell| _ = cell.get_or_init(|| id))
        });
    }),
    ("Arc, 8 threads", || {
        let shared = Arc::new(0);
        for handle in [(); 8].map(|()| shared.clone()) {
            thread::spawn(move || assert_eq!(*handle.clone(), 0));
        }
    }),
    ("channel", || {
        let (sender, receiver) = mpsc::channel();
        threads! { sender[3]: |id| (0..3).for_each(|_| sender.send(id).unwrap()), move || receiver.iter().take(9).count() };
    }),
    ("sync_channel", || {
        let (sender, receiver) = mpsc::sync_channel(1);
        threads! { sender[3]: |id| (0..2).for_each(|_| sender.send(id).unwrap()), move || receiver.iter().take(6).count() };
    }),
    ("park", || {
        let (count, main) = (AtomicUsize::new(0), thread::current());
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    count.fetch_add(1, Release);
                    main.unpark();
                });
            }
            while count.load(Acquire) < 3 {
                thread::park();
            }
        });
    }),
    ("block_on", || {
        let (count, waker) = (AtomicUsize::new(0), fsv::future::AtomicWaker::new());
        let wait = std::future::poll_fn(|context| {
            waker.register_by_ref(context.waker());
            if count.load(Acquire) == 2 {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        });
        threads! { || fsv::future::block_on(wait), signal[2]: |_| { count.fetch_add(1, Release); waker.wake() } };
    }),
    ("parking_lot Mutex", || {
        let count = fsv::parking_lot::Mutex::new(0);
        three(3, |_| *count.lock() += 1);
    }),
    ("crossbeam select!", || {
        use fsv::crossbeam::channel::{select, unbounded};
        let ((left, from_left), (right, from_right)) = (unbounded(), unbounded());
        let receive = || select! { recv(from_left) -> _ => (), recv(from_right) -> _ => () };
        threads! { || (0..2).try_for_each(|n| left.send(n)), || (0..2).try_for_each(|n| right.send(n)), || (0..4).for_each(|_| receive()) }.2
    }),
];

type Mode = fn(&mut Builder);

const MODES: &[(&str, Mode)] = &[
    ("exhaustive", |_| {}),
    ("`memory = sc`", |builder| builder.memory = Memory::Sc),
    ("`spurious = 0`", |builder| builder.spurious = 0),
    ("`retries = pure`", |builder| {
        builder.retries = Retries::Pure
    }),
    ("`preemptions = 2`", |builder| {
        builder.preemption_bound = Some(2)
    }),
    ("`random = 20000`", |builder| {
        (builder.random, builder.seed) = (Some(20_000), Some(1))
    }),
];

/// The report, and the least time that a check took.
fn time(builder: &Builder, model: impl Fn() + Sync) -> (Report, Duration) {
    let (start, mut least) = (Instant::now(), Duration::MAX);
    loop {
        let began = Instant::now();
        let report = builder.explore(&model);
        least = least.min(began.elapsed());
        assert!(report.kind.is_none(), "{report}");
        if start.elapsed() >= MIN_TIME {
            return (report, least);
        }
    }
}

fn print_costs(title: &str, rows: impl Iterator<Item = (&'static str, (Report, Duration))>) {
    println!(
        "\n| {title} | executions | runs | µs an execution | µs a run |\n|---|---|---|---|---|"
    );
    for (
        name,
        (
            Report {
                executions, runs, ..
            },
            time,
        ),
    ) in rows
    {
        let each = |count: u64| time.as_secs_f64() * 1e6 / count as f64;
        println!(
            "| {name} | {executions} | {runs} | {:.1} | {:.1} |",
            each(executions),
            each(runs)
        );
    }
}

fn with(adjust: impl FnOnce(&mut Builder)) -> Builder {
    let mut builder = Builder::new();
    adjust(&mut builder);
    builder
}

#[cfg(unix)]
fn print_peak_memory(runs: usize) {
    let builder = with(|builder| builder.max_permutations = Some(runs));
    assert!(builder.explore(|| counter(11)).kind.is_none());
    let mut usage = std::mem::MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: `getrusage` fills the struct, which is valid when zeroed too.
    let usage = unsafe {
        libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr());
        usage.assume_init()
    };
    println!(
        "| peak memory after {runs} runs | {} (`ru_maxrss`) |",
        usage.ru_maxrss
    );
}

fn print_scaling() {
    println!("\n| measure | result |\n|---|---|");
    #[cfg(unix)]
    for runs in ["100000", "10000000"] {
        let mut own_process = std::process::Command::new(std::env::current_exe().unwrap());
        assert!(own_process.args(["peak", runs]).status().unwrap().success());
    }
    println!(
        "| a model of one execution | {:.1?} |",
        time(&Builder::new(), || counter(1)).1
    );
    let [one, two] =
        [1, 2].map(|workers| time(&with(|builder| builder.workers = workers), retry_loop).1);
    println!(
        "| 1 worker, 2 workers | {one:.1?}, {two:.1?}: {:.2}x |",
        one.as_secs_f64() / two.as_secs_f64()
    );
    for (name, model) in [
        ("`fetch_add`", (|| counter(9)) as fn()),
        ("weak CAS loop", retry_loop),
    ] {
        let count = |shard| {
            with(|builder| builder.shard = shard)
                .explore(model)
                .executions
        };
        let (whole, parts) = (count(None), [1, 2, 3, 4].map(|part| count(Some((part, 4)))));
        assert_eq!(parts.iter().sum::<u64>(), whole);
        let largest = parts.into_iter().max().unwrap_or(0) * 100 / whole;
        println!("| 4 shards of {whole} executions, {name} | {parts:?}: at most {largest}% |");
    }
}

fn main() {
    let tables: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let wanted = |table: &str| tables.is_empty() || tables.iter().any(|name| name == table);
    #[cfg(unix)]
    if let [peak, runs] = &tables[..]
        && peak == "peak"
    {
        return print_peak_memory(runs.parse().unwrap());
    }
    if wanted("scaling") {
        print_scaling();
    }
    if wanted("primitives") {
        print_costs(
            "primitive",
            PRIMITIVES
                .iter()
                .map(|&(name, model)| (name, time(&Builder::new(), model))),
        );
    }
    if wanted("modes") {
        print_costs(
            "search",
            MODES
                .iter()
                .map(|&(name, adjust)| (name, time(&with(adjust), retry_loop))),
        );
    }
}
