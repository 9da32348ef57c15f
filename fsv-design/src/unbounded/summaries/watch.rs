//! A Büchi automaton with one acceptance condition, so that one bit sums up what a call does to it.

use crate::lang::expr::{Expr, Exprs};
use crate::logic::buchi::{Automaton, Numbering};
use crate::logic::ltl::{Formula, Ltl};
use crate::unbounded::search::Halt;

/// It waits for each `until` in turn not to be put off, and accepts after the last. State 0 is the
/// initial one.
pub struct Watch {
    automaton: Automaton,
    untils: Vec<usize>,
    /// A state of the automaton, and the position of the `until` that is waited for.
    states: Numbering<(u32, usize)>,
    letter: Vec<bool>,
}

impl Watch {
    pub fn new(exprs: &Exprs, formula: Expr) -> Watch {
        let (formula, mut states) = (Formula::whole(exprs, formula), Numbering::default());
        let is_until = |&node: &usize| matches!(formula.nodes[node], Ltl::Until(..));
        let untils = (0..formula.nodes.len()).filter(is_until).collect();
        states.number(&(0, 0));
        Watch { automaton: Automaton::new(formula), untils, states, letter: Vec::new() }
    }

    /// The states that it can go to, each with whether it accepts on the way.
    pub fn moves(
        &mut self,
        state: u32,
        holds: impl FnMut(Expr) -> bool,
    ) -> Result<Vec<(u32, bool)>, Halt> {
        let (own, waiting) = self.states.values[state as usize];
        self.letter.clear();
        self.letter.extend(self.automaton.atoms.iter().copied().map(holds));
        let letter = self.automaton.letters.number(&self.letter);
        let moves = self
            .automaton
            .moves(own, letter)
            .map_err(|_| Halt::Unfit("the formula is too large"))?;
        let moves = Vec::from(moves).into_iter().map(|step| {
            let put_off = &self.automaton.put_off.values[step.put_off as usize];
            let next = (waiting..self.untils.len()).find(|&at| put_off.contains(&self.untils[at]));
            (self.states.number(&(step.to, next.unwrap_or(0))), next.is_none())
        });
        Ok(moves.collect())
    }
}
