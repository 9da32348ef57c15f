//! The solver and the Omega test, against trying every point of a box, and against Z3.

use std::cell::Cell;
use std::io::Write;
use std::process::{Command, Stdio};
use std::rc::Rc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::Effort;
use super::linear::Linear;
use super::number::Number;
use super::omega::{self, Constraint};
use super::simplex::Failure;
use super::solver::{Lit, Solver};

const VARIABLES: usize = 3;
const SIDE: i64 = 5;

/// The coefficients, then the constant.
type Sum = Vec<i64>;
/// A clause of sums, each of which is said to be zero, or else not negative.
type Clause = Vec<(Sum, bool)>;

fn effort() -> Effort {
    Effort { left: Rc::new(Cell::new(i64::MAX)), stop: Default::default() }
}

fn samples<T: std::fmt::Debug>(strategy: impl Strategy<Value = T>, count: usize) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn sums() -> impl Strategy<Value = Sum> {
    (vec(-7..=7i64, VARIABLES), -20..=20i64)
        .prop_map(|(factors, constant)| [factors, vec![constant]].concat())
}

fn formulas() -> impl Strategy<Value = Vec<Clause>> {
    vec(vec((sums(), prop::bool::weighted(0.3)), 1..3), 2..9)
}

fn linear(sum: &Sum) -> Linear {
    (0..VARIABLES).fold(Linear::constant(sum[VARIABLES]), |all, at| {
        all.plus(&sum[at].into(), &Linear::variable(at))
    })
}

fn walls() -> impl Iterator<Item = Linear> {
    (0..VARIABLES)
        .flat_map(|at| [1, -1].map(|sign| Linear::variable(at).times(&sign.into()).shifted(SIDE)))
}

fn points() -> impl Iterator<Item = Vec<Number>> {
    let width = 2 * SIDE + 1;
    (0..width.pow(VARIABLES as u32)).map(move |index| {
        (0..VARIABLES as u32).map(|at| (index / width.pow(at) % width - SIDE).into()).collect()
    })
}

fn satisfies(clause: &Clause, point: &[Number]) -> bool {
    clause.iter().any(|(sum, is_equation)| {
        let value = linear(sum).value(|at| &point[at]);
        value.is_zero() || (!is_equation && value.is_positive())
    })
}

fn solver_for(formula: &[Clause]) -> (Solver, Vec<Lit>) {
    let mut solver = Solver::new(&effort());
    (0..VARIABLES).for_each(|_| drop(solver.integer()));
    let mut lits = Vec::new();
    for clause in formula {
        let options = clause.iter().map(|(sum, is_equation)| {
            let sides = solver.is_zero(linear(sum));
            if *is_equation { solver.and(sides) } else { sides[1] }
        });
        let options: Vec<Lit> = options.collect();
        lits.push(solver.or(options));
    }
    (solver, lits)
}

/// Whether there is a solution. One that is found is checked.
fn solves(solver: &mut Solver, formula: &[Clause], lits: &[Lit]) -> bool {
    let is_solved = solver.solve(lits).unwrap();
    if is_solved {
        let point: Vec<Number> =
            (0..VARIABLES).map(|at| solver.value(&Linear::variable(at))).collect();
        assert!(
            point.iter().all(Number::is_integer) && formula.iter().all(|it| satisfies(it, &point)),
            "{formula:?}"
        );
    }
    is_solved
}

#[test]
fn the_solver_and_its_cores_agree_with_every_point_of_a_box() {
    for formula in samples(formulas(), 300) {
        let (mut solver, lits) = solver_for(&formula);
        for wall in walls() {
            let holds = solver.is_natural(wall);
            solver.add([holds]);
        }
        // One solver answers all, so what it learns must be true.
        for len in [formula.len(), 1, formula.len() / 2, formula.len()] {
            if !solves(&mut solver, &formula[..len], &lits[..len]) {
                let core: Vec<&Clause> =
                    (0..len).filter(|&at| solver.used(lits[at])).map(|at| &formula[at]).collect();
                assert!(
                    !points().any(|point| core.iter().all(|it| satisfies(it, &point))),
                    "{formula:?}"
                );
            }
        }
    }
}

#[test]
fn the_omega_test_and_its_reasons_agree_with_every_point_of_a_box() {
    let mut solver = Solver::new(&effort());
    for system in samples(vec(sums(), 3..8), 400) {
        let all: Vec<(Linear, Lit)> =
            system.iter().map(linear).chain(walls()).map(|it| (it, solver.fresh())).collect();
        let constraints = all
            .iter()
            .map(|(linear, lit)| Constraint { linear: linear.clone(), reasons: [*lit].into() });
        let holds =
            |linear: &Linear, point: &[Number]| linear.value(|at| &point[at]) >= Number::ZERO;
        match omega::solve(constraints.collect(), &effort()) {
            Ok(solution) => {
                let point: Vec<Number> = (0..VARIABLES)
                    .map(|at| solution.get(&at).cloned().unwrap_or(Number::ZERO))
                    .collect();
                assert!(all.iter().all(|it| holds(&it.0, &point)), "{system:?}");
            }
            Err(Failure::Conflict(reasons)) => {
                let used = || all.iter().filter(|it| reasons.contains(&it.1));
                assert!(!points().any(|point| used().all(|it| holds(&it.0, &point))), "{system:?}");
            }
            Err(Failure::Spent) => panic!("there is no limit"),
        }
    }
}

#[test]
fn z3_agrees_where_the_integers_have_no_bounds() {
    let spawned =
        Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let Ok(mut z3) = spawned else {
        // Past the harness's capture, so that the skip is seen.
        return writeln!(
            std::io::stderr(),
            "skipped: `z3` is not installed, so it checks no arithmetic"
        )
        .unwrap();
    };
    let mut script: String =
        (0..VARIABLES).map(|at| format!("(declare-const x{at} Int)")).collect();
    let mut answers = String::new();
    for formula in samples(formulas(), 1000) {
        let (mut solver, lits) = solver_for(&formula);
        answers += if solves(&mut solver, &formula, &lits) { "sat\n" } else { "unsat\n" };
        let atom = |(sum, is_equation): &(Sum, bool)| {
            let terms: String = (0..VARIABLES).map(|at| format!("(* {} x{at})", sum[at])).collect();
            format!("({} (+ {terms} {}) 0)", if *is_equation { "=" } else { ">=" }, sum[VARIABLES])
        };
        let clauses: String = formula
            .iter()
            .map(|it| format!("(assert (or {}))", it.iter().map(atom).collect::<String>()))
            .collect();
        script += &format!("(push){clauses}(check-sat)(pop)\n");
    }
    z3.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    assert_eq!(String::from_utf8(z3.wait_with_output().unwrap().stdout).unwrap(), answers);
    assert!(answers.matches("unsat").count() > 100);
}

#[test]
fn numbers_pass_the_size_of_a_word_and_come_back() {
    let (large, three) = (Number::from(i64::MAX), Number::from(3));
    let cube = &(&large * &large) * &large;
    assert_eq!(&(&cube / &large) / &large, large);
    assert_eq!(cube.gcd(&(&large * &three)), large);
    assert_eq!((-&(&Number::ONE / &three)).floor(), Number::from(-1));
    assert_eq!(&-&Number::from(i64::MIN) - &Number::ONE, large);
}
