//! Programs on tokio.

use crate::install::{fsv, results, shell, verdicts_are_those_of_their_modules};
use crate::support::{REPOSITORY, run, shows};

const VERDICTS: &str = "test -p tasks --test verdicts";

#[test]
fn each_test_gets_the_verdict_of_its_module() {
    let output = verdicts_are_those_of_their_modules(VERDICTS, 35);
    shows(&output, " 3 not checked, ", 1);
    shows(
        &output,
        "a_task_panics_unseen: A task can panic at tasks/tests/verdicts/main.rs",
        1,
    );
    shows(
        &output,
        "waits for a signal, which fsv cannot follow, at tasks/tests/verdicts/main.rs",
        1,
    );
}

#[test]
fn what_passes_on_real_tokio_is_proved() {
    let (output, results) = results(&mut fsv("test -p tasks --test conformance"), true);
    assert!(
        results.len() > 90 && results.values().all(|it| it.0 == "verified"),
        "{output}"
    );
    let real = run(&mut shell("cargo test -p tasks --test conformance"), true);
    shows(&real, &format!("ok. {} passed", results.len()), 1);
}

#[test]
fn the_outcomes_of_real_tokio_are_among_those_that_fsv_finds() {
    shows(
        &run(
            &mut fsv("test -p tasks --test outcomes list_under_fsv"),
            true,
        ),
        "ok. 1 passed",
        1,
    );
    shows(
        &run(
            &mut shell("cargo test -p tasks --test outcomes real_outcomes"),
            true,
        ),
        "ok. 1 passed",
        1,
    );
}

#[test]
fn taking_a_call_as_one_step_loses_no_outcome() {
    shows(
        &run(&mut fsv("test -p tasks --test outcomes single_steps"), true),
        "ok. 1 passed",
        1,
    );
}

#[track_caller]
fn report_has(test: &str, texts: &[&str]) -> String {
    let output = run(&mut fsv(&format!("{VERDICTS} {test}")), false);
    let report = output.split("error[").last().unwrap();
    for text in texts {
        assert!(report.contains(text), "`{text}` in:\n{output}");
    }
    assert!(
        !report.contains("tokio-1."),
        "tokio's insides show in:\n{output}"
    );
    report.to_owned()
}

#[test]
fn a_deadlock_says_who_holds_what_and_is_replayed() {
    let test = "deadlock::locks_in_two_orders";
    let texts = [
        "let _inner = second.lock().await;",
        "`task 1` holds `Mutex#1` and waits for `Mutex#2`, held by `task 2`",
        "`main` waits for `task 1` to end",
        "`task 2` was spawned at tasks/tests/verdicts/deadlock.rs:13",
    ];
    let report = report_has(test, &texts);
    let command = report
        .split("replay:\n")
        .nth(1)
        .unwrap()
        .split("\npage:")
        .next()
        .unwrap();
    assert_eq!(
        results(&mut shell(command), false).1[test],
        ("deadlock".into(), 1)
    );
}

#[test]
fn a_dropped_future_shows_its_await() {
    let line = "first + queue.recv().await.unwrap()";
    report_has(
        "an_abort_cancels_half",
        &[line, "`task 1` is cancelled at this `.await`"],
    );
    report_has(
        "select_cancels_half",
        &[
            line,
            "`main` drops a future that is pending here",
            "select! takes branch 2",
        ],
    );
    report_has(
        "a_local_task_is_never",
        &["`task 1` waits at `std::future::pending().await`"],
    );
}

#[test]
fn the_service_of_the_manual_has_a_deadlock_and_a_proved_fix() {
    let mut command = fsv("test --lib --target-dir target --manifest-path");
    let (_, results) = results(
        command.arg(format!("{REPOSITORY}/examples/service/Cargo.toml")),
        false,
    );
    assert_eq!(results["a_cancelled_load_is_abandoned"].0, "deadlock");
    assert_eq!(results["a_cancelled_load_is_taken_over"].0, "verified");
}

/// With the latest, these have each of the three places where tokio has kept its budget.
#[test]
fn old_versions_work() {
    for version in ["1.0.3", "1.29.1"] {
        let manifest = format!(
            "[package]\nname = 'old'\nedition = '2021'\n[lib]\npath = '../old-tokio.rs'\n[workspace]\n\
             [dependencies]\ntokio = {{ version = '={version}', features = ['full'] }}\n"
        );
        let directory = crate::install::WORKSPACE.join(format!("tokio-{version}"));
        std::fs::create_dir_all(&directory).unwrap();
        crate::support::update(&directory.join("Cargo.toml"), &manifest);
        let (output, results) = results(
            fsv("test --lib --target-dir ../target").current_dir(directory),
            false,
        );
        let verdicts = Vec::from_iter(results.iter().map(|(name, result)| (&**name, &*result.0)));
        assert_eq!(
            verdicts,
            [("each_branch", "panic"), ("each_primitive", "verified")],
            "{output}"
        );
    }
}
