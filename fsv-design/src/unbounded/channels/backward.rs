//! The least that the channels must hold for a target to be reached (Abdulla and Jonsson, LICS
//! 1993). By Higman's lemma this search always ends.

use super::rules::{Uses, Word};
use super::system::System;
use crate::board::Board;
use crate::lang::path::Path;
use crate::unbounded::search::{At, Goals, Halt, Reached, Space};

/// The system's graph must be complete.
pub struct Backward<'a, 'b> {
    pub system: &'b mut System<'a>,
    /// Control states, each with what must be possible there.
    pub targets: &'b [(u32, Uses)],
}

fn needed(words: &[Word], uses: &Uses) -> Option<Vec<Word>> {
    let mut words = words.to_vec();
    for own in uses {
        words[own.queue] = own.needs(&words[own.queue])?;
    }
    Some(words)
}

impl Backward<'_, '_> {
    pub fn is_initial(&self, at: &At<Self>) -> bool {
        at.place < self.system.graph.controls.initial && at.set.iter().all(Word::is_empty)
    }
}

impl Space for Backward<'_, '_> {
    /// All contents that have these words as parts.
    type Set = Vec<Word>;
    /// The rule that leads from this set to the one that it was found from.
    type Step = Option<usize>;

    fn start(&mut self, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        let anything = vec![Word::new(); self.system.graph.controls.model.queues.len()];
        for &(place, ref uses) in self.targets {
            found.extend(needed(&anything, uses).map(|set| Reached {
                place,
                set,
                step: None,
                cost: 0,
            }));
        }
        Ok(())
    }

    fn expand(&mut self, to: &At<Self>, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        for &number in self.system.graph.arriving(to.place) {
            let (rule, cost) = (&self.system.graph.rules[number], to.cost + 1);
            found.extend(needed(&to.set, &rule.effect).map(|set| Reached {
                place: rule.from,
                set,
                step: Some(number),
                cost,
            }));
        }
        Ok(())
    }

    fn covers(larger: &Self::Set, smaller: &Self::Set) -> bool {
        larger.iter().zip(smaller).all(|(part, whole)| {
            let mut rest = whole.iter();
            part.len() <= whole.len()
                && part.iter().all(|message| rest.any(|other| other == message))
        })
    }

    fn set_bytes(set: &Self::Set) -> usize {
        set.iter().map(|word| size_of::<Word>() + 4 * word.len()).sum()
    }

    fn bytes(&self) -> usize {
        self.system.graph.bytes()
    }
}

impl Goals for Backward<'_, '_> {
    fn meets(&mut self, _: &Board, _: usize, at: &At<Self>) -> Result<bool, Halt> {
        Ok(self.is_initial(at))
    }

    fn witness(
        &mut self,
        board: &Board,
        query: usize,
        trail: &[&At<Self>],
    ) -> Result<Option<Path>, Halt> {
        self.system.run(
            board,
            query,
            trail[trail.len() - 1].place,
            trail.iter().rev().filter_map(|at| at.step),
        )
    }
}
