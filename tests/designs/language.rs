//! Each construct of the language, on every engine.

use fsv::design::{Design, Engine, Fairness, Kind, Search, Value, Verdict};

use crate::{ALL, COMPLETE, holds, outcome, steps};

const LIMIT: usize = 3;

fsv::design! {
    design sequential {
        var x: -2..=5 = 1;
        var y: 0..8;
        var pair: (bool, 0..4) = (true, 2);
        var grid: [[0..4; 2]; 1..3] = |i| |j| i + j;
        var done: bool;
        action go when !done {
            x += 1;
            let old = y;
            y = x * 2;
            for k in 0..LIMIT { y += k % 2; }
            x = (old - 3).rem_euclid(5).max(1) - (-3).abs();
            pair.1 = grid[2][1];
            grid[1] = [3, 0];
            let (flag, _) = pair;
            done = match y { 0..=4 => false, 5 if flag => true, _ => false };
        }
        end done;
        reachable result: done && x == -1 && y == 5 && pair == (true, 3) && grid == [[3, 0], [2, 3]];
    }

    design swap {
        var a: 0..4 = 1;
        var b: 0..4 = 2;
        next { a = b; }
        next { b = a; }
        invariant swapped: a + b == 3;
        ltl alternates: G(implies(a == 1, X(a == 2))) && U(a == 1, b == 1) && W(a > 0, false) && R(false, b > 0);
    }

    design locals(n: usize) {
        var total: 0..=2 * n;
        process worker(i in 1..=n) {
            var credit: 0..=2 = i % 2 + 1;
            action spend(amount in 1..=2) when credit >= amount { credit -= amount; total += amount; }
        }
        process judge {
            var seen: bool;
            action look when total > 0 { seen = true; }
        }
        invariant kept: total + sum(i in 1..=n, worker[i].credit) == n + (n + 1) / 2;
        reachable spent: judge.seen && all(i in 1..=n, worker[i].credit == 0);
    }

    design faulty(which: u8) {
        var x: 0..3;
        var flags: [bool; 2];
        var queue: chan(0..2, 1);
        action step {
            match which {
                0 => x += 1,
                1 => { flags[x] = true; x = (x + 1) % 3; }
                2 => x = 2 / (2 - x),
                3 => { assert!(x < 2, "too far"); x += 1; }
                4 => x = queue.head(),
                _ => { queue.send(x); x = queue.recv() + 1; }
            }
        }
        invariant unsettled: true;
    }

    /// Each of these would be a fault but for short circuits or blocking.
    design guarded {
        var x: 0..=2;
        var flags: [bool; 2];
        var queue: chan(bool, 2);
        action step when x < 2 && !flags[x] { flags[x] = true; }
        action fill { x += 1; queue.send(true); }
        action absurd when x == 0 && queue.is_full() { flags[2] = true; for k in 0..2 { flags[k] = false; } }
        end true;
        invariant fine: implies(x < 2, flags[x] || 2 / (2 - x) > 0);
    }

    design lossy {
        var next_out: 0..=3;
        var wire: lossy_chan(0..3, 2);
        var got: [bool; 3];
        fair action put when next_out < 3 { wire.send(next_out); next_out += 1; }
        fair action get when next_out == 3 { got[wire.recv()] = true; }
        end true;
        reachable middle_lost: got == [true, false, true];
        ltl arrives: eventually(got[2]);
    }

    /// More outcomes in one step than are compiled, or than could be listed.
    design wide(n: usize) {
        var inputs: [bool; n];
        var level: 0..1000;
        next {
            for i in 0..n { inputs[i] = either(false, true); }
            level = if inputs[0] { 999 } else { choose(0..3) };
        }
        invariant low: !(level == 999 && all(i in 0..n, inputs[i]));
    }

    design counters {
        var a: 0..1_000_000 = any;
        var b: 0..1_000_000 = any;
        init a == b;
        action both when a < 999_999 { a += 1; b += 1; }
        end true;
        invariant equal: a == b;
    }

    design assumed(possible: bool) {
        var on: bool;
        action toggle { on = !on; }
        action idle {}
        assume keeps_toggling: always(eventually(on)) && (possible || always(!on));
        ltl lit: eventually(on);
    }

    design polite {
        var done: bool;
        var open: bool;
        action flip { open = !open; }
        fair action wait when !done { done = true; }
        ctl unfair: AF(done);
        fair ctl fairly: AF(done);
        ctl until: AU(!done, done) || (EU(!done, done) && EX(open) && !AX(open));
    }

    design vacuous {
        var x: 0..4;
        action up when x < 2 { x += 1; }
        action never when x == 3 { x = 0; }
        end x == 2;
        invariant idle: implies(x == 3, false);
        invariant real: implies(x == 2, x > 1);
        ltl moot: implies(always(x == 0), eventually(x == 3));
    }

    design sized(n: i64) {
        require n != 7;
        let share = 12 / n;
        var x: 0..n = 1;
        var many: [bool; n * share.max(1)];
    }

    design independent(n: usize) {
        process worker(i in 0..n) {
            var at: 0..=4;
            action advance when at < 4 { at += 1; }
        }
        end all(i in 0..n, worker[i].at == 4);
    }

    check a_check_item_is_a_test: swap(), engine = explicit, workers = 1, max_duration = "1 min";
    check a_check_item_can_expect_a_failure: faulty(0), expect = panic;
}

mod renamed {
    pub use fsv::*;
}

renamed::design! {
    design reexported { var x: bool; action flip { x = !x; } }
    check the_macro_works_through_a_reexport: reexported();
}

/// The length of the trace of a property, on which all engines must agree.
#[track_caller]
fn agreed(design: Design, property: &str, expected: bool) -> Option<usize> {
    let outcomes: Vec<_> = ALL
        .iter()
        .map(|&engine| outcome(&design, engine, property))
        .collect();
    assert!(
        outcomes
            .iter()
            .all(|outcome| holds(outcome) == expected && steps(outcome) == steps(&outcomes[0])),
        "{outcomes:#?}"
    );
    steps(&outcomes[0])
}

#[test]
fn statements_run_in_order() {
    assert_eq!(agreed(sequential(), "result", true), Some(1));
}

#[test]
fn next_blocks_read_the_old_state() {
    agreed(swap(), "swapped", true);
    COMPLETE
        .iter()
        .for_each(|&engine| swap().engine(engine).check());
}

#[test]
fn processes_have_variables_and_actions_have_arguments() {
    agreed(locals(3), "kept", true);
    assert_eq!(agreed(locals(3), "spent", true), Some(4));
    let trace = outcome(&locals(3), Engine::Explicit, "spent")
        .trace
        .unwrap();
    let step = trace
        .steps
        .iter()
        .find(|step| step.process() == "worker[3]")
        .unwrap();
    assert_eq!((step.action(), step.arguments()), ("spend", &[3, 2][..]));
    assert_eq!(
        trace.initial.get("worker.credit"),
        Some(Value::from_iter([2, 1, 2]))
    );
    assert_eq!(trace.initial.get("worker[2].credit"), Some(Value::Int(1)));
}

#[test]
fn what_would_panic_in_rust_is_a_failure_with_a_trace() {
    for (which, length, message) in [
        (0, 2, "`x` takes 0..=2, but the value is 3"),
        (1, 2, "`flags` has the indexes 0..2, but the index is 2"),
        (2, 2, "division by zero"),
        (3, 2, "assertion failed: too far"),
        (4, 0, "`queue` is empty, so it has no head"),
        (5, 2, "`queue` takes 0..=1, but the value is 2"),
    ] {
        assert_eq!(agreed(faulty(which), "in_range", false), Some(length));
        for &engine in ALL {
            let report = faulty(which).engine(engine).explore();
            assert!(
                report
                    .property("in_range")
                    .explanation()
                    .unwrap()
                    .contains(message),
                "{which}"
            );
            assert_eq!(report.property("unsettled").verdict, Verdict::Incomplete);
        }
    }
}

#[test]
fn a_fault_that_cannot_happen_is_none() {
    ALL.iter().for_each(|&engine| {
        assert_eq!(
            guarded().engine(engine).explore().verdict,
            Verdict::Verified
        )
    });
}

#[test]
fn a_lossy_channel_can_drop_any_message_whatever_the_fairness() {
    assert_eq!(agreed(lossy(), "middle_lost", true), Some(6));
    for &engine in ALL {
        assert!(!holds(&outcome(
            &lossy().fairness(Fairness::Strong),
            engine,
            "arrives"
        )));
    }
}

#[test]
fn a_step_may_have_very_many_outcomes() {
    assert_eq!(agreed(wide(7), "low", false), Some(2));
    for &engine in &ALL[1..] {
        assert_eq!(steps(&outcome(&wide(60), engine, "low")), Some(2));
        assert!(holds(&outcome(&counters(), engine, "equal")));
    }
}

#[test]
fn assumptions_are_premises_and_must_be_satisfiable() {
    for &engine in COMPLETE {
        assumed(true).engine(engine).check();
        assert_eq!(
            assumed(false)
                .engine(engine)
                .explore()
                .property("runs_exist")
                .kind,
            Some(Kind::Unreached)
        );
    }
}

#[test]
fn ctl_is_fair_only_when_it_says_so() {
    for &engine in COMPLETE {
        let report = polite().engine(engine).explore();
        assert_eq!(
            ["unfair", "fairly", "until"].map(|name| holds(report.property(name))),
            [false, true, true]
        );
    }
}

#[test]
fn dead_actions_and_vacuous_implications_are_pointed_out() {
    for &engine in COMPLETE {
        let report = vacuous().engine(engine).explore();
        let starts: Vec<&str> = report
            .warnings
            .iter()
            .map(|warning| warning.split([':', ',']).next().unwrap())
            .collect();
        assert_eq!(
            starts,
            [
                "`idle` holds vacuously",
                "`moot` holds vacuously",
                "the action `never` never fires"
            ]
        );
        assert_eq!(report.verdict, Verdict::Verified);
    }
}

#[test]
fn bad_parameters_are_errors_that_name_the_cause() {
    for (n, message) in [
        (7, "the parameters must satisfy `n != 7`"),
        (0, "division by zero"),
        (
            -1,
            "a type needs from 1 to 2^32 values, but this one is 0..-1",
        ),
        (1, "`x` takes 0..=0, but starts at 1"),
        (1 << 30, "a state holds more than 100,000 values"),
    ] {
        let error = sized(n).try_explore().unwrap_err().to_string();
        assert!(
            error.contains(message) && error.contains("language.rs:"),
            "{error}"
        );
    }
}

#[test]
fn the_reduction_makes_independent_processes_linear() {
    for search in [
        Search::Breadth,
        Search::Depth,
        Search::AStar,
        Search::BestFirst,
    ] {
        let report = independent(40)
            .search(search)
            .property("deadlock")
            .explore();
        assert_eq!(
            (report.verdict, report.size.unwrap().states.as_str()),
            (Verdict::Verified, "161")
        );
    }
}
