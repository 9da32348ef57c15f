//! Any number of processes, against the explicit engine with each fixed number.

use fsv::design::{Engine, Value, Verdict};

use super::{checked, report, seeded};
use crate::agreement::seeds;
use crate::{holds, outcome, steps};

/// Random processes with four local states, and some tokens. Rules may broadcast, take a partner,
/// test for zero, and move or reset tokens.
macro_rules! protocol {
    ($name:ident($seed:ident $(, $parameter:ident: $ty:ty)*) { $($items:tt)* }) => {
        seeded!($name($seed $(, $parameter: $ty)*) {
            var bit: 0..2;
            def source(r) = if r < 3 { r } else { dice(20 * r, 4) };
            def target(r) = dice(20 * r + 1, 4);
            def kind(r) = dice(20 * r + 2, 4);
            def other(r) = dice(20 * r + 3, 4);
            def moved(r, state) = if state == other(r) { dice(20 * r + 4, 4) } else { state };
            def globals(r) = {
                match dice(20 * r + 5, 12) {
                    0 | 1 => { await tokens >= 1; tokens -= 1; }
                    2 | 3 => { tokens += 1; }
                    4 => { tokens = 1; }
                    5 => { await tokens == 0; }
                    6 => { await bit == 1; }
                    7 => { bit = 1 - bit; }
                    8 => { await number(other(r)) == 0; }
                    9 => { tokens += number(other(r)); }
                    _ => {}
                }
            };
            invariant safe: number(1 + dice(500, 3)) < 1 + dice(501, 2) || number(dice(502, 4)) + tokens * dice(503, 2) < 1 + dice(504, 3);
            $($items)*
        });
    };
}

protocol!(crowd(seed) {
    var tokens: nat = 1;
    def number(state) = count(q in p, q.at == state);
    process p(_ in any) {
        var at: 0..4;
        action alone(r in 0..6) when kind(r) != 0 && at == source(r) {
            globals(r);
            if kind(r) == 1 { for q in others { q.at = moved(r, q.at); } }
            at = target(r);
        }
        action paired(r in 0..6, q in others) when kind(r) == 0 && at == source(r) && q.at == other(r) {
            globals(r);
            q.at = moved(r, q.at);
            at = target(r);
        }
    }
});

protocol!(fixed(seed, n: usize) {
    var tokens: 0..40 = 1;
    var at: [0..4; n];
    constraint tokens < 30;
    def number(state) = count(i in 0..n, at[i] == state);
    action alone(i in 0..n, r in 0..6) when kind(r) != 0 && at[i] == source(r) {
        globals(r);
        if kind(r) == 1 { for j in 0..n { at[j] = moved(r, at[j]); } }
        at[i] = target(r);
    }
    action paired(i in 0..n, r in 0..6, j in 0..n) when kind(r) == 0 && i != j && at[i] == source(r) && at[j] == other(r) {
        globals(r);
        at[j] = moved(r, at[j]);
        at[i] = target(r);
    }
});

#[test]
fn the_least_number_that_fails_agrees_with_each_fixed_number() {
    let (mut failures, mut undecided) = (0, 0);
    for (seed, property) in seeds(100).flat_map(|seed| [(seed, "safe"), (seed, "deadlock")]) {
        let (found, context) = (
            checked(&crowd(seed).megabytes(8), property),
            format!("{property} of seed {seed}"),
        );
        failures += usize::from(found.verdict == Verdict::Failed && property == "safe");
        if found.verdict == Verdict::Bounded
            || (found.verdict == Verdict::Failed && found.least.is_none())
        {
            undecided += 1;
            continue;
        }
        for n in 1..=found.least.unwrap_or(4).min(5) {
            let finite = outcome(&fixed(seed, n as usize), Engine::Explicit, property);
            let expected = steps(&found).filter(|_| found.least == Some(n));
            assert_eq!(steps(&finite), expected, "{context} with {n}");
        }
    }
    assert!(
        failures > 15 && undecided * 50 <= seeds(100).end,
        "{failures} {undecided}"
    );
}

fsv::design! {
    /// Dropping the test for zero, or the processes in its way, would let two in.
    design barrier {
        enum Phase { Out, Marked, In }
        var turns: nat;
        process p(_ in any) {
            var at: Phase;
            action mark when at == Out && turns == 0 { at = Marked; turns += 1; }
            action enter when at == Marked { at = In; }
            action leave when at == In { at = Out; turns -= 1; }
        }
        invariant alone: count(q in p, q.at == In) <= 1;
    }

    design workers {
        var lock: bool;
        var inside: nat;
        process worker(_ in any) {
            var is_careless: bool = any;
            run {
                atomic { await !lock || is_careless; lock = true; inside += 1; }
                'working: atomic { lock = false; inside -= 1; }
            }
        }
        invariant alone: inside <= 1;
        invariant counted: inside == count(w in worker, w.pc == working);
    }

    design tokens {
        var idle: nat = any;
        var busy: nat;
        init idle >= 2;
        action start when idle >= 2 { idle -= 2; busy += 1; }
        action spend { busy -= 1; }
    }
}

#[test]
fn a_test_for_zero_gives_no_false_alarm() {
    assert_eq!(barrier().explore().verdict, Verdict::Verified);
}

#[test]
fn anonymous_processes_can_run_programs_and_start_anywhere() {
    let report = workers().keep_going(true).explore();
    assert!(
        holds(report.property("counted")) && holds(report.property("deadlock")),
        "{report}"
    );
    let outcome = report.property("alone");
    assert_eq!((outcome.least, steps(outcome)), (Some(2), Some(2)));
    assert_eq!(
        outcome.trace.as_ref().unwrap().last().get("inside"),
        Some(Value::Int(2))
    );
}

#[test]
fn a_counter_cannot_go_below_zero() {
    let text = report(&tokens(), "in_range");
    assert!(
        text.contains("`busy` takes 0.., but the value is -1") && text.contains("N = 2"),
        "{text}"
    );
}
