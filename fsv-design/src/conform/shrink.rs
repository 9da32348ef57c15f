//! Looks for a shortest trace on which an implementation departs from its design.

use std::ops::ControlFlow;

use rustc_hash::FxHashSet;

use super::compare::{Departure, Implementation, follow};
use crate::lang::path::Path;
use crate::lang::semantics::Semantics;
use crate::state::State;
use crate::trace::Trace;

/// Which of the shorter traces are tried.
#[derive(Clone, Copy, PartialEq)]
pub enum Breadth {
    /// Every step, from one shortest way to each state. That is enough unless the code has state
    /// that the design lacks.
    States,
    Paths,
}

impl Breadth {
    /// How often the code may be started.
    fn budget(self) -> usize {
        match self {
            Breadth::States => 200_000,
            Breadth::Paths => 2_000,
        }
    }
}

/// Replaces `best` with any shorter departure. Breaks if the budget ends before the search does.
pub fn shrink<T: Implementation>(
    best: &mut Box<Departure>,
    start: &mut impl FnMut(&State) -> T,
    breadth: Breadth,
) -> ControlFlow<()> {
    let model = best.trace.initial.model.clone();
    // The traces of a design with no bounds cannot be listed.
    if !model.is_finite() {
        return ControlFlow::Break(());
    }
    let (mut semantics, mut seen, mut left) =
        (Semantics::new(&model), FxHashSet::default(), breadth.budget());
    let mut add = |layer: &mut Vec<Path>, path: Option<Path>| {
        left = left.checked_sub(1).map_or(ControlFlow::Break(()), ControlFlow::Continue)?;
        layer.extend(path);
        ControlFlow::Continue(())
    };
    let mut layer = Vec::new();
    let mut whole =
        semantics.initial_states(|state| add(&mut layer, state.map(|it| Path::at(it.to_vec()))));
    for depth in 0.. {
        let mut next = Vec::new();
        for path in layer {
            let known = best.trace.steps.len();
            if depth >= known {
                return whole;
            }
            let is_new = breadth == Breadth::Paths || seen.insert(path.last().clone());
            let goes_on = is_new && depth + 1 < known;
            if let Err(shorter) =
                follow(&Trace::new(&model, &path), start, |at, _| goes_on && at == depth)
            {
                *best = shorter;
                continue;
            }
            for action in (0..model.actions.len()).filter(|_| goes_on) {
                let spent = semantics.outcomes(action, path.last(), |state| {
                    let mut longer = path.clone();
                    longer.push(Some(action), state.to_vec());
                    add(&mut next, Some(longer))
                });
                whole = spent.map_or(whole, ControlFlow::Break);
            }
        }
        if next.is_empty() {
            break;
        }
        layer = next;
    }
    whole
}
