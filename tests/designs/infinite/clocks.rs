//! Zones, against the explicit engine on the region graph.

use fsv::design::{Cover, Implementation, Kind, Step, Value, Verdict};

use super::{checked, fails, report, seeded};
use crate::agreement::seeds;
use crate::{holds, steps};

/// Two random processes over three clocks. `compare(i, op, c)` tests clock `i` and `set(i, v)`
/// sets it; `lands` and `begins` frame each action.
macro_rules! automaton {
    ($name:ident($seed:ident $(, $parameter:ident: $ty:ty)*) { $($items:tt)* }) => {
        seeded!($name($seed $(, $parameter: $ty)*) {
            var at: [0..3; 2];
            var bit: 0..2;
            def atom(k) = compare((dice(k, 3) + dice(k + 1, 2) * bit) % 3, dice(k + 2, 6), dice(k + 3, 3));
            def guard(k) = match dice(k, 6) {
                0 | 1 => atom(k + 1),
                2 => atom(k + 1) && atom(k + 5),
                3 => atom(k + 1) || atom(k + 5),
                4 => bit == 1 || atom(k + 1),
                _ => true,
            };
            def stays = all(p in 0..2, l in 0..3, dice(900 + 9 * p + l, 3) == 0, at[p] != l
                || compare(dice(930 + 9 * p + l, 3), dice(950 + 9 * p + l, 2), 1 + dice(970 + 9 * p + l, 2)));
            def is_urgent(p, e) = dice(800 + 9 * p + e, 14) == 0;
            def key(p, e) = 200 * p + 40 * e;
            def source(p, e) = if e < 3 { e } else { dice(key(p, e), 3) };
            def is_ready(p, e) = at[p] == source(p, e) && (is_urgent(p, e) || guard(key(p, e) + 1));
            def fire(p, e) = {
                let k = key(p, e) + 12;
                at[p] = dice(k, 3);
                if dice(k + 1, 3) == 0 { bit = 1 - bit; }
                if dice(k + 2, 3) > 0 { set((dice(k + 3, 3) + dice(k + 4, 2) * bit) % 3, dice(k + 5, 5) / 4); }
                if dice(k + 6, 5) == 0 && atom(k + 7) { set(dice(k + 11, 3), 0); at[p] = dice(k + 12, 3); }
            };
            def is_bad = at[0] == dice(700, 3) && at[1] == 1 + dice(701, 2) && (dice(702, 2) == 0 || atom(703));
            def trigger = at[0] == dice(710, 3);
            def goal = at[1] == dice(711, 3) || at[0] == dice(712, 3);
            let limit = dice(713, 3);
            $($items)*
        });
    };
}

automaton!(timed(seed) {
    var x: [clock; 3];
    def compare(i, op, c) = match op { 0 => x[i] < c, 1 => x[i] <= c, 2 => x[i] == c, 3 => c <= x[i], 4 => x[i] > c, _ => x[i] != c };
    def set(i, v) = { x[i] = v; };
    stay stays;
    action go(p in 0..2, e in 0..4) when !is_urgent(p, e) && is_ready(p, e) { fire(p, e); }
    urgent action rush(p in 0..2, e in 0..4) when is_urgent(p, e) && is_ready(p, e) { fire(p, e); }
    invariant safe: !is_bad;
    response quick: trigger => goal within limit;
});

// A region is each clock's integer part, up to 3, and the rank of its fraction. Clock 3 is idle, or
// with `watch` 1 measures units of time, or with 2 the wait for a response. At most `fuel` actions
// are taken, unless that is negative.
automaton!(regions(seed, watch: u8, fuel: i64) {
    var whole: [0..=3; 4] = |i| if i == 3 && watch == 0 { 3 } else { 0 };
    var rank: [0..=4; 4];
    var acted: bool;
    var used: 0..=fuel.max(0);
    var is_due: bool = watch == 2 && dice(710, 3) == 0 && dice(711, 3) != 0 && dice(712, 3) != 0;
    def halves(i) = 2 * whole[i] + (rank[i] > 0) as int;
    def compare(i, op, c) = {
        let d = halves(i) - 2 * c;
        match op { 0 => d < 0, 1 => d <= 0, 2 => d == 0, 3 => d >= 0, 4 => d > 0, _ => d != 0 }
    };
    def set(i, v) = { whole[i] = v; rank[i] = 0; };
    def tidy = {
        let old = rank;
        for i in 0..4 { rank[i] = count(r in 1..=4, r <= old[i] && any(j in 0..4, old[j] == r)); }
    };
    action go(p in 0..2, e in 0..4) when is_ready(p, e) && used != fuel {
        fire(p, e);
        await stays;
        if watch == 2 { if !is_due { set(3, 0); } is_due = (is_due || trigger) && !goal; }
        tidy;
        acted = true;
        used += (fuel > 0) as int;
    }
    action tick when !any(p in 0..2, e in 0..4, is_urgent(p, e) && is_ready(p, e)) {
        if watch == 1 && whole[3] == 1 { set(3, 0); tidy; }
        let last = max(i in 0..4, rank[i]);
        if any(i in 0..4, whole[i] < 3 && rank[i] == 0) {
            for i in 0..4 { if whole[i] < 3 { rank[i] += 1; } }
        } else {
            for i in 0..4 { if last > 0 && rank[i] == last { set(i, whole[i] + 1); } }
        }
        await stays;
        acted = false;
    }
    invariant safe: !is_bad;
    invariant quick: !is_due || halves(3) <= 2 * limit;
    ctl lives: AG(enabled(go) || EX(EU(!acted, !acted && enabled(go))));
    ctl can_diverge: AG(EF(whole[3] == 0 && EF(whole[3] == 1)));
});

#[test]
fn zones_agree_with_regions() {
    let mut failures = [0; 4];
    for seed in seeds(60) {
        let all = timed(seed).keep_going(true).explore();
        let cases = [
            ("safe", "safe", 0),
            ("quick", "quick", 2),
            ("deadlock", "lives", 0),
            ("time_lock", "can_diverge", 1),
        ];
        for ((property, oracle, watch), failures) in cases.into_iter().zip(&mut failures) {
            let (outcome, context) = (
                checked(&timed(seed), property),
                format!("{property} of seed {seed}"),
            );
            assert_eq!(
                holds(&outcome),
                !fails(&regions(seed, watch, -1), oracle),
                "{context}"
            );
            let mut together = all.properties.iter().filter(|other| other.name == property);
            assert!(
                together.all(|other| other.verdict == outcome.verdict),
                "{context}"
            );
            *failures += usize::from(!holds(&outcome));
            if let Some(length) = steps(&outcome).filter(|_| property == oracle) {
                assert!(
                    fails(&regions(seed, watch, length as i64), oracle),
                    "{context}"
                );
                assert!(
                    length == 0 || !fails(&regions(seed, watch, length as i64 - 1), oracle),
                    "{context}"
                );
            }
        }
    }
    assert!(
        failures
            .iter()
            .all(|&it| it > 2 && it < seeds(55).end as usize),
        "{failures:?}"
    );
}

fsv::design! {
    design server(work: usize, hurries: bool) {
        enum Phase { Idle, Asked, Busy }
        var at: Phase;
        var x: clock;
        stay at != Busy || x <= work;
        action ask when at == Idle { at = Asked; }
        urgent action accept when hurries && at == Asked { at = Busy; x = 0; }
        action dawdle when !hurries && at == Asked { at = Busy; x = 0; }
        action answer when at == Busy && x >= 1 { at = Idle; }
        response served: at == Asked => at == Idle within 5;
    }

    /// It can act for ever, but only while less than three units have passed.
    design zeno {
        var x: clock;
        var y: clock;
        stay x < 3;
        action spin when y > 0 { y = 0; }
    }

    design missed {
        var x: clock;
        var late: bool;
        action catch when x <= 2 && !late { late = true; }
        end late;
        reachable caught: late;
    }
}

#[test]
fn a_response_counts_time_and_not_steps() {
    assert_eq!(server(5, true).explore().verdict, Verdict::Verified);
    assert!(!holds(&checked(&server(5, false), "served")));
    let outcome = checked(&server(6, true), "served");
    assert_eq!(
        (outcome.kind, steps(&outcome)),
        (Some(Kind::Temporal), Some(2))
    );
    let end = outcome.trace.unwrap().last().clone();
    assert_eq!(
        (end.time(), end.get("x")),
        (Some(Value::Int(6)), Some(Value::Int(6)))
    );
}

#[test]
fn a_time_lock_need_not_be_a_deadlock() {
    assert!(holds(&checked(&zeno(), "deadlock")));
    assert!(report(&zeno(), "time_lock").contains("after a delay of 2: x = 2"));
}

#[test]
fn waiting_too_long_is_a_deadlock() {
    assert!(report(&missed(), "deadlock").contains("after a delay of 3: x = 3, late = false"));
}

#[test]
fn a_token_finds_the_same_run_again() {
    let first = checked(&server(6, true), "served");
    let again = server(6, true)
        .replay(first.replay.as_ref().unwrap())
        .explore();
    assert_eq!(again.property("served").explanation(), first.explanation());
}

#[test]
fn code_can_be_taken_along_a_timed_trace() {
    struct Stuck;
    impl Implementation for Stuck {
        fn step(&mut self, _: &Step) {}
        fn observe(&self) -> Vec<(&'static str, Value)> {
            vec![("late", false.into())]
        }
    }
    let mismatch = missed()
        .try_conform(Cover::Goal("caught"), |_| Stuck)
        .unwrap_err();
    assert_eq!(mismatch.trace.steps.len(), 1);
}
