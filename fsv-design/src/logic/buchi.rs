//! A generalised Büchi automaton for an LTL formula, built only as far as it is used.
//!
//! A state is a set of subformulas that must hold from here on. Its moves are worked out for one
//! *letter* (a value for each atom) at a time, which avoids the exponential number of moves that
//! a conjunction of assumptions has in general. A move lists the `until`s that it puts off; a run
//! is accepted if none of them is put off for ever (Couvreur, FM 1999).

use rustc_hash::FxHashMap;

use super::ltl::{Formula, Ltl};
use crate::lang::expr::Expr;

const MAX_MOVES: usize = 2048;

/// One state has more moves on one letter than the automaton will list.
pub struct TooLarge;

/// Gives small numbers to values.
#[derive(Default)]
pub struct Numbering<T> {
    pub values: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + std::hash::Hash> Numbering<T> {
    pub fn number(&mut self, value: &T) -> u32 {
        if let Some(&number) = self.numbers.get(value) {
            return number;
        }
        self.numbers.insert(value.clone(), self.values.len() as u32);
        self.values.push(value.clone());
        self.values.len() as u32 - 1
    }
}

/// What is left to do after one step: sorted sets of subformulas.
#[derive(Clone, Default)]
struct Rest {
    next: Vec<usize>,
    put_off: Vec<usize>,
}

impl Rest {
    fn asks_no_more_than(&self, other: &Rest) -> bool {
        let subset = |a: &[usize], b: &[usize]| a.iter().all(|item| b.binary_search(item).is_ok());
        subset(&self.next, &other.next) && subset(&self.put_off, &other.put_off)
    }
}

fn either(
    mut kept: Vec<Rest>,
    more: impl IntoIterator<Item = Rest>,
) -> Result<Vec<Rest>, TooLarge> {
    for rest in more {
        if !kept.iter().any(|old| old.asks_no_more_than(&rest)) {
            kept.retain(|old| !rest.asks_no_more_than(old));
            kept.push(rest);
        }
        if kept.len() > MAX_MOVES {
            return Err(TooLarge);
        }
    }
    Ok(kept)
}

fn both(left: &[Rest], right: &[Rest]) -> Result<Vec<Rest>, TooLarge> {
    let union = |a: &[usize], b: &[usize]| {
        let mut all = [a, b].concat();
        all.sort_unstable();
        all.dedup();
        all
    };
    let join = |a: &Rest, b: &Rest| Rest {
        next: union(&a.next, &b.next),
        put_off: union(&a.put_off, &b.put_off),
    };
    either(Vec::new(), left.iter().flat_map(|a| right.iter().map(move |b| join(a, b))))
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: u32,
    /// An index into [`Automaton::put_off`].
    pub put_off: u32,
}

/// State 0 is the initial one.
pub struct Automaton {
    formula: Formula,
    pub atoms: Vec<Expr>,
    pub letters: Numbering<Vec<bool>>,
    pub put_off: Numbering<Vec<usize>>,
    states: Numbering<Vec<usize>>,
    moves: FxHashMap<(u32, u32), Vec<Move>>,
}

impl Automaton {
    pub fn new(formula: Formula) -> Automaton {
        let atoms = formula.atoms();
        let mut states = Numbering::default();
        states.number(&vec![formula.root]);
        Automaton {
            formula,
            atoms,
            letters: Numbering::default(),
            put_off: Numbering::default(),
            states,
            moves: FxHashMap::default(),
        }
    }

    pub fn moves(&mut self, state: u32, letter: u32) -> Result<&[Move], TooLarge> {
        if !self.moves.contains_key(&(state, letter)) {
            let mut known = FxHashMap::default();
            let rests = self.expand_all(
                &self.states.values[state as usize],
                &self.letters.values[letter as usize],
                &mut known,
            )?;
            let moves = rests
                .iter()
                .map(|rest| Move {
                    to: self.states.number(&self.without_implied(&rest.next)),
                    put_off: self.put_off.number(&rest.put_off),
                })
                .collect();
            self.moves.insert((state, letter), moves);
        }
        Ok(&self.moves[&(state, letter)])
    }

    /// Drops what a `release` in the set will ask for again anyway, as `G F p` does `F p`.
    fn without_implied(&self, next: &[usize]) -> Vec<usize> {
        let nodes = &self.formula.nodes;
        let asks = |release: usize, other: usize| match nodes[release] {
            Ltl::Release(_, kept) => {
                kept == other || matches!(&nodes[kept], Ltl::And(items) if items.contains(&other))
            }
            _ => false,
        };
        next.iter()
            .copied()
            .filter(|&node| !next.iter().any(|&release| asks(release, node)))
            .collect()
    }

    fn expand_all(
        &self,
        nodes: &[usize],
        letter: &[bool],
        known: &mut FxHashMap<usize, Vec<Rest>>,
    ) -> Result<Vec<Rest>, TooLarge> {
        nodes.iter().try_fold(vec![Rest::default()], |rests, &node| {
            both(&rests, &self.expand(node, letter, known)?)
        })
    }

    /// The ways for `node` to hold in a state with this letter.
    fn expand(
        &self,
        node: usize,
        letter: &[bool],
        known: &mut FxHashMap<usize, Vec<Rest>>,
    ) -> Result<Vec<Rest>, TooLarge> {
        if let Some(rests) = known.get(&node) {
            return Ok(rests.clone());
        }
        let mut expand = |operand: usize| self.expand(operand, letter, known);
        let rests = match self.formula.nodes[node] {
            Ltl::Atom(expr, wanted) => {
                let holds = letter[self.atoms.partition_point(|&atom| atom < expr)] == wanted;
                holds.then(Rest::default).into_iter().collect()
            }
            Ltl::And(ref items) => self.expand_all(items, letter, known)?,
            Ltl::Or(ref items) => {
                items.iter().try_fold(Vec::new(), |rests, &item| either(rests, expand(item)?))?
            }
            Ltl::Next(operand) => vec![Rest { next: vec![operand], put_off: Vec::new() }],
            Ltl::Until(a, b) => either(
                expand(b)?,
                both(&expand(a)?, &[Rest { next: vec![node], put_off: vec![node] }])?,
            )?,
            Ltl::Release(a, b) => both(
                &expand(b)?,
                &either(expand(a)?, [Rest { next: vec![node], put_off: Vec::new() }])?,
            )?,
        };
        known.insert(node, rests.clone());
        Ok(rests)
    }
}
