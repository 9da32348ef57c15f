//! What no engine decides is refused, with the reason.

use fsv::design::{Cover, Design, Engine, Search};

fsv::design! {
    design timed_counter { var x: clock; var n: nat; action a { n += 1; } }
    design crowd_with_queue { var q: lossy_chan(bool); process p(_ in any) { action a { q.send(true); } } }
    design recursive_integer { var n: int; process main { run { f(); } } proc f { n += 1; } }
    design counter { var n: nat; action a { n += 1; } invariant safe: n >= 0; ltl grows: F(n > 3); ctl can: EF(n > 3); }
    design square { var n: int; action a { n *= n; } }
    design bits { var n: int; action a { n &= 3; } }
    design listed { var n: int; action a(k in nat) { n = k; } }
    design either_bound { var x: clock; var y: clock; stay x < 1 || y < 1; }
    design timed_urgency { var x: clock; urgent action a when x > 1 {} }
    design length { var q: lossy_chan(bool); invariant short: q.len() < 3; }
    design greedy { var n: 0..3; process p(_ in any) { var b: bool; action a { for q in others { n = 1; } } } }
    design fickle { process p(_ in any) { var b: bool; action a { for q in others { q.b = either(false, true); } } } }
    design wide { process p(_ in any) { var n: nat; } }
    design unfair { var b: bool; fair action a { b = true; } process main { run { f(); } } proc f { f(); } ltl l: F(b); }
}

#[track_caller]
fn refused(design: Design, reason: &str) {
    let error = design.try_explore().expect_err("it is refused").to_string();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn two_kinds_of_infinity_are_refused() {
    refused(timed_counter(), "has both time and counters");
    refused(
        crowd_with_queue(),
        "has both channels with no capacity and any number of processes",
    );
    refused(
        recursive_integer(),
        "has both procedures and unbounded integers",
    );
}

#[test]
fn a_property_that_the_engine_cannot_decide_is_refused() {
    refused(
        counter().property("grows"),
        "the engine `counters` does not decide LTL",
    );
    refused(counter().property("can"), "does not decide CTL");
    refused(unfair(), "LTL with fairness");
    counter().property("safe").check();
}

#[test]
fn what_needs_a_finite_design_is_refused() {
    refused(
        counter().engine(Engine::Explicit),
        "it needs the engine `counters`, not `explicit`",
    );
    refused(
        counter().search(Search::Depth),
        "are for the engines of finite designs",
    );
    refused(
        crate::models::settle().engine(Engine::Zones),
        "has nothing that the engine `zones` is for",
    );
    let errors = [
        counter().dot().err(),
        counter().traces(Cover::Actions).err(),
        counter().count().err(),
        counter().contents().err(),
    ];
    assert!(errors.iter().all(Option::is_some));
}

#[test]
fn what_an_engine_cannot_express_is_refused() {
    refused(square(), "can be multiplied only by");
    refused(bits(), "has no bits");
    refused(listed(), "its values cannot be listed");
    refused(either_bound(), "cannot offer a choice of bounds");
    refused(timed_urgency(), "cannot depend on a clock");
    refused(length(), "it has `is_empty` but no `len`");
    refused(greedy(), "can change only the one that it is at");
    refused(fickle(), "cannot make a choice for each");
    refused(wide(), "more than 4,096 values");
}

#[test]
fn the_words_for_these_designs_can_still_be_names() {
    fsv::design! {
        design words {
            var clock: nat;
            type nat = 0..int;
            let int = 3;
            var stay: bool;
            var var: bool;
            process proc { run { clock = choose(nat); var = !stay; } }
        }
    }
    assert_eq!(crate::states(&words()), 7);
}
