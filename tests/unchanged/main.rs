//! `cargo fsv`, as a user has it: installed from its package, and run in another workspace.

#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

mod install;
mod oracles;
#[path = "../support/workspace.rs"]
mod support;
mod tasks;

use install::{WORKSPACE, fsv, results, shell, verdicts_are_those_of_their_modules};
use support::{run, shows};

const VERDICTS: &str = "test -p plain --test verdicts";

#[test]
fn each_ordinary_test_gets_the_verdict_of_its_module() {
    let output = verdicts_are_those_of_their_modules(VERDICTS, 55);
    shows(&output, "an_ignored_test ... ignored, it must not run", 1);
    shows(&output, "frees heap memory a second time", 2);
    shows(&output, "a_leak_on_purpose: It leaks 1 block", 1);
    shows(
        &output,
        " proved, 2 bounded, 1 incomplete, 2 not checked, ",
        1,
    );
}

#[test]
fn a_report_has_the_users_lines_and_a_command_that_replays_it() {
    let test = "data_race::a_dependency_unlocks_too_weakly";
    let output = run(&mut fsv(&format!("{VERDICTS} {test}")), false);
    for text in [
        "plain/tests/verdicts/data_race.rs:8",
        "old-lock/src/lib.rs",
        "the calls at step",
        "Release",
    ] {
        assert!(output.contains(text), "`{text}` in:\n{output}");
    }
    let command = output
        .split("replay:\n")
        .nth(1)
        .unwrap()
        .split("\npage:")
        .next()
        .unwrap();
    shows(command, "cargo fsv test", 1);
    let (output, results) = results(&mut shell(command), false);
    assert_eq!(results[test], ("data_race".into(), 1), "{output}");
}

#[test]
fn output_shows_once() {
    let output = run(
        &mut fsv(&format!("{VERDICTS} files_and_output -- --nocapture")),
        true,
    );
    shows(&output, "the file has \"kept\"", 1);
}

#[test]
fn workers_and_shards_share_the_same_executions() {
    let count = |variable: &str, value: &str| {
        let mut command = fsv("test -p plain --test sizes");
        results(command.env(variable, value), true).1["three_counters"].1
    };
    // There are that many orders of three threads' four updates.
    let all = 34_650;
    assert_eq!(
        [count("FSV_WORKERS", "1"), count("FSV_WORKERS", "3")],
        [all; 2]
    );
    assert_eq!(count("FSV_SHARD", "1/2") + count("FSV_SHARD", "2/2"), all);
}

#[test]
fn an_old_crate_without_std_keeps_its_tests_and_is_built_once() {
    let (output, results) = results(
        &mut fsv("test -p old-lock --release -- --test-threads=1"),
        true,
    );
    assert_eq!(results.values().next().unwrap().0, "verified");
    shows(&output, "test result: ok. 1 passed", 2);
    shows(
        &run(&mut fsv("test -p old-lock --release --lib"), true),
        "Compiling",
        0,
    );
}

#[test]
fn a_program_runs_with_the_users_features_flags_and_wrapper() {
    let (target, log) = (
        WORKSPACE.join("target/flags"),
        WORKSPACE.join("target/flags/log"),
    );
    let _ = std::fs::remove_dir_all(&target);
    let program = |arguments: &str| {
        let mut command = fsv(&format!("run -p plain {arguments} -- world"));
        command
            .env("RUSTFLAGS", "--cfg from_flags")
            .env("CARGO_TARGET_DIR", &target);
        command
            .env("RUSTC_WRAPPER", WORKSPACE.join("wrapper.sh"))
            .env("WRAPPER_LOG", &log);
        command
    };
    std::fs::create_dir_all(&target).unwrap();
    run(&mut shell("chmod +x wrapper.sh"), true);
    let output = run(&mut program("-q"), true);
    shows(&output, "hello, world!", 1);
    shows(&output, "verified", 1);
    shows(
        &std::fs::read_to_string(&log).unwrap(),
        "--crate-name old_lock",
        1,
    );
    assert!(run(&mut program("--features broken"), false).contains("error[panic]"));
}

#[test]
fn the_rest_of_fsv_works_on_the_types_of_std() {
    let output = run(
        &mut fsv("test -p models --test features --test allocator"),
        true,
    );
    shows(&output, " 0 failed; 0 ignored", 2);
    shows(&output, "running 0 tests", 0);
}

#[test]
fn the_example_of_the_readme_has_a_race_and_a_proved_fix() {
    let manifest = format!("{}/examples/ring_buffer/Cargo.toml", support::REPOSITORY);
    let (_, results) = results(fsv("test --lib --manifest-path").arg(manifest), false);
    assert_eq!(results["relaxed_publish"].0, "data_race");
    assert_eq!(results["release_publish"].0, "verified");
}

#[test]
fn what_cannot_be_served_gets_one_error() {
    let output = run(&mut fsv("test --target aarch64-apple-darwin"), false);
    assert!(
        output.starts_with("error: `cargo fsv` builds only for") && output.lines().count() == 1
    );
    shows(
        &run(&mut fsv("bench"), false),
        "there is no command \"bench\"",
        1,
    );
}
