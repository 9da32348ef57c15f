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
mod catalog;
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

use catalog::{Model, WORKLOADS};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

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
