//! The ten classic designs against figures that Spin and NuSMV agree on.

use std::collections::HashSet;

use fsv::design::{Cover, Design, Engine, Fairness, Verdict};

use crate::models::*;
use crate::{ALL, COMPLETE, holds, outcome, steps};

/// Checks the states with every engine that counts, and the edges and depth with the explicit one.
#[track_caller]
fn size(design: Design, states: u64, edges: u64, depth: usize) -> Design {
    for &engine in COMPLETE {
        let size = design.clone().engine(engine).count().unwrap();
        assert_eq!(
            (size.states, size.exact),
            (states.to_string(), true),
            "{engine}"
        );
        if engine == Engine::Explicit {
            assert_eq!((size.edges, size.depth), (Some(edges), Some(depth)));
        }
    }
    design
}

/// Checks the length of the shortest trace of each property, or that it has none.
#[track_caller]
fn safety(design: &Design, engines: &[Engine], expected: &[(&str, Option<usize>)]) {
    for &engine in engines {
        for &(property, length) in expected {
            let outcome = outcome(design, engine, property);
            holds(&outcome);
            assert_eq!(
                (steps(&outcome), outcome.shortest),
                (length, length.is_some()),
                "{property} by {engine}"
            );
        }
    }
}

/// Checks verdicts, written `T` or `F`: one for CTL, and for LTL one for each fairness.
#[track_caller]
fn temporal(design: &Design, expected: &[(&str, &str)]) {
    for &(property, verdicts) in expected {
        for (fairness, verdict) in [Fairness::None, Fairness::Weak, Fairness::Strong]
            .into_iter()
            .zip(verdicts.chars())
        {
            for &engine in COMPLETE {
                let outcome = outcome(&design.clone().fairness(fairness), engine, property);
                assert_eq!(
                    holds(&outcome),
                    verdict == 'T',
                    "{property} with fairness {fairness} by {engine}"
                );
            }
        }
    }
}

fn dead_states(design: &Design) -> usize {
    let (mut all, mut left) = (HashSet::new(), HashSet::new());
    for trace in design.traces(Cover::Transitions).unwrap() {
        let states: Vec<String> = [&trace.initial]
            .into_iter()
            .chain(trace.steps.iter().map(|step| &step.state))
            .map(ToString::to_string)
            .collect();
        left.extend(states[..trace.steps.len()].to_vec());
        all.extend(states);
    }
    all.len() - left.len()
}

#[test]
fn philosophers() {
    for (n, states, edges, depth) in [(3, 26, 51, 6), (5, 242, 805, 12), (10, 59_048, 393_650, 27)]
    {
        let design = size(phil(n, false), states, edges, depth);
        safety(&design, ALL, &[("deadlock", Some(n)), ("apart", None)]);
        let asymmetric = size(phil(n, true), states + 1, edges + n as u64, depth + 1);
        safety(&asymmetric, ALL, &[("deadlock", None), ("apart", None)]);
    }
    assert_eq!(dead_states(&phil(5, false)), 1);
    temporal(
        &phil(3, false),
        &[
            ("lively", "FFF"),
            ("served", "FFF"),
            ("can_eat", "F"),
            ("can_starve", "T"),
        ],
    );
    temporal(
        &phil(3, true),
        &[
            ("lively", "TTT"),
            ("served", "FFT"),
            ("can_eat", "T"),
            ("can_starve", "T"),
        ],
    );
}

#[test]
fn double_checked_table() {
    for (n, r, fix, states, edges, depth, dead, nearest, unsafe_read) in [
        (2, 0, false, 44, 66, 10, 1, 10, None),
        (2, 1, false, 124, 228, 14, 2, 11, Some(12)),
        (3, 1, false, 640, 1_516, 16, 2, 13, Some(12)),
        (4, 2, false, 5_376, 17_152, 19, 2, 16, Some(12)),
        (2, 1, true, 103, 175, 14, 2, 14, None),
        (4, 2, true, 2_673, 7_155, 25, 2, 25, None),
    ] {
        let design = size(table(n, r, fix), states, edges, depth);
        let expected = [
            ("safe_read", unsafe_read),
            ("one_writer", None),
            ("deadlock", None),
            ("finished", Some(nearest)),
        ];
        safety(&design, if n < 4 { ALL } else { COMPLETE }, &expected);
        assert_eq!(dead_states(&design), dead);
        if n == 2 {
            temporal(&design, &[("terminates", "TTT"), ("must_terminate", "T")]);
        }
    }
}

#[test]
fn filter_lock() {
    for (n, bug, states, edges, depth, broken) in [
        (2, false, 20, 34, 6, None),
        (3, false, 417, 945, 17, None),
        (4, false, 9_272, 25_792, 31, None),
        (2, true, 32, 60, 7, Some(6)),
        (3, true, 2_430, 6_669, 21, Some(12)),
    ] {
        let design = size(filter(n, bug), states, edges, depth);
        safety(
            &design,
            if n < 4 { ALL } else { COMPLETE },
            &[("mutex", broken), ("deadlock", None)],
        );
        if n == 3 {
            temporal(
                &design,
                &[
                    ("lively", "TTT"),
                    ("served", "FTT"),
                    ("can_enter", "T"),
                    ("must_enter", "F"),
                ],
            );
        }
    }
    for &engine in COMPLETE {
        assert_eq!(
            filter(5, false).engine(engine).count().unwrap().states,
            "223105"
        );
    }
}

#[test]
fn two_phase_commit() {
    for (n, states, edges, depth) in [
        (3, 288, 1_145, 10),
        (5, 8_832, 58_145, 16),
        (6, 50_816, 402_305, 19),
    ] {
        let design = size(twophase(n), states, edges, depth);
        safety(
            &design,
            ALL,
            &[
                ("consistent", None),
                ("deadlock", None),
                ("all_committed", Some(3 * n + 1)),
            ],
        );
    }
    temporal(
        &twophase(3),
        &[("decides", "FTT"), ("can_decide", "T"), ("can_commit", "F")],
    );
}

#[test]
fn alternating_bit() {
    for (k, bug, states, edges, depth) in [
        (1, false, 72, 228, 26),
        (2, false, 216, 900, 28),
        (4, false, 900, 4_440, 32),
        (8, false, 4_860, 26_352, 40),
        (1, true, 1_152, 3_888, 48),
        (2, true, 13_320, 56_880, 60),
    ] {
        let design = size(abp(k, bug), states, edges, depth);
        safety(
            &design,
            if k <= 2 { ALL } else { COMPLETE },
            &[("in_order", bug.then_some(6)), ("deadlock", None)],
        );
    }
    temporal(&abp(2, false), &[("delivers", "FFT"), ("can_deliver", "T")]);
    temporal(&abp(1, true), &[("delivers", "FFF")]);
}

#[test]
fn ring_election() {
    for (n, k, states, edges) in [(3, 1, 16, 22), (6, 2, 582, 1_793), (9, 3, 27_701, 130_289)] {
        let depth = n * (n + 3) / 2;
        let design = size(leader(n, k), states, edges, depth);
        safety(
            &design,
            if n == 3 { ALL } else { COMPLETE },
            &[
                ("only_first", None),
                ("deadlock", None),
                ("elected", Some(depth)),
            ],
        );
    }
    assert_eq!(dead_states(&leader(6, 2)), 1);
    assert_eq!(
        leader(12, 2)
            .engine(Engine::Explicit)
            .count()
            .unwrap()
            .states,
        "404015"
    );
    temporal(
        &leader(3, 1),
        &[("stays_leader", "TTT"), ("must_stay_leader", "T")],
    );
}

#[test]
fn request_and_status() {
    let design = size(request(), 4, 12, 1);
    temporal(
        &design,
        &[
            ("must_answer", "T"),
            ("can_be_ready", "T"),
            ("must_be_ready", "F"),
            ("can_idle", "F"),
        ],
    );
    temporal(
        &design,
        &[("answers", "T"), ("often_ready", "F"), ("often_busy", "F")],
    );
    for &engine in COMPLETE {
        let trace = outcome(&design, engine, "can_idle").trace.unwrap();
        assert_eq!(trace.initial.get("request"), Some(true.into()));
    }
    assert_eq!(design.dot().unwrap().matches("peripheries").count(), 2);
}

#[test]
fn traffic_lights() {
    let design = size(lights(false), 17, 46, 4);
    safety(&design, ALL, &[("safe", Some(1))]);
    safety(&lights(true), ALL, &[("safe", Some(3))]);
    let trace = outcome(&design, Engine::Explicit, "safe").trace.unwrap();
    assert_eq!(
        trace.initial.to_string(),
        "light = Red, ped = Wait, button = Reset"
    );
    assert_eq!(
        trace.last().to_string(),
        "light = Green, ped = Walk, button = Reset"
    );
    temporal(
        &design,
        &[
            ("turns_green", "T"),
            ("lets_walk", "F"),
            ("can_walk", "T"),
            ("must_turn_red", "F"),
        ],
    );
}

#[test]
fn ltl_is_not_ctl() {
    temporal(
        &size(settle(), 3, 4, 2),
        &[
            ("settles", "TTT"),
            ("must_settle", "F"),
            ("can_rest", "T"),
            ("often_rests", "FFF"),
        ],
    );
}

#[test]
fn milners_scheduler() {
    for (n, states, edges) in [(4, 128, 352), (8, 4_096, 19_456), (10, 20_480, 117_760)] {
        let design = size(milner(n), states, edges, 6 * n - 4);
        safety(
            &design,
            ALL,
            &[
                ("one_token", None),
                ("deadlock", None),
                ("all_busy", Some(2 * n - 1)),
            ],
        );
    }
    temporal(
        &milner(4),
        &[
            ("turns", "TTT"),
            ("ends", "TTT"),
            ("must_turn", "T"),
            ("can_idle", "T"),
        ],
    );
}

#[test]
fn directed_search_finds_the_deadlock_of_100_philosophers() {
    let deadlock = outcome(&phil(100, false), Engine::Explicit, "deadlock");
    assert_eq!(
        (deadlock.verdict, steps(&deadlock), deadlock.method),
        (Verdict::Failed, Some(100), "best-first search")
    );
}

#[cfg(feature = "symbolic")]
#[test]
fn bdds_count_what_cannot_be_listed() {
    for (design, states) in [
        (phil(15, false), "14348906"),
        (filter(6, false), "5779920"),
        (leader(14, 2), "3603230"),
        (milner(16), "2097152"),
        (milner(50), "112589990684262400"),
        (milner(100), "253530120045645880299340641075200"),
        (
            milner(200),
            "642775217703596110216784836936465041008881197513117134120550400",
        ),
    ] {
        assert_eq!(design.engine(Engine::Bdd).count().unwrap().states, states);
    }
    safety(
        &milner(200),
        &[Engine::Bdd],
        &[("one_token", None), ("deadlock", None)],
    );
    safety(&twophase(30), &[Engine::Bdd], &[("consistent", None)]);
}

#[cfg(feature = "symbolic")]
#[test]
fn auto_hands_a_large_design_to_a_symbolic_engine() {
    let small = outcome(&phil(3, true), Engine::Auto, "apart");
    assert!(holds(&small));
    let large = outcome(&phil(60, true), Engine::Auto, "can_eat");
    assert_eq!(
        (large.verdict, large.engine),
        (Verdict::Verified, Engine::Bdd)
    );
}

#[cfg(feature = "symbolic")]
#[test]
fn each_sat_method_earns_its_verdict() {
    use fsv::design::Proof;
    for (design, property, proof, verdict, method) in [
        (
            filter(3, false),
            "mutex",
            Proof::Ic3,
            Verdict::Verified,
            "IC3",
        ),
        (
            filter(2, false),
            "mutex",
            Proof::Induction,
            Verdict::Verified,
            "k-induction",
        ),
        (
            filter(2, false),
            "mutex",
            Proof::None,
            Verdict::Bounded,
            "bounded model checking",
        ),
        (
            filter(2, false),
            "served",
            Proof::Auto,
            Verdict::Bounded,
            "bounded model checking",
        ),
        (
            phil(3, true),
            "served",
            Proof::Auto,
            Verdict::Failed,
            "bounded model checking",
        ),
    ] {
        let outcome = outcome(&design.proof(proof), Engine::Sat, property);
        assert_eq!((outcome.verdict, outcome.method), (verdict, method));
    }
}
