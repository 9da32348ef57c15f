//! Property tests: every engine, search order and reduction against the naive oracle.

use fsv::design::__private::{Claim, Op};
use fsv::design::{Design, Engine, Fairness, Search, Verdict};

use crate::naive::{Graph, value};
use crate::random::{Dice, LTL, Process, Sketch, Statement, Tree, binary};
use crate::{ALL, COMPLETE, holds, outcome, steps};

/// `FSV_TEST_ROUNDS=100` runs a hundred times as many cases.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("FSV_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

fn cases(count: u64) -> impl Iterator<Item = (u64, Sketch, Graph)> {
    let case = |seed| {
        let sketch = Dice::new(seed).sketch();
        let graph = Graph::of(&sketch);
        (seed, sketch, graph)
    };
    seeds(count)
        .map(case)
        .filter(|case| !case.2.states.is_empty())
}

/// Checks each safety property on its own, so that the reduction has the most room.
fn check_safety(
    design: &Design,
    engine: Engine,
    (seed, sketch, graph): &(u64, Sketch, Graph),
    must_be_shortest: bool,
) {
    let expected = match graph.fault {
        Some(distance) => vec![("in_range", Some(distance))],
        None => vec![
            (
                "deadlock",
                graph.distance_to(|node| graph.successors[node].is_empty()),
            ),
            (
                "goal",
                graph.distance_to(|node| value(&sketch.properties[0].2, &graph.states[node]) != 0),
            ),
        ],
    };
    for (property, distance) in expected {
        let outcome = outcome(design, engine, property);
        let context = format!("{property} of seed {seed}: {outcome:?}");
        assert_eq!(
            holds(&outcome),
            distance.is_some() == (property == "goal"),
            "{context}"
        );
        assert!(
            outcome.shortest || !must_be_shortest || distance.is_none(),
            "{context}"
        );
        assert!(
            if outcome.shortest {
                steps(&outcome) == distance
            } else {
                steps(&outcome) >= distance
            },
            "{context}"
        );
    }
}

#[test]
fn counts_agree_with_the_oracle() {
    for (seed, sketch, graph) in cases(200) {
        for &engine in COMPLETE {
            let size = sketch
                .design()
                .engine(engine)
                .workers(1 + seed as usize % 3)
                .count()
                .unwrap();
            assert_eq!(
                size.states,
                graph.states.len().to_string(),
                "seed {seed} by {engine}"
            );
            if engine == Engine::Explicit {
                let edges = graph.successors.iter().map(|next| next.len() as u64).sum();
                assert_eq!(
                    (size.edges, size.depth),
                    (Some(edges), graph.distances.last().copied()),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn the_engine_for_integers_agrees_with_the_oracle() {
    for case in cases(100) {
        check_safety(&case.1.design(), Engine::Integers, &case, true);
    }
}

#[test]
fn every_search_order_agrees_with_the_oracle_with_and_without_reduction() {
    let mut reduced = 0;
    for case in cases(150) {
        let design = case.1.design();
        for search in [
            Search::Breadth,
            Search::Depth,
            Search::AStar,
            Search::BestFirst,
        ] {
            for reduction in [false, true] {
                let shortest = search == Search::Breadth || (search == Search::AStar && !reduction);
                check_safety(
                    &design.clone().search(search).reduction(reduction),
                    Engine::Explicit,
                    &case,
                    shortest,
                );
            }
        }
        let visited = |property| {
            design
                .clone()
                .engine(Engine::Explicit)
                .property(property)
                .explore()
                .size
                .unwrap()
        };
        reduced += ["goal", "deadlock"]
            .map(visited)
            .iter()
            .filter(|size| case.2.fault.is_none() && !size.exact)
            .count();
    }
    assert!(
        reduced >= 20,
        "the reduction saved states in only {reduced} cases"
    );
}

#[test]
fn bitstate_finds_what_there_is_and_proves_nothing() {
    for (seed, sketch, graph) in cases(60).filter(|case| case.2.fault.is_none()) {
        let outcome = outcome(
            &sketch.design().search(Search::Bitstate).megabytes(1),
            Engine::Explicit,
            "deadlock",
        );
        let dead = graph.successors.iter().any(Vec::is_empty);
        assert_eq!(
            outcome.verdict,
            if dead {
                Verdict::Failed
            } else {
                Verdict::Sampled
            },
            "seed {seed}"
        );
    }
}

#[cfg(feature = "symbolic")]
#[test]
fn symbolic_engines_agree_with_the_oracle_on_safety() {
    use fsv::design::Proof;
    for case in cases(150) {
        let design = case.1.design();
        check_safety(&design, Engine::Bdd, &case, true);
        check_safety(&design.clone().proof(Proof::Ic3), Engine::Sat, &case, true);
        // Alone, k-induction may have to go as deep as the longest path without a repeat.
        let proof = if case.1.processes.len() == 1 && case.2.states.len() < 8 {
            Proof::Induction
        } else {
            Proof::Auto
        };
        check_safety(
            &design
                .proof(proof)
                .max_duration(std::time::Duration::from_secs(60)),
            Engine::Sat,
            &case,
            true,
        );
    }
}

#[test]
fn engines_agree_on_temporal_formulas() {
    const DEPTH: usize = 6;
    let mut verdicts = std::collections::HashSet::new();
    for (seed, sketch, graph) in cases(200).filter(|case| case.2.fault.is_none()) {
        let design = sketch.design().keep_going(true);
        let reports: Vec<_> = COMPLETE
            .iter()
            .map(|&engine| design.clone().engine(engine).explore())
            .collect();
        for (name, claim, formula) in &sketch.properties[1..] {
            let first = reports[0].property(name);
            let expected = if *claim == Claim::Ctl {
                graph.satisfies(formula)
            } else {
                holds(first)
            };
            assert!(
                reports
                    .iter()
                    .all(|report| holds(report.property(name)) == expected),
                "{name} of seed {seed}"
            );
            verdicts.insert((*name, expected));
            if *claim == Claim::Ltl && ALL.contains(&Engine::Sat) {
                // A loop of the system may have to be gone round more than once before the tableau's closes.
                let must_find = steps(first).is_some_and(|steps| steps * 3 <= DEPTH);
                let bounded = outcome(&design.clone().depth(DEPTH), Engine::Sat, name).verdict;
                assert!(
                    if bounded == Verdict::Failed {
                        !expected
                    } else {
                        !must_find
                    },
                    "{name} of seed {seed}"
                );
            }
        }
        assert!(
            reports
                .iter()
                .all(|report| report.warnings == reports[0].warnings),
            "seed {seed}"
        );
    }
    assert_eq!(
        verdicts.len(),
        8,
        "each property must both hold and fail somewhere"
    );
}

/// A design with one run: `c` counts the position, and `a` and `b` are the letter there.
fn lasso(dice: &mut Dice) -> Sketch {
    let len = 1 + dice.below(6);
    let back = dice.below(len);
    let letters: Vec<[i64; 2]> = (0..len)
        .map(|_| [0; 2].map(|_| dice.below(2) as i64))
        .collect();
    let is = |variable, value| binary(Op::Eq, Tree::Var(variable), Tree::Int(value));
    let action = |at: usize| {
        let next = if at + 1 == len { back } else { at + 1 };
        let values = [letters[next][0], letters[next][1], next as i64];
        (
            is(2, at as i64),
            (0..3)
                .map(|variable| Statement::Assign(variable, Tree::Int(values[variable])))
                .collect(),
        )
    };
    Sketch {
        variables: vec![(0, 1, true), (0, 1, true), (0, 5, false)],
        initially: binary(Op::And, is(0, letters[0][0]), is(1, letters[0][1])),
        processes: vec![Process {
            fairness: Fairness::None,
            per_action: false,
            actions: (0..len).map(action).collect(),
        }],
        properties: vec![("ltl", Claim::Ltl, dice.formula(LTL, &[0, 1], 4))],
    }
}

#[test]
fn ltl_translations_agree_with_direct_evaluation_on_lassos() {
    for seed in seeds(500) {
        let sketch = lasso(&mut Dice::new(seed));
        let expected = Graph::of(&sketch).satisfies(&sketch.properties[0].2);
        for &engine in ALL {
            let verdict = outcome(&sketch.design().depth(14), engine, "ltl").verdict;
            assert_eq!(
                verdict != Verdict::Failed,
                expected,
                "seed {seed} by {engine}"
            );
        }
    }
}
