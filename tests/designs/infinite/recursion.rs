//! Summaries, against the explicit engine on a bounded stack.

use fsv::design::{Engine, Value, Verdict};

use super::{checked, report, seeded};
use crate::agreement::seeds;
use crate::{holds, outcome};

/// A random program of six instructions. Each computes, calls or returns.
macro_rules! program {
    ($name:ident($seed:ident $(, $parameter:ident: $ty:ty)*) { $($items:tt)* }) => {
        seeded!($name($seed $(, $parameter: $ty)*) {
            var g: 0..4;
            def table(k, at, n) = [dice(k, n), dice(k + 1, n), dice(k + 2, n), dice(k + 3, n), dice(k + 4, n), dice(k + 5, n)][at];
            def kind(at) = table(0, at, 4);
            def computed(at, a) = (g * table(10, at, 2) + a * table(20, at, 3) + table(30, at, 2)) % 4;
            def onward(at) = either(table(40, at, 6), (at + 1 + (g == 1) as int) % 6);
            def callee(at) = table(50, at, 6);
            invariant safe: g != 3;
            ltl settles: F(G(g == 0)) || G(F(g == dice(60, 4)));
            ltl answers: G(implies(g == 1, U(g != 3, g == dice(61, 4))));
            $($items)*
        });
    };
}

program!(recursive(seed) {
    process main { run { f(0, 0); } }
    proc f(at: 0..6, a: 0..2) -> 0..2 {
        loop {
            either { atomic { await kind(at) <= 1; g = computed(at, a); at = onward(at); } }
            or { await kind(at) == 2; a = f(callee(at), (a + g + 1) % 2); at = onward(at); }
            or { await kind(at) == 3; return (a + g) % 2; }
        }
    }
});

// At most `fuel` calls are made, unless that is negative.
program!(stacked(seed, room: usize, fuel: i64) {
    var stack: [(0..6, 0..2); room + 1];
    var top: 0..=room;
    var done: bool;
    var calls: 0..=fuel.max(0) + 1;
    def at = stack[top].0;
    def a = stack[top].1;
    constraint top < room && calls != fuel;
    action compute when !done && kind(at) <= 1 { g = computed(at, a); stack[top].0 = onward(at); }
    action call when !done && kind(at) == 2 {
        stack[top + 1] = (callee(at), (a + g + 1) % 2);
        top += 1;
        calls += (fuel > 0) as int;
    }
    action leave when !done && kind(at) == 3 {
        let result = (a + g) % 2;
        stack[top] = (0, 0);
        if top == 0 { done = true; } else { top -= 1; stack[top] = (onward(at), result); }
    }
});

#[test]
fn summaries_agree_with_bounded_stacks() {
    let mut failures = [0; 3];
    for seed in seeds(150) {
        let finite = |room, fuel, property| {
            outcome(&stacked(seed, room, fuel), Engine::Explicit, property).verdict
        };
        for (property, failures) in ["safe", "settles", "answers"]
            .into_iter()
            .zip(&mut failures)
        {
            let (outcome, context) = (
                checked(&recursive(seed), property),
                format!("{property} of seed {seed}"),
            );
            // `bounded` says that the stack has overflowed, so that a deeper run may fail.
            let oracle = finite(4, -1, property);
            assert!(
                oracle == outcome.verdict || oracle == Verdict::Bounded,
                "{context}"
            );
            *failures += usize::from(!holds(&outcome));
            let calls = outcome
                .trace
                .map(|trace| trace.calls().parse::<i64>().unwrap());
            if let Some(calls @ ..=6) = calls.filter(|_| property == "safe") {
                assert_eq!(
                    finite(calls as usize, calls, property),
                    Verdict::Failed,
                    "{context}"
                );
                assert_ne!(
                    finite(calls as usize, calls - 1, property),
                    Verdict::Failed,
                    "{context}"
                );
            }
        }
    }
    assert!(
        failures
            .iter()
            .all(|&it| it > 10 && it < seeds(140).end as usize),
        "{failures:?}"
    );
}

fsv::design! {
    design triangle(n: usize, wanted: usize) {
        var total: 0..100;
        process main { run { total = sum(n); } }
        proc sum(k: 0..10) -> 0..100 {
            var rest: 0..100;
            if k == 0 { return 0; }
            rest = sum(k - 1);
            return rest + k;
        }
        invariant right: main.pc != Done || total == wanted;
    }

    /// Another process may run between any two steps of the one that recurses.
    design interrupted {
        var depth: 0..=3;
        var frozen: bool;
        action freeze when depth == 2 { frozen = true; }
        process main { run { down(); assert!(!frozen); } }
        proc down { if depth < 3 { depth += 1; down(); depth -= 1; } }
    }

    design doubling(n: usize) {
        var bit: bool;
        process main { run { loop { twice(n); } } }
        proc twice(k: 0..=n) { if k == 0 { bit = !bit; } else { twice(k - 1); twice(k - 1); } }
        ltl settles: F(G(bit)) || F(G(!bit));
    }
}

#[test]
fn locals_survive_a_call_and_results_come_back() {
    triangle(9, 45).check();
    let text = report(&triangle(2, 4), "right");
    for row in [
        "step1: calls sum(2)",
        "> > sum.step3: calls sum(0)",
        "> sum.step5: returns 3",
        "false after 3 calls",
    ] {
        assert!(text.contains(row), "{text}");
    }
    let trace = checked(&triangle(2, 4), "right").trace.unwrap();
    assert_eq!(
        (trace.steps[0].state.get("sum.k"), trace.last().get("sum.k")),
        (Some(Value::Int(2)), None)
    );
}

#[test]
fn an_argument_is_held_to_its_type() {
    assert!(
        report(&triangle(10, 55), "in_range").contains("`sum.k` takes 0..=9, but the value is 10")
    );
}

#[test]
fn other_processes_run_beside_the_stack() {
    assert!(report(&interrupted(), "in_range").contains("freeze: frozen = true"));
}

#[test]
fn a_loop_of_exponential_length_is_replayed_folded() {
    assert!(report(&doubling(200), "settles").contains("which returns after about"));
}
