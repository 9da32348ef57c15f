//! tokio programs under fsv, and under shuttle's wrappers. `cargo bench --bench tasks` prints Markdown tables.
//!
//! Each time is that of a test's whole process, from its start to its end.

#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use support::{CARGO_FSV, ROOT, output};

const TRIES: usize = 9;
/// shuttle is given ten seconds, and a search that takes nearly that long was cut off.
const CUT_OFF: f64 = 9.9;

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("tasks-bench")
        .join(name)
}

/// Builds the tests, and returns their executable.
fn build(cargo: &Path, features: &[&str]) -> PathBuf {
    let mut command = Command::new(cargo);
    command
        .current_dir(Path::new(ROOT).join("benches/tasks/subject"))
        .env("CARGO_TARGET_DIR", scratch("target"));
    let messages = output(
        command
            .args([
                "test",
                "--release",
                "--lib",
                "--no-run",
                "--message-format=json",
            ])
            .args(features),
    );
    let executable = |line| {
        Some(
            serde_json::from_str::<Value>(line).ok()?["executable"]
                .as_str()?
                .into(),
        )
    };
    messages.lines().rev().find_map(executable).unwrap()
}

struct Run {
    passed: bool,
    seconds: f64,
    printed: String,
}

fn run(executable: &Path, test: &str, scheduler: &str) -> Run {
    // fsv would try the last failure first.
    let _ = fs::remove_dir_all(
        executable
            .ancestors()
            .find(|it| it.ends_with("release"))
            .unwrap()
            .parent()
            .unwrap()
            .join("fsv"),
    );
    fs::write(scratch("results.jsonl"), "").unwrap();
    let mut command = Command::new(executable);
    command
        .current_dir(Path::new(ROOT).join("benches/tasks/subject"))
        .args([test, "--exact", "--nocapture"]);
    command
        .env("FSV_JSON", scratch("results.jsonl"))
        .env("FSV_WORKERS", "1")
        .env("SCHEDULER", scheduler)
        .env("RUST_BACKTRACE", "0");
    let began = Instant::now();
    let output = command.output().unwrap();
    Run {
        passed: output.status.success(),
        seconds: began.elapsed().as_secs_f64(),
        printed: String::from_utf8_lossy(&output.stdout).into(),
    }
}

fn time_to_bug(executable: &Path, test: &str) -> String {
    let mut times = Vec::new();
    for _ in 0..TRIES {
        match run(executable, test, "random") {
            Run { passed: true, .. } => return "not found in 10 s".into(),
            Run { seconds, .. } => times.push(seconds),
        }
    }
    times.sort_by(f64::total_cmp);
    format!("{:.0} ms", 1e3 * times[TRIES / 2])
}

fn fsvs_proof(executable: &Path, test: &str) -> String {
    let seconds = run(executable, test, "").seconds;
    let line: Value = serde_json::from_slice(&fs::read(scratch("results.jsonl")).unwrap()).unwrap();
    format!(
        "{}, {} executions, {seconds:.2} s",
        line["verdict"].as_str().unwrap(),
        line["executions"]
    )
}

fn shuttles_proof(executable: &Path, test: &str) -> String {
    let Run {
        passed,
        seconds,
        printed,
    } = run(executable, test, "dfs");
    let runs = printed
        .split_once("runs: ")
        .and_then(|it| it.1.lines().next())
        .unwrap_or_default();
    match () {
        _ if !passed => "fails".into(),
        _ if seconds > CUT_OFF => format!("unfinished after {runs} runs, 10 s"),
        _ => format!("exhausted, {runs} runs, {seconds:.2} s"),
    }
}

fn main() {
    let fsv = build(&CARGO_FSV, &[]);
    let shuttle = build(
        env!("CARGO").as_ref(),
        &["--no-default-features", "--features=shuttle"],
    );
    let list = output(Command::new(&shuttle).arg("--list"));
    let tests = |module: &'static str| {
        list.lines()
            .filter_map(move |it| it.strip_suffix(": test")?.strip_prefix(module))
    };
    println!("| bug | fsv | shuttle, at random |\n|---|---|---|");
    for name in tests("bugs::") {
        let [ours, theirs] = [&fsv, &shuttle].map(|it| time_to_bug(it, &format!("bugs::{name}")));
        println!("| {name} | {ours} | {theirs} |");
    }
    println!("\n| correct program | fsv | shuttle, depth first |\n|---|---|---|");
    for name in tests("correct::") {
        let test = format!("correct::{name}");
        println!(
            "| {name} | {} | {} |",
            fsvs_proof(&fsv, &test),
            shuttles_proof(&shuttle, &test)
        );
    }
}
