//! What `cargo fsv test` costs, beside `cargo test`. `cargo bench --bench unchanged` prints Markdown tables.

#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use support::{CARGO_FSV, ROOT, output};

const TRIES: usize = 3;

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("unchanged-bench")
        .join(name)
}

fn test(is_instrumented: bool, arguments: &[&str]) -> Command {
    let program = if is_instrumented {
        CARGO_FSV.clone()
    } else {
        env!("CARGO").into()
    };
    let mut command = Command::new(program);
    command.current_dir(Path::new(ROOT).join("benches/unchanged/subject"));
    command
        .env("CARGO_TARGET_DIR", scratch("target"))
        .env("FSV_JSON", scratch("results.jsonl"));
    command.args(["test", "--release", "--lib"]).args(arguments);
    command
}

fn names(module: &str) -> Vec<String> {
    let list = output(&mut test(false, &[module, "--", "--list"]));
    list.lines()
        .filter_map(|line| Some(line.strip_suffix(": test")?.to_owned()))
        .collect()
}

fn best(mut measure: impl FnMut() -> f64) -> f64 {
    (0..TRIES).map(|_| measure()).fold(f64::INFINITY, f64::min)
}

/// The JSON line of one test's check.
fn result(command: &mut Command) -> Value {
    fs::write(scratch("results.jsonl"), "").unwrap();
    output(command);
    let line: Value = serde_json::from_slice(&fs::read(scratch("results.jsonl")).unwrap()).unwrap();
    assert_eq!(line["verdict"], "verified", "{line}");
    line
}

fn models() {
    println!(
        "| model | executions | fsv's types (µs each) | std's types (µs each) | share of the rate |"
    );
    println!("|---|---|---|---|---|");
    for name in names("models::") {
        let mut executions = 0.0;
        let mut each = |is_instrumented, features| {
            best(|| {
                let line = result(&mut test(is_instrumented, &[&name, "--features", features]));
                executions = line["executions"].as_f64().unwrap();
                1e6 * line["seconds"].as_f64().unwrap() / executions
            })
        };
        let (ported, unchanged) = (each(false, "ported"), each(true, ""));
        let (name, share) = (&name["models::".len()..], ported / unchanged);
        println!("| {name} | {executions} | {ported:.1} | {unchanged:.1} | {share:.2} |");
    }
}

fn one_thread() {
    println!("\n| test | `cargo test` (s) | `cargo fsv test` (s) | ratio |\n|---|---|---|---|");
    for name in names("alone::") {
        let seconds = |is_instrumented| {
            let printed = output(&mut test(is_instrumented, &[&name]));
            let (_, time) = printed.rsplit_once("finished in ").unwrap();
            time.trim().trim_end_matches('s').parse::<f64>().unwrap()
        };
        result(&mut test(true, &[&name]));
        let (native, checked) = (best(|| seconds(false)), best(|| seconds(true)));
        let (name, ratio) = (&name["alone::".len()..], checked / native);
        println!("| {name} | {native:.2} | {checked:.2} | {ratio:.0}x |");
    }
}

fn main() {
    models();
    one_thread();
    let whole = best(|| {
        let began = Instant::now();
        output(&mut test(true, &["nothing_to_do"]));
        began.elapsed().as_secs_f64()
    });
    println!("\nA second `cargo fsv test` of one empty test takes {whole:.2} s.");
}
