//! The stacks that a thread has at the starts of a row of turns which change nothing else.

use super::states::Snapshot;
use crate::runtime::os::machine::{WORD, peek, poke};
use std::ops::Range;

/// A survey ends after this many turns in which statics changed.
const MAX_SUSPECTS: usize = 64;

pub struct Survey {
    stack: Range<usize>,
    first: Snapshot,
    /// For each start, the words that differ from the first, by index.
    starts: Vec<Box<[(usize, usize)]>>,
    /// The starts before which statics changed. Another OS thread may have done that.
    suspects: Vec<usize>,
}

impl Survey {
    pub fn new(stack: Range<usize>, first: Snapshot) -> Self {
        Self { stack, first, starts: vec![Box::default()], suspects: Vec::new() }
    }

    /// Adds the next start, unless more than the stack has changed.
    pub fn add(&mut self, next: &Snapshot) -> bool {
        let fits = next.rest == self.first.rest && next.stack.len() == self.first.stack.len();
        if std::mem::replace(&mut self.first.statics, next.statics) != next.statics {
            self.suspects.push(self.starts.len());
        }
        let words = next.stack.iter().copied().enumerate();
        let changes = words.filter(|&(index, word)| self.first.stack[index] != word);
        self.starts.extend(fits.then(|| changes.collect()));
        fits && self.suspects.len() < MAX_SUSPECTS
    }

    /// Clears the turns that left statics alone in an earlier survey. Returns whether that is all.
    pub fn acquit(&mut self, earlier: Option<&Self>) -> bool {
        let is_clear = |start| {
            earlier.is_some_and(|it| start < it.starts.len() && !it.suspects.contains(&start))
        };
        self.suspects.retain(|&start| !is_clear(start));
        self.suspects.is_empty()
    }

    pub fn end_at_first_suspect(&mut self) {
        self.starts.truncate(self.suspects.first().copied().unwrap_or(usize::MAX));
    }

    pub fn len(&self) -> u64 {
        self.starts.len() as u64
    }

    /// Takes the stack from one start to another, unless it is not as it was in the survey.
    ///
    /// # Safety
    /// `stack` is in use by a thread that has entered fsv at the start `from`.
    pub unsafe fn travel(&self, stack: &Range<usize>, from: usize, to: usize) -> bool {
        let (from, to) = (&self.starts[from], &self.starts[to]);
        let word = |start: &[(usize, usize)], index| {
            let changed = start.binary_search_by_key(&index, |change| change.0);
            changed.map_or(self.first.stack[index], |place| start[place].1)
        };
        let indices = || from.iter().chain(to).map(|change| change.0);
        let address = |index| stack.start + index * WORD;
        // SAFETY: the indices are within the stack. It ends up as the thread's own turns would have
        // left it, registers included, and those turns change no other memory.
        unsafe {
            let fits =
                *stack == self.stack && indices().all(|it| peek(address(it)) == word(from, it));
            indices().filter(|_| fits).for_each(|it| poke(address(it), word(to, it)));
            fits
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_changes_only_what_the_turns_did_and_needs_that_to_be_as_it_was() {
        let snapshot = |stack: [usize; 3]| Snapshot {
            stack: stack.into(),
            rest: Default::default(),
            statics: 0,
        };
        let mut memory = [9usize, 7, 0];
        let start = memory.as_mut_ptr().expose_provenance();
        let stack = start..start + size_of_val(&memory);
        let mut survey = Survey::new(stack.clone(), snapshot([1, 7, 0]));
        assert!(survey.add(&snapshot([1, 6, 0])) && survey.add(&snapshot([1, 5, 3])));
        // SAFETY: the range is that of `memory`.
        let travel = |from, to| unsafe {
            (survey.travel(&stack, from, to), [0, 1, 2].map(|it| peek(start + it * WORD)))
        };
        assert_eq!(travel(0, 2), (true, [9, 5, 3]));
        assert_eq!(travel(0, 1), (false, [9, 5, 3]));
        assert_eq!(travel(2, 1), (true, [9, 6, 0]));
    }
}
