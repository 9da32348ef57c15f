//! Runs of a model, as the engines hand them over.

use std::collections::BTreeMap;

use super::tail::Values;

/// A run, finite or ending in a loop.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    pub states: Vec<Values>,
    /// The action between each two states; `None` where the run rests.
    pub actions: Vec<Option<usize>>,
    /// The index of the earlier state that the last one equals, if the run loops.
    pub loop_start: Option<usize>,
    /// With clocks or endless channels, what each state has become before the next step or the
    /// end, as time passed or messages were lost.
    pub later: Vec<Values>,
    /// The steps that stand for a whole call with its return, each with its index in `calls`.
    pub folded: BTreeMap<usize, usize>,
    /// The bodies of those calls, each up to its return. One may fold only earlier ones of this
    /// list, so a run can be exponentially longer than its path.
    pub calls: Vec<Path>,
}

impl Path {
    pub fn at(state: Values) -> Path {
        Path { states: vec![state], ..Path::default() }
    }

    pub fn push(&mut self, action: Option<usize>, state: Values) {
        self.actions.push(action);
        self.states.push(state);
    }

    pub fn last(&self) -> &Values {
        &self.states[self.actions.len()]
    }

    /// What the state at `index` has become before the next step or the end.
    pub fn before_step(&self, index: usize) -> &Values {
        self.later.get(index).unwrap_or(&self.states[index])
    }

    pub fn end(&self) -> &Values {
        self.before_step(self.actions.len())
    }

    /// Keeps only the first steps.
    pub fn truncate(&mut self, steps: usize) {
        self.actions.truncate(steps);
        self.states.truncate(steps + 1);
        self.later.truncate(steps);
        self.folded.retain(|&step, _| step < steps);
        self.loop_start = None;
    }

    /// Appends a path that starts where this one ends.
    pub fn extend(&mut self, tail: Path) {
        self.loop_start = tail.loop_start.map(|start| start + self.actions.len());
        self.actions.extend(tail.actions);
        self.states.extend(tail.states.into_iter().skip(1));
    }

    /// Writes the same infinite run with the shortest loop and stem.
    pub fn tighten(&mut self) {
        let Some(mut start) = self.loop_start else {
            return;
        };
        let same = |path: &Path, i: usize, j: usize| {
            path.states[i] == path.states[j] && path.actions[i] == path.actions[j]
        };
        let len = self.actions.len() - start;
        let repeats = |&period: &usize| {
            len.is_multiple_of(period)
                && (start + period..start + len).all(|i| same(self, i, i - period))
        };
        let period = (1..len).find(repeats).unwrap_or(len);
        while start > 0 && same(self, start - 1, start - 1 + period) {
            start -= 1;
        }
        self.truncate(start + period);
        self.loop_start = Some(start);
    }
}
