//! One state for each orbit: the same renaming of it, whichever member it starts from.
//!
//! Atoms are coloured by what the state says of them, and sorted by colour. Where two of one colour
//! cannot be swapped without changing the state, each in turn is singled out, and the least result
//! wins. This is the method of nauty (McKay and Piperno, 2014), with hashes for colours.

use super::symmetry::{Sort, Symmetry, mix};

pub struct Canon<'a> {
    symmetry: &'a Symmetry<'a>,
    atoms: usize,
    /// The colours of all atoms, for each level of the search.
    colours: Vec<u64>,
    spare_colours: Vec<u64>,
    scratch: Vec<u64>,
    /// The atoms that have been singled out.
    path: Vec<usize>,
    /// The least result so far with the sum of its colours, and the path to it.
    best: Vec<u64>,
    best_path: Vec<usize>,
}

impl<'a> Canon<'a> {
    pub fn new(symmetry: &'a Symmetry<'a>) -> Self {
        let atoms = symmetry.sorts.last().map_or(0, |sort| sort.atoms.end);
        Canon {
            symmetry,
            atoms,
            colours: Vec::new(),
            spare_colours: vec![0; atoms],
            scratch: Vec::new(),
            path: Vec::new(),
            best: Vec::new(),
            best_path: Vec::new(),
        }
    }

    pub fn apply(&mut self, state: &mut [u64]) {
        self.colours.clear();
        self.colours.resize(self.atoms, 0);
        self.best.clear();
        self.search(state);
        state.copy_from_slice(&self.best[..state.len()]);
    }

    fn colour(&self, atom: usize) -> u64 {
        self.colours[self.path.len() * self.atoms + atom]
    }

    fn are_twins(&mut self, state: &[u64], sort: &Sort, a: usize, b: usize) -> bool {
        state.clone_into(&mut self.scratch);
        self.symmetry.swap(sort, &mut self.scratch, a, b);
        self.scratch == state
    }

    /// The first atom with the same colour as this one.
    fn leader(&self, sort: &Sort, atom: usize) -> usize {
        (sort.atoms.start..atom).find(|&it| self.colour(it) == self.colour(atom)).unwrap_or(atom)
    }

    /// The least colour of the first sort in which atoms of one colour are not all twins.
    fn tie(&mut self, state: &[u64]) -> Option<(&'a Sort, u64)> {
        self.symmetry.sorts.iter().find_map(|sort| {
            let mut least = None;
            for atom in sort.atoms.clone() {
                let (leader, colour) = (self.leader(sort, atom), self.colour(atom));
                if leader != atom
                    && least.is_none_or(|least| colour < least)
                    && !self.are_twins(state, sort, leader, atom)
                {
                    least = Some(colour);
                }
            }
            Some((sort, least?))
        })
    }

    /// Refines the colours until no tie is left, or until it is clear that one stays.
    fn settle(&mut self, state: &[u64]) -> Option<(&'a Sort, u64)> {
        let (level, mut shades) = (self.path.len() * self.atoms, 0);
        loop {
            self.symmetry.refine(state, &self.colours[level..], &mut self.spare_colours);
            self.colours[level..].copy_from_slice(&self.spare_colours);
            let tie = self.tie(state)?;
            let leaders =
                |sort: &Sort| sort.atoms.clone().filter(|&it| self.leader(sort, it) == it).count();
            let now = self.symmetry.sorts.iter().map(leaders).sum();
            if now <= std::mem::replace(&mut shades, now) {
                return Some(tie);
            }
        }
    }

    /// Returns the level that the search goes on at, if all below it would only repeat itself.
    fn search(&mut self, state: &[u64]) -> Option<usize> {
        let Some((sort, colour)) = self.settle(state) else {
            return self.finish(state);
        };
        let (level, mut tried) = (self.path.len(), Vec::new());
        for atom in sort.atoms.clone() {
            if self.colour(atom) != colour
                || tried.iter().any(|&it| self.are_twins(state, sort, it, atom))
            {
                continue;
            }
            tried.push(atom);
            self.colours.extend_from_within(level * self.atoms..);
            self.colours[(level + 1) * self.atoms + atom] = mix(colour, level as u64);
            self.path.push(atom);
            let resume = self.search(state);
            self.path.pop();
            self.colours.truncate((level + 1) * self.atoms);
            if resume.is_some_and(|resume| resume < level) {
                return resume;
            }
        }
        None
    }

    /// Sorts the atoms by colour, and keeps the result if it is the least so far.
    fn finish(&mut self, state: &[u64]) -> Option<usize> {
        let (colours, result) =
            (&mut self.colours[self.path.len() * self.atoms..], &mut self.scratch);
        state.clone_into(result);
        for sort in &self.symmetry.sorts {
            for atom in sort.atoms.clone() {
                let least = (atom..sort.atoms.end).min_by_key(|&it| colours[it]).unwrap_or(atom);
                if least != atom {
                    colours.swap(atom, least);
                    self.symmetry.swap(sort, result, atom, least);
                }
            }
        }
        result.push(colours.iter().fold(0, |sum, &colour| sum.wrapping_add(colour)));
        if *result == self.best {
            // An automorphism takes the earlier path to this one, and so its subtree to ours.
            return self.path.iter().zip(&self.best_path).position(|(a, b)| a != b);
        }
        if self.best.is_empty() || *result < self.best {
            std::mem::swap(result, &mut self.best);
            self.best_path.clone_from(&self.path);
        }
        None
    }
}
