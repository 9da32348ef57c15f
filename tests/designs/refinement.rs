//! One design as an implementation of another.

use fsv::design::Kind;

use crate::{ALL, COMPLETE, failure, holds, outcome, proved, steps};

fsv::design! {
    design register(top: u8) {
        enum Mode { Open, Shut }
        var value: 0..=top;
        var mode: Mode;
        action bump when mode == Open && value < top { value += choose(1..=2).min(top - value); }
        action shut { mode = Shut; }
    }

    /// `flaw` 1 reopens, 2 starts too high, and 3 shuts and bumps at once.
    design two_digits(flaw: u8) {
        enum Mode { Shut, Open }
        var low: 0..2 = (flaw == 2) as int;
        var high: 0..2;
        var carry: bool;
        var mode: Mode = Open;
        action add when mode == Open && !carry && low + high < 2 { carry = low == 1; low = 1 - low; }
        action settle when carry { carry = false; high += 1; }
        action shut { if flaw == 3 && low == 0 && !carry { low = 1; } mode = Shut; }
        action reopen when flaw == 1 { mode = Open; }
        refines counts: register(3) { value = low + 2 * (high + carry as int); }
    }

    design queue {
        struct Job { id: 0..2, urgent: bool }
        var line: chan(bool, 1);
        var jobs: Map<bool, Job>;
        process clerk(i in 0..2) {
            var busy: bool;
            action toggle { busy = !busy; }
        }
        action post { line.send(true); }
        action file { jobs.insert(line.recv(), Job { id: 1, urgent: false }); }
    }

    design desk(which: u8) {
        struct Task { urgent: bool, id: 0..5 }
        var line: chan(bool, 1);
        var filed: bool;
        var ticks: [0..4; 2];
        action tick(i in 0..2) { ticks[i] = (ticks[i] + 1) % 4; }
        action post { line.send(true); }
        action file { filed = line.recv(); }
        refines queues: queue() {
            jobs = if filed { map![true => Task { id: which, urgent: false }] } else { map![] };
            clerk.busy = [ticks[0] > 1, ticks[1] > 1];
        }
    }

    design unmapped { var mode: bool; refines r: register(1); }
    design mistyped { var mode: bool; refines r: register(1) { value = 0; } }
    design stray { refines r: register(1) { worth = 0; } }
    design numbered {
        type Node = symmetric(2);
        var at: Node = any;
        refines r: register(1) { value = at; }
    }

    /// Consensus as its users see it: one value is chosen, once.
    design consensus {
        type Value = symmetric(2);
        var chosen: Set<Value>;
        action decide(v in Value) when chosen.is_empty() { chosen.insert(v); }
    }

    design majority(may_switch: bool) {
        type Voter = symmetric(3);
        type Value = symmetric(2);
        var vote: [Option<Value>; Voter];
        action cast(i in Voter, v in Value) when may_switch || vote[i].is_none() { vote[i] = Some(v); }
        refines agrees: consensus() { chosen = collect(v in Value, count(i in Voter, vote[i] == Some(v)) > 1, v); }
    }
}

#[test]
fn steps_that_the_mapping_hides_are_allowed() {
    proved(two_digits(0).property("counts"));
    proved(desk(1));
    proved(majority(false).property("agrees"));
}

#[test]
fn a_step_or_a_start_that_the_specification_lacks_is_a_failure() {
    for &engine in ALL {
        let lengths = [1, 2, 3].map(|flaw| steps(&outcome(&two_digits(flaw), engine, "counts")));
        assert_eq!(lengths, [Some(2), Some(0), Some(1)]);
        assert_eq!(steps(&outcome(&majority(true), engine, "agrees")), Some(3));
    }
    for &engine in COMPLETE {
        assert_eq!(
            outcome(&desk(0), engine, "queues").kind,
            Some(Kind::Invariant)
        );
        assert!(!holds(&outcome(&desk(4), engine, "in_range")));
    }
    let report = failure(&two_digits(3), "counts");
    assert!(
        report.contains("two_digits(flaw = 3) does not refine register(top = 3)"),
        "{report}"
    );
    assert!(
        report.contains("does this to it: value = 1, mode = Shut"),
        "{report}"
    );
    assert!(failure(&two_digits(2), "counts").contains("would start at: value = 1, mode = Open"));
}

#[test]
fn a_mapping_that_does_not_fit_is_refused_with_the_reason() {
    for (design, reason) in [
        (unmapped(), "the mapping does not say what `value` is"),
        (mistyped(), "`mode` is of another type there"),
        (stray(), "there is no variable `worth` there"),
        (numbered(), "`value` is of another type there"),
    ] {
        let error = design.try_explore().unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
