//! What only a user's own workspace shows: its features, its profile, and cargo-nextest.

use crate::support::{self, run, shows};
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

static WORKSPACE: LazyLock<PathBuf> = LazyLock::new(|| support::prepare("model"));

fn cargo(arguments: &str) -> Command {
    let mut command = support::command(env!("CARGO"), &WORKSPACE);
    command.args(arguments.split(' '));
    command
}

fn nextest(arguments: &str) -> Command {
    cargo(&format!(
        "nextest run --workspace --no-fail-fast {arguments}"
    ))
}

fn lacks_nextest() -> bool {
    let absent = !cargo("nextest --version")
        .output()
        .unwrap()
        .status
        .success();
    if absent {
        let test = std::thread::current();
        let note = format!(
            "{} is skipped: it needs cargo-nextest\n",
            test.name().unwrap()
        );
        // `eprintln!` would be captured.
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    absent
}

#[test]
fn every_macro_works_without_std_and_designs_without_the_engine() {
    let output = run(&mut cargo("test --workspace --lib"), true);
    shows(&output, "needs_no_std ... ok", 3);
    shows(&output, "needs_no_engine ... ok", 1);
    let tree = run(&mut cargo("tree -p designs-only"), true);
    shows(&tree, " fsv v", 0);
}

#[test]
fn the_loom_package_keeps_the_lax_forms() {
    shows(
        &run(&mut cargo("test --workspace --lib lax_forms"), true),
        "model ... ok",
        1,
    );
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn statics_are_known_in_a_static_binary() {
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut command = cargo(&format!("test -p loom-user --target {target}"));
    command.env("RUSTFLAGS", "-C target-feature=+crt-static");
    shows(&run(&mut command, true), "a_static_is_fresh ... ok", 1);
}

#[test]
fn a_long_unoptimised_check_of_a_design_says_so_once() {
    let output = run(&mut cargo("test --workspace --lib -- --ignored slow"), true);
    shows(
        &output,
        "\n     [profile.dev.package.fsv-design]\n     opt-level = 3\n",
        1,
    );
}

#[test]
fn an_allocator_of_ones_own_serves_however_features_unify() {
    let unified = run(&mut cargo("test --workspace --test declared"), true);
    shows(&unified, "serves ... ok", 1);
    let alone = run(
        &mut cargo("test -p own-allocator --test declared --test wrapped"),
        true,
    );
    shows(&alone, "serves ... ok", 2);
}

#[test]
fn under_nextest_a_token_concerns_only_its_own_test() {
    if lacks_nextest() {
        return;
    }
    for test in ["failing_model", "failing_design"] {
        let replay = |token: &str| {
            let mut command = nextest(&format!("--run-ignored all passing {test}"));
            command.env("FSV_REPLAY", token);
            command
        };
        let failure = run(&mut replay(""), false);
        let (_, command) = failure.split_once("FSV_REPLAY=").unwrap();
        let token = command.split(' ').next().unwrap();

        let unrelated = run(nextest("passing").env("FSV_REPLAY", token), true);
        shows(&unrelated, "fsv: note: under nextest", 1);
        let replayed = run(&mut replay(token), false);
        shows(&replayed, "3 passed, 1 failed", 1);
        shows(&replayed, "is for none of the models", 0);
        let stale = run(replay(token).env("EDITED", "1"), false);
        shows(&stale, "3 passed, 1 failed", 1);
        shows(&stale, "The token is stale", 1);
    }
}

#[test]
fn under_nextest_one_audit_spans_the_run() {
    if lacks_nextest() {
        return;
    }
    let audit = |arguments: &str| {
        let mut command = nextest(&format!("--success-output final {arguments}"));
        let output = run(command.env("FSV_AUDIT", "1"), true);
        shows(&output, "weakened", 0);
        assert!(output.contains("audit.txt"), "{output}");
        fs::read_to_string(WORKSPACE.join("target/fsv/audit.txt")).unwrap()
    };
    let joint = audit("passing_model");
    shows(
        &joint,
        "2 models: 2 orderings above Relaxed, 2 of them needed",
        1,
    );
    shows(&joint, "weakened", 0);
    // An earlier run has no say.
    shows(&audit("-E binary(first) passing_model"), "weakened", 1);
}

#[track_caller]
fn shows_only_what_falls_short(output: &str) {
    shows(output, "fsv: short_by_budget: incomplete", 1);
    shows(output, "fsv: short_by_omission: bounded", 1);
    shows(output, "fsv: short_by_request", 0);
}

#[test]
fn a_verdict_that_falls_short_shows_past_the_capture() {
    shows_only_what_falls_short(&run(&mut cargo("test --workspace short_by"), true));
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "elsewhere only a terminal can be reached"
)]
fn under_nextest_a_verdict_that_falls_short_reaches_a_pipe_or_a_file() {
    if lacks_nextest() {
        return;
    }
    shows_only_what_falls_short(&run(&mut nextest("short_by"), true));
    shows(
        &run(&mut nextest("--no-capture short_by"), true),
        "fsv: short_by_budget",
        1,
    );

    let path = WORKSPACE.join("nextest.log");
    for append in [false, true] {
        File::create(&path).unwrap();
        let log = File::options()
            .write(true)
            .append(append)
            .open(&path)
            .unwrap();
        run(nextest("short_by").stderr(log), true);
        // Where the system keeps a test from nextest's descriptor, the lines follow its exit.
        let (read, start) = (|| fs::read_to_string(&path).unwrap(), Instant::now());
        while read().matches("fsv: ").count() < 2 && start.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(20));
        }
        shows_only_what_falls_short(&read());
        shows(&read(), "PASS", 3);
    }
}
