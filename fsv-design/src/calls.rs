//! The calls in a run of a recursive design: how many there are, and which are shown step by step.

use dashu_int::UBig;

use super::lang::model::{Jump, Model};
use super::lang::path::Path;
use super::lang::tail::Values;

/// Calls are unfolded, from the outermost in, for as long as a trace has at most this many steps.
pub const MAX_STEPS: usize = 400;

/// A step, and the state after it.
#[derive(Clone)]
pub struct Line<'a> {
    pub action: Option<usize>,
    pub state: &'a Values,
    /// If it stands for a whole call, that call's index in the path's list.
    pub call: Option<usize>,
    /// Whether it is part of the run's loop.
    pub repeats: bool,
}

fn lines(path: &Path, repeats: impl Fn(usize) -> bool) -> impl Iterator<Item = Line<'_>> {
    path.actions.iter().zip(&path.states[1..]).enumerate().map(move |(step, (&action, state))| {
        Line { action, state, call: path.folded.get(&step).copied(), repeats: repeats(step) }
    })
}

/// For each folded call of a path, how many calls it makes in turn, at any depth.
pub fn inner_calls(model: &Model, path: &Path) -> Vec<UBig> {
    let is_call = |line: &Line| {
        line.action.is_some_and(|it| matches!(model.actions[it].jump, Some(Jump::Call { .. })))
    };
    let mut counts: Vec<UBig> = Vec::new();
    for body in &path.calls {
        let calls = lines(body, |_| false).filter(is_call);
        counts.push(
            calls.map(|line| line.call.map_or(UBig::ONE, |call| &counts[call] + UBig::ONE)).sum(),
        );
    }
    counts
}

/// The steps of a path, with as many levels of calls unfolded as fit.
pub fn unfolded(path: &Path) -> Vec<Line<'_>> {
    let mut all: Vec<Line> =
        lines(path, |step| path.loop_start.is_some_and(|start| step >= start)).collect();
    loop {
        let more: usize =
            all.iter().filter_map(|line| Some(path.calls[line.call?].actions.len())).sum();
        if more == 0 || all.len() + more > MAX_STEPS {
            return all;
        }
        for line in std::mem::take(&mut all) {
            let Some(body) = line.call.map(|call| &path.calls[call]) else {
                all.push(line);
                continue;
            };
            all.push(Line { state: &body.states[0], call: None, ..line });
            all.extend(lines(body, |_| line.repeats));
            // The body ends before the caller's frame is put back.
            all.last_mut().expect("it has just grown").state = line.state;
        }
    }
}
