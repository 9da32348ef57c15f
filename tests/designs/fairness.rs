//! What a run has to do, and what it may leave undone.

use fsv::design::{Engine, Fairness, Kind, Verdict};

use crate::{ALL, COMPLETE, holds, outcome, steps};

fsv::design! {
    /// A server waits for Hello, but the client sends Data first, which blocks the channel. A lossy
    /// channel may lose nothing, so it cannot cure that.
    design blocked {
        enum Message { Data, Hello }
        var line: lossy_chan(Message, 1);
        var sent: 0..=2;
        fair action client when sent < 2 { line.send(if sent == 0 { Data } else { Hello }); sent += 1; }
        fair action server when !line.is_empty() && line.head() == Hello { line.recv(); }
        end sent == 2;
        ltl served: eventually(sent == 2);
    }

    /// Only a crash, which is not declared fair, frees the lock. So the waiter may wait for ever.
    design stuck {
        var held: bool = true;
        var done: bool;
        action crash when held { held = false; }
        fair action waiter when !held && !done { done = true; }
        end done;
        ltl served: eventually(done);
    }

    /// A ring of 144 states with twelve assumptions of the form `G F p -> G F q`.
    design links(n: usize) {
        var token: 0..n;
        var up: 0..n;
        action flap { up = choose(0..n); }
        fair action pass when up == token { token = (token + 1) % n; }
        assume link: all(i in 0..n, implies(always(eventually(token == i)), always(eventually(token != i))));
        ltl round: always(eventually(token == 0));
    }

    /// Each position may or may not be owed a visit, which no small automaton can track.
    design tangled(n: usize) {
        var at: 0..n;
        action go { at = (at + 1) % n; }
        assume calm: all(i in 0..n, eventually(always(at != i)) || eventually(always(at <= i)) || always(eventually(next(at == i))));
        ltl round: always(eventually(at == 0));
    }
}

#[test]
fn a_loss_never_has_to_happen() {
    for &engine in ALL {
        let deadlock = outcome(&blocked(), engine, "deadlock");
        assert_eq!(
            (deadlock.kind, steps(&deadlock)),
            (Some(Kind::Deadlock), Some(1))
        );
        for fairness in [Fairness::None, Fairness::Weak, Fairness::Strong] {
            assert!(!holds(&outcome(
                &blocked().fairness(fairness),
                engine,
                "served"
            )));
        }
    }
}

#[test]
fn beside_a_fair_process_an_unfair_one_may_stop() {
    for &engine in ALL {
        let report = outcome(&stuck(), engine, "served").explanation().unwrap();
        assert!(report.contains("`crash` stays enabled"), "{report}");
    }
    for &engine in COMPLETE {
        assert!(holds(&outcome(&stuck(), engine, "deadlock")));
        assert!(holds(&outcome(
            &stuck().fairness(Fairness::None),
            engine,
            "served"
        )));
    }
}

#[test]
fn many_assumptions_of_fairness_cost_little() {
    for &engine in COMPLETE {
        links(12).engine(engine).check();
        links(40).engine(engine).check();
    }
}

#[test]
fn auto_says_which_engine_gave_up() {
    let alone = outcome(&tangled(9), Engine::Explicit, "round");
    assert_eq!(alone.verdict, Verdict::Incomplete);
    if ALL.contains(&Engine::Bdd) {
        let report = tangled(9)
            .property("round")
            .option("max_duration", "1s")
            .explore();
        assert!(
            report
                .to_string()
                .contains("note: the explicit engine gave up on `round`"),
            "{report}"
        );
    }
}
