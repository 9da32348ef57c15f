//! CTL*: known answers, and random formulas against their equivalents in LTL and CTL.

use fsv::design::__private::{Claim, Op};
use fsv::design::Design;

use crate::models::{lights, phil, request, settle};
use crate::naive::Graph;
use crate::random::{CTL, Dice, LTL, Tree};
use crate::{COMPLETE, holds, outcome};

/// Whether a property holds, and in how many states its formula does. The engines must agree.
fn answer(design: &Design, name: &str) -> (bool, Option<u32>) {
    let answer = |&engine| {
        let outcome = outcome(design, engine, name);
        (
            holds(&outcome),
            outcome.satisfying.map(|count| count.parse().unwrap()),
        )
    };
    let answers: Vec<_> = COMPLETE.iter().map(answer).collect();
    assert!(
        answers.iter().all(|answer| *answer == answers[0]),
        "{name}: {answers:?}"
    );
    answers[0]
}

#[test]
fn the_reference_designs_have_their_answers() {
    for (design, name, verdict, states) in [
        (settle(), "settles_and_can_rest", true, 3),
        (settle(), "must_settle", false, 2),
        (settle(), "can_pass_often", false, 0),
        (settle(), "can_keep_the_chance", true, 1),
        (settle(), "stays_or_rests", true, 3),
        (settle(), "must_stay_or_must_rest", false, 2),
        (settle(), "calm_twice", true, 3),
        (settle(), "must_be_calm_twice", false, 2),
        (request(), "busy_needs_requests", false, 0),
        (request(), "always_busy_needs_requests", true, 4),
        (request(), "can_retire", false, 3),
        (lights(false), "can_stay_green", true, 11),
        (lights(false), "can_serve_both", false, 13),
        (phil(3, false), "two_of_three", true, 25),
        (phil(3, true), "two_of_three", true, 27),
        (phil(3, false), "takes_chances", false, 1),
        (phil(3, true), "takes_chances", false, 0),
    ] {
        assert_eq!(answer(&design, name), (verdict, Some(states)), "{name}");
    }
}

fn under(op: Op, formula: Tree) -> Tree {
    Tree::Unary(op, Box::new(formula))
}

/// The same formula, with each operator of CTL written as a quantifier over one of LTL.
fn spelt_out(formula: &Tree) -> Tree {
    let (op, operands) = match formula {
        Tree::Unary(op, a) => (*op, vec![spelt_out(a)]),
        Tree::Binary(op, a, b) => (*op, vec![spelt_out(a), spelt_out(b)]),
        atom => return atom.clone(),
    };
    let apply = |op| match &operands[..] {
        [a, b] => crate::random::binary(op, a.clone(), b.clone()),
        _ => under(op, operands[0].clone()),
    };
    let Some(at) = CTL.iter().position(|&known| known == op) else {
        return apply(op);
    };
    let linear = [Op::Next, Op::Eventually, Op::Always, Op::Until][at % 4];
    under([Op::Exists, Op::Forall][at / 4], apply(linear))
}

/// A formula of LTL whose atoms may be such formulas under a quantifier.
fn nested(dice: &mut Dice, formula: Tree, variables: &[usize]) -> Tree {
    match formula {
        Tree::Binary(Op::Eq, ..) => under(Op::Exists, dice.formula(LTL, variables, 2)),
        Tree::Binary(Op::Gt, ..) => dice.formula(CTL, variables, 1),
        Tree::Binary(op, a, b) => {
            crate::random::binary(op, nested(dice, *a, variables), nested(dice, *b, variables))
        }
        Tree::Unary(op, a) => under(op, nested(dice, *a, variables)),
        other => other,
    }
}

#[test]
fn random_formulas_agree_with_their_equivalents_and_across_engines() {
    let mut verdicts = std::collections::HashSet::new();
    for seed in 0..100 {
        let mut dice = Dice::new(seed);
        let mut sketch = dice.sketch();
        let graph = Graph::of(&sketch);
        if graph.fault.is_some() || graph.states.is_empty() {
            continue;
        }
        let (ltl, ctl) = (
            sketch.properties[1].2.clone(),
            sketch.properties[3].2.clone(),
        );
        let mixed = under(Op::Forall, nested(&mut dice, ltl.clone(), &[0, 1]));
        sketch.properties.extend([
            ("all_runs", Claim::FairCtl, under(Op::Forall, ltl)),
            ("spelt", Claim::Ctl, spelt_out(&ctl)),
            ("fair_spelt", Claim::FairCtl, spelt_out(&ctl)),
            (
                "mixed",
                if seed % 2 == 0 {
                    Claim::Ctl
                } else {
                    Claim::FairCtl
                },
                mixed,
            ),
        ]);
        let design = sketch.design();
        assert_eq!(
            answer(&design, "all_runs").0,
            answer(&design, "ltl").0,
            "seed {seed}"
        );
        assert_eq!(
            answer(&design, "spelt"),
            answer(&design, "ctl"),
            "seed {seed}"
        );
        assert_eq!(
            answer(&design, "fair_spelt"),
            answer(&design, "fair_ctl"),
            "seed {seed}"
        );
        verdicts.insert(answer(&design, "mixed").0);
    }
    assert_eq!(verdicts.len(), 2);
}
