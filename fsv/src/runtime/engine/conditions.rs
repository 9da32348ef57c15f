//! The `sometimes!` conditions that runs have met.

use crate::graph::Site;

/// A `sometimes!`, and whether it has held.
#[derive(Clone, Copy, PartialEq)]
pub struct Condition {
    pub site: Site,
    pub text: &'static str,
    pub held: bool,
    /// Whether an execution got to it. If not, only its line is known.
    pub tested: bool,
}

impl Condition {
    pub fn merge_into(self, all: &mut Vec<Self>) {
        match all.iter_mut().find(|known| {
            known.tested == self.tested && known.text == self.text && known.site == self.site
        }) {
            Some(known) => known.held |= self.held,
            None => all.push(self),
        }
    }
}

#[derive(Clone, Default)]
pub struct Conditions {
    current: Vec<Condition>,
    /// Those of all runs whose assumptions held.
    settled: Vec<Condition>,
}

impl Conditions {
    pub fn note(&mut self, condition: Condition) {
        condition.merge_into(&mut self.current);
    }

    #[inline]
    pub(super) fn end_run(&mut self, counts: bool) {
        for condition in self.current.drain(..).filter(|_| counts) {
            condition.merge_into(&mut self.settled);
        }
    }

    /// Goes back to those that a run had met.
    #[inline]
    pub(super) fn restore(&mut self, copy: &Self) {
        self.current.clone_from(&copy.current);
    }

    pub fn settled(&self) -> &[Condition] {
        &self.settled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_run_makes_no_condition_hold() {
        let (mut conditions, site) = (Conditions::default(), Site::caller());
        for (held, counts) in [(false, true), (true, false)] {
            conditions.note(Condition { site, text: "x", held, tested: true });
            conditions.end_run(counts);
        }
        assert!(matches!(conditions.settled(), [Condition { held: false, .. }]));
    }
}
