//! Sequential processes, fairness of actions, constraints, `enabled` and properties of steps.

use fsv::design::{Engine, Fairness, Kind, Verdict};

use crate::{ALL, COMPLETE, failure, holds, outcome, proved, states, steps};

fsv::design! {
    design peterson(swapped: bool) {
        var wants: [bool; 2];
        var turn: 0..2;
        fair process thread(i in 0..2) {
            run {
                loop {
                    if swapped { turn = 1 - i; }
                    wants[i] = true;
                    if !swapped { turn = 1 - i; }
                    'wait: await !wants[1 - i] || turn == i;
                    'inside: wants[i] = false;
                }
            }
        }
        invariant alone: !(thread[0].pc == inside && thread[1].pc == inside);
        ltl served: always(implies(matches!(thread[0].pc, wait), eventually(thread[0].pc == inside)));
    }

    design counter(n: usize, locked: bool) {
        type Worker = symmetric(n);
        var total: 0..=n;
        process worker(_ in Worker) {
            var seen: 0..=n;
            run {
                if locked {
                    atomic { let before = total; total = before + 1; }
                    return;
                }
                seen = total;
                total = seen + 1;
            }
        }
        invariant adds_up: implies(all(w in Worker, worker[w].pc == Done), total == n);
    }

    /// The sum of the odd numbers below 7, with a needless detour or two.
    design flow {
        var i: 0..9;
        var sum: 0..20;
        process only {
            run {
                'outer: while true {
                    i += 1;
                    loop {
                        if i == 7 { break 'outer; } else if i % 2 == 0 { continue 'outer; }
                        either { break; } or { await i == 3; break; } or { await i > 9; i = 0; }
                    }
                    sum += i;
                }
                'last: assert!(sum == 9);
            }
        }
        ltl ends: eventually(only.pc == Done);
    }

    design stuck_for_good {
        var open: bool;
        process first { run { open = false; } }
        process second { run { await open; } }
    }

    design shared_fairness {
        var done: [bool; 2];
        var noise: bool;
        process worker {
            action chatter { noise = !noise; }
            fair action finish(i in 0..2) { done[i] = true; }
        }
        ltl some: eventually(done[0] || done[1]);
        ltl both: eventually(done[0] && done[1]);
    }

    design fairness_for_each {
        var done: [bool; 2];
        var noise: bool;
        fair action chatter { noise = !noise; }
        strongly fair(i) action finish(i in 0..2, loud in bool) when noise { done[i] |= loud || i == 0; }
        ltl first: eventually(done[0]);
        ltl second: eventually(done[1]);
    }

    design ticks(limit: u8, wraps: bool) {
        var clock: 0..=5;
        fair action tick { clock = if wraps { (clock + 1) % 3 } else { clock + 1 }; }
        constraint clock <= limit;
        invariant small: clock < 5;
        invariant alive: enabled(tick);
        ltl returns: always(eventually(clock == 0));
    }

    design gates {
        var level: 0..3;
        process gate(i in 0..2) {
            action raise(by in 1..3) when level + by < 3 && i == 1 { level += by; }
            action drop when level == 2 { level = 0; }
        }
        invariant whole: enabled(gate) && enabled(gate[0]) == (level == 2);
        invariant one: enabled(gate[1].raise(2)) == (level == 0) && enabled(gate.raise) == (level < 2);
        invariant by_state: level == 2 || enabled(gate[1].raise(2 - level));
        step rises_or_resets: next(level) > level || next(level) == 0;
        step by_one: next(level) <= level + 1;
    }

    design wanders {
        var x: 0..5;
        action jump { x = either(x, choose(0..5).min(x + 2)); }
        step moves: next(x) != x;
        step no_leap_to_the_top: next(x) < 4 || x == 3;
    }
}

#[test]
fn each_statement_of_a_run_block_is_a_step() {
    proved(peterson(false).property("alone"));
    proved(peterson(false).property("served"));
    proved(counter(3, true).property("adds_up"));
    for &engine in ALL {
        assert!(!holds(&outcome(&peterson(true), engine, "alone")));
        assert_eq!(
            steps(&outcome(&counter(2, false), engine, "adds_up")),
            Some(6)
        );
    }
    assert_eq!(states(&counter(3, true)), 27);
}

#[test]
fn control_flows_as_in_rust() {
    let report = flow().explore();
    assert_eq!(report.verdict, Verdict::Verified, "{report}");
    assert_eq!(
        report.warnings.len(),
        2,
        "only the last branch is dead: {report}"
    );
}

#[test]
fn only_the_end_of_every_process_is_no_deadlock() {
    assert!(holds(&outcome(
        &counter(2, false),
        Engine::Explicit,
        "deadlock"
    )));
    assert_eq!(
        steps(&outcome(&stuck_for_good(), Engine::Explicit, "deadlock")),
        Some(1)
    );
}

#[test]
fn fairness_is_owed_to_an_action_or_to_each_argument() {
    for &engine in COMPLETE {
        let verdict = |design, name| holds(&outcome(&design, engine, name));
        assert!(verdict(shared_fairness(), "some") && !verdict(shared_fairness(), "both"));
        assert!(verdict(fairness_for_each(), "first") && !verdict(fairness_for_each(), "second"));
        assert!(!verdict(
            fairness_for_each().fairness(Fairness::Weak),
            "first"
        ));
    }
}

#[test]
fn a_constraint_that_cuts_the_search_leaves_a_bounded_verdict() {
    for &engine in COMPLETE {
        let report = ticks(2, false).engine(engine).explore();
        assert!(
            report
                .properties
                .iter()
                .all(|it| it.verdict == Verdict::Bounded),
            "{report}"
        );
        ticks(2, false).engine(engine).check();
        assert_eq!(steps(&outcome(&ticks(4, false), engine, "small")), Some(5));
    }
    assert_eq!(states(&ticks(2, false)), 4);
    proved(ticks(2, true));
}

#[test]
fn enabled_speaks_of_processes_actions_and_arguments() {
    for name in ["whole", "one", "by_state"] {
        proved(gates().property(name));
    }
}

#[test]
fn a_property_of_steps_fails_with_the_step_that_breaks_it() {
    proved(gates().property("rises_or_resets"));
    proved(wanders().property("moves"));
    assert!(failure(&gates(), "by_one").contains("raise(2): level = 2"));
    for &engine in ALL {
        let found = outcome(&wanders(), engine, "no_leap_to_the_top");
        let trace = found.trace.unwrap();
        assert_eq!((found.kind, trace.steps.len()), (Some(Kind::Invariant), 2));
        assert_eq!(trace.last().get("x"), Some(4.into()));
        let again = wanders().replay(&found.replay.unwrap()).explore();
        assert_eq!(steps(again.property("no_leap_to_the_top")), Some(2));
    }
}
