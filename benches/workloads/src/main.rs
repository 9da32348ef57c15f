//! Benchmark models for concurrency checkers with loom's API.
//!
//! Every model is a correct program, so any failure is a false alarm or a limit of the checker.

#[cfg(feature = "fsv")]
extern crate fsv as checker;
#[cfg(feature = "loom05")]
extern crate loom05 as checker;
#[cfg(feature = "loom07")]
extern crate loom07 as checker;

mod ainc;
mod arc;
mod binc;
mod condvar;
mod fib;
mod mcs;
mod mpsc;
mod ms_queue;
mod mutex;
mod peterson;
mod philosophers;
mod readers;
mod rwlock;
mod sb;
mod sb_fence;
mod seqlock;
mod spsc;
mod support;
mod treiber;
mod ttas;
mod writers;

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

type Model = fn(usize);

/// Name, meaning of `N`, and model. A `-deep` variant grows the operations instead of the threads.
#[rustfmt::skip]
const WORKLOADS: &[(&str, &str, Model)] = &[
    ("readers",       "1 writer, N readers",                       |n| readers::model(n, 1)),
    ("readers-deep",  "1 writer, 2 readers, N accesses each",      |n| readers::model(2, n)),
    ("ainc",          "N threads, 1 increment each",               |n| ainc::model(n, n)),
    ("ainc-deep",     "3 threads share N increments",              |n| ainc::model(3, n)),
    ("binc",          "N threads, 1 pair of increments each",      |n| binc::model(n, n)),
    ("binc-deep",     "3 threads share N pairs of increments",     |n| binc::model(3, n)),
    ("fib",           "2 threads, N additions each",               fib::model),
    ("writers",       "N threads, 1 store each",                   |n| writers::model(n, n)),
    ("writers-deep",  "3 threads share N stores",                  |n| writers::model(3, n)),
    ("sb",            "ring of N threads, 1 round",                |n| sb::model(n, 1)),
    ("sb-deep",       "ring of 2 threads, N rounds",               |n| sb::model(2, n)),
    ("sb-fence",      "ring of N threads, 1 round",                |n| sb_fence::model(n, 1)),
    ("sb-fence-deep", "ring of 2 threads, N rounds",               |n| sb_fence::model(2, n)),
    ("mutex",         "3 threads share N critical sections",       mutex::model),
    ("philosophers",  "4 philosophers share N meals",              philosophers::model),
    ("rwlock",        "2 writers and 2 readers share N sections",  rwlock::model),
    ("condvar",       "2 producers share N items, 1 consumer",     condvar::model),
    ("mpsc",          "3 producers share N messages, 1 consumer",  mpsc::model),
    ("arc",           "3 threads share N clone-read-drop cycles",  arc::model),
    ("ttas",          "N threads, 1 critical section each",        |n| ttas::model(n, n)),
    ("ttas-deep",     "2 threads share N critical sections",       |n| ttas::model(2, n)),
    ("mcs",           "N threads, 1 critical section each",        |n| mcs::model(n, n)),
    ("mcs-deep",      "2 threads share N critical sections",       |n| mcs::model(2, n)),
    ("seqlock",       "1 writer, 1 reader, N sections each",       |n| seqlock::model(n, n)),
    ("seqlock-once",  "N writes, 1 read",                          |n| seqlock::model(n, 1)),
    ("peterson",      "2 threads share N critical sections",       peterson::model),
    ("treiber",       "3 threads share N pushes and pops",         |n| treiber::model(3, n)),
    ("treiber-duo",   "2 threads share N pushes and pops",         |n| treiber::model(2, n)),
    ("ms-queue",      "3 threads share N pushes and pops",         |n| ms_queue::model(3, n)),
    ("ms-queue-duo",  "2 threads share N pushes and pops",         |n| ms_queue::model(2, n)),
    ("spsc",          "1 producer, 1 consumer, N items",           spsc::model),
];

/// Explores `model(n)` exhaustively and returns how often it was entered.
fn explore(model: Model, n: usize) -> u64 {
    static RUNS: AtomicU64 = AtomicU64::new(0);

    let mut builder = checker::model::Builder::new();
    builder.preemption_bound = None;
    builder.max_permutations = None;
    builder.max_duration = None;
    builder.max_branches = 100_000;
    builder.check(move || {
        RUNS.fetch_add(1, Relaxed);
        model(n);
    });
    RUNS.swap(0, Relaxed)
}

fn run(args: &[String]) -> Result<(), String> {
    match args {
        [flag] if flag == "--list" => {
            for (name, shape, _) in WORKLOADS {
                println!("{name:14} {shape}");
            }
        }
        [name, size] => {
            let &(.., model) = WORKLOADS
                .iter()
                .find(|(known, ..)| known == name)
                .ok_or_else(|| format!("unknown workload `{name}`; try --list"))?;
            let n = size
                .parse()
                .ok()
                .filter(|&n| n > 0)
                .ok_or_else(|| format!("`{size}` is not a positive integer"))?;
            let start = Instant::now();
            let runs = explore(model, n);
            let seconds = start.elapsed().as_secs_f64();
            println!("{name} {n} runs={runs} seconds={seconds:.3}");
        }
        _ => return Err("usage: workloads NAME N | workloads --list".into()),
    }
    Ok(())
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match run(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::from(2)
        }
    }
}
