//! The Omega test (Pugh, Supercomputing 1991). It decides any conjunction of linear constraints
//! over the integers, also where branching would never end.

use std::collections::{BTreeMap, BTreeSet};

use batsat::Lit;

use super::Effort;
use super::linear::{Linear, Terms};
use super::number::Number;
use super::simplex::Failure;

/// `linear >= 0`
#[derive(Clone)]
pub struct Constraint {
    pub linear: Linear,
    pub reasons: BTreeSet<Lit>,
}

/// A variable that is left out is 0.
pub type Solution = BTreeMap<usize, Number>;

fn value(linear: &Linear, solution: &Solution) -> Number {
    linear.value(|variable| solution.get(&variable).unwrap_or(const { &Number::ZERO }))
}

fn conflict<'a>(reasons: impl IntoIterator<Item = &'a Lit>) -> Failure {
    Failure::Conflict(reasons.into_iter().copied().collect())
}

pub fn solve(constraints: Vec<Constraint>, effort: &Effort) -> Result<Solution, Failure> {
    effort.spend(
        constraints.iter().map(|it| 8 * (4 + it.linear.terms.len() + it.reasons.len())).sum(),
    );
    effort.check()?;
    // For each sum, its tightest upper and lower bound.
    let mut tightest: BTreeMap<Terms, [Option<Constraint>; 2]> = BTreeMap::new();
    for Constraint { linear, reasons } in constraints {
        let (atom, positive) = match linear.into_atom() {
            Ok(atom) => atom,
            Err(true) => continue,
            Err(false) => return Err(conflict(&reasons)),
        };
        let excess = Linear::of(atom.terms.clone()).shifted(-&atom.least);
        let linear = if positive { excess } else { Linear::constant(-1).minus(&excess) };
        let known = &mut tightest.entry(atom.terms).or_default()[usize::from(positive)];
        if known.as_ref().is_none_or(|known| linear.constant < known.linear.constant) {
            *known = Some(Constraint { linear, reasons });
        }
    }
    let mut equation = None;
    for pair in tightest.values() {
        let [Some(high), Some(low)] = pair else { continue };
        let (room, reasons) =
            (&high.linear.constant + &low.linear.constant, &high.reasons | &low.reasons);
        if room < Number::ZERO {
            return Err(conflict(&reasons));
        } else if room.is_zero() {
            equation = Some(Constraint { linear: low.linear.clone(), reasons });
        }
    }
    let constraints = tightest.into_values().flatten().flatten().collect();
    match equation {
        Some(equation) => substitute(equation, constraints, effort),
        None => project(constraints, effort),
    }
}

/// Takes a variable out by `equation.linear == 0`, whose coefficients have no common factor.
fn substitute(
    mut equation: Constraint,
    mut constraints: Vec<Constraint>,
    effort: &Effort,
) -> Result<Solution, Failure> {
    // Each is a variable, and what must be added to its new value to get its old one.
    let mut changes: Vec<(usize, Linear)> = Vec::new();
    while let Some((variable, least)) =
        equation.linear.terms.iter().min_by_key(|it| it.1.abs()).cloned()
    {
        let is_last = least.abs() == Number::ONE;
        let change = if is_last {
            equation.linear.times(&-&least)
        } else {
            // A step of Euclid's algorithm, which loses no solution and adds none.
            let others = equation.linear.terms.iter().filter(|term| term.0 != variable);
            Linear::of(
                others.map(|(other, factor)| (*other, -&(factor / &least).floor())).collect(),
            )
        };
        for constraint in &mut constraints {
            if let Some(factor) = constraint.linear.coefficient(variable) {
                constraint.linear = constraint.linear.plus(factor, &change);
                constraint.reasons.extend(equation.reasons.iter().filter(|_| is_last));
            }
        }
        equation.linear = equation.linear.plus(&least, &change);
        changes.push((variable, change));
    }
    let mut solution = solve(constraints, effort)?;
    for (variable, change) in changes.into_iter().rev() {
        let old = value(&change.plus(&Number::ONE, &Linear::variable(variable)), &solution);
        solution.insert(variable, old);
    }
    Ok(solution)
}

/// The constraints that bound one variable from one side, each with the size of its coefficient.
type Bounds = Vec<(Number, Constraint)>;

/// Takes a variable out by pairing its lower with its upper bounds.
fn project(constraints: Vec<Constraint>, effort: &Effort) -> Result<Solution, Failure> {
    // For each side: how many bounds a variable has, and whether a coefficient there is not 1.
    let mut uses: BTreeMap<usize, [(usize, bool); 2]> = BTreeMap::new();
    for (variable, factor) in constraints.iter().flat_map(|it| &it.linear.terms) {
        let side = &mut uses.entry(*variable).or_default()[usize::from(factor.is_positive())];
        *side = (side.0 + 1, side.1 || factor.abs() != Number::ONE);
    }
    let costs =
        uses.iter().map(|(&variable, [high, low])| (high.1 && low.1, high.0 * low.0, variable));
    let Some((is_inexact, pairs, variable)) = costs.min() else { return Ok(Solution::new()) };
    effort.spend(8 * pairs);
    effort.check()?;
    let (mut lows, mut highs, mut rest): (Bounds, Bounds, Vec<_>) = Default::default();
    for constraint in &constraints {
        match constraint.linear.coefficient(variable) {
            Some(factor) if factor.is_positive() => lows.push((factor.clone(), constraint.clone())),
            Some(factor) => highs.push((-factor, constraint.clone())),
            None => rest.push(constraint.clone()),
        }
    }
    // The real shadow has every solution. The dark one has only those with room for an integer.
    let shadow = |is_dark: bool| {
        let pairs = lows.iter().flat_map(|low| highs.iter().map(move |high| (low, high)));
        let combined = pairs.map(|((a, low), (b, high))| {
            let room = &(a - &Number::ONE) * &(b - &Number::ONE);
            let linear = low.linear.times(b).plus(a, &high.linear);
            let linear = if is_dark { linear.shifted(-&room) } else { linear };
            Constraint { linear, reasons: &low.reasons | &high.reasons }
        });
        solve(combined.chain(rest.iter().cloned()).collect(), effort)
    };
    let mut solution = shadow(false)?;
    if is_inexact {
        match shadow(true) {
            Ok(dark) => solution = dark,
            Err(Failure::Conflict(reasons)) => {
                return splinters(&constraints, [&lows, &highs], reasons, effort);
            }
            Err(spent) => return Err(spent),
        }
    }
    let room =
        |(size, bound): &(Number, Constraint)| (&value(&bound.linear, &solution) / size).floor();
    let nearest = highs.iter().map(room).fold(Number::ZERO, Number::min);
    let nearest = lows.iter().map(|low| -&room(low)).fold(nearest, Number::max);
    solution.insert(variable, nearest);
    Ok(solution)
}

/// Tries the solutions outside the dark shadow, each of which is close to some lower bound.
fn splinters(
    constraints: &[Constraint],
    [lows, highs]: [&Bounds; 2],
    mut reasons: Vec<Lit>,
    effort: &Effort,
) -> Result<Solution, Failure> {
    let largest = highs.iter().map(|high| &high.0).max().expect("an inexact shadow has both sides");
    for (size, low) in lows {
        let last = (&(&(&(largest * size) - largest) - size) / largest).floor();
        let mut distance = Number::ZERO;
        while distance <= last {
            let excess = low.linear.clone().shifted(-&distance);
            let equation = [Linear::ZERO.minus(&excess), excess]
                .map(|linear| Constraint { linear, reasons: BTreeSet::new() });
            match solve([constraints, &equation].concat(), effort) {
                Err(Failure::Conflict(more)) => reasons.extend(more),
                other => return other,
            }
            distance = &distance + &Number::ONE;
        }
    }
    reasons.extend(lows.iter().chain(highs).flat_map(|bound| &bound.1.reasons));
    Err(Failure::Conflict(reasons))
}
