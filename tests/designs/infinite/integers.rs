//! Unbounded integers, against the explicit engine on small ranges, and against Z3.

use std::io::Write;
use std::process::{Command, Stdio};

use fsv::design::{Engine, Value, Verdict};

use super::{checked, seeded};
use crate::agreement::seeds;
use crate::{catalogue, holds, outcome, steps};

/// A random program over three integers. With `is_confined`, no step leaves -4..=4.
macro_rules! program {
    ($name:ident($seed:ident $(, $parameter:ident: $ty:ty)*) { $($items:tt)* }) => {
        seeded!($name($seed $(, $parameter: $ty)*) {
            var at: 0..3;
            def term(k) = {
                let (a, b, c) = (x[dice(k, 3)], x[(dice(k + 1, 3) + at) % 3], dice(k + 2, 5) - 2);
                match dice(k + 3, 12) {
                    0 => a - b, 1 => 2 * a + c, 2 => a / 2, 3 => (a + b) % 3, 4 => a.max(b), 5 => a * at,
                    6 => 3 * a - 2 * b, 7 => a / (at - 3), _ => a + c,
                }
            };
            def test(k) = match dice(k, 4) { 0 => term(k + 1) == term(k + 5), 1 => term(k + 1) <= term(k + 5), 2 => term(k + 1) != 1, _ => true };
            action rule(r in 0..5) when at == dice(30 * r, 3) * (r > 0) as int && test(30 * r + 1) {
                let value = term(30 * r + 10) + either(0, dice(30 * r + 14, 3));
                await !is_confined || value.abs() <= 4;
                x[dice(30 * r + 15, 3)] = value;
                at = dice(30 * r + 16, 3);
            }
            invariant safe: at != dice(500, 3) || term(501) != 2 + dice(505, 2);
            $($items)*
        });
    };
}

program!(endless(seed, is_confined: bool) {
    var x: [int; 3] = any;
    init x[0] == 0 && x[1] == x[2] && x[1] >= 0 && (!is_confined || x[1] <= 1);
});

program!(small(seed) {
    let is_confined = true;
    var x: [-4..=4; 3] = any;
    init x[0] == 0 && x[1] == x[2] && x[1] >= 0 && x[1] <= 1;
});

#[test]
fn integers_agree_with_small_ranges() {
    let (mut failures, mut undecided) = (0, 0);
    for (seed, property) in seeds(80).flat_map(|seed| [(seed, "safe"), (seed, "deadlock")]) {
        let (found, finite) = (
            checked(&endless(seed, true).megabytes(1), property),
            outcome(&small(seed), Engine::Explicit, property),
        );
        if found.verdict == Verdict::Bounded {
            undecided += 1;
            continue;
        }
        assert_eq!(
            (found.verdict, steps(&found)),
            (finite.verdict, steps(&finite)),
            "{property} of seed {seed}"
        );
        failures += usize::from(!holds(&found));
    }
    assert!(
        failures > 20 && undecided < seeds(32).end,
        "{failures} {undecided}"
    );
}

/// What Z3 answers to a script, or `None` if it is not installed.
fn z3(script: &str) -> Option<String> {
    let mut child = Command::new("z3")
        .args(["-in", "-T:60"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .ok()?;
    child
        .stdin
        .take()
        .unwrap()
        .write_all(script.as_bytes())
        .unwrap();
    Some(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap())
}

#[test]
fn z3_accepts_the_exported_invariants() {
    if z3("").is_none() {
        // Past the harness's capture, so that the skip is seen.
        return writeln!(
            std::io::stderr(),
            "skipped: `z3` is not installed, so it checks no invariant"
        )
        .unwrap();
    }
    let named = [
        "lockloop",
        "ticket:N=3",
        "bakery",
        "split",
        "deep:H=50",
        "parity",
        "rw",
        "mesi:ILLINOIS=1",
    ];
    let named = named.map(|name| catalogue::find(name).unwrap().engine(Engine::Integers));
    let random = seeds(40).map(|seed| endless(seed, false).megabytes(1));
    let mut proofs = 0;
    for report in named
        .into_iter()
        .chain(random)
        .map(|design| design.keep_going(true).explore())
    {
        for invariant in report
            .properties
            .iter()
            .filter_map(|outcome| outcome.invariant.as_ref())
        {
            let answers = z3(&invariant.smt_lib).unwrap();
            assert_eq!(
                answers,
                "unsat\n".repeat(invariant.smt_lib.matches("(check-sat)").count()),
                "{report}"
            );
            proofs += 1;
        }
    }
    assert!(proofs > 25, "{proofs}");
    // The script is no formality: with another invariant in it, Z3 objects.
    let script = checked(&catalogue::find("parity").unwrap(), "safe")
        .invariant
        .unwrap()
        .smt_lib;
    assert!(
        z3(&script.replace("| 2)", "| 3)"))
            .unwrap()
            .lines()
            .any(|answer| answer == "sat")
    );
}

fsv::design! {
    design doubling(turns: usize) {
        var x: int = 1;
        var n: 0..=turns;
        action double when n < turns { x *= 2; n += 1; }
        end true;
        invariant small: n < turns || x < 1000;
    }

    /// It holds because `sum` is a square, which linear arithmetic cannot say.
    design squares {
        var n: int;
        var sum: int;
        var is_falling: bool;
        action rise when !is_falling { sum += 2 * n + 1; n += 1; }
        action turn { is_falling = true; }
        action fall when is_falling && n > 0 { n -= 1; sum -= 2 * n + 1; }
        invariant returns: n > 0 || sum == 0;
    }

    design account {
        struct Entry { amount: int, is_open: bool }
        var entry: Entry;
        var saved: Option<int>;
        action pay when !entry.is_open { entry.amount += 5; }
        action save { saved = Some(entry.amount); entry.is_open = true; }
        invariant round: saved.unwrap_or(0) % 5 == 0;
        step grows: next(entry.amount) >= entry.amount;
    }
}

#[test]
fn an_invariant_is_written_in_the_terms_of_the_design() {
    let conditions = |name| {
        checked(&catalogue::find(name).unwrap(), "safe")
            .invariant
            .unwrap()
            .conditions
    };
    assert_eq!(conditions("parity"), ["x % 2 == 0"]);
    assert!(conditions("lockloop").contains(&"implies(pc == 5, locked)".to_owned()));
    assert_eq!(account().explore().verdict, Verdict::Verified);
}

#[test]
fn nothing_overflows() {
    let trace = checked(&doubling(60), "small").trace.unwrap();
    assert_eq!(trace.last().get("x"), Some(Value::Int(1 << 60)));
    let outcome = checked(&doubling(70), "small");
    assert!(outcome.verdict == Verdict::Incomplete && outcome.limit.unwrap().contains("pass 2^61"));
}

#[test]
fn what_does_not_converge_is_bounded() {
    let outcome = checked(&squares().megabytes(2), "returns");
    assert!(
        outcome.verdict == Verdict::Bounded
            && outcome.limit.unwrap().starts_with("nothing found within")
    );
}
