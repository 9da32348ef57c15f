//! What a check says, and when it passes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::time::Duration;

use fsv::design::{Design, Engine, Fairness, Kind, Search, Verdict};

use crate::models::{abp, filter, lights, phil, request, table};
use crate::{ALL, outcome, steps};

fn passes(design: Design) -> bool {
    catch_unwind(AssertUnwindSafe(|| design.check())).is_ok()
}

#[test]
fn a_failure_names_its_cause_and_shows_only_what_changes() {
    for (design, property, phrases) in [
        (
            table(2, 1, false),
            "safe_read",
            &[
                "error[invariant]: `safe_read` does not hold",
                "^^^^^^^^^ false after 12 steps",
                " recheck: pc[0] = Begin\n",
                "no shorter run fails",
            ][..],
        ),
        (
            phil(3, false),
            "deadlock",
            &[
                "deadlocks after 3 steps",
                "after step 3: pc = [One, One, One]",
                "`end <condition>;`",
            ],
        ),
        (
            phil(3, true).fairness(Fairness::Weak),
            "served",
            &[
                "error[temporal]",
                "the loop starts",
                "back to step 2",
                "`diner[0]` is enabled now and then",
            ],
        ),
        (abp(1, true), "in_order", &["send: data = [(0, 2)]"]),
    ] {
        let text = outcome(&design.workers(1), Engine::Explicit, property)
            .explanation()
            .unwrap();
        assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
    }
}

#[test]
fn a_check_passes_only_as_it_should() {
    assert!(passes(filter(2, false)));
    assert!(!passes(filter(2, true)));
    assert!(passes(filter(2, true).expect(Kind::Invariant)));
    assert!(!passes(filter(2, true).expect(Kind::Deadlock)));
    assert!(!passes(filter(2, false).expect(Kind::Invariant)));
}

#[test]
fn a_budget_that_runs_out_gives_incomplete() {
    let large = || phil(30, true).property("apart");
    let mut limited = vec![
        (large().engine(Engine::Explicit).megabytes(2), "2 megabytes"),
        (
            large()
                .search(Search::Depth)
                .max_duration(Duration::from_millis(1)),
            "budget",
        ),
    ];
    limited.extend(
        ALL.contains(&Engine::Bdd)
            .then(|| (large().engine(Engine::Bdd).nodes(500), "500 BDD nodes")),
    );
    limited.extend(ALL.contains(&Engine::Sat).then(|| {
        (
            phil(300, true)
                .property("apart")
                .engine(Engine::Sat)
                .megabytes(1),
            "1 megabytes",
        )
    }));
    for (design, reason) in limited {
        let report = design.explore();
        assert_eq!(report.verdict, Verdict::Incomplete);
        assert!(
            report
                .property("apart")
                .limit
                .as_ref()
                .unwrap()
                .contains(reason),
            "{report}"
        );
    }
}

#[test]
fn bitstate_estimates_its_coverage() {
    let report = phil(13, true)
        .search(Search::Bitstate)
        .megabytes(1)
        .property("apart")
        .explore();
    let seen = report.size.as_ref().unwrap().states.parse::<f64>().unwrap() / 3f64.powi(13);
    let limit = report.property("apart").limit.clone().unwrap();
    let estimate: f64 = limit.split([' ', '%']).nth(2).unwrap().parse().unwrap();
    assert_eq!(report.verdict, Verdict::Sampled);
    assert!(
        seen < 0.99 && estimate < 99.0 && (seen..seen + 0.1).contains(&(estimate / 100.0)),
        "{seen} against {limit}"
    );
}

#[test]
fn a_long_trace_is_shortened() {
    let deadlock = outcome(
        &phil(12, false).search(Search::Depth),
        Engine::Explicit,
        "deadlock",
    );
    assert_eq!((steps(&deadlock), deadlock.shortest), (Some(12), false));
}

#[test]
fn a_token_replays_its_failure() {
    for (design, property) in [
        (table(2, 1, false), "safe_read"),
        (phil(3, true), "served"),
        (lights(false), "lets_walk"),
        (request(), "must_be_ready"),
    ] {
        let first = outcome(&design, Engine::Explicit, property);
        let again = design
            .replay(first.replay.as_ref().unwrap())
            .engine(Engine::Explicit)
            .explore();
        assert_eq!(
            again.property(property).trace.as_ref().unwrap().to_string(),
            first.trace.unwrap().to_string()
        );
    }
    let token = outcome(&phil(3, true), Engine::Explicit, "served")
        .replay
        .unwrap();
    assert_eq!(
        phil(3, true)
            .fairness(Fairness::Strong)
            .replay(&token)
            .explore()
            .verdict,
        Verdict::Incomplete
    );
    for (design, token) in [
        (phil(4, true), token.clone()),
        (phil(3, true), token + ".999"),
    ] {
        assert!(
            design
                .replay(&token)
                .try_explore()
                .unwrap_err()
                .to_string()
                .contains("replay token")
        );
    }
}

#[test]
fn a_bad_option_says_what_it_accepts() {
    let error = |name, value| {
        request()
            .option(name, value)
            .try_explore()
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        error("engine", "smt"),
        "`engine` accepts `auto`, `explicit`, `bdd`, `sat`, `zones`, `summaries`, `counters`, `channels` or `integers`, not `smt`"
    );
    assert!(error("speed", "1").starts_with("unknown option `speed`"));
    assert!(error("property", "nothing").contains("often_busy"));
    assert!(
        request()
            .option(" Search", " Best First ")
            .try_explore()
            .is_ok()
    );
}

#[test]
fn the_environment_sets_options_and_gets_json() {
    let file = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("designs-{}.json", std::process::id()));
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(["--exact", "language::a_check_item_can_expect_a_failure"])
        .env("FSV_JSON", &file)
        .env("FSV_ENGINE", ALL[ALL.len() - 1].as_str());
    assert!(child.output().unwrap().status.success());
    let line: serde_json::Value =
        serde_json::from_str(&std::fs::read_to_string(&file).unwrap()).unwrap();
    std::fs::remove_file(file).unwrap();
    assert_eq!(
        [&line["model"], &line["verdict"], &line["kind"]],
        ["faulty(which = 0)", "failed", "panic"]
    );
    assert_eq!(line["properties"][0]["engine"], ALL[ALL.len() - 1].as_str());
    assert!(line["replay"].is_string() && line["seconds"].is_number());
}

fsv::design! {
    /// Its losses are numbered between its other actions.
    design relay {
        var first: lossy_chan(0..3, 2);
        action feed(v in 1..3) { first.send(v); }
        var second: lossy_chan((0..3, bool), 1);
        var last: 0..3 = any;
        init last != 2;
        action pass when first.is_full() { second.send((first.recv(), either(false, true))); }
        action sink { let (value, keep) = second.recv(); if keep { last = value; } }
        invariant never_two: last != 2;
        ltl drains: always(eventually(!second.is_empty() || last == 0));
    }
}

#[test]
fn tokens_of_the_first_release_still_replay() {
    for (design, token, actions) in [
        (
            relay(),
            "d16b481c2-never_two-0.0.3.2.5.1.1.0.1.2.1.6",
            "feed feed pass sink",
        ),
        (relay(), "d16b481c2-drains-1.1.2.1.0.0.0", "feed lose"),
        (
            phil(3, false),
            "d82691255-deadlock-0.1.5.9",
            "take1 take1 take1",
        ),
        (
            abp(2, true),
            "d8c8be0d8-in_order-0.3.3.4.4.1.2",
            "ack ack getack getack send recv",
        ),
        (
            lights(false),
            "d7dc186c7-lets_walk-3.0.1.2.1.0.1.2.2.1.1.2.2.1",
            "next next next",
        ),
    ] {
        let report = design.replay(token).explore();
        let trace = report.failures().next().unwrap().trace.as_ref().unwrap();
        let taken: Vec<_> = trace.steps.iter().map(|step| step.action()).collect();
        assert_eq!(taken.join(" "), actions);
    }
}
