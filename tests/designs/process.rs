//! What only a whole test process shows: who takes `FSV_REPLAY`, and what passes the capture.

use std::process::Command;

/// Run by the tests below, each in a process of its own.
mod child {
    use crate::models::{filter, phil};
    use fsv::design::{Engine, Fairness, Proof, Search};

    macro_rules! children {
        ($($name:ident: $test:expr,)*) => {$(
            #[test]
            #[ignore = "run by another test"]
            fn $name() {
                // Some are meant to fail, so `--ignored` alone does not run them.
                if std::env::var_os("FSV_TEST_CHILD").is_some() {
                    $test;
                }
            }
        )*};
    }

    fsv::design! {
        design bits(n: usize) {
            var on: [bool; n];
            action flip(i in 0..n) { on[i] = !on[i]; }
            reachable full: all(i in 0..n, on[i]);
            ltl some: always(count(i in 0..n, on[i]) <= n);
        }
    }

    fn live() -> fsv::design::Design {
        phil(3, true).fairness(Fairness::Strong).property("served")
    }

    children! {
        small_checks: [bits(18), bits(4).engine(Engine::Bdd), bits(5).engine(Engine::Bdd)].iter().for_each(|design| design.check()),
        good_design: filter(2, false).check(),
        bad_design: filter(2, true).check(),
        good_model: fsv::model(|| {}),
        bad_model: fsv::model(|| assert!(fsv::choose([true, false]))),
        out_of_memory: phil(30, true).property("apart").engine(Engine::Explicit).megabytes(1).check(),
        bitstate: phil(3, true).property("apart").search(Search::Bitstate).megabytes(1).check(),
        given_depth: live().engine(Engine::Sat).depth(3).check(),
        no_proof: phil(3, true).property("apart").proof(Proof::None).check(),
        default_depth: live().engine(Engine::Sat).check(),
        depth_not_reached: live().engine(Engine::Sat).depth(100_000).option("max_duration", "200ms").check(),
    }
}

/// Whether the children passed together, and their output.
fn run(children: &[&str], token: &str) -> (bool, String) {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact"])
        .args(
            children
                .iter()
                .map(|child| format!("process::child::{child}")),
        )
        .envs([("FSV_TEST_CHILD", "1"), ("FSV_REPLAY", token)])
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text)
}

fn token_of(child: &str) -> String {
    let (_, output) = run(&[child], "");
    let (_, command) = output.split_once("FSV_REPLAY=").unwrap();
    command.split(' ').next().unwrap().to_owned()
}

#[test]
fn each_kind_of_check_ignores_the_token_of_the_other() {
    for bad in ["bad_design", "bad_model"] {
        let (_, output) = run(&[bad, "good_design", "good_model"], &token_of(bad));
        assert!(output.contains("2 passed; 1 failed"), "{output}");
        assert!(!output.contains("nothing was replayed"), "{output}");
    }
}

#[test]
fn a_token_that_nothing_takes_fails_the_process() {
    for token in ["bad_design", "bad_model"].map(token_of) {
        for good in ["good_design", "good_model"] {
            let (passed, output) = run(&[good], &token);
            assert!(!passed && output.contains("1 passed; 0 failed"), "{output}");
            assert!(output.contains("nothing was replayed"), "{output}");
        }
    }
}

#[test]
fn a_mangled_token_fails_both_kinds_of_check() {
    let token = token_of("bad_design");
    for mangled in [&token[1..], &token[..8], &format!("{token}.x")] {
        let (_, output) = run(&["good_design", "good_model"], mangled);
        assert!(output.contains("0 passed; 2 failed"), "{output}");
        assert!(output.contains("`FSV_REPLAY` accepts a token"), "{output}");
    }
}

#[test]
fn a_token_of_the_first_release_replays() {
    let (passed, output) = run(&["bad_design"], "d023ebbaa-mutex-0.1.5.6.7.2.3");
    assert!(!passed && output.contains("explicit: replay"), "{output}");
}

#[test]
fn only_a_verdict_short_of_what_was_asked_shows_past_the_capture() {
    let mut cases = vec![
        ("good_design", false),
        ("out_of_memory", true),
        ("bitstate", false),
    ];
    if cfg!(feature = "symbolic") {
        cases.extend([("given_depth", false), ("no_proof", false)]);
        cases.extend([("default_depth", true), ("depth_not_reached", true)]);
    }
    for (child, shown) in cases {
        let (passed, output) = run(&[child], "");
        assert!(passed && output.contains("fsv: ") == shown, "{output}");
    }
}

#[cfg(all(target_os = "linux", feature = "symbolic"))]
#[test]
fn small_checks_fit_in_two_gigabytes_of_address_space() {
    let output = Command::new("sh")
        .args([
            "-c",
            r#"ulimit -v 2000000 && exec "$0" --ignored --exact process::child::small_checks"#,
        ])
        .arg(std::env::current_exe().unwrap())
        .envs([("FSV_TEST_CHILD", "1"), ("FSV_WORKERS", "2")])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{output:?}"
    );
}
